//! Sets and maps for rules that compare the items of a list. They live in the arena, so that using
//! one allocates nothing.
//!
//! Nearly all such lists are short, and comparing a few names is quicker than hashing one. So keys
//! are kept in a row, and get an index only once there are many.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::LazyLock;

use ahash::RandomState;
use allocator_api2::vec::Vec;
use bumpalo::Bump;
use hashbrown::hash_table::{Entry, HashTable};

/// Up to this many keys are searched one by one.
const FEW: usize = 16;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// A map that keeps its entries in the order in which they came.
pub(crate) struct Map<'a, K, V> {
    entries: Vec<(K, V), &'a Bump>,
    /// The positions of the entries, once [`FEW`] have not been enough.
    index: Option<&'a mut HashTable<u32, &'a Bump>>,
    /// How many entries to make room for once there is an index. Growing one hashes every key again.
    likely_len: usize,
}

impl<'a, K: Hash + Eq, V> Map<'a, K, V> {
    #[inline]
    pub(super) fn new(arena: &'a Bump, likely_len: usize) -> Self {
        Self { entries: Vec::new_in(arena), index: None, likely_len }
    }

    #[inline(always)]
    fn position<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<usize>
    where
        K: Borrow<Q>,
    {
        let is_key = |(own, _): &(K, V)| own.borrow() == key;
        match &self.index {
            None => self.entries.iter().position(is_key),
            Some(index) => {
                let found =
                    index.find(HASHER.hash_one(key), |&at| is_key(&self.entries[at as usize]));
                found.map(|&at| at as usize)
            }
        }
    }

    /// The position of a key. If it has none, the caller must push its entry.
    #[inline(always)]
    fn claim(&mut self, key: &K) -> Option<usize> {
        if self.entries.len() >= FEW {
            return self.claim_in_index(key);
        } else if self.entries.is_empty() {
            self.entries = Vec::with_capacity_in(FEW / 2, *self.entries.allocator());
        }
        self.entries.iter().position(|(own, _)| own == key)
    }

    #[inline(never)]
    fn claim_in_index(&mut self, key: &K) -> Option<usize> {
        let (arena, entries) = (*self.entries.allocator(), &mut self.entries);
        let hash = |entries: &[(K, V)], at: u32| HASHER.hash_one(&entries[at as usize].0);
        let index = self.index.get_or_insert_with(|| {
            let capacity = self.likely_len.max(4 * FEW);
            entries.reserve(capacity - FEW);
            let index = arena.alloc(HashTable::with_capacity_in(capacity, arena));
            for at in 0..FEW as u32 {
                index.insert_unique(hash(entries, at), at, |&at| hash(entries, at));
            }
            index
        });
        let is_key = |&at: &u32| entries[at as usize].0 == *key;
        match index.entry(HASHER.hash_one(key), is_key, |&at| hash(entries, at)) {
            Entry::Occupied(known) => Some(*known.get() as usize),
            Entry::Vacant(place) => {
                place.insert(entries.len() as u32);
                None
            }
        }
    }

    #[inline]
    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.position(key).map(|at| &self.entries[at].1)
    }

    #[inline]
    pub(crate) fn contains_key<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.position(key).is_some()
    }

    /// Gives a key a value, and returns the one that it had.
    #[inline]
    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<V> {
        let Some(at) = self.claim(&key) else {
            self.entries.push((key, value));
            return None;
        };
        Some(std::mem::replace(&mut self.entries[at].1, value))
    }

    /// The value of a key. A key that is new gets what `value` returns.
    #[inline]
    pub(crate) fn or_insert_with(&mut self, key: K, value: impl FnOnce() -> V) -> &mut V {
        let at = self.claim(&key).unwrap_or_else(|| {
            self.entries.push((key, value()));
            self.entries.len() - 1
        });
        &mut self.entries[at].1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(K, V)> + Clone {
        self.entries.iter()
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }
}

impl<K: Hash + Eq, V> Extend<(K, V)> for Map<'_, K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| _ = self.insert(key, value));
    }
}

/// A [`Map`] without values.
pub(crate) struct Set<'a, K>(Map<'a, K, ()>);

impl<'a, K: Hash + Eq> Set<'a, K> {
    #[inline]
    pub(crate) fn new(arena: &'a Bump, likely_len: usize) -> Self {
        Self(Map::new(arena, likely_len))
    }

    /// Adds a key, and tells whether it is new.
    #[inline]
    pub(crate) fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ()).is_none()
    }

    #[inline]
    pub(crate) fn contains<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.0.contains_key(key)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl<K: Hash + Eq> Extend<K> for Set<'_, K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        self.0.extend(keys.into_iter().map(|key| (key, ())));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_map_answers_alike_before_and_after_it_has_an_index() {
        let arena = Bump::new();
        let (mut map, mut model) = (Map::new(&arena, 0), HashMap::new());
        for turn in 0..20 * FEW {
            let key = turn * turn % (6 * FEW + 1);
            assert_eq!(map.get(&(key + 1)), model.get(&(key + 1)));
            assert_eq!(map.insert(key, turn), model.insert(key, turn));
        }
        assert!(map.len() == model.len() && map.index.is_some());
    }
}
