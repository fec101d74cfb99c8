//! The fields of a protobuf message that needs no schema, such as an etcd row.

/// A field's payload.
pub(crate) enum Payload<'a> {
    Varint(u64),
    Bytes(&'a [u8]),
    Fixed,
}

/// Visits each field's number and payload. `None` means that the message is malformed.
#[inline]
pub(crate) fn fields<'a>(
    mut rest: &'a [u8],
    mut visit: impl FnMut(u64, Payload<'a>),
) -> Option<()> {
    while !rest.is_empty() {
        let tag = varint(&mut rest)?;
        let payload = match tag & 7 {
            0 => Payload::Varint(varint(&mut rest)?),
            1 => rest.split_off(..8).map(|_| Payload::Fixed)?,
            2 => {
                let len = usize::try_from(varint(&mut rest)?).ok()?;
                Payload::Bytes(rest.split_off(..len)?)
            }
            5 => rest.split_off(..4).map(|_| Payload::Fixed)?,
            _ => return None,
        };
        visit(tag >> 3, payload);
    }
    Some(())
}

/// The last occurrence of a length-delimited field, or nothing if the message is malformed.
#[cfg(feature = "cluster")]
pub(crate) fn field(message: &[u8], wanted: u64) -> &[u8] {
    let mut found = &[][..];
    let read = fields(message, |number, payload| match payload {
        Payload::Bytes(bytes) if number == wanted => found = bytes,
        _ => {}
    });
    read.map_or(&[], |()| found)
}

/// Appends a length-delimited field whose number is below 16.
#[cfg(feature = "cluster")]
pub(crate) fn append(message: &mut Vec<u8>, number: u8, bytes: &[u8]) {
    message.push(number << 3 | 2);
    let mut len = bytes.len();
    while len >= 0x80 {
        message.push(len as u8 | 0x80);
        len >>= 7;
    }
    message.push(len as u8);
    message.extend_from_slice(bytes);
}

#[inline]
fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
