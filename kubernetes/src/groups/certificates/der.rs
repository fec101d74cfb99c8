//! Reads DER in place. Like the server, it ignores whatever follows the parts that it looks for.

use dv_engine::Instant;

pub(super) const BOOLEAN: u8 = 0x01;
pub(super) const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
pub(super) const OCTET_STRING: u8 = 0x04;
pub(super) const OID: u8 = 0x06;
const UTC_TIME: u8 = 0x17;
const GENERALIZED_TIME: u8 = 0x18;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const SET: u8 = 0x31;

/// The tag `[number]` of a plain value.
pub(super) const fn implicit(number: u8) -> u8 {
    0x80 | number
}

/// The tag `[number]` of a value that holds others.
pub(super) const fn explicit(number: u8) -> u8 {
    0xa0 | number
}

/// The values that are left to read. Each method gives `None` if the next is not what it reads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Der<'d>(pub(super) &'d [u8]);

impl<'d> Der<'d> {
    pub(super) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn starts_with(self, tag: u8) -> bool {
        self.0.first() == Some(&tag)
    }

    /// The tag and the contents of any value. Its length must be in the shortest form.
    pub(super) fn any(&mut self) -> Option<(u8, Self)> {
        let (&[tag, size], rest) =
            self.0.split_first_chunk().filter(|([tag, _], _)| tag & 0x1f != 0x1f)?;
        let (len, rest) = match size {
            ..=0x7f => (size.into(), rest),
            0x81..=0x84 => {
                let (digits, rest) = rest.split_at_checked((size & 0x7f).into())?;
                let len = digits.iter().fold(0, |len, &digit| len << 8 | usize::from(digit));
                (digits[0] != 0 && len >= 0x80).then_some((len, rest))?
            }
            _ => return None,
        };
        let contents;
        (contents, self.0) = rest.split_at_checked(len)?;
        Some((tag, Self(contents)))
    }

    /// The contents of a value with this tag.
    pub(super) fn read(&mut self, tag: u8) -> Option<Self> {
        self.any().filter(|(found, _)| *found == tag).map(|(_, contents)| contents)
    }

    /// The same for a value that may be left out.
    pub(super) fn optional(&mut self, tag: u8) -> Option<Option<Self>> {
        if self.starts_with(tag) { self.read(tag).map(Some) } else { Some(None) }
    }

    /// The contents of a value with this tag, after which there must be nothing.
    pub(super) fn only(mut self, tag: u8) -> Option<Self> {
        self.read(tag).filter(|_| self.is_empty())
    }

    /// Has `read` take values until none is left.
    pub(super) fn each<T>(mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<()> {
        while !self.is_empty() {
            read(&mut self)?;
        }
        Some(())
    }

    /// The same for the contents of values that are all sequences.
    pub(super) fn each_sequence<T>(self, mut read: impl FnMut(Self) -> Option<T>) -> Option<()> {
        self.each(|all| read(all.read(SEQUENCE)?))
    }

    /// A boolean that is false if it is left out.
    pub(super) fn flag(&mut self) -> Option<bool> {
        match self.optional(BOOLEAN)? {
            None | Some(Self([0])) => Some(false),
            Some(Self([0xff])) => Some(true),
            Some(_) => None,
        }
    }

    /// An integer in two's complement, which must have no needless first byte.
    pub(super) fn integer(&mut self, tag: u8) -> Option<&'d [u8]> {
        let is_padded =
            |digits: &&[u8]| matches!(digits, [] | [0, ..0x80, ..] | [0xff, 0x80..=0xff, ..]);
        Some(self.read(tag)?.0).filter(|digits| !is_padded(digits))
    }

    /// An integer that fits 64 bits.
    pub(super) fn int64(&mut self, tag: u8) -> Option<i64> {
        let digits = self.integer(tag).filter(|digits| digits.len() <= 8)?;
        let sign = if digits[0] < 0x80 { 0 } else { -1 };
        Some(digits.iter().fold(sign, |sum, &digit| sum << 8 | i64::from(digit)))
    }

    /// The digits of an integer above zero, without a leading zero.
    pub(super) fn positive(&mut self) -> Option<&'d [u8]> {
        match self.integer(INTEGER)? {
            [0] | [0x80..=0xff, ..] => None,
            [0, digits @ ..] | digits => Some(digits),
        }
    }

    /// An object identifier, each of whose numbers must fit 31 bits.
    pub(super) fn oid(&mut self) -> Option<&'d [u8]> {
        let fits = |number: &[u8]| number.len() < 5 || number.len() == 5 && number[0] < 0x88;
        self.long_oid().filter(|oid| oid.split_inclusive(|&byte| byte < 0x80).all(fits))
    }

    /// An object identifier with numbers of any size.
    pub(super) fn long_oid(&mut self) -> Option<&'d [u8]> {
        let Self(oid @ [.., ..0x80]) = self.read(OID)? else { return None };
        oid.split_inclusive(|&byte| byte < 0x80).all(|number| number[0] != 0x80).then_some(oid)
    }

    /// The bytes of a string of bits, and how many bits at its end are unused.
    pub(super) fn bits(&mut self) -> Option<(&'d [u8], u8)> {
        let Self(&[unused @ ..8, ref bytes @ ..]) = self.read(BIT_STRING)? else { return None };
        let spare = bytes.last().map_or(unused, |last| last & ((1 << unused) - 1));
        (spare == 0).then_some((bytes, unused))
    }

    /// A time in either form. A year of two digits is from 1950 to 2049.
    pub(super) fn time(&mut self) -> Option<Instant> {
        let (tag, Self(text)) = self.any()?;
        let (digits, zone) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
        let century = if digits.first()? < &b'5' { b"20" } else { b"19" };
        let [century, rest, seconds]: [&[u8]; 3] = match (tag, digits.len()) {
            (GENERALIZED_TIME, 14) => [b"", digits, b""],
            (UTC_TIME, 12) => [century, digits, b""],
            (UTC_TIME, 10) => [century, digits, b"00"],
            _ => return None,
        };
        let (mut spelled, len) = match zone {
            b"Z" => (*b"####-##-##T##:##:##Z     ", 20),
            [b'+' | b'-', offset @ ..] if offset.len() == 4 && offset != b"0000" => {
                (*b"####-##-##T##:##:#####:##", 25)
            }
            _ => return None,
        };
        let places = spelled.iter_mut().filter(|byte| **byte == b'#');
        places
            .zip([century, rest, seconds, zone].into_iter().flatten())
            .for_each(|(to, from)| *to = *from);
        Instant::from_rfc3339(&spelled[..len])
    }
}
