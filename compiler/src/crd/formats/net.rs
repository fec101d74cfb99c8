//! Network addresses. `ipv4` and `cidr` allow leading zeros, as Go did before 1.17; `ipv6` does not.

use std::net::{IpAddr, Ipv6Addr};

pub(super) fn is_ipv4(text: &[u8]) -> bool {
    text.contains(&b'.') && sloppy_bits(text).is_some()
}

pub(super) fn is_ipv6(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| text.parse::<Ipv6Addr>().is_ok())
}

/// Go's `net.ParseIP`.
pub(super) fn is_ip(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| text.parse::<IpAddr>().is_ok())
}

pub(super) fn is_cidr(text: &[u8]) -> bool {
    let Some(slash) = text.iter().position(|&byte| byte == b'/') else { return false };
    sloppy_bits(&text[..slash]).is_some_and(|bits| is_number(&text[slash + 1..], 10, bits))
}

/// Go's `net.ParseMAC`.
pub(super) fn is_mac(text: &[u8]) -> bool {
    let (separator, width) = match text {
        [_, _, separator @ (b':' | b'-'), ..] => (*separator, 2),
        [_, _, _, _, b'.', ..] => (b'.', 4),
        _ => (b':', text.len()),
    };
    let groups = text.split(|&byte| byte == separator);
    matches!(groups.clone().count() * width, 12 | 16 | 40)
        && groups.into_iter().all(|g| g.len() == width && g.iter().all(u8::is_ascii_hexdigit))
}

/// The length in bits of an address whose numbers may have leading zeros.
fn sloppy_bits(text: &[u8]) -> Option<u32> {
    if is_dotted_quad(text) {
        return Some(32);
    }
    let is_whole = match memchr::memmem::find(text, b"::") {
        Some(gap) => groups(&text[..gap], false)? + groups(&text[gap + 2..], true)? < 8,
        None => groups(text, true)? == 8,
    };
    is_whole.then_some(128)
}

/// How many groups of 16 bits a part of an IPv6 address spells.
fn groups(text: &[u8], is_last: bool) -> Option<usize> {
    let groups = text.rsplit(|&byte| byte == b':').filter(|_| !text.is_empty());
    let size = |(from_end, group)| match from_end {
        0 if is_last && is_dotted_quad(group) => Some(2),
        _ => is_number(group, 16, 0xffff).then_some(1),
    };
    groups.enumerate().map(size).sum()
}

fn is_dotted_quad(text: &[u8]) -> bool {
    let parts = text.split(|&byte| byte == b'.');
    parts.clone().count() == 4 && parts.into_iter().all(|part| is_number(part, 10, 255))
}

fn is_number(digits: &[u8], radix: u32, max: u32) -> bool {
    let push = |n: u32, &digit: &u8| {
        Some(n * radix + char::from(digit).to_digit(radix)?).filter(|&n| n <= max)
    };
    !digits.is_empty() && digits.iter().try_fold(0, push).is_some()
}
