//! `+k8s:customValidation`: hands a value to hand-written code.

use dv_engine::{Flow, step};

use super::{Checks, Scope, TagDef};
use crate::analysis::{Check, Here};
use crate::custom;

pub(super) const CUSTOM_VALIDATION: TagDef = TagDef {
    name: "customValidation",
    scopes: &[Scope::Field, Scope::Type],
    example: "+k8s:customValidation",
    doc: "Runs the function registered for this type or field. Without one, an object that reaches the \
          rule is unchecked.",
    apply: custom_validation,
    ..TagDef::BASE
};

fn custom_validation<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let name = match (here.site.member(), here.site.ty.named) {
        (Some(member), _) => format!("{}.{}", member.owner.name, member.def.name),
        (None, named) => named.map(|named| named.name).unwrap_or_default().to_owned(),
    };
    let check = Check::new(move |lowering, rule| {
        let function = lowering.config.customs.find(&name);
        lowering.customs.insert((name.clone(), function.is_some()));
        let operation = lowering.config.operation;
        Some(match function {
            Some(function) => step(move |cx, at| custom::call(&*function, operation, rule, cx, at)),
            None => {
                let reason = format!("customValidation of {name} has no implementation");
                step(move |cx, _| {
                    cx.unchecked(&reason);
                    Flow::Continue
                })
            }
        })
    });
    Ok(vec![check.parameterless()])
}
