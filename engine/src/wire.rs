//! Reads the fields of a protobuf message that needs no schema, such as an etcd row.

use crate::scan::protobuf::wire::{FIXED32, FIXED64, LEN, VARINT, Wire};

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload<'a> {
    /// A varint.
    Varint(u64),
    /// A string, a message or a packed list.
    Bytes(&'a [u8]),
    /// The bits of a number that takes 4 or 8 bytes.
    Fixed(u64),
}

/// Visits each field's number and payload. `None` means that the message is malformed, or holds a group.
#[inline]
pub fn fields<'a>(message: &'a [u8], mut visit: impl FnMut(u64, Payload<'a>)) -> Option<()> {
    let mut wire = Wire(message);
    while !wire.is_empty() {
        let tag = wire.varint().ok()?;
        let payload = match tag as u8 & 7 {
            VARINT => wire.varint().map(Payload::Varint),
            LEN => wire.bytes().map(Payload::Bytes),
            fixed @ (FIXED32 | FIXED64) => wire.number(fixed).map(Payload::Fixed),
            _ => return None,
        };
        visit(tag >> 3, payload.ok()?);
    }
    Some(())
}

/// The last occurrence of a length-delimited field. It is empty if the message is malformed.
pub fn field(message: &[u8], wanted: u64) -> &[u8] {
    let mut found = &[][..];
    let read = fields(message, |number, payload| match payload {
        Payload::Bytes(bytes) if number == wanted => found = bytes,
        _ => {}
    });
    read.map_or(&[], |()| found)
}
