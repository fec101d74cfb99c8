//! Finds members by name. Names are short, so calls to a hasher or to `memcmp` would dominate.

use dv_engine::Value;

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
            let mut bucket = hash(name) % buckets.len();
            while buckets[bucket].0 != VACANT {
                bucket = (bucket + 1) % buckets.len();
            }
            buckets[bucket] = (position, name.into());
        }
        Self(buckets.into())
    }

    #[inline]
    pub(super) fn position(&self, name: &[u8]) -> Option<usize> {
        let mut bucket = hash(name);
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

/// The first and the last bytes of a name, which are all of it up to sixteen.
#[inline(always)]
fn ends(name: &[u8]) -> [u64; 2] {
    if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
        return [*first, *last].map(u64::from_le_bytes);
    }
    if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
        return [*first, *last].map(|end| u32::from_le_bytes(end).into());
    }
    [name.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)), 0]
}

#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && ends(a) == ends(b) && (a.len() <= 16 || a == b)
}

/// Only a schema's names fill a table, so objects cannot turn a weak hash against it.
#[inline(always)]
fn hash(name: &[u8]) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let [first, last] = ends(name);
    let mixed =
        (first.wrapping_mul(ODD) ^ last.swap_bytes() ^ last ^ name.len() as u64).wrapping_mul(ODD);
    (mixed >> 32) as usize
}
