//! Scans JSON that no schema describes, as Kubernetes does: whole numbers that fit are integers.

use bumpalo::collections::Vec as BumpVec;

use super::{Scanned, Scanner};
use crate::scan::{DecodeError, finish_map};
use crate::schema::Shape;
use crate::{Entry, Value};

/// The members and items of the collections that are still open, innermost last. Gathering them in
/// one place lets each collection be allocated once, at its exact size.
struct Pending<'a> {
    entries: BumpVec<'a, Entry<'a>>,
    items: BumpVec<'a, Value<'a>>,
}

impl<'a> Scanner<'a> {
    pub(super) fn free_form(&mut self) -> Scanned<'a> {
        let arena = self.reader.arena;
        let room = if matches!(self.lexer.peek()?, b'{' | b'[') { 16 } else { 0 };
        let (entries, items) =
            (BumpVec::with_capacity_in(room, arena), BumpVec::with_capacity_in(room, arena));
        let mut value = Value::Nil;
        self.any(&mut Pending { entries, items }, |_, scanned| value = scanned).map(|()| value)
    }

    /// Scans a value and hands it to `put`, which each arm inlines: a value that came from a join
    /// would be put together in memory and then copied.
    #[inline(always)]
    fn any(
        &mut self,
        pending: &mut Pending<'a>,
        put: impl FnOnce(&mut Pending<'a>, Value<'a>),
    ) -> Result<(), DecodeError> {
        match self.lexer.peek()? {
            b'"' => self.text().map(|text| put(pending, Value::Str(text))),
            b'{' => {
                let entries =
                    if self.lexer.open(b'{', b'}')? { self.members(pending)? } else { &[] };
                put(pending, Value::Map(entries));
                Ok(())
            }
            b'[' => {
                let items = if self.lexer.open(b'[', b']')? { self.items(pending)? } else { &[] };
                put(pending, Value::List(items));
                Ok(())
            }
            b'n' => self.lexer.literal(b"null").map(|()| put(pending, Value::Null)),
            b't' | b'f' => self.scalar(&Shape::Bool).map(|value| put(pending, value)),
            _ => self.any_number().map(|value| put(pending, value)),
        }
    }

    /// The members of an object that has been entered and has some.
    fn members(&mut self, pending: &mut Pending<'a>) -> Result<&'a [Entry<'a>], DecodeError> {
        self.nested(|scanner| {
            let first = pending.entries.len();
            loop {
                let (key, at) = (scanner.lexer.key()?, pending.entries.len());
                pending.entries.push(Entry { key: Value::Nil, value: Value::Nil });
                pending.entries[at].key = Value::Str(scanner.decode(key)?);
                scanner.any(
                    pending,
                    #[inline(always)]
                    |pending, value| pending.entries[at].value = value,
                )?;
                if !scanner.lexer.more(b'}')? {
                    break;
                }
            }
            let arena = scanner.reader.arena;
            let entries = arena.alloc_slice_copy(&pending.entries[first..]);
            pending.entries.truncate(first);
            Ok(finish_map(entries, arena).entries())
        })
    }

    /// The items of a list that has been entered and has some.
    fn items(&mut self, pending: &mut Pending<'a>) -> Result<&'a [Value<'a>], DecodeError> {
        self.nested(|scanner| {
            let first = pending.items.len();
            loop {
                scanner.any(pending, |pending, value| pending.items.push(value))?;
                if !scanner.lexer.more(b']')? {
                    break;
                }
            }
            let items = scanner.reader.arena.alloc_slice_copy(&pending.items[first..]);
            pending.items.truncate(first);
            Ok(&*items)
        })
    }
}
