//! Conditions on one value, as data. Unlike closures they can be joined, and tested during a scan.

use std::ops::{BitOr, RangeInclusive};
use std::sync::Arc;

use crate::{Names, Value};

type Predicate = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// Conditions on a string.
#[derive(Clone, Default)]
pub(crate) struct Predicates(Vec<Predicate>);

impl Predicates {
    #[inline(always)]
    pub(crate) fn hold_for(&self, text: &[u8]) -> bool {
        self.0.iter().all(|holds| holds(text))
    }
}

/// What a value must be. Each part ignores the values that it does not speak of.
#[derive(Clone)]
pub struct Constraint {
    kinds: Kinds,
    ints: Span<i128>,
    bytes: Span<usize>,
    characters: Span<usize>,
    pub(crate) count: Span<usize>,
    pub(crate) predicates: Predicates,
}

/// A set of kinds of [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    /// No value.
    pub const NONE: Self = Self(0);
    /// Booleans.
    pub const BOOL: Self = Self(1);
    /// Integers.
    pub const INT: Self = Self(2);
    /// 64-bit floats.
    pub const FLOAT: Self = Self(4);
    /// Strings.
    pub const STRING: Self = Self(8);
    /// Lists.
    pub const LIST: Self = Self(16);
    /// Maps and free-form objects.
    pub const MAP: Self = Self(32);
    const OTHER: Self = Self(64);
    /// Every value.
    pub const ALL: Self = Self(u8::MAX);
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An inclusive range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Span<T> {
    pub(crate) min: T,
    max: T,
}

impl<T: Copy + Ord> Span<T> {
    fn of(range: RangeInclusive<T>) -> Self {
        Self { min: *range.start(), max: *range.end() }
    }

    #[inline(always)]
    pub(crate) fn has(self, n: T) -> bool {
        self.min <= n && n <= self.max
    }

    fn and(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }
}

const ANY_SIZE: Span<usize> = Span { min: 0, max: usize::MAX };

/// It admits everything.
impl Default for Constraint {
    fn default() -> Self {
        let (bytes, characters, count) = (ANY_SIZE, ANY_SIZE, ANY_SIZE);
        let ints = Span::of(i128::MIN..=i128::MAX);
        Self {
            kinds: Kinds::ALL,
            ints,
            bytes,
            characters,
            count,
            predicates: Predicates::default(),
        }
    }
}

impl Constraint {
    /// A value must be of one of these kinds.
    pub fn kinds(kinds: Kinds) -> Self {
        Self { kinds, ..Self::default() }
    }

    /// An integer must be in this range.
    pub fn ints(range: RangeInclusive<i128>) -> Self {
        Self { ints: Span::of(range), ..Self::default() }
    }

    /// A string must have this many bytes.
    pub fn bytes(range: RangeInclusive<usize>) -> Self {
        Self { bytes: Span::of(range), ..Self::default() }
    }

    /// A string must have this many code points. As in Go, each invalid byte counts as one.
    pub fn characters(range: RangeInclusive<usize>) -> Self {
        Self { characters: Span::of(range), ..Self::default() }
    }

    /// A list, a map or a byte slice must have this many items. Nil has none.
    pub fn count(range: RangeInclusive<usize>) -> Self {
        Self { count: Span::of(range), ..Self::default() }
    }

    /// A string must be one of these.
    pub fn one_of(names: Names) -> Self {
        Self::text(move |text| names.position(text).is_some())
    }

    /// A string must satisfy `predicate`.
    pub fn text(predicate: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        Self { predicates: Predicates(vec![Arc::new(predicate)]), ..Self::default() }
    }

    /// Whether every `i64` that is not negative satisfies it.
    pub(crate) fn admits_any_natural(&self) -> bool {
        [0, i64::MAX].into_iter().all(|n| self.holds(&Value::Int(n)))
    }

    /// What satisfies both.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.predicates.0.extend_from_slice(&other.predicates.0);
        Self {
            kinds: Kinds(self.kinds.0 & other.kinds.0),
            ints: self.ints.and(other.ints),
            bytes: self.bytes.and(other.bytes),
            characters: self.characters.and(other.characters),
            count: self.count.and(other.count),
            predicates: self.predicates,
        }
    }

    /// Whether `value` satisfies it.
    #[inline(always)]
    pub fn holds(&self, value: &Value<'_>) -> bool {
        match *value {
            Value::Str(text) => self.admits(Kinds::STRING) && self.holds_for_text(text),
            Value::Int(n) => self.admits(Kinds::INT) && self.ints.has(n.into()),
            Value::Map(entries) => self.admits(Kinds::MAP) && self.count.has(entries.len()),
            Value::List(items) => self.admits(Kinds::LIST) && self.count.has(items.len()),
            _ => self.holds_otherwise(value),
        }
    }

    fn holds_otherwise(&self, value: &Value<'_>) -> bool {
        match *value {
            Value::BigUint(n) => self.admits(Kinds::INT) && self.ints.has(n.into()),
            Value::Bool(_) => self.admits(Kinds::BOOL),
            Value::Float(_) => self.admits(Kinds::FLOAT),
            Value::Nil | Value::Bytes(_) => {
                self.admits(Kinds::OTHER) && self.count.has(value.count())
            }
            _ => self.admits(Kinds::OTHER),
        }
    }

    /// The lengths of the ASCII strings that it admits, and whether other strings may differ.
    pub(crate) fn ascii_lengths(&self) -> (Span<u64>, bool) {
        let Span { min, max } = self.bytes.and(self.characters);
        (Span { min: min as u64, max: max as u64 }, self.characters != ANY_SIZE)
    }

    /// The integers from 0 up to `end` that it admits.
    pub(crate) fn naturals_below(&self, end: i128) -> Span<u64> {
        match self.ints.and(Span::of(0..=end - 1)) {
            Span { min, max } if min <= max => Span { min: min as u64, max: max as u64 },
            _ => Span { min: 1, max: 0 },
        }
    }

    /// Whether it leaves the kind of a value open.
    pub(crate) fn admits_any_kind(&self) -> bool {
        self.kinds == Kinds::ALL
    }

    #[inline(always)]
    pub(crate) fn admits(&self, kind: Kinds) -> bool {
        self.kinds.0 & kind.0 != 0
    }

    #[inline(always)]
    pub(crate) fn holds_for_text(&self, text: &[u8]) -> bool {
        // A code point takes one to four bytes, so most strings need no count.
        let (len, Span { min, max }) = (text.len(), self.characters);
        self.bytes.has(len)
            && (len <= max && len.div_ceil(4) >= min || self.characters.has(characters(text)))
            && self.predicates.hold_for(text)
    }
}

fn characters(text: &[u8]) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.utf8_chunks().map(|chunk| chunk.valid().chars().count() + chunk.invalid().len()).sum()
}
