//! Rewrites well-formed but irregular protobuf as an encoder would have written it.
//!
//! The format lets a message come in pieces that merge, and a list be interrupted by other fields.
//! Here the pieces are joined and the fields sorted, once for the whole object, so that even
//! adversarial input costs little more than linear time.

use bumpalo::collections::Vec as BumpVec;

use super::Scanner;
use super::decode::Halt;
use super::diagnose::Half;
use super::table::{Cardinality, Code, Element, Meaning, Op, Table, WireField};
use super::wire::{LEN, Wire};
use crate::schema::Dialect;

/// Lengths are written before they are known, padded to this many bytes.
const LENGTH_BYTES: usize = 5;

/// One occurrence of a field.
#[derive(Clone, Copy)]
pub(super) struct Occurrence<'a> {
    pub(super) op: Op,
    /// Its tag and payload.
    pub(super) whole: Wire<'a>,
    /// Its payload and the rest of the message, which a Kubernetes map entry may reach into.
    onward: Wire<'a>,
}

impl Occurrence<'_> {
    /// The index of its field, unless that is unknown.
    pub(super) fn index(&self) -> Option<usize> {
        (self.op.code != Code::Unknown).then_some(self.op.field.into())
    }
}

type Output<'a> = BumpVec<'a, u8>;

impl<'a> Scanner<'a> {
    /// The fields of a well-formed message, in order.
    pub(super) fn split(
        &self,
        table: &Table,
        body: &'a [u8],
    ) -> impl Iterator<Item = Occurrence<'a>> {
        let mut wire = Wire(body);
        std::iter::from_fn(move || {
            let start = wire.0;
            let (tag, op) = self.tag(table, &mut wire).ok()?;
            let onward = wire;
            wire = match op.code {
                Code::Packed => {
                    self.packed(table.fields[usize::from(op.field)].element, wire, drop)
                }
                _ => wire.skip(tag, self.dialect),
            }
            .ok()?;
            Some(Occurrence { op, whole: Wire(&start[..wire.offset_in(start)]), onward })
        })
    }

    pub(super) fn normalize(&mut self, table: &'a Table, body: &'a [u8]) -> Result<&'a [u8], Halt> {
        let mut out = BumpVec::with_capacity_in(body.len() * 2, self.reader.arena);
        self.write_fields(&mut out, table, &[body])?;
        Ok(out.into_bump_slice())
    }

    /// Writes the fields of a message that came in `pieces`.
    fn write_fields(
        &mut self,
        out: &mut Output<'a>,
        table: &'a Table,
        pieces: &[&'a [u8]],
    ) -> Result<(), Halt> {
        let arena = self.reader.arena;
        let found = pieces.iter().flat_map(|piece| self.split(table, piece)).enumerate();
        let mut found = BumpVec::from_iter_in(found, arena);
        self.drop_displaced(table, &mut found);
        found.sort_unstable_by_key(|(position, field)| (field.index(), *position));
        for run in found.chunk_by(|a, b| a.1.index() == b.1.index()) {
            let field = run[0].1.index().map(|index| &table.fields[index]);
            let run = run.iter().map(|(_, occurrence)| *occurrence);
            match field {
                Some(field @ WireField { cardinality: Cardinality::Map(_), .. }) => {
                    for occurrence in run {
                        self.write_entry(out, field, occurrence.onward)?;
                    }
                }
                Some(&WireField {
                    number, element: Element::Message(child), cardinality, ..
                }) => {
                    let bodies = run.filter_map(|mut occurrence| occurrence.onward.bytes().ok());
                    let bodies = BumpVec::from_iter_in(bodies, arena);
                    let merged = if cardinality == Cardinality::One { bodies.len() } else { 1 };
                    for pieces in bodies.chunks(merged) {
                        self.write_message(out, number, child, pieces)?;
                    }
                }
                _ => run.for_each(|occurrence| out.extend_from_slice(occurrence.whole.0)),
            }
        }
        Ok(())
    }

    /// Drops each member of a `oneof` that another member follows.
    fn drop_displaced(&self, table: &Table, found: &mut BumpVec<'a, (usize, Occurrence<'a>)>) {
        let (Meaning::Struct(id), Dialect::Proto) = (table.meaning, self.dialect) else { return };
        let fields = &self.reader.schema.message(id).fields;
        let member =
            |field: &Occurrence<'_>| field.index().and_then(|at| Some((fields[at].oneof?, at)));
        // For each oneof, its latest member and where that one's run begins.
        let latest = self.reader.arena.alloc_slice_fill_copy(fields.len(), (usize::MAX, 0));
        for (position, field) in found.iter() {
            if let Some((oneof, index)) = member(field).filter(|&(oneof, at)| latest[oneof].0 != at)
            {
                latest[oneof] = (index, *position);
            }
        }
        found.retain(|(position, field)| {
            member(field).is_none_or(|(oneof, _)| *position >= latest[oneof].1)
        });
    }

    fn write_message(
        &mut self,
        out: &mut Output<'a>,
        number: u32,
        table: u32,
        pieces: &[&'a [u8]],
    ) -> Result<(), Halt> {
        let table = self.tables.get(table);
        // A time is replaced, not merged.
        let replaced = matches!(table.meaning, Meaning::Time | Meaning::MicroTime);
        let pieces = &pieces[if replaced { pieces.len().saturating_sub(1) } else { 0 }..];
        write_delimited(out, number, |out| self.write_fields(out, table, pieces))
    }

    fn write_entry(
        &mut self,
        out: &mut Output<'a>,
        field: &WireField,
        wire: Wire<'a>,
    ) -> Result<(), Halt> {
        write_delimited(out, field.number, |out| {
            let mut pieces = BumpVec::new_in(self.reader.arena);
            self.entry(field, wire, |scanner, half, element, wire| {
                let start = wire.0;
                if let Element::Message(_) = element {
                    if scanner.dialect == Dialect::Kubernetes {
                        pieces.clear();
                    }
                    pieces.push(wire.bytes()?);
                } else {
                    *wire = wire.skip(element.wire_type().into(), scanner.dialect)?;
                    write_tag(out, if half == Half::Key { 1 } else { 2 }, element.wire_type());
                    out.extend_from_slice(&start[..wire.offset_in(start)]);
                }
                Ok::<_, Halt>(())
            })?;
            match field.element {
                Element::Message(child) if !pieces.is_empty() => {
                    self.write_message(out, 2, child, &pieces)
                }
                _ => Ok(()),
            }
        })
    }
}

fn write_tag(out: &mut Output<'_>, number: u32, wire_type: u8) {
    out.extend(padded_varint(u64::from(number) << 3 | u64::from(wire_type)));
}

fn write_delimited<'a>(
    out: &mut Output<'a>,
    number: u32,
    payload: impl FnOnce(&mut Output<'a>) -> Result<(), Halt>,
) -> Result<(), Halt> {
    write_tag(out, number, LEN);
    out.extend([0u8; LENGTH_BYTES]);
    let start = out.len();
    payload(out)?;
    let length = padded_varint((out.len() - start) as u64);
    out[start - LENGTH_BYTES..start].copy_from_slice(&length);
    Ok(())
}

fn padded_varint(n: u64) -> [u8; LENGTH_BYTES] {
    std::array::from_fn(|i| {
        (n >> (7 * i)) as u8 & 0x7f | if i + 1 < LENGTH_BYTES { 0x80 } else { 0 }
    })
}
