//! Finds members by name. Names are short, so calls to a hasher or to `memcmp` would dominate.

use dv_engine::{Ends, Value};

use super::schema::text;

/// Up to this many members, comparing lengths one by one beats a binary search.
const FEW_MEMBERS: usize = 12;
const VACANT: u32 = u32::MAX;

/// A member of an object, or nil.
#[inline]
pub(super) fn member<'a>(object: Value<'a>, name: &str) -> Value<'a> {
    let (entries, name) = (object.entries(), name.as_bytes());
    if entries.len() > FEW_MEMBERS {
        return object.get(Value::Str(name)).unwrap_or(Value::Nil);
    }
    entries.iter().find(|entry| is_same(text(entry.key), name)).map_or(Value::Nil, |it| it.value)
}

/// The positions of a schema's property names, by open addressing.
#[derive(Debug)]
pub(super) struct NameTable(Box<[(u32, Box<[u8]>)]>);

impl NameTable {
    pub(super) fn new<'n>(names: impl ExactSizeIterator<Item = &'n [u8]>) -> Self {
        let mut buckets = vec![(VACANT, Box::default()); (names.len() * 2).next_power_of_two()];
        for (position, name) in (0..).zip(names) {
            let mut bucket = Ends::of(name).hash() % buckets.len();
            while buckets[bucket].0 != VACANT {
                bucket = (bucket + 1) % buckets.len();
            }
            buckets[bucket] = (position, name.into());
        }
        Self(buckets.into())
    }

    #[inline]
    pub(super) fn position(&self, name: &[u8]) -> Option<usize> {
        let mut bucket = Ends::of(name).hash();
        loop {
            match &self.0[bucket & (self.0.len() - 1)] {
                (VACANT, _) => return None,
                (position, known) if is_same(known, name) => return Some(*position as usize),
                _ => bucket += 1,
            }
        }
    }
}

impl Default for NameTable {
    fn default() -> Self {
        Self::new(std::iter::empty())
    }
}

#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && Ends::of(a) == Ends::of(b) && Ends::confirm(a, b)
}
