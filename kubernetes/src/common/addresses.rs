//! IP addresses and networks, as Kubernetes reads them.
//!
//! Old fields take sloppy forms, such as `010.0.0.1`, unless `StrictIPCIDRValidation` is on. Even
//! then an update may keep one: give the row `.unless(t.among_old(..))`.

use std::fmt::{Display, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::language::{Format, Scope};

pub(crate) const SLOPPY_IP: Format =
    Format::of_bytes("an IP address", |text| parse_ip(text).is_some());

pub(crate) const STRICT_IP: Format = Format::of_bytes(
    "an IP address, with no leading zeros and no IPv4 address mapped into IPv6",
    |text| parse_strict_ip(text).is_some(),
);

pub(crate) const CANONICAL_IP: Format =
    Format::of_bytes("an IP address in its canonical form", |text| {
        parse_strict_ip(text).is_some_and(|ip| ip.is_ipv4() || is_written(ip, text))
    });

pub(crate) const SLOPPY_CIDR: Format =
    Format::of_bytes("a network, such as '10.0.0.0/24'", |text| Network::parse(text).is_some());

pub(crate) const STRICT_CIDR: Format = Format::of_bytes(
    "a network, with no leading zeros, no IPv4 address mapped into IPv6 and no bits past its prefix",
    |text| Network::parse_strict(text).is_some(),
);

pub(crate) const CANONICAL_CIDR: Format =
    Format::of_bytes("a network in its canonical form", |text| {
        Network::parse_strict(text).is_some_and(|it| it.address.is_ipv4() || it.is_written(text))
    });

impl Scope<'_> {
    /// The format of the fields that held addresses before the rules for those were tightened.
    pub(crate) fn legacy_ip(&self) -> Format {
        if self.enabled("StrictIPCIDRValidation") { STRICT_IP } else { SLOPPY_IP }
    }

    pub(crate) fn legacy_cidr(&self) -> Format {
        if self.enabled("StrictIPCIDRValidation") { STRICT_CIDR } else { SLOPPY_CIDR }
    }
}

/// Reads any form that Kubernetes ever took. An IPv4 address mapped into IPv6 is that IPv4 address.
#[inline]
pub(crate) fn parse_ip(text: impl AsRef<[u8]>) -> Option<IpAddr> {
    parse_as_written(text.as_ref()).map(|ip| ip.to_canonical())
}

fn parse_strict_ip(text: &[u8]) -> Option<IpAddr> {
    match parse_v4(text) {
        Some((ip, is_padded)) => (!is_padded).then_some(ip.into()),
        None => {
            let ip: Ipv6Addr = str::from_utf8(text).ok()?.parse().ok()?;
            ip.to_ipv4_mapped().is_none().then_some(ip.into())
        }
    }
}

#[inline]
fn parse_as_written(text: &[u8]) -> Option<IpAddr> {
    match parse_v4(text) {
        Some((ip, _)) => Some(ip.into()),
        None if !text.contains(&b':') => None,
        None => parse_v6(str::from_utf8(text).ok()?).map(IpAddr::V6),
    }
}

/// A decimal number that is at most `max`, whether it has leading zeros, and what follows it.
#[inline(always)]
fn decimal(text: &[u8], max: u32) -> Option<(u32, bool, &[u8])> {
    let [first @ b'0'..=b'9', rest @ ..] = text else { return None };
    let (mut number, mut rest) = (u32::from(first - b'0'), rest);
    let is_padded = number == 0 && rest.first().is_some_and(u8::is_ascii_digit);
    while let [digit @ b'0'..=b'9', after @ ..] = rest
        && number <= max
    {
        (number, rest) = (number * 10 + u32::from(digit - b'0'), after);
    }
    (number <= max).then_some((number, is_padded, rest))
}

/// The address, and whether a part of it has leading zeros.
fn parse_v4(text: &[u8]) -> Option<(Ipv4Addr, bool)> {
    let mut is_padded = false;
    let mut part = |text| {
        let (number, has_zeros, after) = decimal(text, 0xff)?;
        is_padded |= has_zeros;
        Some((number as u8, after))
    };
    let (a, [b'.', rest @ ..]) = part(text)? else { return None };
    let (b, [b'.', rest @ ..]) = part(rest)? else { return None };
    let (c, [b'.', rest @ ..]) = part(rest)? else { return None };
    let (d, []) = part(rest)? else { return None };
    Some((Ipv4Addr::new(a, b, c, d), is_padded))
}

fn parse_v6(text: &str) -> Option<Ipv6Addr> {
    // The bits of a run of groups, and how many groups there are. Only the last may be dotted.
    let run = |text: &str, ends_address: bool| {
        let mut groups = text.split(':').filter(|_| !text.is_empty()).peekable();
        let (mut bits, mut count) = (0u128, 0);
        while let Some(group) = groups.next() {
            let (value, width) =
                match group.contains('.') && ends_address && groups.peek().is_none() {
                    true => (parse_v4(group.as_bytes())?.0.into(), 2),
                    false if group.starts_with('+') => return None,
                    false => (u32::from(u16::from_str_radix(group, 16).ok()?), 1),
                };
            (bits, count) = (bits << (16 * width) | u128::from(value), count + width);
        }
        Some((bits, count))
    };
    let Some((head, tail)) = text.split_once("::") else {
        return run(text, true).filter(|&(_, count)| count == 8).map(|(bits, _)| bits.into());
    };
    let ((high, before), (low, after)) = (run(head, false)?, run(tail, true)?);
    (before + after < 8).then(|| (high.unbounded_shl(128 - 16 * before) | low).into())
}

/// Whether `value` displays as `text`. It allocates nothing.
fn is_written(value: impl Display, text: &[u8]) -> bool {
    struct Rest<'t>(&'t [u8]);
    impl Write for Rest<'_> {
        fn write_str(&mut self, piece: &str) -> std::fmt::Result {
            self.0.strip_prefix(piece.as_bytes()).map(|rest| self.0 = rest).ok_or(std::fmt::Error)
        }
    }
    let mut rest = Rest(text);
    write!(rest, "{value}").is_ok() && rest.0.is_empty()
}

/// An address and the length of its prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Network {
    /// It may have bits past the prefix.
    pub(crate) address: IpAddr,
    pub(crate) prefix: u32,
}

impl Network {
    /// Reads any form that Kubernetes ever took.
    pub(crate) fn parse(text: impl AsRef<[u8]>) -> Option<Self> {
        Self::as_written(text.as_ref()).map(Self::unmapped)
    }

    /// A network that is mapped into IPv6 is IPv4 as long as its prefix covers the mapping.
    pub(crate) fn unmapped(self) -> Self {
        let address = self.address.to_canonical();
        match self.prefix.checked_sub(96).filter(|_| address != self.address) {
            Some(prefix) => Self { address, prefix },
            None => self,
        }
    }

    /// The same, but an IPv4 network that is mapped into IPv6 stays there.
    pub(crate) fn as_written(text: &[u8]) -> Option<Self> {
        Self::split(text, parse_as_written).map(|(network, _)| network)
    }

    fn parse_strict(text: &[u8]) -> Option<Self> {
        let (network, is_padded) = Self::split(text, parse_strict_ip)?;
        (!is_padded && network.masked() == network).then_some(network)
    }

    /// The two halves as they are written, and whether the prefix has leading zeros.
    fn split(text: &[u8], parse: fn(&[u8]) -> Option<IpAddr>) -> Option<(Self, bool)> {
        let slash = text.iter().rposition(|&byte| byte == b'/')?;
        let address = parse(&text[..slash])?;
        let (prefix, is_padded, rest) =
            decimal(&text[slash + 1..], if address.is_ipv4() { 32 } else { 128 })?;
        rest.is_empty().then_some((Self { address, prefix }, is_padded))
    }

    pub(crate) fn is_written(self, text: impl AsRef<[u8]>) -> bool {
        is_written(format_args!("{}/{}", self.address, self.prefix), text.as_ref())
    }

    /// The same network without the bits past its prefix.
    pub(crate) fn masked(self) -> Self {
        let address = match self.address {
            IpAddr::V4(ip) => {
                Ipv4Addr::from(ip.to_bits() & !u32::MAX.unbounded_shr(self.prefix)).into()
            }
            IpAddr::V6(ip) => {
                Ipv6Addr::from(ip.to_bits() & !u128::MAX.unbounded_shr(self.prefix)).into()
            }
        };
        Self { address, ..self }
    }

    pub(crate) fn contains(self, address: IpAddr) -> bool {
        address.is_ipv4() == self.address.is_ipv4()
            && Self { address, ..self }.masked() == self.masked()
    }
}
