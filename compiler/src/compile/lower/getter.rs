//! What a closure captures in order to read a field.

use dv_engine::schema::Slot;
use dv_engine::{Reader, Value};
use smallvec::SmallVec;

/// Reads one field of a struct, through any structs that embed it.
#[derive(Clone)]
pub(crate) struct Getter {
    /// Empty for a field that the scanners do not keep, which reads as nil.
    pub(crate) slots: SmallVec<[Slot; 2]>,
}

impl Getter {
    /// The field's slot, if it is the struct's own.
    pub(crate) fn direct(&self) -> Option<Slot> {
        self.slots.first().copied().filter(|_| self.slots.len() == 1)
    }

    /// The field, or nil if `parent` is nil.
    #[inline(always)]
    pub(crate) fn get<'a>(&self, reader: Reader<'a>, parent: Value<'a>) -> Value<'a> {
        *reader.follow(&parent, &self.slots)
    }

    #[inline(always)]
    pub(crate) fn is_set<'a>(&self, reader: Reader<'a>, parent: &Value<'a>) -> bool {
        match self.slots[..] {
            [slot] => reader.is_set(parent, slot),
            _ => self.slots.last().is_some_and(|slot| slot.is_set(self.get(reader, *parent))),
        }
    }
}
