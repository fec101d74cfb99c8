//! Which addresses an endpoint may have, and which spellings of an address the server warns of.

use std::net::IpAddr;

use super::addresses::{CANONICAL_CIDR, CANONICAL_IP, Network, parse_ip};
use crate::language::{Format, Row};

pub(crate) const ENDPOINT_IP: Format =
    Format::of_bytes("an IP address that is not unspecified, loopback or link-local", |text| {
        parse_ip(text).is_some_and(|ip| {
            let is_link_local = match ip {
                IpAddr::V4(ip) => matches!(ip.octets(), [169, 254, ..] | [224, 0, 0, _]),
                IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[0] & 0xff0f == 0xff02,
            };
            !(ip.is_unspecified() || ip.is_loopback() || is_link_local)
        })
    });

/// The same for a text that is known to be an address. Most need not be parsed again.
pub(crate) const ENDPOINT_RANGE: Format = Format::of_bytes(ENDPOINT_IP.noun, |text| {
    let is_private = [&b"10."[..], b"172.", b"192."].iter().any(|start| text.starts_with(start));
    is_private || ENDPOINT_IP.admits_bytes(text)
});

impl Row<'_, '_> {
    /// For a warning: if the string is an address, it is written in the canonical form.
    #[track_caller]
    pub(crate) fn standard_ip(self) -> Self {
        self.holds("is not in canonical form; other forms of an IP address are deprecated", |it| {
            CANONICAL_IP.fits(it) || parse_ip(it.bytes()).is_none()
        })
    }

    /// The same for a network.
    #[track_caller]
    pub(crate) fn standard_cidr(self) -> Self {
        self.holds(
            "is not in canonical form, or has bits past its prefix; such networks are deprecated",
            |it| CANONICAL_CIDR.fits(it) || Network::parse(it.bytes()).is_none(),
        )
    }
}
