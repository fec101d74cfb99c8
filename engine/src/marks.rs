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
const FREE_MARKS: usize = 62 - PASS_MARKS;
/// The items of a longer list are not compared while it is scanned.
const MOST_ITEMS_COMPARED: usize = 24;

/// The marks that a value has, or some to ask about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u64);

impl Marks {
    /// No mark.
    pub const NONE: Self = Self(0);
    /// What a struct has whose content is not known.
    pub(crate) const ALL: Self = Self(u64::MAX);

    /// A mark that the scanners give by themselves: for a field that is a negative integer, and
    /// for a quantity that is more than a few digits and a common suffix.
    pub const ODD_NUMBER: Self = Self(1 << 63);

    /// The other one: for a list in which two items may have the same [key](Message::watch_key).
    pub(crate) const REPEATED_KEY: Self = Self(1 << 62);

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
    #[inline(always)]
    pub(crate) fn within(value: &Value<'_>) -> Self {
        match value {
            Value::Str(_) | Value::List([Value::Str(_), ..]) => Self::NONE,
            Value::List(_) | Value::Map(_) => Self::of_collection(value),
            other => Self::of_element(other),
        }
    }

    #[inline(never)]
    fn of_collection(value: &Value<'_>) -> Self {
        let mut all = if value.items().len() > 1 { Self::REPEATED_KEY } else { Self::NONE };
        value.items().iter().for_each(|item| all |= Self::of_element(item));
        value.entries().iter().for_each(|entry| all |= Self::of_element(&entry.value));
        all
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
    /// Each gives its marks unless the struct has one of the bits beside it.
    cues: Vec<(Cue, Presence, Marks)>,
    /// The index of each list whose keys are watched, and that of the key in its items.
    keys: Vec<(usize, usize)>,
}

impl Marking {
    #[inline(always)]
    pub(crate) fn of(&self, presence: Presence) -> Marks {
        if self.any.is_met(presence) { self.of_each_cue(presence) } else { Marks::NONE }
    }

    #[inline(never)]
    fn of_each_cue(&self, presence: Presence) -> Marks {
        let mut all = Marks::NONE;
        for &(cue, unless, marks) in &self.cues {
            if cue.is_met(presence) && !presence.meets(unless) {
                all |= marks;
            }
        }
        all
    }

    /// The mark that the field at `index` gets for the keys of its `items`.
    #[inline(always)]
    pub(crate) fn of_keys(&self, index: usize, items: &[Value<'_>]) -> Marks {
        let may_repeat = |&(list, key): &(usize, usize)| list == index && may_repeat(items, key);
        let is_due = items.len() > 1 && self.keys.iter().any(may_repeat);
        if is_due { Marks::REPEATED_KEY } else { Marks::NONE }
    }
}

/// Whether two items may have the same value at `key`. One that has none may yet get a default.
#[inline(never)]
fn may_repeat(items: &[Value<'_>], key: usize) -> bool {
    let mut seen = 0_u64;
    for (position, item) in items.iter().enumerate() {
        let own = item.slot(key);
        let bit = match *own {
            _ if position == MOST_ITEMS_COMPARED => return true,
            Value::Str(text @ [.., last]) => 1 << ((text.len() * 7 + usize::from(*last)) % 64),
            Value::Int(number @ 1..) => 1 << (number % 64),
            _ => return true,
        };
        let is_same = |other: &Value<'_>| other.slot(key).key_order(*own).is_eq();
        if seen & bit != 0 && items[..position].iter().any(is_same) {
            return true;
        }
        seen |= bit;
    }
    false
}

impl Message {
    /// Has a struct of this type marked if two items of a `list` may agree in their field `key`.
    pub(crate) fn watch_key(&mut self, list: usize, key: usize) {
        if !self.marking.keys.contains(&(list, key)) {
            self.marking.keys.push((list, key));
        }
    }

    /// Gives `marks` to each struct of this type that meets `cue`.
    pub fn mark_with(&mut self, cue: Cue, marks: Marks) {
        self.mark_unless(cue, Presence::NONE, marks);
    }

    /// The same, except for a struct that has one of the bits in `unless`.
    pub fn mark_unless(&mut self, cue: Cue, unless: Presence, marks: Marks) {
        if cue != Cue::NEVER {
            self.marking.any = self.marking.any.or(cue);
            self.marking.cues.push((cue, unless, marks));
        }
    }
}
