//! Proves the items of a list distinct without keeping them.
//!
//! Equal items have equal fingerprints, so distinct fingerprints prove that the items are distinct.
//! If two distinct items collide, the proof gives up and the rules compare the items themselves.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::Value;
use crate::names::weak_hash;

/// Up to this many items, comparing pairs beats sorting.
const PAIRWISE_LIMIT: usize = 16;

/// The fingerprint of a value. It is 0 for a zero, and for anything that is no string or integer.
#[inline(always)]
pub(crate) fn fingerprint_of(value: Value<'_>) -> u64 {
    match value {
        Value::Str(text) => weak_hash(text),
        Value::Int(n) => n as u64,
        _ => 0,
    }
}

/// The fingerprints of one list, if its items must be distinct.
pub(crate) struct Fingerprints<'a>(Option<BumpVec<'a, u64>>);

impl<'a> Fingerprints<'a> {
    #[inline(always)]
    pub(crate) fn new(arena: &'a Bump, are_wanted: bool) -> Self {
        Self(are_wanted.then(|| BumpVec::with_capacity_in(PAIRWISE_LIMIT, arena)))
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, fingerprint: u64) {
        if let Some(fingerprints) = &mut self.0 {
            fingerprints.push(fingerprint);
        }
    }

    #[inline(always)]
    pub(crate) fn are_distinct(self) -> bool {
        let Some(fingerprints) = self.0.map(BumpVec::into_bump_slice_mut) else { return true };
        if fingerprints.len() <= PAIRWISE_LIMIT {
            return (1..fingerprints.len())
                .all(|at| fingerprints[..at].iter().all(|&other| other != fingerprints[at]));
        }
        fingerprints.sort_unstable();
        fingerprints.is_sorted_by(|a, b| a < b)
    }
}
