//! Checks protobuf while keeping the fields that rules read.

use bumpalo::collections::Vec as BumpVec;

use super::Scanner;
use super::check::{Half, check_text};
use super::skim::plain_entry;
use super::table::{Cardinality, Code, Element, Keep, Meaning, Op, Table, WireField};
use super::wire::{LEN, Wire};
use crate::scan::{DecodeError, DecodeErrorKind, MAX_DEPTH, finish_map};
use crate::schema::{Dialect, Int, IntEncoding, MessageId};
use crate::value::Source;
use crate::{Entry, Instant, Record, Value};

/// Recording cannot go on: the input is damaged, or not laid out as encoders write it.
pub(super) struct Halt;

impl From<DecodeError> for Halt {
    fn from(_: DecodeError) -> Self {
        Halt
    }
}

impl From<DecodeErrorKind> for Halt {
    fn from(_: DecodeErrorKind) -> Self {
        Halt
    }
}

/// Which fields to keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// The recorded ones, at any depth. The others are checked.
    Recorded,
    /// All of this struct's own. The structs among them are taken to have been checked.
    OneLevel,
}

impl<'a> Scanner<'a> {
    /// Scans a message whose meaning is a struct.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        table: &'a Table,
        raw: &'a [u8],
        extent: Extent,
        depth: u32,
    ) -> Result<&'a Record<'a>, Halt> {
        let Meaning::Struct(message) = table.meaning else { return Err(Halt) };
        let (slots, source) = match extent {
            Extent::Recorded => (self.slots::<false>(table, raw, depth)?, Source::Recorded),
            Extent::OneLevel => (self.slots::<true>(table, raw, depth)?, Source::Opened),
        };
        // No rule reads a member of a oneof, so which of them came last matters only once opened.
        if source == Source::Opened
            && self.dialect == Dialect::Proto
            && self.reader.schema.message(message).has_rivals(slots)
        {
            return Err(Halt);
        }
        Ok(self.reader.arena.alloc(Record { slots, raw, message, source }))
    }

    fn slots<const ALL: bool>(
        &mut self,
        table: &'a Table,
        body: &'a [u8],
        depth: u32,
    ) -> Result<&'a [Value<'a>], Halt> {
        if depth > MAX_DEPTH {
            return Err(Halt);
        }
        let len = if ALL { table.fields.len() } else { table.recorded_len };
        let len = if body.is_empty() { 0 } else { len };
        let slots = self.reader.arena.alloc_slice_fill_with(len, |_| Value::Nil);
        let mut wire = Wire(body);
        loop {
            if !ALL {
                wire = table.unrecorded.skip_short(wire);
            }
            if wire.is_empty() {
                return Ok(slots);
            }
            let start = wire;
            if let Some(op) = table.op(&mut wire) {
                if op.keep == Keep::Nothing {
                    wire =
                        if ALL { start } else { self.tables.rest(&table.unrecorded, start, depth) };
                    if wire.0.len() < start.0.len() {
                        continue;
                    }
                } else if let Some(slot @ Value::Nil) = slots.get_mut(usize::from(op.field)) {
                    match op.keep {
                        Keep::Str => *slot = Value::Str(wire.bytes()?),
                        Keep::Scalar if op.code == Code::Utf8 => {
                            *slot = Value::Str(checked(Code::Utf8, wire.bytes()?)?)
                        }
                        Keep::Scalar => {
                            *slot =
                                number(table.fields[usize::from(op.field)].element, wire.varint()?)
                        }
                        Keep::Strs => {
                            *slot = Value::List(
                                self.run(op, table, &mut wire, |_, text| Ok(Value::Str(text)))?,
                            )
                        }
                        Keep::Struct if !ALL => *slot = self.child(op, wire.bytes()?, depth)?,
                        Keep::Structs if !ALL => {
                            let items = self.run(op, table, &mut wire, |scanner, raw| {
                                scanner.child(op, raw, depth)
                            });
                            *slot = Value::List(items?);
                        }
                        _ => wire = self.field::<ALL>(table, start, slots, depth)?,
                    }
                    continue;
                }
            }
            wire = self.field::<ALL>(table, start, slots, depth)?;
        }
    }

    #[inline(always)]
    fn child(&mut self, op: &Op, raw: &'a [u8], depth: u32) -> Result<Value<'a>, Halt> {
        self.record(self.tables.get(op.child), raw, Extent::Recorded, depth + 1).map(Value::Struct)
    }

    /// Scans a run of length-delimited items whose first tag has been read.
    #[inline(always)]
    fn run(
        &mut self,
        op: &Op,
        table: &Table,
        wire: &mut Wire<'a>,
        mut item: impl FnMut(&mut Self, &'a [u8]) -> Result<Value<'a>, Halt>,
    ) -> Result<&'a [Value<'a>], Halt> {
        let count = self.run_length(table, *op, *wire);
        let items = self.reader.arena.alloc_slice_fill_with(count, |_| Value::Nil);
        for (index, slot) in items.iter_mut().enumerate() {
            if index > 0 {
                wire.varint()?;
            }
            *slot = item(self, wire.bytes()?)?;
        }
        Ok(items)
    }

    /// Scans any field, or a run of list items or map entries, and returns what follows.
    #[inline(never)]
    pub(super) fn field<const ALL: bool>(
        &mut self,
        table: &'a Table,
        start: Wire<'a>,
        slots: &mut [Value<'a>],
        depth: u32,
    ) -> Result<Wire<'a>, Halt> {
        let mut wire = start;
        let (_, op) = self.tag(table, &mut wire)?;
        if op.keep == Keep::Nothing && (!ALL || op.code == Code::Unknown) {
            return Ok(self.check_field(table, start, depth)?);
        }
        let field = &table.fields[usize::from(op.field)];
        let slot = &mut slots[usize::from(op.field)];
        match field.cardinality {
            // The last scalar wins, but anything else would have to be merged.
            Cardinality::One if slot.is_nil() || !matches!(field.element, Element::Message(_)) => {
                *slot = self.element::<ALL>(field.element, &mut wire, depth)?;
                Ok(wire)
            }
            Cardinality::List if slot.is_nil() => self.list::<ALL>(table, op, wire, slot, depth),
            Cardinality::Map(key) if slot.is_nil() => {
                self.map::<ALL>(table, op, key, wire, slot, depth)
            }
            _ => Err(Halt),
        }
    }

    #[inline(always)]
    fn element<const ALL: bool>(
        &mut self,
        element: Element,
        wire: &mut Wire<'a>,
        depth: u32,
    ) -> Result<Value<'a>, Halt> {
        match element.wire_type() {
            LEN => self.payload::<ALL>(element, wire.bytes()?, depth),
            wire_type => Ok(number(element, wire.number(wire_type)?)),
        }
    }

    /// The value of a length-delimited element.
    #[inline(always)]
    pub(super) fn payload<const ALL: bool>(
        &mut self,
        element: Element,
        raw: &'a [u8],
        depth: u32,
    ) -> Result<Value<'a>, Halt> {
        Ok(match element {
            Element::Str => Value::Str(raw),
            Element::Utf8 => Value::Str(checked(Code::Utf8, raw)?),
            Element::QuantityText => Value::Quantity(checked(Code::QuantityText, raw)?),
            Element::Message(table) => {
                let table = self.tables.get(table);
                match table.meaning {
                    Meaning::Struct(message) if ALL => self.unopened(message, raw),
                    Meaning::Struct(_) => {
                        Value::Struct(self.record(table, raw, Extent::Recorded, depth + 1)?)
                    }
                    _ => self.scalar_message::<ALL>(table, raw, depth + 1)?,
                }
            }
            _ => Value::Bytes(raw),
        })
    }

    #[inline]
    fn unopened(&self, message: MessageId, raw: &'a [u8]) -> Value<'a> {
        let record = Record { slots: &[], raw, message, source: Source::Unopened };
        Value::Struct(self.reader.arena.alloc(record))
    }

    /// Scans a message that stands for something other than a struct.
    fn scalar_message<const ALL: bool>(
        &mut self,
        table: &'a Table,
        raw: &'a [u8],
        depth: u32,
    ) -> Result<Value<'a>, Halt> {
        let slots = self.slots::<ALL>(table, raw, depth)?;
        let slot = |index: usize| slots.get(index).copied().unwrap_or(Value::Nil);
        let int = |index| slot(index).as_int().unwrap_or_default() as i64;
        let instant =
            |nanos| if raw.is_empty() { Instant::ZERO } else { Instant::from_unix(int(0), nanos) };
        Ok(match table.meaning {
            Meaning::Time => Value::Time(instant(0)),
            Meaning::MicroTime => Value::MicroTime(instant(int(1) / 1000 * 1000)),
            Meaning::Quantity if slot(0).is_nil() => Value::Quantity(b"0"),
            // Kubernetes starts each such value off as an empty list.
            Meaning::WrappedList if slot(0).is_nil() => Value::List(&[]),
            _ => slot(0),
        })
    }

    /// Scans a run of list items, whose first tag has been read, and returns what follows.
    fn list<const ALL: bool>(
        &mut self,
        table: &'a Table,
        mut op: Op,
        mut wire: Wire<'a>,
        slot: &mut Value<'a>,
        depth: u32,
    ) -> Result<Wire<'a>, Halt> {
        let element = table.fields[usize::from(op.field)].element;
        let mut items = BumpVec::with_capacity_in(4, self.reader.arena);
        loop {
            if op.code == Code::Packed {
                wire = self.packed(element, wire, |bits| items.push(number(element, bits)))?;
            } else {
                items.push(self.element::<ALL>(element, &mut wire, depth)?);
            }
            let Some(next) = self.same_field(table, op, wire) else { break };
            (op, wire) = next;
        }
        if !items.is_empty() {
            *slot = Value::List(items.into_bump_slice());
        }
        Ok(wire)
    }

    /// Scans a run of map entries, whose first tag has been read, and returns what follows.
    fn map<const ALL: bool>(
        &mut self,
        table: &'a Table,
        op: Op,
        key: Element,
        mut wire: Wire<'a>,
        slot: &mut Value<'a>,
        depth: u32,
    ) -> Result<Wire<'a>, Halt> {
        let field = &table.fields[usize::from(op.field)];
        let (child, arena) = (self.tables.get(op.child), self.reader.arena);
        let blank = |_| Entry { key: Value::Nil, value: Value::Nil };
        let entries = arena.alloc_slice_fill_with(self.run_length(table, op, wire), blank);
        for (index, entry) in entries.iter_mut().enumerate() {
            if index > 0 {
                wire.varint()?;
            }
            let start = wire;
            match (plain_entry(wire.bytes()?), key) {
                (Some((text, value)), Element::Str | Element::Utf8) => {
                    entry.key = Value::Str(checked(key.code(), text)?);
                    match field.element {
                        Element::Str | Element::Utf8 => {
                            entry.value = Value::Str(checked(field.element.code(), value)?)
                        }
                        Element::Message(_)
                            if !ALL && matches!(child.meaning, Meaning::Struct(_)) =>
                        {
                            entry.value = self.child(&op, value, depth)?;
                        }
                        _ => (*entry, wire) = self.any_entry::<ALL>(field, key, start, depth)?,
                    }
                }
                _ => (*entry, wire) = self.any_entry::<ALL>(field, key, start, depth)?,
            }
        }
        *slot = finish_map(entries, arena);
        Ok(wire)
    }

    fn any_entry<const ALL: bool>(
        &mut self,
        field: &WireField,
        key: Element,
        wire: Wire<'a>,
        depth: u32,
    ) -> Result<(Entry<'a>, Wire<'a>), Halt> {
        let mut entry = Entry { key: Value::Nil, value: Value::Nil };
        let rest = self.entry(field, wire, |scanner, half, element, wire| {
            let slot = if half == Half::Key { &mut entry.key } else { &mut entry.value };
            // protobuf-go merges a message that is given twice. Kubernetes replaces it.
            if scanner.dialect == Dialect::Proto && matches!(slot, Value::Struct(_)) {
                return Err(Halt);
            }
            scanner.element::<ALL>(element, wire, depth).map(|value| *slot = value)
        })?;
        for (slot, element) in [(&mut entry.key, key), (&mut entry.value, field.element)] {
            if slot.is_nil() {
                // Zero bytes read as the zero value of any element.
                *slot = self.zero::<ALL>(element, depth)?;
            }
        }
        Ok((entry, rest))
    }

    #[cold]
    fn zero<const ALL: bool>(&mut self, element: Element, depth: u32) -> Result<Value<'a>, Halt> {
        self.element::<ALL>(element, &mut Wire(&[0; 8]), depth.min(MAX_DEPTH - 1))
    }

    /// How many length-delimited occurrences of a field come in a row. Counting them first is cheaper
    /// than growing a list between the allocations of its items.
    #[inline(always)]
    fn run_length(&self, table: &Table, op: Op, mut wire: Wire<'a>) -> usize {
        let mut count = 1;
        while wire.bytes().is_ok()
            && let Some((_, next)) = self.same_field(table, op, wire)
        {
            (wire, count) = (next, count + 1);
        }
        count
    }

    /// Reads the next tag if it continues the field of `op`.
    #[inline(always)]
    fn same_field(&self, table: &Table, op: Op, mut wire: Wire<'a>) -> Option<(Op, Wire<'a>)> {
        if wire.is_empty() {
            return None;
        }
        let (_, next) = self.tag(table, &mut wire).ok()?;
        (next.field == op.field && next.code != Code::Unknown).then_some((next, wire))
    }
}

#[inline(always)]
fn checked(code: Code, text: &[u8]) -> Result<&[u8], DecodeErrorKind> {
    check_text(code, text).map(|()| text)
}

/// The value of a numeric element, from its bits on the wire.
#[inline(always)]
pub(super) fn number(element: Element, bits: u64) -> Value<'static> {
    match element {
        Element::Int(Int { bits: width, signed, encoding }) => {
            let spare = 64 - u32::from(width);
            let low = bits << spare >> spare;
            match (encoding, signed) {
                (IntEncoding::Zigzag, _) => Value::Int((low >> 1) as i64 ^ -((low & 1) as i64)),
                (_, true) => Value::Int(((bits << spare) as i64) >> spare),
                (_, false) => Value::unsigned(low),
            }
        }
        Element::Float32 => Value::Float32(f32::from_bits(bits as u32)),
        Element::Float64 => Value::Float(f64::from_bits(bits)),
        _ => Value::Bool(bits != 0),
    }
}
