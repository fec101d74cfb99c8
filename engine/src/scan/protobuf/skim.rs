//! Passes over fields that are plainly well formed. This is the hottest code in an audit.
//!
//! It knows only the forms that encoders write, and has no errors: it stops in front of anything
//! else, and leaves that field to `check`.

use super::check::check_text;
use super::table::{Code, Op, Table, Tables};
use super::wire::{FIXED32, FIXED64, Wire};
use crate::scan::MAX_DEPTH;

/// How far skimming descends. What it gives up on is read again, so this bounds the waste.
const LEVELS: u32 = 32;

/// By a field's first byte: the second bytes below which it is a whole short string or varint.
pub(super) type Shorts = [u8; 256];

/// Passes over leading fields whose tag and length take a byte each, as most do.
#[inline(always)]
pub(super) fn skip_short<'a>(shorts: &Shorts, wire: Wire<'a>) -> Wire<'a> {
    let mut bytes = wire.0;
    while let [tag, second, ..] = *bytes
        && second < shorts[usize::from(tag)]
        // No branch on the wire type: strings and varints alternate unpredictably.
        && let Some(rest) = bytes.get(2 + usize::from(second) * usize::from(tag >> 1 & 1)..)
    {
        bytes = rest;
    }
    Wire(bytes)
}

impl Tables {
    /// What is left of a message `depth` levels down after its plainly well-formed fields.
    #[inline(always)]
    pub(super) fn skim<'a>(&self, table: &Table, wire: Wire<'a>, depth: u32) -> Wire<'a> {
        self.skim_levels(table, wire, levels(depth))
    }

    #[inline(never)]
    fn skim_levels<'a>(&self, table: &Table, mut rest: Wire<'a>, levels: u32) -> Wire<'a> {
        loop {
            rest = skip_short(&table.shorts, rest);
            let mut wire = rest;
            match table.op(&mut wire).and_then(|op| self.skim_payload(op, wire, levels)) {
                Some(after) => rest = after,
                None => return rest,
            }
        }
    }

    /// What follows a field's payload, if that is plainly well formed.
    #[inline(always)]
    pub(super) fn skim_payload<'a>(
        &self,
        op: &Op,
        mut wire: Wire<'a>,
        levels: u32,
    ) -> Option<Wire<'a>> {
        let is_sound = match op.code {
            Code::Varint => wire.varint().is_ok(),
            Code::Fixed32 => wire.number(FIXED32).is_ok(),
            Code::Fixed64 => wire.number(FIXED64).is_ok(),
            _ => wire.bytes().is_ok_and(|body| self.is_sound(op, body, levels)),
        };
        is_sound.then_some(wire)
    }

    #[inline(always)]
    fn is_sound(&self, op: &Op, body: &[u8], levels: u32) -> bool {
        let message = |body: &[u8]| {
            body.is_empty()
                || (levels > 0
                    && self.skim_levels(self.get(op.child), Wire(body), levels - 1).is_empty())
        };
        match op.code {
            Code::Bytes => true,
            Code::Message => message(body),
            Code::Time => is_whole_second(body) || message(body),
            Code::TextEntry => plain_entry(body).is_some(),
            Code::MessageEntry => plain_entry(body).is_some_and(|(_, value)| message(value)),
            Code::Utf8 | Code::QuantityText => check_text(op.code, body).is_ok(),
            _ => false,
        }
    }
}

#[inline(always)]
pub(super) fn levels(depth: u32) -> u32 {
    if depth + LEVELS < MAX_DEPTH { LEVELS } else { 0 }
}

/// Whether a time is five bytes of seconds, as from 1978 to 3058, and zero nanoseconds.
#[inline(always)]
fn is_whole_second(body: &[u8]) -> bool {
    const SHAPE: u64 = u64::from_le_bytes([0x08, 0x80, 0x80, 0x80, 0x80, 0x00, 0x10, 0x00]);
    const MASK: u64 = u64::from_le_bytes([0xff, 0x80, 0x80, 0x80, 0x80, 0x80, 0xff, 0xff]);
    body.try_into().is_ok_and(|bytes| u64::from_le_bytes(bytes) & MASK == SHAPE)
}

/// The key and value of a map entry that is just a short key and a length-delimited value.
#[inline(always)]
pub(crate) fn plain_entry(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let [0x0a, key_len @ ..0x80, rest @ ..] = body else { return None };
    let (key, [0x12, rest @ ..]) = rest.split_at_checked(usize::from(*key_len))? else {
        return None;
    };
    let mut rest = Wire(rest);
    let value = rest.bytes().ok()?;
    rest.is_empty().then_some((key, value))
}
