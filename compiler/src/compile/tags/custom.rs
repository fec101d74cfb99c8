//! `+k8s:customValidation`: hands a value to hand-written code.

use dv_engine::lowering::{Flow, step};

use super::{Checks, Here, Scope, TagDef, Use};
use crate::compile::custom::Bound;
use crate::compile::lower::TagCheck;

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
    let (ty, is_on_type) = (here.site.ty, here.site.scope == Scope::Type);
    let check = TagCheck::new(move |lowering, rule| {
        if lowering.config.customs.has(&name) {
            lowering.graph.expect_side_effects();
        }
        let binder = lowering.config.customs.find(&name);
        let bound = binder.and_then(|binder| lowering.bind_custom(&*binder, ty).ok());
        let Some((function, shape)) = bound else {
            lowering.missing_customs.insert(name.clone());
            let reason = format!("customValidation of {shown} has no implementation");
            return Some(step(move |cx, _| {
                cx.unchecked(&reason);
                Flow::Continue
            }));
        };
        let (reads_oneofs, operation) = (lowering.reads_oneofs(), lowering.config.operation);
        let bound = Bound { function, shape, is_on_type, reads_oneofs, operation, rule };
        Some(step(move |cx, at| bound.call(cx, at)))
    });
    Ok(vec![check.parameterless()])
}
