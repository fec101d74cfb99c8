//! Compares and hashes short names in registers.

/// A name's length and its first and last bytes, which for up to 16 bytes is all of it. Comparing
/// these spares a call to `memcmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ends {
    len: usize,
    head: u64,
    tail: u64,
}

impl Ends {
    /// The ends of `name`.
    #[inline(always)]
    pub fn of(name: &[u8]) -> Self {
        let (head, tail) = if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk())
        {
            (u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
        } else if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk()) {
            (u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into())
        } else {
            (name.iter().fold(0, |head, &byte| head << 8 | u64::from(byte)), 0)
        };
        Self { len: name.len(), head, tail }
    }

    /// A weak hash, for tables that only a schema's names fill, so that input cannot turn it against them.
    #[inline(always)]
    pub fn hash(self) -> usize {
        ((self.head ^ self.tail.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
    }

    /// Whether two names are the same, given that they have the same ends.
    #[inline(always)]
    pub fn confirm(a: &[u8], b: &[u8]) -> bool {
        a.len() <= 16 || a == b
    }
}
