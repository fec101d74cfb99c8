//! Which fields of a struct are set, as the bits of one word.
//!
//! Most rules are about fields that a given object leaves out. Each scanned struct carries its
//! [`Presence`], so an [`Agenda`](crate::Agenda) can pass over those rules without reading a field.
//!
//! Bit 0 stands for the struct itself, and bit `n + 1` for its field `n`. If JSON inlines one of
//! the first 15 fields, only those 15 have bits, and the inlined struct's follow from bit 16. That
//! way a `Volume` tells which of the thirty sources in its `VolumeSource` it has. A field that finds
//! no room has no bit, and rules about it always run.

use std::ops::{BitAnd, BitOr};

use crate::schema::{Message, Shape};
use crate::{Marks, Value};

/// How far the bits of an inlined struct are moved up.
const INLINED_SHIFT: u32 = 16;

/// A value and those of its fields that are [set](Value::is_set), or some of them to ask about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Presence(pub(crate) u64);

impl Presence {
    /// What an unset value has.
    pub const NONE: Self = Self(0);
    /// The value itself, which is all that a set scalar or collection has.
    pub const ITSELF: Self = Self(1);
    /// What a struct has whose fields are all set.
    pub const EVERYTHING: Self = Self(u64::MAX);
    /// What [`Value::presence`] gives for a list that is long enough to repeat an item.
    pub const SEVERAL_ITEMS: Self = Self(1 << 63);

    /// What a field's value has.
    #[inline(always)]
    pub fn of(value: &Value<'_>, is_pointer: bool) -> Self {
        match value {
            Value::Struct(record) => record.presence,
            other => Self(other.is_set(is_pointer).into()),
        }
    }

    /// Whether the two have a bit in common.
    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether it has more than one bit.
    #[inline(always)]
    pub fn has_several(self) -> bool {
        self.0 & self.0.wrapping_sub(1) != 0
    }

    /// How many bits it has.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The bit of a struct's field in the struct that inlines it, if there is room for it.
    pub(crate) fn inlined(self) -> Option<Self> {
        Some(Self(self.0 << INLINED_SHIFT)).filter(|moved| moved.0 != 0)
    }
}

impl BitOr for Presence {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Presence {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// Which bit each field of one struct type has. Its masks are by field index.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PresenceMap {
    with_bits: u64,
    pointers: u64,
    /// The index of the field whose own bits are included.
    inlined: Option<usize>,
}

impl PresenceMap {
    /// A field that is added to the message later changes no bit of the others.
    pub(crate) fn of(message: &Message) -> Self {
        let mut map = Self { inlined: message.inlined_in_presence(), ..Self::default() };
        for (index, field) in message.fields.iter().enumerate() {
            map.with_bits |= bit(message, index, map.inlined).map_or(0, |bit| bit.0 >> 1);
            map.pointers |= if matches!(field.shape, Shape::Pointer(_)) { mask(index) } else { 0 };
        }
        map
    }

    /// The presence of a struct with these slots, and the marks of what they hold. Of the first 64,
    /// only those that are `given` may hold anything.
    #[inline(always)]
    pub(crate) fn read(&self, slots: &[Value<'_>], given: u64) -> (Presence, Marks) {
        let (mut set, mut marks) = (0, Marks::NONE);
        for index in Bits(given) {
            let Some(value) = slots.get(index) else { break };
            (set, marks) = (self.note(set, index, value), marks | Marks::within(value));
        }
        for value in slots.iter().skip(u64::BITS as usize) {
            marks |= Marks::within(value);
        }
        (self.finish(set, slots), marks)
    }

    /// The presence of a struct that had `before`, now that one of its slots has been replaced.
    #[inline]
    pub(crate) fn revise(&self, before: Presence, index: usize, slots: &[Value<'_>]) -> Presence {
        self.finish(self.note(before.0 >> 1, index, &slots[index]), slots)
    }

    /// The indices of the fields that are set, now that the one at `index` holds `value`.
    #[inline(always)]
    pub(crate) fn note(&self, set: u64, index: usize, value: &Value<'_>) -> u64 {
        let field = mask(index);
        if value.is_set(self.pointers & field != 0) { set | field } else { set & !field }
    }

    /// The presence of a struct, from the indices of its fields that are set.
    #[inline(always)]
    pub(crate) fn finish(&self, set: u64, slots: &[Value<'_>]) -> Presence {
        let own = (set & self.with_bits) << 1 | Presence::ITSELF.0;
        match self.inlined.and_then(|index| slots.get(index)) {
            Some(Value::Struct(inner)) => Presence(own | inner.presence.0 << INLINED_SHIFT),
            _ => Presence(own),
        }
    }
}

impl Message {
    /// The index of the field whose own bits are included.
    pub(crate) fn inlined_in_presence(&self) -> Option<usize> {
        let mut first = self.fields.iter().take(INLINED_SHIFT as usize - 1);
        first.position(|it| it.inline && matches!(it.shape, Shape::Message(_)))
    }

    pub(crate) fn bit(&self, index: usize) -> Option<Presence> {
        let is_early = index + 1 < INLINED_SHIFT as usize;
        bit(self, index, if is_early { None } else { self.inlined_in_presence() })
    }
}

fn bit(message: &Message, index: usize, inlined: Option<usize>) -> Option<Presence> {
    let room = if inlined.is_some() { INLINED_SHIFT } else { u64::BITS };
    // Tags take any free-form value for set, and the server's rules only one that is not zero.
    let has_one = index + 1 < room as usize && !matches!(message.fields[index].shape, Shape::Any);
    has_one.then(|| Presence(2 << index))
}

/// The positions of a word's bits, lowest first.
pub(crate) struct Bits(pub(crate) u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lowest as usize)
    }
}

#[inline(always)]
fn mask(index: usize) -> u64 {
    1u64.unbounded_shl(index as u32)
}
