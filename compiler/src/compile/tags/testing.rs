//! The tags with a fixed result, on which upstream's own tests of ordering and scope are built.

use dv_engine::lowering::step;
use dv_engine::{Fault, Lifecycle};

use super::{Args, Checks, Here, Problem, TagDef, Takes};
use crate::compile::lower::TagCheck;

pub(super) const VALIDATE_FALSE: TagDef = TagDef {
    name: "validateFalse",
    stability: Lifecycle::Alpha,
    args: Args::Optional(&["flags", "typeArg", "cohort"]),
    takes: Takes::OptionalString,
    example: "+k8s:validateFalse=\"message\"",
    doc: "Always fails. `flags` may hold `ShortCircuit` and `NonError`.",
    test_only: true,
    apply: |here| fixed(here, false),
    ..TagDef::BASE
};

pub(super) const VALIDATE_TRUE: TagDef = TagDef {
    name: "validateTrue",
    example: "+k8s:validateTrue",
    doc: "Always passes.",
    apply: |here| fixed(here, true),
    ..VALIDATE_FALSE
};

pub(super) const VALIDATE_TRUE_ALPHA: TagDef =
    TagDef { name: "validateTrueAlpha", example: "+k8s:validateTrueAlpha", ..VALIDATE_TRUE };

pub(super) const VALIDATE_TRUE_BETA: TagDef = TagDef {
    name: "validateTrueBeta",
    stability: Lifecycle::Beta,
    example: "+k8s:validateTrueBeta",
    ..VALIDATE_TRUE
};

pub(super) const VALIDATE_ERROR: TagDef = TagDef {
    name: "validateError",
    args: Args::Optional(&[]),
    example: "+k8s:validateError=\"message\"",
    doc: "Never compiles.",
    apply: |here| {
        Err(Problem::from(format!("forced error: {:?}", here.tag.value())).help("remove the tag"))
    },
    ..VALIDATE_FALSE
};

fn fixed<'p>(here: Here<'_, 'p>, passes: bool) -> Checks<'p> {
    let detail = format!("forced failure: {}", here.tag.value());
    let mut check = TagCheck::new(move |_, rule| {
        let detail = detail.clone();
        (!passes).then(|| {
            step(move |cx, at| {
                cx.report(rule, at, |reader| {
                    Fault::invalid(reader.bad_value(at.new), &detail).origin("validateFalse")
                })
            })
        })
    });
    check.cohort = here.tag.arg("cohort").unwrap_or_default().to_owned();
    for flag in here.tag.arg("flags").into_iter().flat_map(|flags| flags.split(',')).map(str::trim)
    {
        match flag {
            "ShortCircuit" => check.gate = true,
            "NonError" => check.silent = true,
            _ => {
                return Err(Problem::from(format!("unknown flag `{flag}`"))
                    .help("use `ShortCircuit` or `NonError`"));
            }
        }
    }
    Ok(vec![check])
}
