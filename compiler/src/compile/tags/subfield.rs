//! `+k8s:subfield`: applies a tag to one field of a struct, from outside that struct.

use dv_engine::lowering::walk::ratchet;
use dv_engine::lowering::{FailsOnlyIf, Flow, Segment, step};

use super::presence::{self, FORBIDDEN, OPTIONAL, REQUIRED};
use super::values::named_field;
use super::{Args, Checks, Here, Problem, Scope, TagDef, Takes, Use, require};
use crate::compile::lower::{NIL_DEREFERENCE, Role, TagCheck};
use crate::pack::ir::TagLine;
use crate::pack::resolve::Route;
use crate::pack::syntax;

pub(super) const SUBFIELD: TagDef = TagDef {
    name: "subfield",
    args: Args::Positional,
    takes: Takes::Tag,
    example: "+k8s:subfield(name)=+k8s:format=k8s-long-name",
    doc: "Applies a tag to the field of a struct that has this JSON name. The tags for one field form a \
          cohort: a gate among them stops only that cohort. The field's own gates stop it too, silently. \
          It can be nested; a struct on the way that has no presence tag is then required.",
    descend: Some(|site, tag| {
        require(tag, site.ty, site.ty.is_struct(), "a struct")?;
        Ok(site.field(named_field(site.ty, tag.arg("").unwrap_or_default())?))
    }),
    apply: subfield,
    ..TagDef::BASE
};

/// Whether this is a `subfield` that takes on the gates written on its field, as all do unless the
/// struct is opaque.
pub(crate) fn borrows(tag: &Use<'_>) -> bool {
    let on_field = tag.site.member().map(|member| &member.def.tags);
    let on_type = tag.site.ty.named.map(|named| &named.def.tags);
    tag.def.name == SUBFIELD.name
        && !on_field.into_iter().chain(on_type).flatten().any(makes_opaque)
}

fn makes_opaque(line: &TagLine) -> bool {
    let is_prefix =
        |name: &str| matches!(name, "k8s:alpha" | "k8s:beta" | "k8s:ifEnabled" | "k8s:ifDisabled");
    let chain = syntax::parse(&line.text).unwrap_or_default();
    chain.iter().find(|tag| !is_prefix(&tag.name)).is_some_and(|tag| tag.name == "k8s:opaqueType")
}

fn subfield<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let route = named_field(here.site.ty, here.tag.arg("").unwrap_or_default())?;
    let borrowed = here.borrowed.iter().flat_map(|&index| here.at(index).checks());
    let borrowed = borrowed.filter(|check| check.gate).map(|check| TagCheck {
        silent: true,
        parts: Vec::new(),
        ..check
    });
    let is_nested = here.wrappers().any(|outer| outer.def.name == SUBFIELD.name);
    let if_nil = if is_nested { IfNil::Pass } else { IfNil::Panic };
    let wrap = |check: TagCheck<'p>| {
        if matches!(check.role, Role::Opaque(_)) && here.site.scope != Scope::Type {
            let problem = Problem::from("`+k8s:opaqueType` has no effect under `+k8s:subfield`");
            here.warn(problem.help("put it on the field itself"));
            return None;
        }
        let lateness = check.lateness + 1;
        Some(match check.on_parent {
            true => TagCheck { on_parent: false, lateness, ..check },
            false => TagCheck { lateness, ..on_field(check, &route, here.site.ty.pointer, if_nil) },
        })
    };
    let holds_subfield = here.payload.is_some_and(|payload| {
        let mut chain = std::iter::successors(Some(payload), |&index| here.uses[index].payload);
        chain.any(|index| here.uses[index].def.name == SUBFIELD.name)
    });
    // Each field of a nested struct keeps a cohort of its own, so that its gates stop no sibling.
    let wrap_payload = |check: TagCheck<'p>| {
        let inner = Some(check.cohort.clone()).filter(|inner| holds_subfield && !inner.is_empty());
        let check = wrap(check)?;
        Some(match inner {
            Some(inner) => TagCheck { cohort: format!("{}.{inner}", check.cohort), ..check },
            None => check,
        })
    };
    let implied =
        (is_nested && is_implicitly_required(here)).then(|| presence::required(here.site.ty));
    let payload = here.payload_checks().into_iter().filter_map(wrap_payload);
    Ok(implied.into_iter().chain(payload).chain(borrowed.filter_map(wrap)).collect())
}

/// Whether this nested `subfield` is the one to report that its struct is missing, as it is if no
/// tag says whether the struct may be.
fn is_implicitly_required(here: Here<'_, '_>) -> bool {
    here.site.ty.pointer
        && here.site.scope == Scope::Field
        && here.peers(&[&REQUIRED, &OPTIONAL, &FORBIDDEN]).next().is_none()
        && here.leads(here.peers(&[&SUBFIELD]))
}

/// What a `subfield` does if its struct is nil.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfNil {
    /// It fails the object, as upstream's code does.
    Panic,
    /// It does nothing, because a presence tag, written or implied, speaks for the struct.
    Pass,
}

/// Runs `check` on a field of a struct, which may be nil if it is a `pointer`.
fn on_field<'p>(
    mut check: TagCheck<'p>,
    route: &Route<'p>,
    pointer: bool,
    if_nil: IfNil,
) -> TagCheck<'p> {
    let fragile = pointer && if_nil == IfNil::Panic;
    let (name, route) = (route.member.json(), route.clone());
    check.parts.iter_mut().for_each(|part| part.below.insert_str(0, &format!(".{name}")));
    let check = check.inside(move |lowering, reporting, inner| {
        if lowering.skips(route.member) {
            return None;
        }
        let block = lowering.block_of(inner, reporting);
        (block.is_some() || fragile).then(|| {
            let (getter, rule, name) =
                (lowering.getter(&route), lowering.rule(reporting), name.to_owned());
            let cause = getter
                .direct()
                .zip(block)
                .map(|(slot, block)| FailsOnlyIf::FieldFails(slot, block));
            step(move |cx, at| match block {
                _ if at.new.is_nil() && if_nil == IfNil::Panic => cx.panic(rule, NIL_DEREFERENCE),
                Some(block) if !at.new.is_nil() => {
                    let (new, old) = (getter.get(cx.reader, at.new), getter.get(cx.reader, at.old));
                    ratchet(cx, block, !at.old.is_nil(), &at.child(Segment::Field(&name), new, old))
                }
                _ => Flow::Continue,
            })
            .fails_only_if(cause)
        })
    });
    TagCheck { cohort: name.to_owned(), fragile: check.fragile || fragile, ..check }
}
