//! `enum`, in time that does not grow with the number of options.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use ahash::{AHashMap, AHasher};
use dv_engine::lowering::{Constraint, Flow, Kinds, Step, require};
use dv_engine::{Fault, Reader, Value, ViolationKind, quote};

use super::keywords::shown;
use super::lowering::Lowering;
use super::schema::{Literal, Node};
use super::{abridged, numbers};

pub(super) fn lower(lowering: &mut Lowering, node: &Arc<Node>) -> Option<Step> {
    if node.allowed.is_empty() {
        return None;
    }
    let listed: Vec<_> = node.allowed.iter().map(|literal| literal.json()).collect();
    let rule = lowering.rule(format_args!("enum: [{}]", listed.join(", ")));
    let strings = listed.iter().filter_map(|json| serde_json::from_str::<String>(json).ok());
    let constraint = Constraint::one_of(strings.collect()).and(&Constraint::kinds(Kinds::STRING));
    let (node, options) = (node.clone(), OnceLock::new());
    Some(require(constraint, move |cx, at| {
        let reader = cx.reader;
        let options = options.get_or_init(|| Options::of(reader, &node.allowed));
        let admits = |&index: &usize| converts_to(reader, at.new, node.allowed[index].read(reader));
        if at.new.as_str().is_none() && options.candidates(at.new).any(admits) {
            return Flow::Continue;
        }
        cx.report(rule, at, |_| {
            Fault::new(ViolationKind::NotSupported, options.detail.clone())
                .value(shown(reader, at.new))
        })
    }))
}

/// What is worked out when the first value turns up that is not one of the listed strings.
struct Options {
    /// The positions of the options that have each fingerprint.
    by_fingerprint: AHashMap<u64, Vec<usize>>,
    detail: String,
}

impl Options {
    fn of(reader: Reader<'_>, allowed: &[Literal]) -> Self {
        let (mut by_fingerprint, mut spelled) = (AHashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, option) in allowed.iter().map(|literal| literal.read(reader)).enumerate() {
            by_fingerprint.entry(fingerprint(option)).or_default().push(index);
            spelled.push(match option {
                Value::Str(text) => quote(text),
                other => quote(reader.view(other).to_json().as_bytes()),
            });
        }
        Self {
            by_fingerprint,
            detail: format!("supported values: {}", abridged(&spelled.join(", "))),
        }
    }

    /// The positions of the options that `value` may [convert to](converts_to).
    fn candidates(&self, value: Value<'_>) -> impl Iterator<Item = &usize> {
        let converted = match value {
            Value::Int(n) => {
                Some(fingerprint(Value::Str(character(n).encode_utf8(&mut [0; 4]).as_bytes())))
            }
            Value::Float(x) => Some(fingerprint(Value::Int(numbers::truncated(x)))),
            _ => None,
        };
        let prints = converted.into_iter().chain([fingerprint(value)]);
        prints.filter_map(|print| self.by_fingerprint.get(&print)).flatten()
    }
}

/// A hash that equal values share, even if one has `1` where the other has `1.0`.
fn fingerprint(value: Value<'_>) -> u64 {
    let mut hasher = AHasher::default();
    match value {
        Value::Bool(truth) => truth.hash(&mut hasher),
        Value::Int(n) => (n as f64).to_bits().hash(&mut hasher),
        // Adding zero turns -0 into 0.
        Value::Float(x) => (x + 0.0).to_bits().hash(&mut hasher),
        Value::Str(text) => text.hash(&mut hasher),
        Value::List(items) => items.iter().for_each(|&item| hasher.write_u64(fingerprint(item))),
        Value::Map(entries) => {
            let parts = entries.iter().flat_map(|entry| [entry.key, entry.value]);
            parts.for_each(|part| hasher.write_u64(fingerprint(part)));
        }
        _ => {}
    }
    hasher.finish()
}

/// Upstream converts a value to each option's Go type, which cuts off fractions and turns an
/// integer into the character of that number. Null is in no enum.
fn converts_to<'a>(reader: Reader<'a>, value: Value<'a>, option: Value<'a>) -> bool {
    match (value, option) {
        (Value::Null, _) => false,
        (Value::Int(n), Value::Float(x)) => n as f64 == x,
        (Value::Float(x), Value::Int(n)) => numbers::truncated(x) == n,
        (Value::Int(n), Value::Str(text)) => {
            character(n).encode_utf8(&mut [0; 4]).as_bytes() == text
        }
        _ => reader.equal(value, option),
    }
}

fn character(n: i64) -> char {
    u32::try_from(n).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}
