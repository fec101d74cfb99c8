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
