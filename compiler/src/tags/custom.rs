//! `+k8s:customValidation`: hands a value to hand-written code.

use dv_engine::{Flow, step};

use super::{Checks, Here, Scope, TagDef, Use};
use crate::custom;
use crate::lower::Check;

pub(super) const CUSTOM_VALIDATION: TagDef = TagDef {
    name: "customValidation",
    scopes: &[Scope::Field, Scope::Type],
    example: "+k8s:customValidation",
    doc: "Runs the function registered for this type or field. Without one, an object that reaches the \
          rule is unchecked.",
    apply: custom_validation,
    ..TagDef::BASE
};

/// The name of the function that a tag calls for, if it is `customValidation`.
pub(crate) fn custom_name(tag: &Use<'_>) -> Option<String> {
    match (tag.site.member(), tag.site.ty.named) {
        _ if tag.def.name != CUSTOM_VALIDATION.name || tag.is_borrowed => None,
        (Some(member), _) => Some(format!("{}.{}", member.owner.name, member.def.name)),
        (None, named) => named.map(|named| named.name.to_owned()),
    }
}

fn custom_validation<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let Some(name) = custom_name(&here) else { return Ok(Vec::new()) };
    let shown = match here.site.member() {
        Some(member) => format!("{}.{}", member.owner.name, member.declared_name()),
        None => name.clone(),
    };
    let check = Check::new(move |lowering, rule| {
        let function = lowering.config.customs.find(&name);
        lowering.missing_customs.extend(function.is_none().then(|| name.clone()));
        if lowering.config.customs.has(&name) {
            lowering.graph.expect_side_effects();
        }
        let operation = lowering.config.operation;
        Some(match function {
            Some(function) => step(move |cx, at| custom::call(&*function, operation, rule, cx, at)),
            None => {
                let reason = format!("customValidation of {shown} has no implementation");
                step(move |cx, _| {
                    cx.unchecked(&reason);
                    Flow::Continue
                })
            }
        })
    });
    Ok(vec![check.parameterless()])
}
