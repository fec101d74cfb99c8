//! Bounds on numbers, and on the sizes of strings, lists and maps.

use std::ops::RangeInclusive;

use dv_engine::handle::{Nanos, Reading};
use dv_engine::lowering::{Constraint, Flow, require, step};
use dv_engine::{BadValue, Fault, Value, ViolationKind};

use super::values::{Constant, decimal};
use super::{Checks, Here, Problem, Scope, TagDef, Takes};
use crate::compile::faults::{count, miscounted, too_long};
use crate::compile::lower::TagCheck;
use crate::pack::resolve::Class;
use crate::pack::syntax::{LiteralKind, Payload};

const QUANTITY: &str = "k8s.io/apimachinery/pkg/api/resource.Quantity";
const MAX_PROPERTIES_BOUND: usize = 100_000;

pub(super) const MINIMUM: TagDef = TagDef {
    name: "minimum",
    takes: Takes::Literal(LiteralKind::Int),
    example: "+k8s:minimum=0",
    doc: "An integer or a `Quantity` must be at least this.",
    apply: |here| number(here, "greater", |min| min..=i128::MAX),
    ..TagDef::BASE
};

pub(super) const MAXIMUM: TagDef = TagDef {
    name: "maximum",
    example: "+k8s:maximum=65535",
    doc: "An integer or a `Quantity` must be at most this.",
    apply: |here| number(here, "less", |max| i128::MIN..=max),
    ..MINIMUM
};

pub(super) const MAX_LENGTH: TagDef = TagDef {
    name: "maxLength",
    example: "+k8s:maxLength=63",
    doc: "A string has at most this many code points.",
    apply: |here| {
        let max = string_bound(here)?;
        let fault = move |_| too_long(max, "character");
        Ok(vec![size(here, fault, Constraint::characters(0..=max))])
    },
    ..MINIMUM
};

pub(super) const MIN_LENGTH: TagDef = TagDef {
    name: "minLength",
    example: "+k8s:minLength=1",
    doc: "A string has at least this many code points. A bound of 0 or less checks nothing.",
    apply: |here| {
        if matches!(here.site.ty.class, Class::String) && decimal(here.tag.value())? <= 0 {
            return Ok(Vec::new());
        }
        let min = string_bound(here)?;
        let fault = move |_| {
            Fault::new(
                ViolationKind::TooShort,
                format!("must be at least {}", count(min, "character")),
            )
        };
        Ok(vec![size(here, fault, Constraint::characters(min..=usize::MAX))])
    },
    ..MINIMUM
};

pub(super) const MAX_BYTES: TagDef = TagDef {
    name: "maxBytes",
    example: "+k8s:maxBytes=256",
    doc: "A string has at most this many bytes.",
    apply: |here| {
        let max = string_bound(here)?;
        Ok(vec![size(here, move |_| too_long(max, "byte"), Constraint::bytes(0..=max))])
    },
    ..MINIMUM
};

pub(super) const MAX_ITEMS: TagDef = TagDef {
    name: "maxItems",
    scopes: Scope::NOT_KEYS,
    example: "+k8s:maxItems=32",
    doc: "A list has at most this many items. The items of a longer one are not checked.",
    apply: |here| Ok(vec![at_most(here, list_bound(here)?)]),
    ..MINIMUM
};

pub(super) const MIN_ITEMS: TagDef = TagDef {
    name: "minItems",
    example: "+k8s:minItems=1",
    doc: "A list has at least this many items.",
    apply: |here| Ok(vec![at_least(here, list_bound(here)?)]),
    ..MAX_ITEMS
};

pub(super) const MAX_PROPERTIES: TagDef = TagDef {
    name: "maxProperties",
    scopes: &[Scope::Field, Scope::Type],
    example: "+k8s:maxProperties=64",
    doc: "A map has at most this many entries, up to 100,000. The entries of a larger one are not checked.",
    apply: |here| Ok(vec![at_most(here, map_bound(here)?)]),
    ..MINIMUM
};

pub(super) const MIN_PROPERTIES: TagDef = TagDef {
    name: "minProperties",
    example: "+k8s:minProperties=1",
    doc: "A map has at least this many entries, up to 100,000.",
    apply: |here| Ok(vec![at_least(here, map_bound(here)?)]),
    ..MAX_PROPERTIES
};

fn number<'p>(
    here: Here<'_, 'p>,
    side: &'static str,
    range: fn(i128) -> RangeInclusive<i128>,
) -> Checks<'p> {
    if here.site.ty.named.is_some_and(|named| named.name == QUANTITY) {
        return amount(here, side, range);
    }
    here.require(matches!(here.site.ty.class, Class::Int(_)), "an integer")?;
    let Payload::Literal(literal) = &here.tag.payload else { return Ok(Vec::new()) };
    let Constant::Int(bound) = Constant::of(literal, here.site.ty)? else { return Ok(Vec::new()) };
    let fault = move |value: Value<'_>| {
        let value = BadValue::number(value.as_int().unwrap_or_default());
        Fault::invalid(value, format!("must be {side} than or equal to {bound}"))
    };
    Ok(vec![bounded(here, fault, Constraint::ints(range(bound)))])
}

fn amount<'p>(
    here: Here<'_, 'p>,
    side: &'static str,
    range: fn(i128) -> RangeInclusive<i128>,
) -> Checks<'p> {
    const NANOS_PER_UNIT: i128 = 1_000_000_000;
    let (bound, origin) = (decimal(here.tag.value())?, here.def.name);
    Ok(vec![TagCheck::new(move |_, rule| {
        let allowed = range(bound.saturating_mul(NANOS_PER_UNIT));
        Some(step(move |cx, at| {
            if at.new.is_nil() || allowed.contains(&Nanos::read(cx.reader, at.new)) {
                return Flow::Continue;
            }
            cx.report(rule, at, |reader| {
                let detail = format!("must be {side} than or equal to {bound}");
                Fault::invalid(reader.bad_value(at.new), detail).origin(origin)
            })
        }))
    })])
}

/// A check that reports `fault`, with the tag's name as its origin, unless the value satisfies `constraint`.
fn bounded<'p>(
    here: Here<'_, 'p>,
    fault: impl Fn(Value<'_>) -> Fault + Copy + Send + Sync + 'static,
    constraint: Constraint,
) -> TagCheck<'p> {
    let origin = here.def.name;
    TagCheck::new(move |_, rule| {
        Some(require(constraint.clone(), move |cx, at| {
            cx.report(rule, at, |_| fault(at.new).origin(origin))
        }))
    })
}

/// A check of `constraint` whose fault is made from the size of the list or map alone.
fn size<'p>(
    here: Here<'_, 'p>,
    fault: impl Fn(usize) -> Fault + Copy + Send + Sync + 'static,
    constraint: Constraint,
) -> TagCheck<'p> {
    bounded(here, move |value| fault(value.count()), constraint)
}

fn at_most<'p>(here: Here<'_, 'p>, max: usize) -> TagCheck<'p> {
    let fault = move |len| miscounted(ViolationKind::TooMany, len, "most", max);
    size(here, fault, Constraint::count(0..=max)).gate()
}

fn at_least<'p>(here: Here<'_, 'p>, min: usize) -> TagCheck<'p> {
    let fault = move |len| miscounted(ViolationKind::TooFew, len, "least", min);
    size(here, fault, Constraint::count(min..=usize::MAX))
}

fn string_bound(here: Here<'_, '_>) -> Result<usize, Problem> {
    here.require(matches!(here.site.ty.class, Class::String), "a string")?;
    bound(here, usize::MAX)
}

fn list_bound(here: Here<'_, '_>) -> Result<usize, Problem> {
    here.require(here.site.ty.is_list(), "a list")?;
    bound(here, usize::MAX)
}

fn map_bound(here: Here<'_, '_>) -> Result<usize, Problem> {
    here.require(here.site.ty.key().is_some(), "a map")?;
    bound(here, MAX_PROPERTIES_BOUND)
}

fn bound(here: Here<'_, '_>, most: usize) -> Result<usize, Problem> {
    match usize::try_from(decimal(here.tag.value())?) {
        Ok(n) if n <= most => Ok(n),
        Ok(_) => Err(Problem::from("the bound is too large").help(format!("use at most {most}"))),
        Err(_) => Err(Problem::from("a size cannot be negative").help("use 0 or more")),
    }
}
