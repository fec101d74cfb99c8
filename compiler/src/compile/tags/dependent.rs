//! `dependentRequired` and `dependentForbidden`: setting one field decides about another.

use dv_engine::lowering::{CountOfSet, FailsOnlyIf, Flow, Segment, step};
use dv_engine::{Fault, Lifecycle, ViolationKind};

use super::values::named_field;
use super::{Args, Checks, Here, Problem, Scope, TagDef, require};
use crate::compile::lower::TagCheck;

pub(super) const DEPENDENT_REQUIRED: TagDef = TagDef {
    name: "dependentRequired",
    stability: Lifecycle::Alpha,
    scopes: &[Scope::Field],
    args: Args::Positional,
    example: "+k8s:dependentRequired(\"port\")",
    doc: "If this field is set, the sibling with this JSON name must be set too.",
    apply: |here| dependent(here, true),
    ..TagDef::BASE
};

pub(super) const DEPENDENT_FORBIDDEN: TagDef = TagDef {
    name: "dependentForbidden",
    example: "+k8s:dependentForbidden(\"port\")",
    doc: "If this field is set, the sibling with this JSON name must not be.",
    apply: |here| dependent(here, false),
    ..DEPENDENT_REQUIRED
};

fn dependent<'p>(here: Here<'_, 'p>, wanted: bool) -> Checks<'p> {
    let (Some(trigger), Some(parent)) = (here.site.route.clone(), &here.site.parent) else {
        return Ok(Vec::new());
    };
    let sibling = named_field(parent.ty, here.tag.arg("").unwrap_or_default())?;
    let (name, sibling_name) = (trigger.member.json(), sibling.member.json());
    if name.is_empty() || name == sibling_name {
        return Err(Problem::from("this needs two different fields, each with a JSON name")
            .help("name another field"));
    }
    for ty in [here.site.ty, parent.ty.resolve(&sibling.member.def.ty)] {
        require(&here.tag, ty, !ty.is_bare_struct(), "fields that can be unset")?;
    }
    let (kind, verb) = if wanted {
        (ViolationKind::Required, "must")
    } else {
        (ViolationKind::Forbidden, "may not")
    };
    let origin = here.def.name;
    let check = TagCheck::new(move |lowering, rule| {
        if lowering.skips(trigger.member) || lowering.skips(sibling.member) {
            return None;
        }
        let (trigger, sibling) = (lowering.getter(&trigger), lowering.getter(&sibling));
        let (detail, sibling_name) =
            (format!("{verb} be set when {name} is set"), sibling_name.to_owned());
        let cause = trigger.direct().zip(sibling.direct()).map(|(given, member)| {
            let allowed = u32::from(wanted)..=u32::from(wanted);
            FailsOnlyIf::CountIsWrong(CountOfSet {
                given: Some(given),
                members: [member].into(),
                allowed,
            })
        });
        let step = step(move |cx, at| {
            let reader = cx.reader;
            let is_broken =
                |parent| trigger.is_set(reader, parent) && sibling.is_set(reader, parent) != wanted;
            // There is one way to be broken, so an old value that is too has not changed.
            if !is_broken(&at.new) || is_broken(&at.old) {
                return Flow::Continue;
            }
            let at = at.below(Segment::Field(&sibling_name));
            cx.report(rule, &at, |_| Fault::new(kind, &detail).origin(origin))
        });
        Some(step.fails_only_if(cause))
    });
    Ok(vec![TagCheck { parts: vec![here.sibling_part()], ..check.on_parent() }])
}
