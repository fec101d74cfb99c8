//! What a struct holds at any depth, as the bits of one word.
//!
//! Many rules and edits wait for something rare and deep, such as a gated field in any probe of any
//! container. A [`Cue`] on the struct that would hold it is [given a mark](Message::mark_with). Each
//! struct that meets the cue has that mark, and so has every struct around it, so a walk need not
//! go where the mark is not. A mark may be there without cause, but is never missing.

use std::ops::{BitOr, BitOrAssign};

use crate::scalar::is_plain_quantity;
use crate::schema::Message;
use crate::{Cue, Presence, Value};

const PASS_MARKS: usize = 4;
const FREE_MARKS: usize = 63 - PASS_MARKS;

/// The marks that a value has, or some to ask about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u64);

impl Marks {
    /// No mark.
    pub const NONE: Self = Self(0);
    /// What a struct has whose content is not known.
    pub(crate) const ALL: Self = Self(u64::MAX);

    /// The mark that the scanners give by themselves: for a field that is a negative integer, and
    /// for a quantity that is more than digits and a common suffix.
    pub const ODD_NUMBER: Self = Self(1 << 63);

    /// One of the marks that are free for any use. High numbers share theirs with lower ones.
    pub fn numbered(number: usize) -> Self {
        Self(1 << (number % FREE_MARKS))
    }

    /// The mark for the [trail](crate::trail) of a program's pass.
    pub(crate) fn of_pass(number: usize) -> Self {
        Self(1 << (FREE_MARKS + number % PASS_MARKS))
    }

    /// Whether the two have a mark in common.
    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Those that a field with this value gives its struct.
    #[inline]
    pub(crate) fn within(value: &Value<'_>) -> Self {
        match value {
            Value::Str(_) | Value::List([Value::Str(_), ..]) => Self::NONE,
            Value::List(_) | Value::Map(_) => {
                value.elements().fold(Self::NONE, |all, it| all | Self::of_element(it))
            }
            other => Self::of_element(other),
        }
    }

    #[inline(always)]
    pub(crate) fn of_element(value: &Value<'_>) -> Self {
        match value {
            Value::Int(..0) => Self::ODD_NUMBER,
            Value::Quantity(text) if !is_plain_quantity(text) => Self::ODD_NUMBER,
            other => other.marks(),
        }
    }
}

impl BitOr for Marks {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Which marks a struct of one type gets for its own fields.
#[derive(Clone, Debug, Default)]
pub struct Marking {
    /// The cues taken together. Most structs meet none.
    any: Cue,
    cues: Vec<(Cue, Marks)>,
}

impl Marking {
    #[inline(always)]
    pub(crate) fn of(&self, presence: Presence) -> Marks {
        if self.any.is_met(presence) { self.of_each_cue(presence) } else { Marks::NONE }
    }

    #[inline(never)]
    fn of_each_cue(&self, presence: Presence) -> Marks {
        let mut all = Marks::NONE;
        for &(cue, marks) in &self.cues {
            if cue.is_met(presence) {
                all |= marks;
            }
        }
        all
    }
}

impl Message {
    /// Gives `marks` to each struct of this type that meets `cue`.
    pub fn mark_with(&mut self, cue: Cue, marks: Marks) {
        if cue != Cue::NEVER {
            self.marking.any = self.marking.any.or(cue);
            self.marking.cues.push((cue, marks));
        }
    }
}
