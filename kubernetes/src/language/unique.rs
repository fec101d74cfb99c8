//! Finds the values that repeat among the items of a list.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use dv_engine::{Handle, Value};

use super::check::RowCheck;
use super::node::Node;
use super::set::Set;

/// The values that the `unique` checks have met among the items of one list, by check.
pub(super) struct Seen<'a> {
    /// How many items there are, and where the set is kept, if the list is long enough to need one.
    room: Option<(usize, &'a Bump)>,
    set: Option<&'a mut Set<'a, (CheckId, &'a [u8])>>,
}

/// Tells one check from the others of its table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CheckId(usize);

impl CheckId {
    pub(super) fn of(check: &RowCheck) -> Self {
        Self(std::ptr::from_ref(&*check.report).addr())
    }
}

impl<'a> Seen<'a> {
    /// For a value that is no item, and so repeats nothing.
    pub(super) const NOTHING: Self = Self { room: None, set: None };

    #[inline(always)]
    pub(super) fn for_items(list: &Node<'_, 'a>) -> Self {
        let items = list.count();
        Self { room: (items > 1).then(|| (items, list.arena())), set: None }
    }

    /// Whether a check meets a value for the first time. A struct is told apart by its `keys`.
    #[inline]
    pub(super) fn is_first(
        &mut self,
        check: CheckId,
        node: &Node<'_, 'a>,
        keys: &[Handle],
    ) -> bool {
        self.room.is_none() || self.is_first_text(check, identity(node, keys))
    }

    #[inline(always)]
    pub(super) fn is_first_text(&mut self, check: CheckId, text: &'a [u8]) -> bool {
        self.room.is_none_or(|room| self.insert(room, check, text))
    }

    #[inline(never)]
    fn insert(
        &mut self,
        (items, arena): (usize, &'a Bump),
        check: CheckId,
        text: &'a [u8],
    ) -> bool {
        self.set.get_or_insert_with(|| arena.alloc(Set::new(arena, items))).insert((check, text))
    }
}

/// Bytes that are the same for two items exactly if their scalar keys are.
fn identity<'a>(node: &Node<'_, 'a>, keys: &[Handle]) -> &'a [u8] {
    match (keys, *node.value) {
        ([], Value::Str(text)) => return text,
        ([], Value::Nil | Value::Int(0)) => return &[],
        _ => {}
    }
    let parts = |value: Value<'a>| match value {
        Value::Str(text) | Value::Bytes(text) => (text.len() as i64, text),
        Value::Int(n) => (n, &[][..]),
        other => (matches!(other, Value::Bool(true)).into(), &[][..]),
    };
    let mut bytes = BumpVec::with_capacity_in(32, node.arena());
    for at in 0..keys.len().max(1) {
        let (number, text) = parts(keys.get(at).map_or(*node.value, |&key| node.get(key)));
        bytes.extend_from_slice_copy(&number.to_le_bytes());
        if !text.is_empty() {
            bytes.extend_from_slice_copy(text);
        }
    }
    bytes.into_bump_slice()
}
