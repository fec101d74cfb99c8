//! Ratcheting: which old value belongs to a new one, and whether the two are the same.
//!
//! This is upstream's `CorrelatedObject`. It differs from plain equality in two ways: a map list
//! may change its order, and an object with a member that no schema describes is never unchanged.

use dv_engine::lowering::Index;
use dv_engine::{Reader, Value};

use super::schema::{ListKeys, ListType, Node, Type, text};

/// The old item with the keys of `item`, which must all be there and be scalars.
pub(super) fn counterpart<'a>(
    olds: &Index<'a, '_>,
    keys: &ListKeys,
    item: Value<'a>,
) -> Option<Value<'a>> {
    use Type::{Boolean, Integer, Number, String};
    let is_scalar = |key| matches!(Type::of(item.member(key)), Boolean | Integer | Number | String);
    olds.find(item).filter(|_| keys.names.iter().all(|key| is_scalar(key)))
}

/// Upstream's `CachedDeepEqual`. A nil `old` is never the same.
pub(super) fn is_unchanged<'a>(
    reader: Reader<'a>,
    node: &Node,
    new: Value<'a>,
    old: Value<'a>,
) -> bool {
    match (new, old) {
        (_, Value::Nil) => false,
        (Value::Map(new), Value::Map(old)) => {
            new.len() == old.len()
                && new.iter().zip(old).all(|(new, old)| {
                    let key = text(new.key);
                    let is_same = |node| is_unchanged(reader, node, new.value, old.value);
                    key == text(old.key) && node.member(key).is_some_and(is_same)
                })
        }
        (Value::List(new), Value::List(old)) if node.list_type == ListType::Map => {
            let (Some(keys), Some(node)) = (node.map_keys(), &node.items) else {
                return false;
            };
            let olds = Index::new(reader, &keys.identity, old);
            new.len() == old.len()
                && new.iter().all(|&item| {
                    let is_same = |old| is_unchanged(reader, node, item, old);
                    counterpart(&olds, keys, item).is_some_and(is_same)
                })
        }
        _ => reader.equal(new, old),
    }
}
