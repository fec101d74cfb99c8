//! Checks protobuf while keeping the fields that rules read.

use std::mem::take;

use bumpalo::collections::Vec as BumpVec;

use super::Scanner;
use super::diagnose::{Half, check_text};
use super::skip::{levels, plain_entry};
use super::table::{Cardinality, Code, Element, Keep, Meaning, Op, Table, WireField};
use super::wire::{LEN, Wire};
use crate::scalar::is_plain_quantity;
use crate::scan::{DecodeError, DecodeErrorKind, MAX_DEPTH, finish_map};
use crate::schema::{Dialect, Int, IntEncoding, MessageId};
use crate::value::Source;
use crate::{Entry, Instant, Marks, Record, Value};

/// Slots are made ahead of need, about as many as an input of this size takes, up to a limit.
const BYTES_PER_SLOT: usize = 32;
const FEWEST_SLOTS_AHEAD: usize = 28;
const MOST_SLOTS_AHEAD: usize = 96;

/// Recording cannot go on: the input is damaged, or not laid out as encoders write it.
pub(crate) struct Halt;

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
    pub(super) fn decode(
        &mut self,
        table: &'a Table,
        raw: &'a [u8],
        extent: Extent,
        depth: u32,
    ) -> Result<&'a Record<'a>, Halt> {
        let Meaning::Struct(message) = table.meaning else { return Err(Halt) };
        if extent == Extent::Recorded {
            return self.recorded(table, raw, depth);
        }
        let (slots, set) = self.slots::<true>(table, raw, depth)?;
        // No rule reads a member of a oneof, so which of them came last matters only once opened.
        if self.dialect == Dialect::Proto && self.reader.schema.message(message).has_rivals(slots) {
            return Err(Halt);
        }
        let (presence, source) = (table.presence_map.finish(set, slots), Source::Opened);
        Ok(self.reader.arena.alloc(Record {
            slots,
            raw,
            presence,
            source,
            ..Record::zero(message)
        }))
    }

    #[inline(never)]
    fn recorded(
        &mut self,
        table: &'a Table,
        raw: &'a [u8],
        depth: u32,
    ) -> Result<&'a Record<'a>, Halt> {
        let Meaning::Struct(message) = table.meaning else { return Err(Halt) };
        let of_siblings = take(&mut self.marks);
        let (slots, set) = self.slots::<false>(table, raw, depth)?;
        let (presence, source) = (table.presence_map.finish(set, slots), Source::Recorded);
        let marks = self.marks | table.marking.of(presence);
        self.marks = of_siblings | marks;
        Ok(self.reader.arena.alloc(Record { slots, raw, presence, marks, message, source }))
    }

    /// The slots of a message, and the indices of those that are set.
    #[inline(always)]
    fn slots<const ALL: bool>(
        &mut self,
        table: &'a Table,
        body: &'a [u8],
        depth: u32,
    ) -> Result<(&'a [Value<'a>], u64), Halt> {
        if depth > MAX_DEPTH {
            return Err(Halt);
        }
        if body.is_empty() {
            return Ok((&[], 0));
        }
        let slots = self.nils(if ALL { table.fields.len() } else { table.recorded_len });
        let (mut wire, mut set) = (Wire(body), 0);
        loop {
            let Some((op, header)) = table.keep_scalars::<ALL>(&mut wire, slots, &mut set) else {
                if wire.is_empty() {
                    return Ok((slots, set));
                }
                (wire, set) = self.field::<ALL>(table, wire, slots, set, depth)?;
                continue;
            };
            if !ALL
                && op.keep == Keep::Struct
                && let Some((raw, rest)) = header.split()
                && let Some(slot @ Value::Nil) = slots.get_mut(usize::from(op.field))
            {
                (wire, set) = (rest, set | 1u64.wrapping_shl(op.field.into()));
                *slot = self.child(op, raw, depth)?;
                continue;
            }
            match (op.keep, header.split(), slots.get_mut(usize::from(op.field))) {
                (Keep::Structs, _, Some(slot @ Value::Nil)) if !ALL => {
                    wire = self.structs(op, table, wire, slot, depth)?;
                }
                (Keep::Strs, _, Some(slot @ Value::Nil)) => {
                    wire = self.strings(op, table, wire, slot)?;
                }
                (Keep::StrMap | Keep::OtherMap, _, Some(slot @ Value::Nil)) => {
                    wire = self.map::<ALL>(table, op, Element::Str, wire, slot, depth)?;
                }
                (Keep::NothingOfMessage, Some((raw, rest)), _)
                    if !ALL && self.is_plain(op, raw, depth) =>
                {
                    wire = rest;
                    continue;
                }
                _ => {
                    (wire, set) = self.field::<ALL>(table, wire, slots, set, depth)?;
                    continue;
                }
            }
            set |= 1u64.wrapping_shl(op.field.into());
        }
    }

    /// Slots that hold nothing.
    #[inline(always)]
    fn nils(&mut self, len: usize) -> &'a mut [Value<'a>] {
        if self.spare.len() < len {
            self.make_spare(len);
        }
        let nils;
        (nils, self.spare) = take(&mut self.spare).split_at_mut(len);
        nils
    }

    /// Makes at least `len` of them. Making a few for each struct would cost more than filling them.
    #[inline(never)]
    fn make_spare(&mut self, len: usize) {
        let ahead = (self.input.len() / BYTES_PER_SLOT).clamp(FEWEST_SLOTS_AHEAD, MOST_SLOTS_AHEAD);
        let rows = self.reader.arena.alloc_slice_fill_with((len + ahead) / 8, |_| [Value::Nil; 8]);
        self.spare = rows.as_flattened_mut();
    }

    #[inline(always)]
    fn child(&mut self, op: &Op, raw: &'a [u8], depth: u32) -> Result<Value<'a>, Halt> {
        self.recorded(self.tables.get(op.child), raw, depth + 1).map(Value::Struct)
    }

    // These three are kept apart, or every struct would pay for preparing them.

    #[inline(never)]
    fn is_plain(&self, op: &Op, raw: &[u8], depth: u32) -> bool {
        self.tables.is_plain_and_long(op.child, raw, levels(depth))
    }

    /// Scans the run of structs at `wire`, and returns what follows.
    #[inline(never)]
    fn structs(
        &mut self,
        op: &Op,
        table: &Table,
        mut wire: Wire<'a>,
        slot: &mut Value<'a>,
        depth: u32,
    ) -> Result<Wire<'a>, Halt> {
        let count = self.run_length(table, op, wire);
        let items = self.nils(count);
        for item in &mut *items {
            *item = self.child(op, wire.payload().ok_or(Halt)?, depth)?;
        }
        self.marks |= table.marking.of_keys(op.field.into(), items);
        *slot = Value::List(items);
        Ok(wire)
    }

    /// The same for strings. Nothing else takes slots meanwhile, so they need not be counted first.
    #[inline(never)]
    fn strings(
        &mut self,
        op: &Op,
        table: &Table,
        start: Wire<'a>,
        slot: &mut Value<'a>,
    ) -> Result<Wire<'a>, Halt> {
        let (mut wire, mut count) = (start, 0);
        while let Some(item) = self.spare.get_mut(count) {
            (*item, count) = (Value::Str(wire.payload().ok_or(Halt)?), count + 1);
            if !self.continues(table, op, start, wire) {
                *slot = Value::List(self.nils(count));
                return Ok(wire);
            }
        }
        self.make_spare(self.run_length(table, op, start));
        self.strings(op, table, start, slot)
    }

    /// Scans any field, or a run of list items or map entries. It returns what follows, and the
    /// indices of the fields that are `set` by then.
    #[inline(never)]
    pub(crate) fn field<const ALL: bool>(
        &mut self,
        table: &'a Table,
        start: Wire<'a>,
        slots: &mut [Value<'a>],
        set: u64,
        depth: u32,
    ) -> Result<(Wire<'a>, u64), Halt> {
        let mut wire = start;
        let (_, op) = self.tag(table, &mut wire)?;
        if op.keep.is_nothing() && (!ALL || op.code == Code::Unknown) {
            let skipped = self.tables.past_field(&op, start, depth);
            return Ok((
                skipped.map_or_else(|| self.diagnose_field(table, start, depth), Ok)?,
                set,
            ));
        }
        let field = &table.fields[usize::from(op.field)];
        let slot = &mut slots[usize::from(op.field)];
        let rest = match field.cardinality {
            // The last scalar wins, but anything else would have to be merged.
            Cardinality::One if slot.is_nil() || !matches!(field.element, Element::Message(_)) => {
                *slot = self.element::<ALL>(field.element, &mut wire, depth)?;
                wire
            }
            Cardinality::List if slot.is_nil() => self.list::<ALL>(table, op, wire, slot, depth)?,
            Cardinality::Map(key) if slot.is_nil() => {
                self.map::<ALL>(table, &op, key, start, slot, depth)?
            }
            _ => return Err(Halt),
        };
        Ok((rest, table.presence_map.note(set, op.field.into(), slot)))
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
            wire_type => {
                let value = number(element, wire.number(wire_type)?);
                self.marks |= Marks::of_element(&value);
                Ok(value)
            }
        }
    }

    /// The value of a length-delimited element.
    #[inline(always)]
    pub(crate) fn payload<const ALL: bool>(
        &mut self,
        element: Element,
        raw: &'a [u8],
        depth: u32,
    ) -> Result<Value<'a>, Halt> {
        Ok(match element {
            Element::Str => Value::Str(raw),
            Element::Utf8 => Value::Str(checked(Code::Utf8, raw)?),
            Element::QuantityText => self.quantity(raw)?,
            Element::Message(table) => {
                let table = self.tables.get(table);
                match table.meaning {
                    Meaning::Struct(message) if ALL => self.unopened(message, raw),
                    Meaning::Struct(_) => Value::Struct(self.recorded(table, raw, depth + 1)?),
                    Meaning::Quantity
                        if let [0x0a, len @ ..0x80, text @ ..] = raw
                            && usize::from(*len) == text.len()
                            && depth < MAX_DEPTH =>
                    {
                        self.quantity(text)?
                    }
                    _ => self.scalar_message::<ALL>(table, raw, depth + 1)?,
                }
            }
            _ => Value::Bytes(raw),
        })
    }

    #[inline(always)]
    fn quantity(&mut self, text: &'a [u8]) -> Result<Value<'a>, Halt> {
        if !is_plain_quantity(text) {
            check_text(Code::QuantityText, text)?;
            self.marks |= Marks::ODD_NUMBER;
        }
        Ok(Value::Quantity(text))
    }

    #[inline]
    fn unopened(&self, message: MessageId, raw: &'a [u8]) -> Value<'a> {
        let record = Record { raw, source: Source::Unopened, ..Record::zero(message) };
        Value::Struct(self.reader.arena.alloc(record))
    }

    /// Scans a message that stands for something other than a struct.
    #[inline(never)]
    fn scalar_message<const ALL: bool>(
        &mut self,
        table: &'a Table,
        raw: &'a [u8],
        depth: u32,
    ) -> Result<Value<'a>, Halt> {
        let (slots, _) = self.slots::<ALL>(table, raw, depth)?;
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
        self.marks |= table.marking.of_keys(op.field.into(), &items);
        if !items.is_empty() {
            *slot = Value::List(items.into_bump_slice());
        }
        Ok(wire)
    }

    /// Scans the run of map entries at `wire`, and returns what follows.
    #[inline(never)]
    fn map<const ALL: bool>(
        &mut self,
        table: &'a Table,
        op: &Op,
        key: Element,
        mut wire: Wire<'a>,
        slot: &mut Value<'a>,
        depth: u32,
    ) -> Result<Wire<'a>, Halt> {
        let (field, arena) = (&table.fields[usize::from(op.field)], self.reader.arena);
        let blank = Entry { key: Value::Nil, value: Value::Nil };
        let entries = arena.alloc_slice_fill_copy(self.run_length(table, op, wire), blank);
        for entry in &mut *entries {
            let start = wire;
            match wire.payload().and_then(plain_entry) {
                Some((key, value)) if op.keep == Keep::StrMap => {
                    *entry = Entry { key: Value::Str(key), value: Value::Str(value) };
                }
                Some(halves) if key.wire_type() == LEN && field.element.wire_type() == LEN => {
                    self.delimited_entry::<ALL>([key, field.element], halves, entry, depth)?;
                }
                _ => (*entry, wire) = self.any_entry::<ALL>(field, key, start, depth)?,
            }
        }
        *slot = finish_map(entries, arena);
        Ok(wire)
    }

    #[inline(never)]
    fn delimited_entry<const ALL: bool>(
        &mut self,
        [key, value]: [Element; 2],
        halves: (&'a [u8], &'a [u8]),
        entry: &mut Entry<'a>,
        depth: u32,
    ) -> Result<(), Halt> {
        entry.key = Value::Str(checked(key.code(), halves.0)?);
        self.payload::<ALL>(value, halves.1, depth).map(|value| entry.value = value)
    }

    #[inline(never)]
    fn any_entry<const ALL: bool>(
        &mut self,
        field: &WireField,
        key: Element,
        mut wire: Wire<'a>,
        depth: u32,
    ) -> Result<(Entry<'a>, Wire<'a>), Halt> {
        wire.varint()?;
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
    fn run_length(&self, table: &Table, op: &Op, start: Wire<'a>) -> usize {
        let (mut wire, mut count) = (start, 1);
        while wire.payload().is_some() && self.continues(table, op, start, wire) {
            count += 1;
        }
        count
    }

    /// Whether the field at `next` is that of `op`, which is at `start`.
    #[inline(always)]
    fn continues(&self, table: &Table, op: &Op, start: Wire<'a>, next: Wire<'a>) -> bool {
        match (start.0, next.0) {
            (_, []) => false,
            ([first, ..], [byte, ..]) if (first | byte) < 0x80 => first == byte,
            _ => self.same_field(table, *op, next).is_some(),
        }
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
pub(crate) fn number(element: Element, bits: u64) -> Value<'static> {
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
