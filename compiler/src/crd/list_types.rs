//! `x-kubernetes-list-type`: no item of a set, and no key of a map list, may come twice.

use std::sync::Arc;

use bumpalo::collections::Vec as BumpVec;
use dv_engine::lowering::{At, Cx, Flow, Identity, Index, RuleId, Segment, Step, step};
use dv_engine::{Entry, Fault, Reader, Value, ViolationKind};

use super::keywords::shown;
use super::lowering::Lowering;
use super::numbers::is_int64;
use super::schema::{ListKeys, ListType, Node, text};

/// Stands for a missing key. No JSON value equals it.
const UNSPECIFIED: Value<'static> = Value::Bytes(b"unspecified");

/// The whole pass. An update is not checked at all if the old object has a repeat anywhere.
pub(super) fn pass(lowering: &mut Lowering, root: &Arc<Node>, is_update: bool) -> Option<Step> {
    let block = lowering.everywhere(root, uniqueness)?;
    Some(step(move |cx, at| {
        if !is_update || !cx.attempt(block, &at.child(Segment::Same, at.old, Value::Nil)).failed {
            cx.run(block, &at.child(Segment::Same, at.new, Value::Nil));
        }
        Flow::Continue
    }))
}

fn uniqueness(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    if node.list_type == ListType::Set {
        let rule = lowering.rule("x-kubernetes-list-type: set");
        return Some(step(move |cx, at| repeats(cx, rule, at, |_, item| item, |_, item| item)));
    }
    let keys = node.map_keys()?.clone();
    let rule = lowering.rule(format_args!("x-kubernetes-list-map-keys: {}", keys.names.join(", ")));
    Some(step(move |cx, at| {
        let is_stray = |item: &Value<'_>| !matches!(item, Value::Map(_) | Value::Null);
        if let Some(index) = at.new.items().iter().position(is_stray) {
            return cx.report(rule, &at.below(Segment::Index(index)), |reader| {
                let detail = "must be an object for an array of list-type map";
                Fault::invalid(shown(reader, at.new.items()[index]), detail)
            });
        }
        let key = |reader, item| match &keys.names[..] {
            [name] => {
                Some(Value::member(item, name)).filter(|key| !key.is_nil()).unwrap_or(UNSPECIFIED)
            }
            _ => key_members(reader, &keys, item),
        };
        repeats(cx, rule, at, key, |reader, item| key_members(reader, &keys, item))
    }))
}

/// Reports the second item with each `key`, showing its `label`. Later ones are not reported.
#[inline]
fn repeats<'a>(
    cx: &mut Cx<'a>,
    rule: RuleId,
    at: &At<'_, 'a>,
    key: impl Fn(Reader<'a>, Value<'a>) -> Value<'a>,
    label: impl Fn(Reader<'a>, Value<'a>) -> Value<'a>,
) -> Flow {
    let (reader, items @ [_, _, ..]) = (cx.reader, at.new.items()) else { return Flow::Continue };
    let arena = reader.arena();
    let keys = &*arena.alloc_slice_fill_iter(items.iter().map(|&item| match key(reader, item) {
        compound @ (Value::Map(_) | Value::List(_)) => as_marshalled(reader, compound),
        scalar => scalar,
    }));
    let repeated = BumpVec::from_iter_in(Index::duplicates(reader, &Identity::Whole, keys), arena);
    let repeated_keys = arena.alloc_slice_fill_iter(repeated.iter().map(|&index| keys[index]));
    let mut later = Index::duplicates(reader, &Identity::Whole, repeated_keys).peekable();
    for (position, &index) in repeated.iter().enumerate() {
        if later.next_if_eq(&position).is_none() {
            cx.report(rule, &at.below(Segment::Index(index)), |_| {
                let value = shown(reader, label(reader, items[index]));
                Fault::new(ViolationKind::Duplicate, "").value(value)
            });
        }
    }
    Flow::Continue
}

/// The members of `item` that are keys.
fn key_members<'a>(reader: Reader<'a>, keys: &ListKeys, item: Value<'a>) -> Value<'a> {
    let is_key = |entry: &&Entry<'a>| keys.names.iter().any(|n| n.as_bytes() == text(entry.key));
    let members = item.entries().iter().filter(is_key).copied();
    Value::Map(BumpVec::from_iter_in(members, reader.arena()).into_bump_slice())
}

/// Upstream compares lists and objects by their JSON, in which `1.0` is `1` and `-0.0` is not `0`.
fn as_marshalled<'a>(reader: Reader<'a>, value: Value<'a>) -> Value<'a> {
    let (arena, each) = (reader.arena(), |value| as_marshalled(reader, value));
    match value {
        Value::Float(x) if x == 0.0 && x.is_sign_negative() => value,
        Value::Float(x) if is_int64(x) => Value::Int(x as i64),
        Value::List(items) => {
            Value::List(arena.alloc_slice_fill_iter(items.iter().copied().map(each)))
        }
        Value::Map(entries) => {
            let entries = entries.iter().map(|&entry| Entry { value: each(entry.value), ..entry });
            Value::Map(arena.alloc_slice_fill_iter(entries))
        }
        _ => value,
    }
}
