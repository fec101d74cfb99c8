//! Passes over fields that are plainly well formed. This is the hottest code in an audit.
//!
//! It knows only the forms that encoders write, and has no errors: it stops in front of anything
//! else, and leaves that field to `check`.

use super::check::check_text;
use super::table::{Code, Keep, Op, Table, Tables};
use super::wire::{LEN, Wire};
use crate::scan::MAX_DEPTH;

/// How far skimming descends. What it gives up on is read again, so this bounds the waste.
const LEVELS: u32 = 10;

impl Tables {
    /// What is left of a message `depth` levels down after its plainly well-formed fields.
    #[inline(always)]
    pub(super) fn skim<'a>(&self, table: &Table, wire: Wire<'a>, depth: u32) -> Wire<'a> {
        self.skim_nested(&table.ops, wire, levels(depth))
    }

    /// The same, but it stops at a recorded field too.
    #[inline(always)]
    pub(super) fn skim_unrecorded<'a>(&self, ops: &[Op], wire: Wire<'a>, depth: u32) -> Wire<'a> {
        self.skim_fields::<true>(ops, wire, levels(depth))
    }

    #[inline(never)]
    fn skim_nested<'a>(&self, ops: &[Op], wire: Wire<'a>, levels: u32) -> Wire<'a> {
        self.skim_fields::<false>(ops, wire, levels)
    }

    #[inline(always)]
    fn skim_fields<'a, const UNRECORDED: bool>(
        &self,
        ops: &[Op],
        mut rest: Wire<'a>,
        levels: u32,
    ) -> Wire<'a> {
        let lookup = |tag: usize| ops.get(tag).filter(|op| !UNRECORDED || op.keep == Keep::Nothing);
        loop {
            // Most fields are a string or a varint whose tag and length take a byte each.
            if let [tag, first, after @ ..] = rest.0
                && (tag | first) < 0x80
                && lookup(usize::from(*tag)).is_some_and(|op| op.code == Code::Plain)
                // No branch on the wire type: strings and varints alternate unpredictably.
                && let Some(after) = after.get(usize::from(first * (tag >> 1 & 1))..)
            {
                rest = Wire(after);
                continue;
            }
            let mut wire = rest;
            let Some((tag, op)) = wire.short_varint().and_then(|tag| Some((tag, lookup(tag)?)))
            else {
                return rest;
            };
            let is_sound = match tag as u8 & 7 {
                LEN => wire.bytes().is_ok_and(|body| self.is_sound(op, body, levels)),
                _ => op.code == Code::Plain && wire.varint().is_ok(),
            };
            if !is_sound {
                return rest;
            }
            rest = wire;
        }
    }

    #[inline(always)]
    fn is_sound(&self, op: &Op, body: &[u8], levels: u32) -> bool {
        let message = |body: &[u8]| {
            body.is_empty()
                || (levels > 0
                    && self.skim_nested(&self.get(op.child).ops, Wire(body), levels - 1).is_empty())
        };
        match op.code {
            Code::Plain => true,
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
fn levels(depth: u32) -> u32 {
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
pub(super) fn plain_entry(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let [0x0a, key_len @ ..0x80, rest @ ..] = body else { return None };
    let (key, [0x12, rest @ ..]) = rest.split_at_checked(usize::from(*key_len))? else {
        return None;
    };
    let mut rest = Wire(rest);
    let value = rest.bytes().ok()?;
    rest.is_empty().then_some((key, value))
}
