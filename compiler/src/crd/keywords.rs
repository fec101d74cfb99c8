//! The OpenAPI keywords, with the meaning that kube-openapi's `SchemaValidator` gives them.
//!
//! A keyword ignores values of other types than its own, and all but `type` and `enum` ignore null.

use std::ops::RangeInclusive;
use std::sync::Arc;

use dv_engine::lowering::{
    At, BlockId, Constraint, Flow, Identity, Index, Kinds, Segment, Step, require, step,
};
use dv_engine::{BadValue, Fault, Reader, Value, ViolationKind, quote};

use super::lowering::{Keys, Lowering};
use super::pattern::LazyPattern;
use super::ratchet::is_unchanged;
use super::schema::{Additional, Node, Type, text};
use super::{abridged, enums, formats, junctors, numbers};
use crate::compile::faults::{miscounted, too_long};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Every value is checked.
    Plain,
    /// A value that is the same as its old one is passed over.
    Ratcheted,
    /// The same, except for `apiVersion` and `kind` directly below.
    RatchetedRoot,
    /// Every value is checked, and scored for a junctor that must pick its best alternative.
    Scored,
}

/// The block that checks a value against `node`, unless anything would pass.
pub(super) fn lower(lowering: &mut Lowering, node: &Arc<Node>, mode: Mode) -> Option<BlockId> {
    let ratchets = matches!(mode, Mode::Ratcheted | Mode::RatchetedRoot);
    let (within, unpaired) = if ratchets { (Mode::Ratcheted, Mode::Plain) } else { (mode, mode) };
    let mut steps = Vec::new();
    steps.extend(type_check(lowering, node));
    steps.extend((mode == Mode::Scored).then(|| junctors::score(node, lowering.minor)));
    steps.extend(junctors::lower(lowering, node, unpaired));
    steps.extend(string(lowering, node));
    steps.extend(format(lowering, node));
    steps.extend(numbers::lower(lowering, node));
    let pairs = ratchets && node.map_keys().is_some();
    let for_items = if pairs { within } else { unpaired };
    steps.extend(lowering.items(node, pairs, |this, child| lower(this, child, for_items)));
    steps.extend(sizes(lowering, Type::Array, node.min_items, node.max_items));
    steps.extend(unique_items(lowering, node));
    steps.extend(enums::lower(lowering, node));
    steps.extend(sizes(lowering, Type::Object, node.min_properties, node.max_properties));
    steps.extend(closed(lowering, node));
    steps.extend(lowering.members(node, Keys::Dotted, |this, name, child| {
        let is_type_meta = mode == Mode::RatchetedRoot && matches!(name, "apiVersion" | "kind");
        lower(this, child, if is_type_meta { unpaired } else { within })
    }));
    steps.extend(required(lowering, node));
    // A server's own metadata is in no schema, so the whole resource never counts as unchanged.
    let is_whole = mode == Mode::RatchetedRoot && node.is_resource;
    let gate = (ratchets && !is_whole && !steps.is_empty()).then(|| {
        let node = node.clone();
        step(move |cx, at| Flow::stop_if(is_unchanged(cx.reader, &node, at.new, at.old)))
    });
    lowering.graph.block(gate.into_iter().collect(), steps)
}

/// What upstream's messages call the value at `at`.
pub(super) fn name(at: &At<'_, '_>) -> String {
    Some(at.path()).filter(|path| path != "<nil>").unwrap_or_default()
}

/// An `Invalid value` that says what the value `should` be.
pub(super) fn invalid(at: &At<'_, '_>, value: BadValue, should: impl std::fmt::Display) -> Fault {
    Fault::invalid(value, format!("{} in body should {should}", name(at)))
}

/// The value as upstream prints one of type `any`.
pub(super) fn shown<'a>(reader: Reader<'a>, value: Value<'a>) -> BadValue {
    match value {
        Value::Str(text) => BadValue::quoted(text),
        Value::Float(x) => BadValue::number(numbers::Go(x)),
        _ => reader.bad_value(value),
    }
}

/// What `type`, `nullable` and `format` admit together.
#[derive(Clone)]
pub(super) struct Typing {
    ty: Type,
    int_or_string: bool,
    nullable: bool,
    format: Box<str>,
    minor: u32,
}

impl Typing {
    /// The typing of `node`, unless it admits everything.
    pub(super) fn of(node: &Node, minor: u32) -> Option<Self> {
        let Node { int_or_string, nullable, .. } = *node;
        let ty = if int_or_string { Type::Integer } else { node.ty };
        let format = formats::effective(node, minor);
        (ty != Type::Unspecified || !format.is_empty()).then(|| Self {
            ty,
            int_or_string,
            nullable,
            format: format.into(),
            minor,
        })
    }

    /// What was wanted and what was found, if `value` is not admitted.
    pub(super) fn mismatch(&self, value: Value<'_>) -> Option<(&str, &'static str)> {
        let wanted = if self.int_or_string { "integer,string" } else { self.ty.name() };
        let is_numeric = matches!(self.ty, Type::Integer | Type::Number);
        let admitted = match value {
            Value::Null => self.nullable || self.ty == Type::Unspecified,
            _ if Type::of(value) == self.ty => true,
            Value::Int(_) => is_numeric,
            Value::Float(x) => is_numeric && numbers::is_json_integer(x, self.minor),
            Value::Str(_) if self.int_or_string => true,
            // A string with a format may be a list, as far as upstream is concerned.
            Value::Str(_) | Value::List(_) => !is_numeric && !self.format.is_empty(),
            _ => false,
        };
        (!admitted).then(|| match value {
            Value::Null => (wanted, "null"),
            _ if self.format.is_empty() => (wanted, Type::of(value).name()),
            Value::Str(_) | Value::List(_) => (wanted, Type::of(value).name()),
            Value::Int(_) => (&*self.format, "int64"),
            Value::Float(_) => (&*self.format, "float64"),
            _ => (&*self.format, ""),
        })
    }
}

fn type_check(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    let typing = Typing::of(node, lowering.minor)?;
    let rule = match node.int_or_string {
        true => lowering.rule("x-kubernetes-int-or-string"),
        false => lowering.rule(format_args!("type: {}", node.ty.name())),
    };
    let kinds = typing.ty.kinds() | if node.int_or_string { Kinds::STRING } else { Kinds::NONE };
    Some(require(Constraint::kinds(kinds), move |cx, at| {
        let Some((wanted, found)) = typing.mismatch(at.new) else { return Flow::Continue };
        cx.report(rule, at, |_| {
            let detail = format!("{} in body must be of type {wanted}: \"{found}\"", name(at));
            Fault::new(ViolationKind::TypeInvalid, detail)
                .value(BadValue::Plain(format!("\"{found}\"")))
        })
    }))
}

/// Of `maxLength`, `minLength` and `pattern`, only the first that fails is reported.
fn string(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    let max = node.max_length.map(|max| (max, lowering.rule(format_args!("maxLength: {max}"))));
    let min = node.min_length.map(|min| (min, lowering.rule(format_args!("minLength: {min}"))));
    let pattern = (!node.pattern.is_empty()).then(|| {
        (
            LazyPattern::shared(&node.pattern),
            lowering.rule(format_args!("pattern: {}", node.pattern)),
        )
    });
    let at_most = max.map(|(max, _)| Constraint::characters(up_to(max)));
    let at_least = min.map(|(min, _)| Constraint::characters(min..=usize::MAX));
    let matching = pattern.clone().map(|(it, _)| Constraint::text(move |text| it.is_match(text)));
    let all =
        [&at_most, &at_least, &matching].into_iter().flatten().cloned().reduce(|a, b| a.and(&b))?;
    Some(require(all, move |cx, at| {
        let text = text(at.new);
        let breaks = |constraint: &Option<Constraint>| {
            constraint.as_ref().is_some_and(|it| !it.holds(&at.new))
        };
        match (max, min, &pattern) {
            (Some((max, rule)), ..) if breaks(&at_most) => {
                cx.report(rule, at, |_| too_long(*up_to(max).end(), "byte"))
            }
            (_, Some((min, rule)), _) if breaks(&at_least) => cx.report(rule, at, |_| {
                invalid(at, BadValue::quoted(text), format_args!("be at least {min} chars long"))
            }),
            (.., Some((pattern, rule))) => match pattern.obstacle(text) {
                None => cx.report(*rule, at, |_| {
                    invalid(
                        at,
                        BadValue::quoted(text),
                        format_args!("match '{}'", abridged(&pattern.source)),
                    )
                }),
                Some(reason) => {
                    cx.unchecked(reason);
                    Flow::Continue
                }
            },
            _ => Flow::Continue,
        }
    }))
}

fn format(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    let format = formats::effective(node, lowering.minor).to_owned();
    let conforms = formats::find(&format)?;
    let rule = lowering.rule(format_args!("format: {format}"));
    Some(require(Constraint::text(conforms), move |cx, at| {
        cx.report(rule, at, |_| {
            let text = text(at.new);
            let lead = format!("{} in body must be of type {format}", name(at));
            Fault::new(ViolationKind::TypeInvalid, format!("{lead}: {}", quote(text)))
                .value(BadValue::quoted(text))
                .redacted(lead)
        })
    }))
}

/// The sizes that meet an upper bound. The server takes a negative one, which none meets.
fn up_to(max: i64) -> RangeInclusive<usize> {
    usize::from(max < 0)..=usize::try_from(max).unwrap_or(0)
}

/// The bounds on the size of a list or an object.
fn sizes(lowering: &mut Lowering, ty: Type, min: Option<usize>, max: Option<i64>) -> Vec<Step> {
    let (keyword, unit) =
        if ty == Type::Array { ("Items", "items") } else { ("Properties", "properties") };
    let min = min.map(|min| {
        let rule = lowering.rule(format_args!("min{keyword}: {min}"));
        require(Constraint::count(min..=usize::MAX), move |cx, at| match at.new.count() {
            len if Type::of(at.new) == ty => cx.report(rule, at, |_| {
                invalid(at, BadValue::number(len), format_args!("have at least {min} {unit}"))
            }),
            _ => Flow::Continue,
        })
    });
    let max = max.map(|max| {
        let rule = lowering.rule(format_args!("max{keyword}: {max}"));
        require(Constraint::count(up_to(max)), move |cx, at| match at.new.count() {
            len if Type::of(at.new) == ty => cx.report(rule, at, |_| {
                miscounted(ViolationKind::TooMany, len, "most", *up_to(max).end())
            }),
            _ => Flow::Continue,
        })
    });
    min.into_iter().chain(max).collect()
}

/// No server accepts this keyword, but a default is held to it before the server says so.
fn unique_items(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    let rule = node.unique_items.then(|| lowering.rule("uniqueItems"))?;
    Some(step(move |cx, at| {
        if Index::duplicates(cx.reader, &Identity::Whole, at.new.items()).next().is_none() {
            return Flow::Continue;
        }
        cx.report(rule, at, |_| invalid(at, BadValue::Omitted, "have no item twice"))
    }))
}

/// `additionalProperties: false`.
fn closed(lowering: &mut Lowering, node: &Arc<Node>) -> Option<Step> {
    let Some(Additional::Allowed(false)) = node.additional_properties else { return None };
    let (rule, node) = (lowering.rule("additionalProperties: false"), node.clone());
    Some(step(move |cx, at| {
        let keys = at.new.entries().iter().map(|entry| text(entry.key));
        for key in keys.filter(|key| node.properties.get(key).is_none()) {
            cx.report(rule, at, |_| {
                let (name, shown) = (name(at), String::from_utf8_lossy(key));
                let detail = format!("{name}.{shown} in body is a forbidden property");
                Fault::invalid(BadValue::quoted(key), detail)
            });
        }
        Flow::Continue
    }))
}

fn required(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    let rule = |name: &String| (name.clone(), lowering.rule(format_args!("required: {name}")));
    let required: Vec<_> = node.required.iter().map(rule).collect();
    (!required.is_empty()).then(|| {
        step(move |cx, at| {
            let is_missing =
                |name| Type::of(at.new) == Type::Object && at.new.member(name).is_nil();
            for (name, rule) in required.iter().filter(|(name, _)| is_missing(name)) {
                let fault = |_| Fault::new(ViolationKind::Required, "");
                cx.report(*rule, &at.below(Segment::Field(name)), fault);
            }
            Flow::Continue
        })
    })
}
