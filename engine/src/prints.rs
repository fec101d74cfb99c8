//! Proves the items of a list distinct without keeping them.
//!
//! Items that are the same have the same print. A collision only makes a sieve give up.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::Value;
use crate::names::weak_hash;

/// Up to this many items, comparing pairs beats sorting.
const PAIRWISE_LIMIT: usize = 16;

/// The print of a value, which is 0 for a zero or a collection. A float has none, since it may be
/// the same as an integer.
#[inline(always)]
pub(crate) fn print_of(value: Value<'_>) -> Option<u64> {
    match value {
        Value::Str(text) => Some(weak_hash(text)),
        Value::Int(n) => Some(n as u64),
        Value::Float(_) => None,
        _ => Some(0),
    }
}

/// The prints of one list, if its items must be distinct.
pub(crate) struct Prints<'a>(Option<BumpVec<'a, u64>>);

impl<'a> Prints<'a> {
    #[inline(always)]
    pub(crate) fn new(arena: &'a Bump, are_wanted: bool) -> Self {
        Self(are_wanted.then(|| BumpVec::with_capacity_in(PAIRWISE_LIMIT, arena)))
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, print: u64) {
        if let Some(prints) = &mut self.0 {
            prints.push(print);
        }
    }

    #[inline(always)]
    pub(crate) fn are_distinct(self) -> bool {
        let Some(prints) = self.0.map(BumpVec::into_bump_slice_mut) else { return true };
        if prints.len() <= PAIRWISE_LIMIT {
            return (1..prints.len())
                .all(|at| prints[..at].iter().all(|&other| other != prints[at]));
        }
        prints.sort_unstable();
        prints.is_sorted_by(|a, b| a < b)
    }
}
