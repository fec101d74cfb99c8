//! The JSON scanner.
//!
//! Every byte has to be tokenized anyway, so it keeps every known field. Its quirks are those of
//! Go's `encoding/json` with case-sensitive names, or of protojson, as the schema's dialect says.

mod forms;
mod free_form;
mod layout;
mod lexer;
mod scalars;

use bumpalo::collections::Vec as BumpVec;

pub(crate) use layout::Layout;
pub(crate) use lexer::Lexer;

use super::{DecodeError, DecodeErrorKind, MAX_DEPTH, finish_map};
use crate::schema::{Dialect, Int, JsonForm, MessageId, Shape};
use crate::value::Source;
use crate::{Entry, Reader, Record, Value};

/// How many items and entries may be copied to merge repeated keys, beyond one for each byte of input.
const MERGE_ALLOWANCE: usize = 1 << 16;

type Scanned<'a> = Result<Value<'a>, DecodeError>;

/// Checks and decodes a whole document.
pub(crate) fn scan<'a>(reader: Reader<'a>, shape: &Shape, input: &'a [u8]) -> Scanned<'a> {
    scan_noting_unknown(reader, shape, input).map(|(value, _)| value)
}

/// The same, and whether it skipped a member that is no field of its struct.
pub(crate) fn scan_noting_unknown<'a>(
    reader: Reader<'a>,
    shape: &Shape,
    input: &'a [u8],
) -> Result<(Value<'a>, bool), DecodeError> {
    let mut scanner = Scanner::new(reader, input);
    let value = scanner.element(shape, Value::Nil)?;
    scanner.lexer.end().map(|()| (value, scanner.saw_unknown))
}

struct Scanner<'a> {
    reader: Reader<'a>,
    /// The rules are protojson's.
    strict: bool,
    saw_unknown: bool,
    lexer: Lexer<'a>,
    depth: u32,
    merge_budget: usize,
    /// The backing arrays of the lists that a repeated key has made shorter.
    shortened: BumpVec<'a, &'a [Value<'a>]>,
}

impl<'a> Scanner<'a> {
    #[inline]
    fn new(reader: Reader<'a>, input: &'a [u8]) -> Self {
        Self {
            reader,
            strict: reader.schema.dialect == Dialect::Proto,
            saw_unknown: false,
            lexer: Lexer::new(input),
            depth: 0,
            merge_budget: input.len() + MERGE_ALLOWANCE,
            shortened: BumpVec::new_in(reader.arena),
        }
    }

    /// Scans a value. Like Go, it decodes into the `previous` value of a repeated key.
    #[inline]
    fn value(&mut self, shape: &Shape, previous: Value<'a>) -> Scanned<'a> {
        let next = self.lexer.peek()?;
        match shape.pointee() {
            Shape::String if next == b'"' => self.text().map(Value::Str),
            _ if next == b'n' => self.null(shape, previous),
            Shape::Message(id) => self.nested(|scanner| scanner.message(*id, previous)),
            Shape::List(item) => self.nested(|scanner| scanner.list(item, previous)),
            Shape::Map(key, value) => self.nested(|scanner| scanner.map(key, value, previous)),
            Shape::Any => self.free_form(),
            Shape::Bytes if next == b'[' && !self.strict => self.byte_list(),
            scalar => self.scalar(scalar),
        }
    }

    /// The same, in place. The commonest values are written straight to `slot`, since reading one back
    /// from a result right after it was put together stalls the processor.
    #[inline(always)]
    fn store(&mut self, shape: &Shape, slot: &mut Value<'a>) -> Result<(), DecodeError> {
        match (self.lexer.peek()?, shape.pointee()) {
            (b'"', Shape::String) => *slot = Value::Str(self.text()?),
            (b'0'..=b'9', Shape::Int(Int { bits: 32.., .. }))
                if let Some(number) = self.lexer.short_natural() =>
            {
                *slot = Value::Int(number.into());
            }
            (b'{', Shape::Message(id)) => {
                *slot = self.nested(|scanner| scanner.message(*id, *slot))?;
            }
            _ => *slot = self.value(shape, *slot)?,
        }
        Ok(())
    }

    /// Scans a list item, a map value or the root, which cannot be absent.
    #[inline]
    fn element(&mut self, shape: &Shape, previous: Value<'a>) -> Scanned<'a> {
        match self.value(shape, previous)? {
            Value::Nil if self.strict => Err(self.lexer.error(DecodeErrorKind::WrongType)),
            Value::Nil => Ok(self.reader.zero(shape)),
            value => Ok(value),
        }
    }

    #[inline(always)]
    fn nested<T>(
        &mut self,
        scan: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        if self.depth >= MAX_DEPTH {
            return Err(self.lexer.error(DecodeErrorKind::TooDeep));
        }
        self.depth += 1;
        let value = scan(self);
        self.depth -= 1;
        value
    }

    fn null(&mut self, shape: &Shape, previous: Value<'a>) -> Scanned<'a> {
        if let Shape::Message(id) = shape.pointee() {
            // A type with its own decoder sees the null, unless it stands behind a pointer.
            let form = self.reader.schema.message(*id).form;
            let direct = matches!(shape, Shape::Message(_)) && !self.strict;
            if form == JsonForm::ProtoValue || (direct && form != JsonForm::Object) {
                return self.message(*id, previous);
            }
        }
        self.lexer.literal(b"null")?;
        use Shape::{Bool, Float32, Float64, Int, Message, String};
        let ignored = matches!(shape, Bool | Int(_) | Float32 | Float64 | String | Message(_));
        Ok(if ignored { previous } else { Value::Nil })
    }

    #[inline]
    fn message(&mut self, id: MessageId, previous: Value<'a>) -> Scanned<'a> {
        let layout = self.reader.schema.json(id);
        if layout.form != JsonForm::Object {
            return self.custom_form(id, previous);
        }
        let start = self.lexer.position();
        let mut more = self.lexer.open(b'{', b'}')?;
        if !more {
            let zero = self.reader.zero(&Shape::Message(id));
            return Ok(if previous.is_nil() { zero } else { previous });
        }
        let slots = self.reader.arena.alloc_slice_fill_with(layout.width, |_| Value::Nil);
        let mut given = if layout.width > u64::BITS as usize { u64::MAX } else { 0 };
        if let Value::Struct(previous) = previous {
            layout.unpack(previous, slots);
            given = u64::MAX;
        }
        while more {
            let key = self.lexer.key()?;
            match layout.find(self.decode(key)?) {
                Some(member) => {
                    let slot = &mut slots[member.slot];
                    given |= 1_u64.wrapping_shl(member.slot as u32);
                    if self.strict && !slot.is_nil() {
                        return Err(self.lexer.error(DecodeErrorKind::RepeatedField));
                    }
                    self.store(&member.shape, slot).map_err(|error| error.within(&member.name))?;
                    if self.strict && slot.is_nil() {
                        *slot = Value::Null;
                    }
                    // Even a null makes Go allocate an embedded pointer.
                    if let Some(holder) = member.holder {
                        slots[holder] = Value::Null;
                    }
                }
                None if self.strict => {
                    let error = self.lexer.error(DecodeErrorKind::UnknownField);
                    return Err(error.with_unknown_name(self.decode(key)?));
                }
                None => {
                    self.saw_unknown = true;
                    self.lexer.skip(self.depth)?;
                }
            }
            more = self.lexer.more(b'}')?;
        }
        if self.strict {
            // The nulls only stood there so that a repeated name would be seen.
            slots
                .iter_mut()
                .filter(|slot| matches!(slot, Value::Null))
                .for_each(|slot| *slot = Value::Nil);
            if self.reader.schema.message(id).has_rivals(slots) {
                return Err(self.lexer.error(DecodeErrorKind::RepeatedField));
            }
        }
        let (slots, given) = layout.pack((slots, given), self.reader);
        let record = self.reader.schema.sparse_record(id, slots, given);
        let source = if previous.is_nil() { Source::Json } else { Source::Assembled };
        let record = Record { raw: self.lexer.since(start), source, ..record };
        Ok(Value::Struct(self.reader.arena.alloc(record)))
    }

    fn list(&mut self, shape: &Shape, previous: Value<'a>) -> Scanned<'a> {
        let mut more = self.lexer.open(b'[', b']')?;
        let mut items = BumpVec::with_capacity_in(if more { 4 } else { 0 }, self.reader.arena);
        // Go reuses the backing array without clearing it.
        let stale = if more && !previous.is_nil() { self.backing(previous.items())? } else { &[] };
        while more {
            let previous = stale.get(items.len()).copied().unwrap_or(Value::Nil);
            let item = self.element(shape, previous);
            items.push(item.map_err(|error| error.within_item(items.len()))?);
            more = self.lexer.more(b']')?;
        }
        let Some(tail @ [_, ..]) = stale.get(items.len()..) else {
            return Ok(Value::List(items.into_bump_slice()));
        };
        let len = items.len();
        items.extend_from_slice_copy(tail);
        let backing = items.into_bump_slice();
        self.shortened.push(backing);
        Ok(Value::List(&backing[..len]))
    }

    /// The items of a list that is being given again, and those that earlier lists left past its end.
    #[cold]
    fn backing(&mut self, items: &'a [Value<'a>]) -> Result<&'a [Value<'a>], DecodeError> {
        let is_behind = |backing: &&[_]| !items.is_empty() && backing.as_ptr() == items.as_ptr();
        let backing = self.shortened.iter().copied().find(is_behind).unwrap_or(items);
        self.spend(self.shortened.len() + backing.len()).map(|()| backing)
    }

    /// Accounts for work that only repeated keys cause.
    fn spend(&mut self, work: usize) -> Result<(), DecodeError> {
        let left = self.merge_budget.checked_sub(work);
        self.merge_budget = left.ok_or_else(|| self.lexer.error(DecodeErrorKind::TooTangled))?;
        Ok(())
    }

    fn map(&mut self, key_shape: &Shape, shape: &Shape, previous: Value<'a>) -> Scanned<'a> {
        let mut more = self.lexer.open(b'{', b'}')?;
        let mut entries = BumpVec::with_capacity_in(if more { 4 } else { 0 }, self.reader.arena);
        self.spend(previous.count())?;
        entries.extend_from_slice_copy(previous.entries());
        while more {
            let key = self.map_key(key_shape)?;
            entries.push(Entry { key, value: self.element(shape, Value::Nil)? });
            more = self.lexer.more(b'}')?;
        }
        let given = entries.len();
        match finish_map(entries.into_bump_slice(), self.reader.arena) {
            map if self.strict && map.count() < given => {
                Err(self.lexer.error(DecodeErrorKind::RepeatedField))
            }
            map => Ok(map),
        }
    }

    /// Go also reads `[]byte` from a list of numbers.
    #[cold]
    fn byte_list(&mut self) -> Scanned<'a> {
        let items = self.list(&Shape::Int(Int::U8), Value::Nil)?.items().iter();
        let bytes = items.map(|item| item.as_int().unwrap_or_default() as u8);
        Ok(Value::Bytes(self.reader.arena.alloc_slice_fill_iter(bytes)))
    }
}
