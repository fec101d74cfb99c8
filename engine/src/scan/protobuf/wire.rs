//! The protobuf wire format, with the leniencies of the code that Kubernetes generates for it.

use crate::scan::DecodeErrorKind::{self, IllegalTag, Truncated, VarintOverflow};
use crate::schema::Dialect;

pub(crate) const VARINT: u8 = 0;
pub(crate) const FIXED64: u8 = 1;
pub(crate) const LEN: u8 = 2;
const GROUP_START: u8 = 3;
const GROUP_END: u8 = 4;
pub(crate) const FIXED32: u8 = 5;

/// The unread part of a message. Cold methods take it by value, so that it can live in registers.
#[derive(Clone, Copy)]
pub(crate) struct Wire<'a>(pub(crate) &'a [u8]);

impl<'a> Wire<'a> {
    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// How far into `input` this starts.
    #[inline(always)]
    pub(crate) fn offset_in(self, input: &[u8]) -> usize {
        self.0.as_ptr().addr().saturating_sub(input.as_ptr().addr())
    }

    /// A varint, if it takes at most two bytes.
    #[inline(always)]
    pub(crate) fn short_varint(&mut self) -> Option<usize> {
        let (value, rest) = match self.0 {
            [low @ ..0x80, rest @ ..] => (usize::from(*low), rest),
            [low, high @ ..0x80, rest @ ..] => {
                (usize::from(low & 0x7f) | usize::from(*high) << 7, rest)
            }
            _ => return None,
        };
        self.0 = rest;
        Some(value)
    }

    #[inline(always)]
    pub(crate) fn varint(&mut self) -> Result<u64, DecodeErrorKind> {
        if let Some(value) = self.short_varint() {
            return Ok(value as u64);
        }
        match long_varint(self.0) {
            (_, 0) => Err(if self.0.len() < 10 { Truncated } else { VarintOverflow }),
            (value, len) => {
                self.0 = &self.0[len..];
                Ok(value)
            }
        }
    }

    /// A length and that many bytes.
    #[inline(always)]
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], DecodeErrorKind> {
        let len = usize::try_from(self.varint()?).map_err(|_| Truncated)?;
        let (bytes, rest) = self.0.split_at_checked(len).ok_or(Truncated)?;
        self.0 = rest;
        Ok(bytes)
    }

    /// Passes a field's tag, and reads a length and that many bytes.
    #[inline(always)]
    pub(crate) fn payload(&mut self) -> Option<&'a [u8]> {
        if let [tag, len, ref after @ ..] = *self.0
            && (tag | len) < 0x80
        {
            let payload;
            (payload, self.0) = after.split_at_checked(len.into())?;
            return Some(payload);
        }
        self.varint().and_then(|_| self.bytes()).ok()
    }

    /// A number of wire type `wire_type`, as its raw bits.
    #[inline(always)]
    pub(crate) fn number(&mut self, wire_type: u8) -> Result<u64, DecodeErrorKind> {
        match wire_type {
            FIXED32 => self.fixed().map(u32::from_le_bytes).map(u64::from),
            FIXED64 => self.fixed().map(u64::from_le_bytes),
            _ => self.varint(),
        }
    }

    #[inline(always)]
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], DecodeErrorKind> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(Truncated)?;
        self.0 = rest;
        Ok(*bytes)
    }

    /// The field number in a tag. Kubernetes cuts it to 32 bits before it looks.
    #[inline]
    pub(crate) fn field_number(tag: u64, dialect: Dialect) -> Result<u32, DecodeErrorKind> {
        let legal = match dialect {
            Dialect::Kubernetes => (tag >> 3) as i32 > 0,
            Dialect::Proto => (1..1 << 29).contains(&(tag >> 3)),
        };
        if legal && tag as u8 & 7 != GROUP_END { Ok((tag >> 3) as u32) } else { Err(IllegalTag) }
    }

    /// What follows the field whose `tag` has just been read.
    pub(crate) fn skip(mut self, mut tag: u64, dialect: Dialect) -> Result<Self, DecodeErrorKind> {
        // Kubernetes only counts groups. protobuf-go also pairs them up by number.
        let mut groups = smallvec::SmallVec::<[u64; 8]>::new();
        loop {
            match tag as u8 & 7 {
                wire_type @ (VARINT | FIXED32 | FIXED64) => drop(self.number(wire_type)?),
                LEN => drop(self.bytes()?),
                GROUP_START => groups.push(tag + 1),
                GROUP_END => match groups.pop() {
                    Some(end) if end == tag || dialect == Dialect::Kubernetes => {}
                    _ => return Err(IllegalTag),
                },
                _ => return Err(IllegalTag),
            }
            if groups.is_empty() {
                return Ok(self);
            }
            tag = self.varint()?;
            if dialect == Dialect::Proto && !(1..1 << 31).contains(&(tag >> 3)) {
                return Err(IllegalTag);
            }
        }
    }
}

/// A varint's value and length; length 0 if it does not end in time. Bits past 64 are dropped.
fn long_varint(bytes: &[u8]) -> (u64, usize) {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return (value, index + 1);
        }
    }
    (0, 0)
}
