//! `required`, `optional` and `forbidden`: the gates on whether a field is set.

use dv_engine::lowering::{FailsOnlyIf, Flow, step};
use dv_engine::{Fault, Lifecycle, Value, ViolationKind};

use super::{Checks, Here, Problem, Scope, TagDef};
use crate::compile::lower::{Role, TagCheck};
use crate::pack::resolve::Ty;
use crate::pack::syntax;

pub(super) const REQUIRED: TagDef = TagDef {
    name: "required",
    scopes: &[Scope::Field],
    example: "+k8s:required",
    doc: "The field must be set: a pointer not nil, a list or map not empty, a scalar not zero. \
          If it is unset, none of its other rules run.",
    apply: |here| {
        // From 1.38 on, Kubernetes allows the tag on a struct that is no pointer, as documentation.
        let ty = here.site.ty;
        let is_a_note = ty.is_bare_struct() && ty.pack.is_since("1.38");
        Ok(vec![if is_a_note { TagCheck::inert(Role::Note) } else { required(settable(here)?) }])
    },
    ..TagDef::BASE
};

pub(super) const OPTIONAL: TagDef = TagDef {
    name: "optional",
    example: "+k8s:optional",
    doc: "If the field is unset, none of its other rules run. Beside a `+default`, it means `required`, \
          since defaulting has already run; beside a zero `+default` on a scalar, it means nothing.",
    apply: optional_or_defaulted,
    ..REQUIRED
};

pub(super) const FORBIDDEN: TagDef = TagDef {
    name: "forbidden",
    stability: Lifecycle::Beta,
    example: "+k8s:forbidden",
    doc: "The field must not be set. None of its other rules run.",
    apply: |here| settable(here).map(|ty| vec![forbidden(ty).gate(), optional(ty)]),
    ..REQUIRED
};

fn settable<'p>(here: Here<'_, 'p>) -> Result<Ty<'p>, Problem> {
    here.require(!here.site.ty.is_bare_struct(), "a value that can be unset").map(|()| here.site.ty)
}

/// Whether a value of type `ty` is set.
pub(super) fn is_set(ty: Ty<'_>) -> impl Fn(Value<'_>) -> bool + Copy + use<> {
    let by_presence = ty.is_set_by_presence();
    move |value| if by_presence { !value.is_nil() } else { !value.is_zero() }
}

/// A check that reports `kind` when the value's being set is `wrong`.
fn presence<'p>(ty: Ty<'p>, wrong: bool, kind: ViolationKind) -> TagCheck<'p> {
    let is_set = is_set(ty);
    TagCheck::new(move |_, rule| {
        Some(step(move |cx, at| match is_set(at.new) == wrong {
            true => cx.report(rule, at, |_| Fault::new(kind, "")),
            false => Flow::Continue,
        }))
    })
    .parameterless()
}

pub(super) fn required(ty: Ty<'_>) -> TagCheck<'_> {
    TagCheck { role: Role::Required, ..presence(ty, false, ViolationKind::Required).gate() }
}

pub(super) fn forbidden(ty: Ty<'_>) -> TagCheck<'_> {
    presence(ty, true, ViolationKind::Forbidden)
}

pub(crate) fn optional(ty: Ty<'_>) -> TagCheck<'_> {
    let is_set = is_set(ty);
    let check = TagCheck::composite(move |_, _| {
        Some(step(move |_, at| Flow::stop_if(!is_set(at.new))).fails_only_if(FailsOnlyIf::Never))
    });
    TagCheck { role: Role::Optional, silent: true, ..check.gate().parameterless() }
}

fn optional_or_defaulted<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let ty = settable(here)?;
    let lines = here.site.member().into_iter().flat_map(|member| &member.def.tags);
    let mut defaults = lines.filter(|line| syntax::outermost_name(&line.text) == "default");
    let Some(line) = defaults.next() else { return Ok(vec![optional(ty)]) };
    let json = line.text.split_once('=').map_or("", |(_, json)| json);
    let is_zero = match (serde_json::from_str(json), defaults.next()) {
        (_, Some(_)) => Err("the field has more than one `+default`"),
        (Err(_) | Ok(serde_json::Value::Null), _) => {
            Err("the field's `+default` is not a JSON value")
        }
        (Ok(value), _) => Ok(value == false || value == "" || value.as_f64() == Some(0.0)),
    };
    let is_zero = is_zero.map_err(|message| {
        Problem::from(message)
            .help("beside `+k8s:optional`, write one default as plain JSON: `+default=\"a\"`")
    })?;
    Ok(vec![if is_zero && ty.is_primitive() && !ty.pointer {
        TagCheck::inert(Role::Note)
    } else {
        required(ty)
    }])
}
