//! Kubernetes' functions for IP addresses and CIDRs.

use std::fmt;
use std::net::IpAddr::{self, V4, V6};

use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::values::Val::{self, Bool, Int, Ip, Str};

/// An address, which may have bits set past its prefix.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::crd::cel) struct Cidr {
    address: IpAddr,
    prefix: u8,
}

overloads! { |run|
    "isIP"(Str(text)) => Bool(ip(text).is_ok()),
    "ip"(Str(text)) => Ip(ip(text)?),
    "ip.isCanonical"(Str(text)) => Bool(run.print(ip(text)?) == text),
    ".family"(Ip(address)) => Int(if address.is_ipv4() { 4 } else { 6 }),
    ".isUnspecified"(Ip(address)) => Bool(address.is_unspecified()),
    ".isLoopback"(Ip(address)) => Bool(address.is_loopback()),
    ".isLinkLocalUnicast"(Ip(address)) => Bool(is_link_local(address)),
    ".isLinkLocalMulticast"(Ip(V4(address))) => Bool(matches!(address.octets(), [224, 0, 0, _])),
    ".isLinkLocalMulticast"(Ip(V6(address))) => Bool(address.segments()[0] & 0xff0f == 0xff02),
    ".isGlobalUnicast"(Ip(it)) => {
        let is_for_many = it.is_multicast() || matches!(it, V4(it) if it.is_broadcast());
        Bool(!(is_for_many || it.is_unspecified() || it.is_loopback() || is_link_local(it)))
    },
    "isCIDR"(Str(text)) => Bool(cidr(text).is_ok()),
    "cidr"(Str(text)) => Val::Cidr(cidr(text)?),
    ".ip"(Val::Cidr(it)) => Ip(it.address),
    ".prefixLength"(Val::Cidr(it)) => Int(it.prefix.into()),
    ".masked"(Val::Cidr(it)) => Val::Cidr(Cidr { address: it.mask(it.address), ..it }),
    ".isMask"(Val::Cidr(it)) => match run.minor {
        38.. => Bool(it.mask(it.address) == it.address),
        _ => Err(Error::Doubt("`isMask` is new in 1.38"))?,
    },
    ".containsIP"(Val::Cidr(it), other) => {
        run.spend(CONTAINMENT_COST)?;
        Bool(it.contains(match other {
            Ip(address) => address,
            Str(text) => ip(text)?,
            _ => Err(Error::mismatch(&[other]))?,
        }))
    },
    ".containsCIDR"(Val::Cidr(it), other) => {
        run.spend(CONTAINMENT_COST)?;
        let other = match other {
            Val::Cidr(other) => other,
            Str(text) => cidr(text)?,
            _ => Err(Error::mismatch(&[other]))?,
        };
        Bool(it.prefix <= other.prefix && it.contains(other.address))
    },
}

/// The most that upstream charges for comparing two prefixes.
const CONTAINMENT_COST: usize = 7;

/// Upstream takes neither a zone nor an IPv4 address in IPv6's clothes.
fn ip<'a>(text: &str) -> Evaluated<'a, IpAddr> {
    let address = text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address);
    address.ok_or(Error::Failure("IP Address parse error during conversion from string"))
}

fn cidr<'a>(text: &str) -> Evaluated<'a, Cidr> {
    let parsed = text.split_once('/').and_then(|(address, digits)| {
        let (address, prefix) = (ip(address).ok()?, digits.parse().ok()?);
        let is_plain = digits == "0" || !digits.starts_with(['0', '+']);
        let bits = if address.is_ipv4() { 32 } else { 128 };
        (is_plain && prefix <= bits).then_some(Cidr { address, prefix })
    });
    parsed.ok_or(Error::Failure("network address parse error during conversion from string"))
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        V4(address) => address.is_link_local(),
        V6(address) => address.is_unicast_link_local(),
    }
}

impl Cidr {
    /// `address` without the bits past the prefix.
    fn mask(self, address: IpAddr) -> IpAddr {
        let mask = !u128::MAX.checked_shr(self.prefix.into()).unwrap_or(0);
        match address {
            V4(address) => V4((address.to_bits() & (mask >> 96) as u32).into()),
            V6(address) => V6((address.to_bits() & mask).into()),
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.mask(address) == self.mask(self.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix)
    }
}
