//! IP addresses and networks, as Kubernetes reads them.
//!
//! Old fields take sloppy forms, such as `010.0.0.1`, unless `StrictIPCIDRValidation` is on. Even
//! then an update may keep one: give the row `.unless(t.among_old(..))`.

use std::fmt::{Display, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::language::{Format, Scope};

pub(crate) const SLOPPY_IP: Format = Format::new("an IP address", |text| parse_ip(text).is_some());

pub(crate) const STRICT_IP: Format = Format::new(
    "an IP address, with no leading zeros and no IPv4 address mapped into IPv6",
    |text| parse_strict_ip(text).is_some(),
);

pub(crate) const CANONICAL_IP: Format =
    Format::new("an IP address in its canonical form", |text| {
        parse_strict_ip(text).is_some_and(|ip| is_written(ip, text))
    });

pub(crate) const SLOPPY_CIDR: Format =
    Format::new("a network, such as '10.0.0.0/24'", |text| Network::parse(text).is_some());

pub(crate) const STRICT_CIDR: Format = Format::new(
    "a network, with no leading zeros, no IPv4 address mapped into IPv6 and no bits past its prefix",
    |text| Network::parse_strict(text).is_some(),
);

pub(crate) const CANONICAL_CIDR: Format = Format::new("a network in its canonical form", |text| {
    Network::parse_strict(text).is_some_and(|network| network.is_written(text))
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
pub(crate) fn parse_ip(text: &str) -> Option<IpAddr> {
    parse_as_written(text).map(|ip| ip.to_canonical())
}

fn parse_strict_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|ip: &IpAddr| *ip == ip.to_canonical())
}

fn parse_as_written(text: &str) -> Option<IpAddr> {
    if text.contains(':') { parse_v6(text).map(IpAddr::V6) } else { parse_v4(text).map(IpAddr::V4) }
}

/// A number with any count of leading zeros, and no sign.
fn number(digits: &str, radix: u32, max: u32) -> Option<u32> {
    u32::from_str_radix(digits, radix).ok().filter(|&n| n <= max && !digits.starts_with('+'))
}

fn parse_v4(text: &str) -> Option<Ipv4Addr> {
    let mut parts = text.split('.');
    let bits = (0..4).try_fold(0, |bits, _| Some(bits << 8 | number(parts.next()?, 10, 0xff)?))?;
    parts.next().is_none().then_some(bits.into())
}

fn parse_v6(text: &str) -> Option<Ipv6Addr> {
    // The bits of a run of groups, and how many groups there are. Only the last may be dotted.
    let run = |text: &str, ends_address: bool| {
        let mut groups = text.split(':').filter(|_| !text.is_empty()).peekable();
        let (mut bits, mut count) = (0u128, 0);
        while let Some(group) = groups.next() {
            let (value, width) =
                match group.contains('.') && ends_address && groups.peek().is_none() {
                    true => (parse_v4(group)?.into(), 2),
                    false => (number(group, 16, 0xffff)?, 1),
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
fn is_written(value: impl Display, text: &str) -> bool {
    struct Rest<'t>(&'t str);
    impl Write for Rest<'_> {
        fn write_str(&mut self, piece: &str) -> std::fmt::Result {
            self.0.strip_prefix(piece).map(|rest| self.0 = rest).ok_or(std::fmt::Error)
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
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let address = parse_as_written(address)?;
        let prefix = number(prefix, 10, if address.is_ipv4() { 32 } else { 128 })?;
        // A mapped address is IPv4 only while the prefix covers the mapping.
        Some(match prefix.checked_sub(96).filter(|_| address != address.to_canonical()) {
            Some(prefix) => Self { address: address.to_canonical(), prefix },
            None => Self { address, prefix },
        })
    }

    fn parse_strict(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        parse_strict_ip(address)?;
        Self::parse(text).filter(|it| is_written(it.prefix, prefix) && it.masked() == *it)
    }

    pub(crate) fn is_written(self, text: &str) -> bool {
        is_written(format_args!("{}/{}", self.address, self.prefix), text)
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
