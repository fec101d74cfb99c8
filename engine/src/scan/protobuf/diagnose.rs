//! Proves protobuf well formed without keeping anything, or finds the field that is not.

use super::Scanner;
use super::table::{Cardinality, Code, Element, Meaning, Op, Table, WireField};
use super::wire::{LEN, Wire};
use crate::names::is_ascii;
use crate::scalar::is_quantity;
use crate::scan::{DecodeError, DecodeErrorKind, MAX_DEPTH};
use crate::schema::Dialect;

/// Each overrun may have the rest of its message read again, so there can be only a few.
const MAX_OVERRUNS: u32 = 64;

/// A field's key or value within a map entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Half {
    Key,
    Value,
}

impl<'a> Scanner<'a> {
    pub(super) fn diagnose(
        &mut self,
        table: &'a Table,
        body: &'a [u8],
        depth: u32,
    ) -> Result<(), DecodeError> {
        if depth > MAX_DEPTH {
            return Err(self.error(DecodeErrorKind::TooDeep, Wire(body)));
        }
        let mut wire = Wire(body);
        loop {
            wire = self.tables.rest(table, wire, depth);
            if wire.is_empty() {
                return Ok(());
            }
            wire = self
                .diagnose_field(table, wire, depth)
                .map_err(|error| self.locate(error, table, body, wire))?;
        }
    }

    /// Checks the field at the start of `start`, and returns what follows it.
    pub(super) fn diagnose_field(
        &mut self,
        table: &'a Table,
        start: Wire<'a>,
        depth: u32,
    ) -> Result<Wire<'a>, DecodeError> {
        let mut wire = start;
        let (tag, op) = self.tag(table, &mut wire).map_err(|kind| self.error(kind, start))?;
        self.check_payload(table, tag, op, &mut wire, depth).map(|()| wire)
    }

    /// Reads a tag and looks it up.
    #[inline(always)]
    pub(super) fn tag(
        &self,
        table: &Table,
        wire: &mut Wire<'a>,
    ) -> Result<(u64, Op), DecodeErrorKind> {
        let tag = wire.varint()?;
        match usize::try_from(tag).ok().and_then(|tag| table.ops.get(tag)) {
            Some(op) if op.code != Code::Unknown => Ok((tag, *op)),
            _ => Ok((tag, self.rare_tag(table, tag)?)),
        }
    }

    #[cold]
    fn rare_tag(&self, table: &Table, tag: u64) -> Result<Op, DecodeErrorKind> {
        let number = Wire::field_number(tag, self.dialect)?;
        let Some(index) = table.fields.iter().position(|field| field.number == number) else {
            return Ok(Op::default());
        };
        match (table.fields[index].op(index, tag as u8 & 7), self.dialect) {
            (Some(op), _) => Ok(op),
            // protobuf-go takes a field of the wrong wire type for an unknown one.
            (None, Dialect::Proto) => Ok(Op::default()),
            (None, Dialect::Kubernetes) => Err(DecodeErrorKind::WrongWireType),
        }
    }

    fn check_payload(
        &mut self,
        table: &'a Table,
        tag: u64,
        op: Op,
        wire: &mut Wire<'a>,
        depth: u32,
    ) -> Result<(), DecodeError> {
        let start = *wire;
        let result = match op.code {
            Code::Message | Code::Time => match wire.bytes() {
                Ok([]) => Ok(()),
                Ok(body) => return self.diagnose(self.tables.get(op.child), body, depth + 1),
                Err(kind) => Err(kind),
            },
            Code::Entry | Code::TextEntry | Code::MessageEntry => {
                *wire = self.check_entry(&table.fields[usize::from(op.field)], *wire, depth)?;
                Ok(())
            }
            Code::Utf8 | Code::QuantityText => {
                wire.bytes().and_then(|text| check_text(op.code, text))
            }
            Code::Packed => {
                let element = table.fields[usize::from(op.field)].element;
                self.packed(element, *wire, drop).map(|rest| *wire = rest)
            }
            Code::Varint
            | Code::Bytes
            | Code::Fixed32
            | Code::Fixed64
            | Code::Unknown
            | Code::Guarded => wire.skip(tag, self.dialect).map(|rest| *wire = rest),
        };
        result.map_err(|kind| self.error(kind, start))
    }

    fn check_entry(
        &mut self,
        field: &WireField,
        wire: Wire<'a>,
        depth: u32,
    ) -> Result<Wire<'a>, DecodeError> {
        self.entry(field, wire, |scanner, _, element, wire| {
            let start = *wire;
            let result = match (element, element.wire_type()) {
                (Element::Message(table), _) => match wire.bytes() {
                    Ok(body) => {
                        return scanner.diagnose(scanner.tables.get(table), body, depth + 1);
                    }
                    Err(kind) => Err(kind),
                },
                (_, LEN) => wire.bytes().and_then(|text| check_text(element.code(), text)),
                (_, wire_type) => wire.number(wire_type).map(drop),
            };
            result.map_err(|kind| scanner.error(kind, start))
        })
    }

    /// Walks the map entry at the start of `wire`, has `read` consume each key and value in it, and
    /// returns what follows.
    ///
    /// Kubernetes' generated code ignores the wire types of both, and bounds them by the enclosing
    /// message rather than by the entry.
    #[inline]
    pub(super) fn entry<E: From<DecodeError>>(
        &mut self,
        field: &WireField,
        start: Wire<'a>,
        mut read: impl FnMut(&mut Self, Half, Element, &mut Wire<'a>) -> Result<(), E>,
    ) -> Result<Wire<'a>, E> {
        let Cardinality::Map(key) = field.cardinality else { return Ok(start) };
        let (mut wire, rest, beyond) = self.enter(start).map_err(|kind| self.error(kind, start))?;
        while wire.0.len() > beyond {
            let at = wire;
            let tag = wire.varint().map_err(|kind| self.error(kind, at))?;
            let lenient = self.dialect == Dialect::Kubernetes;
            let number = match lenient {
                true => (tag >> 3) as u32,
                false => {
                    Wire::field_number(tag, self.dialect).map_err(|kind| self.error(kind, at))?
                }
            };
            let fits = |element: Element| lenient || element.wire_type() == tag as u8 & 7;
            match number {
                1 if fits(key) => read(self, Half::Key, key, &mut wire)?,
                2 if fits(field.element) => read(self, Half::Value, field.element, &mut wire)?,
                _ => {
                    wire = wire.skip(tag, self.dialect).map_err(|kind| self.error(kind, at))?;
                    if wire.0.len() < beyond {
                        return Err(self.error(DecodeErrorKind::Truncated, at).into());
                    }
                }
            }
        }
        self.overruns += u32::from(wire.0.len() < beyond);
        if self.overruns > MAX_OVERRUNS {
            return Err(self.error(DecodeErrorKind::TooTangled, start).into());
        }
        Ok(rest)
    }

    /// Passes each packed number to `visit`, and returns what follows them. In Kubernetes' code the
    /// last number may run past the end, and reading goes on from there.
    pub(super) fn packed(
        &self,
        element: Element,
        start: Wire<'a>,
        mut visit: impl FnMut(u64),
    ) -> Result<Wire<'a>, DecodeErrorKind> {
        let (mut wire, rest, beyond) = self.enter(start)?;
        while wire.0.len() > beyond {
            visit(wire.number(element.wire_type())?);
        }
        Ok(if self.dialect == Dialect::Kubernetes { wire } else { rest })
    }

    /// For a length-delimited payload: the bytes that its parts may read, what follows it, and how
    /// many of those bytes lie past its end.
    #[inline]
    fn enter(&self, start: Wire<'a>) -> Result<(Wire<'a>, Wire<'a>, usize), DecodeErrorKind> {
        let mut rest = start;
        let payload = rest.bytes()?;
        let beyond = if self.dialect == Dialect::Kubernetes { rest.0.len() } else { 0 };
        let from = Wire(payload).offset_in(start.0);
        Ok((Wire(&start.0[from..from + payload.len() + beyond]), rest, beyond))
    }

    /// Puts the field that starts at `start` in front of an error's path.
    #[cold]
    fn locate(
        &self,
        error: DecodeError,
        table: &Table,
        body: &'a [u8],
        start: Wire<'a>,
    ) -> DecodeError {
        let number = { start }.varint().map_or(0, |tag| (tag >> 3) as u32);
        let index = table.fields.iter().position(|field| field.number == number && number != 0);
        let (Some(index), Meaning::Struct(id)) = (index, table.meaning) else { return error };
        let error = match table.fields[index].cardinality {
            Cardinality::List => {
                let before = self.split(table, &body[..start.offset_in(body)]);
                error.within_item(before.filter(|field| field.index() == Some(index)).count())
            }
            _ => error,
        };
        error.within(&self.reader.schema.message(id).fields[index].name)
    }
}

#[inline(always)]
pub(crate) fn check_text(code: Code, text: &[u8]) -> Result<(), DecodeErrorKind> {
    match code {
        Code::Utf8 if !is_ascii(text) && str::from_utf8(text).is_err() => {
            Err(DecodeErrorKind::InvalidUtf8)
        }
        Code::QuantityText if !is_quantity(text) => Err(DecodeErrorKind::BadQuantity),
        _ => Ok(()),
    }
}
