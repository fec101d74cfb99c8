//! Finds list items by identity, for uniqueness and for pairing new items with old ones.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::schema::Slot;
use crate::{Reader, Value};

/// Up to this many items, comparing pairs beats hashing them.
const PAIRWISE_LIMIT: usize = 12;
const VACANT: u32 = u32::MAX;

/// Keyed at random, so that no input can make lookups quadratic.
static HASH_KEYS: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

/// What makes two items of a list the same item.
#[derive(Clone, Debug)]
pub enum Identity {
    /// Their whole value, as in a set.
    Whole,
    /// These key fields, each reached through any structs that inline it.
    Keys(Box<[SmallVec<[Slot; 2]>]>),
    /// These members of free-form objects.
    Members(Box<[Box<str>]>),
}

impl Identity {
    #[inline]
    fn parts(&self) -> usize {
        match self {
            Identity::Whole => 1,
            Identity::Keys(keys) => keys.len(),
            Identity::Members(names) => names.len(),
        }
    }

    #[inline(always)]
    fn part<'v, 'a: 'v>(
        &self,
        reader: Reader<'a>,
        item: &'v Value<'a>,
        part: usize,
    ) -> &'v Value<'a> {
        match self {
            Identity::Whole => item,
            Identity::Keys(keys) => reader.follow(item, &keys[part]),
            Identity::Members(names) => {
                item.lookup(Value::Str(names[part].as_bytes())).unwrap_or(&Value::Nil)
            }
        }
    }

    #[inline]
    fn same<'a>(&self, reader: Reader<'a>, a: &Value<'a>, b: &Value<'a>) -> bool {
        (0..self.parts()).all(|i| reader.same(self.part(reader, a, i), self.part(reader, b, i)))
    }

    fn hash<'a>(&self, reader: Reader<'a>, item: &Value<'a>) -> usize {
        let mut hasher = HASH_KEYS.build_hasher();
        for part in 0..self.parts() {
            match self.part(reader, item, part) {
                Value::Str(text) => hasher.write(text),
                other => reader.hash(*other, &mut hasher),
            }
        }
        hasher.finish() as usize
    }

    /// One bit of 64, the same for items that are the same. It rules out most pairs of a short list.
    #[inline(always)]
    fn fingerprint<'a>(&self, reader: Reader<'a>, item: &Value<'a>) -> u64 {
        let bit = match (self.parts() > 0).then(|| self.part(reader, item, 0)) {
            Some(Value::Str(text @ [.., last])) => text.len() * 7 + usize::from(*last),
            Some(Value::Int(n)) => *n as usize,
            _ => 0,
        };
        1 << (bit % 64)
    }
}

/// A list prepared for lookups in constant time. Nil items match nothing.
pub struct Index<'a, 'i> {
    reader: Reader<'a>,
    identity: &'i Identity,
    items: &'a [Value<'a>],
    /// Open addressing over item positions; empty for a short list.
    table: &'a mut [u32],
}

impl<'a, 'i> Index<'a, 'i> {
    /// Indexes `items`.
    pub fn new(reader: Reader<'a>, identity: &'i Identity, items: &'a [Value<'a>]) -> Self {
        let mut index = Self::empty(reader, identity, items);
        if !index.table.is_empty() {
            for position in 0..items.len() {
                index.insert(position);
            }
        }
        index
    }

    /// The position of each item that repeats an earlier one, in order.
    pub fn duplicates(
        reader: Reader<'a>,
        identity: &'i Identity,
        items: &'a [Value<'a>],
    ) -> impl Iterator<Item = usize> {
        let mut index = Self::empty(reader, identity, items);
        let mut seen = 0;
        (0..items.len()).filter(move |&position| match index.table {
            [] => {
                let before = seen;
                seen |= identity.fingerprint(reader, &items[position]);
                seen == before && index.search(position, &items[position]).is_some()
            }
            _ => !index.insert(position),
        })
    }

    /// The first item with the identity of `item`.
    pub fn find(&self, item: Value<'a>) -> Option<Value<'a>> {
        if self.table.is_empty() {
            return self.search(self.items.len(), &item);
        }
        self.probe(&item).ok().filter(|_| !item.is_nil())
    }

    fn empty(reader: Reader<'a>, identity: &'i Identity, items: &'a [Value<'a>]) -> Self {
        // Comparing two whole structs opens both, so pairs cost more than hashes almost at once.
        let costly = matches!((identity, items), (Identity::Whole, [Value::Struct(_), ..]));
        let table = match items.len() {
            len if len <= if costly { 2 } else { PAIRWISE_LIMIT } => &mut [][..],
            len => reader.arena.alloc_slice_fill_copy((len * 2).next_power_of_two(), VACANT),
        };
        Self { reader, identity, items, table }
    }

    /// Compares `item` with each of the first `len` items.
    #[inline]
    fn search(&self, len: usize, item: &Value<'a>) -> Option<Value<'a>> {
        let mut others = self.items[..len].iter().filter(|other| !other.is_nil());
        others.find(|other| !item.is_nil() && self.identity.same(self.reader, other, item)).copied()
    }

    /// Adds the item at `position`, and returns false if its identity was there already.
    fn insert(&mut self, position: usize) -> bool {
        let item = &self.items[position];
        // An item that holds a NaN equals nothing, and many of them would share one bucket.
        let unmatchable = item.is_nil()
            || !(self.reader.schema.bytes_decide_equality
                || self.identity.same(self.reader, item, item));
        unmatchable || self.probe(item).map_err(|at| self.table[at] = position as u32).is_err()
    }

    /// The matching item, or the vacant bucket where it would go.
    fn probe(&self, item: &Value<'a>) -> Result<Value<'a>, usize> {
        let mask = self.table.len() - 1;
        let mut bucket = self.identity.hash(self.reader, item) & mask;
        while self.table[bucket] != VACANT {
            let other = &self.items[self.table[bucket] as usize];
            if self.identity.same(self.reader, other, item) {
                return Ok(*other);
            }
            bucket = (bucket + 1) & mask;
        }
        Err(bucket)
    }
}
