//! Passes over fields that are plainly well formed. This is the hottest code in an audit.
//!
//! It knows only the forms that encoders write, and has no errors: it stops in front of anything
//! else, and leaves that field to its caller.

use super::diagnose::check_text;
use super::table::{Code, DENSE_NUMBERS, Op, Tables};
use super::wire::{LEN, VARINT, Wire};
use crate::scan::MAX_DEPTH;

/// How far skipping descends. What it gives up on is read again, so this bounds the waste.
pub(crate) const LEVELS: u32 = 32;

/// How many field numbers past a message's last are skipped as unknown, which a newer writer may use.
const SPARE_NUMBERS: usize = 8;

const NEAR: usize = 0x80;
/// What `Node::shorts` has for a string.
const SHORT_STRING: u8 = 0x7f;

/// How to skip one message.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// By a field's first byte: the second bytes below which it is a whole short string or varint.
    /// It is also the mask that makes the second byte a length, which spares a branch.
    shorts: [u8; 256],
    /// By tag: those of one byte, and the others from there on.
    near: [Hop; NEAR],
    far: Box<[Hop]>,
}

/// What to do with a field.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hop {
    pub(crate) code: Code,
    /// The node of a message or of a map's message values, or the index of a guard.
    pub(crate) target: u32,
}

impl Hop {
    pub(crate) const STOP: Self = Self { code: Code::Unknown, target: 0 };
}

impl Node {
    /// The node for a message's `ops`, which are by tag.
    pub(crate) fn new(ops: &[Op]) -> Self {
        let mut hops: Vec<_> =
            ops.iter().map(|op| Hop { code: op.code, target: op.child }).collect();
        hops.resize(
            (ops.len() + SPARE_NUMBERS * 8).clamp(NEAR, DENSE_NUMBERS as usize * 8),
            Hop::STOP,
        );
        for tags in hops.chunks_mut(8).skip(1) {
            if tags.iter().all(|hop| hop.code == Code::Unknown) {
                tags[usize::from(VARINT)].code = Code::Varint;
                tags[usize::from(LEN)].code = Code::Bytes;
            }
        }
        let mut shorts = [0; 256];
        for (short, hop) in shorts[..NEAR].iter_mut().zip(&hops) {
            *short = match hop.code {
                Code::Varint => 0x80,
                Code::Bytes => SHORT_STRING,
                _ => 0,
            };
        }
        Self { shorts, near: std::array::from_fn(|tag| hops[tag]), far: hops[NEAR..].into() }
    }

    /// Takes `hop` for the field with this number, with any wire type that it may have.
    pub(crate) fn divert(&mut self, number: u32, hop: Hop) {
        let hops = self.near.iter_mut().chain(&mut self.far).enumerate();
        for (tag, slot) in hops.skip(number as usize * 8).take(8).filter(|_| number != 0) {
            *slot = if slot.code == Code::Unknown { Hop::STOP } else { hop };
            self.shorts[tag.min(0xff)] = 0;
        }
    }

    /// What follows a string or varint whose tag and length or value take a byte each, as most do.
    #[inline(always)]
    fn past_short<'a>(&self, tag: u8, second: u8, after: &'a [u8]) -> Option<&'a [u8]> {
        let short = self.shorts[usize::from(tag)];
        // Empty fields are frequent and regular. With a branch, the next need not wait for a length.
        if second >= short {
            None
        } else if second & short == 0 {
            Some(after)
        } else {
            after.get(usize::from(second)..)
        }
    }

    /// Passes over leading short fields.
    #[inline(always)]
    pub(crate) fn skip_short<'a>(&self, wire: Wire<'a>) -> Wire<'a> {
        let mut bytes = wire.0;
        while let [tag, second, ref after @ ..] = *bytes
            && let Some(rest) = self.past_short(tag, second, after)
        {
            bytes = rest;
        }
        Wire(bytes)
    }

    /// Whether all that is left is a string with two bytes of length, as in each `fieldsV1`.
    #[inline(always)]
    fn is_one_string(&self, wire: Wire<'_>) -> bool {
        matches!(*wire.0, [tag, low @ 0x80..=0xff, high @ ..0x80, ref text @ ..]
            if self.shorts[usize::from(tag)] == SHORT_STRING
                && text.len() == usize::from(low & 0x7f) | usize::from(high) << 7)
    }

    /// Reads any field's tag, and the varint after it.
    #[inline(always)]
    fn header<'a>(&self, mut wire: Wire<'a>) -> Option<(Hop, Header<'a>)> {
        let tag = wire.short_varint()?;
        let hop = if tag < NEAR { &self.near[tag] } else { self.far.get(tag - NEAR)? };
        Some((*hop, Header { varint: wire.varint().ok()?, after: wire }))
    }
}

/// A field whose tag has been looked up.
#[derive(Clone, Copy)]
pub(crate) struct Header<'a> {
    /// The varint after the tag: a value, or a length.
    pub(crate) varint: u64,
    /// What follows that.
    pub(crate) after: Wire<'a>,
}

impl<'a> Header<'a> {
    /// The payload of a length-delimited field, and what follows it.
    #[inline(always)]
    pub(crate) fn split(self) -> Option<(&'a [u8], Wire<'a>)> {
        let (body, rest) = self.after.0.split_at_checked(usize::try_from(self.varint).ok()?)?;
        Some((body, Wire(rest)))
    }
}

/// Has a say on the fields whose hop is [`Code::Guarded`].
pub(crate) trait Guards<'a> {
    /// What follows the field at `start`, if it passes.
    fn field(
        &mut self,
        guard: u32,
        start: Wire<'a>,
        header: Header<'a>,
        levels: u32,
    ) -> Option<Wire<'a>>;
}

struct Unguarded;

impl<'a> Guards<'a> for Unguarded {
    #[inline(always)]
    fn field(&mut self, _: u32, _: Wire<'a>, _: Header<'a>, _: u32) -> Option<Wire<'a>> {
        None
    }
}

impl Tables {
    /// How many bytes of a message are left where skipping stops. It descends at most `levels`.
    #[inline(never)]
    pub(crate) fn skip_plain(&self, node: &Node, wire: Wire<'_>, levels: u32) -> usize {
        self.skip_guarded(&mut Unguarded, node, wire, levels)
    }

    /// The same for a node that may have guards.
    #[inline(always)]
    pub(crate) fn skip_guarded<'a>(
        &self,
        guards: &mut impl Guards<'a>,
        node: &Node,
        mut wire: Wire<'a>,
        levels: u32,
    ) -> usize {
        while let [tag, second, ref after @ ..] = *wire.0 {
            if let Some(rest) = node.past_short(tag, second, after) {
                wire = Wire(rest);
                continue;
            }
            let (hop, header) = if (tag | second) < 0x80 {
                (
                    node.near[usize::from(tag & 0x7f)],
                    Header { varint: second.into(), after: Wire(after) },
                )
            } else {
                let Some(long) = node.header(wire) else { break };
                long
            };
            let Some(rest) = self.payload(guards, hop, wire, header, levels) else { break };
            wire = rest;
        }
        wire.0.len()
    }

    /// What follows one field of a message `depth` levels down, if that is plainly well formed.
    #[inline]
    pub(crate) fn past_field<'a>(&self, op: &Op, start: Wire<'a>, depth: u32) -> Option<Wire<'a>> {
        let (hop, mut after) = (Hop { code: op.code, target: op.child }, start);
        let varint = after.varint().and_then(|_| after.varint()).ok()?;
        self.payload(&mut Unguarded, hop, start, Header { varint, after }, levels(depth))
    }

    /// What follows the field at `start`, if that is plainly well formed.
    #[inline(always)]
    fn payload<'a>(
        &self,
        guards: &mut impl Guards<'a>,
        hop: Hop,
        start: Wire<'a>,
        header: Header<'a>,
        levels: u32,
    ) -> Option<Wire<'a>> {
        let (message, rest) = match hop.code {
            Code::Varint => return Some(header.after),
            Code::Bytes => return Some(header.split()?.1),
            Code::Message => header.split()?,
            Code::Time => match header.split()? {
                (body, rest) if whole_second(body).is_some() => return Some(rest),
                other => other,
            },
            Code::MessageEntry => {
                let (body, rest) = header.split()?;
                (plain_entry(body)?.1, rest)
            }
            Code::TextEntry => {
                let (body, rest) = header.split()?;
                return plain_entry(body).map(|_| rest);
            }
            Code::Utf8 | Code::QuantityText => {
                let (body, rest) = header.split()?;
                return is_text(hop.code, body).then_some(rest);
            }
            Code::Guarded => return guards.field(hop.target, start, header, levels),
            Code::Fixed32 | Code::Fixed64 => return past_fixed(start),
            Code::Unknown | Code::Entry | Code::Packed => return None,
        };
        self.is_plain(hop.target, message, levels).then_some(rest)
    }

    /// Whether a message is plainly well formed. Those with only short fields need no call.
    #[inline(always)]
    pub(crate) fn is_plain(&self, node: u32, body: &[u8], levels: u32) -> bool {
        let (Some(node), Some(levels)) = (self.nodes.get(node as usize), levels.checked_sub(1))
        else {
            return false;
        };
        let rest = node.skip_short(Wire(body));
        rest.is_empty() || node.is_one_string(rest) || self.skip_plain(node, rest, levels) == 0
    }

    /// The same for a message that is unlikely to have only short fields.
    #[inline(always)]
    pub(super) fn is_plain_and_long(&self, node: u32, body: &[u8], levels: u32) -> bool {
        let (node, levels) = (self.nodes.get(node as usize), levels.checked_sub(1));
        node.zip(levels)
            .is_some_and(|(node, levels)| self.skip_plain(node, Wire(body), levels) == 0)
    }
}

#[inline(never)]
fn is_text(code: Code, text: &[u8]) -> bool {
    check_text(code, text).is_ok()
}

/// What follows a field that is a number of fixed width.
#[inline(never)]
fn past_fixed(mut wire: Wire<'_>) -> Option<Wire<'_>> {
    let tag = wire.short_varint()?;
    wire.number(tag as u8 & 7).is_ok().then_some(wire)
}

#[inline(always)]
pub(crate) fn levels(depth: u32) -> u32 {
    if depth + LEVELS < MAX_DEPTH { LEVELS } else { 0 }
}

/// The seconds of a time that has five bytes of them, as from 1978 to 3058, and zero nanoseconds.
#[inline(always)]
pub(crate) fn whole_second(body: &[u8]) -> Option<i64> {
    const SHAPE: u64 = u64::from_le_bytes([0x08, 0x80, 0x80, 0x80, 0x80, 0x00, 0x10, 0x00]);
    const MASK: u64 = u64::from_le_bytes([0xff, 0x80, 0x80, 0x80, 0x80, 0x80, 0xff, 0xff]);
    let word = u64::from_le_bytes(body.try_into().ok()?);
    let seconds = (0..5).fold(0, |sum, at| sum | (word >> (8 + 8 * at) & 0x7f) << (7 * at));
    (word & MASK == SHAPE).then_some(seconds as i64)
}

/// The key and value of a map entry that is just a short key and a length-delimited value.
#[inline(always)]
pub(crate) fn plain_entry(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let [0x0a, key_len @ ..0x80, rest @ ..] = body else { return None };
    let (key, [0x12, rest @ ..]) = rest.split_at_checked(usize::from(*key_len))? else {
        return None;
    };
    let mut value = Wire(rest);
    (value.varint().ok()? == value.0.len() as u64).then_some((key, value.0))
}
