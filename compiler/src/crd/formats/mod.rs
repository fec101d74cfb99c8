//! The string formats of a schema, as kube-openapi's `strfmt` checks them.

mod mail;
mod net;
pub(super) mod time;
pub(super) mod url;

use std::sync::LazyLock;

use regex::Regex;
use smallvec::SmallVec;

use super::releases::{FIRST_TO_CHECK_NAMES, FIRST_TO_CHECK_RANGES};
use super::schema::{Node, Type};
use crate::compile::formats::{Flaw, Sink, is_flawless, long_name, short_name};

type Conforms = fn(&[u8]) -> bool;

/// A function that tells whether a pattern matches.
macro_rules! matches_regex {
    ($pattern:expr) => {
        |text: &[u8]| {
            static REGEX: LazyLock<Regex> =
                LazyLock::new(|| Regex::new($pattern).expect("the pattern is a constant"));
            REGEX.is_match(&String::from_utf8_lossy(text))
        }
    };
}

/// The format of `node`, or nothing if the server does not know it for that type.
pub(super) fn effective(node: &Node, minor: u32) -> &str {
    let format = &*node.format;
    let is_known = match node.ty {
        _ if node.keeps_format => true,
        _ if minor < FIRST_TO_CHECK_NAMES && format.replace('-', "").starts_with("k8s") => false,
        _ if node.int_or_string || minor < FIRST_TO_CHECK_RANGES => find(format).is_some(),
        Type::Unspecified | Type::String => find(format).is_some(),
        Type::Integer => matches!(format, "int32" | "int64"),
        Type::Number => matches!(format, "float" | "double"),
        _ => false,
    };
    if is_known { format } else { "" }
}

/// The check of a string format. Dashes in its name do not count.
pub(super) fn find(name: &str) -> Option<Conforms> {
    Some(match &*name.replace('-', "") {
        "bsonobjectid" => |text| text.len() == 24 && text.iter().all(u8::is_ascii_hexdigit),
        "byte" => is_base64,
        "cidr" => net::is_cidr,
        "creditcard" => is_credit_card,
        "date" => |text| time::date(text).is_some(),
        "datetime" => time::is_date_time,
        "duration" => |text| time::duration(text).is_some(),
        "email" => mail::is_address,
        "hexcolor" => matches_regex!("^#?([0-9a-fA-F]{3}){1,2}$"),
        "hostname" => is_hostname,
        "ipv4" => net::is_ipv4,
        "ipv6" => net::is_ipv6,
        "isbn" => |text| is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10,
        "isbn13" => is_isbn13,
        "k8slongname" => |text| is_flawless(long_name, text),
        "k8sshortname" => |text| is_flawless(short_name, text),
        "mac" => net::is_mac,
        "password" => |_| true,
        "rgbcolor" => is_rgb_color,
        "ssn" => matches_regex!("^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$"),
        "uri" => |text| url::Url::of_request(text).is_some(),
        "uuid" => |text| uuid(text).is_some(),
        "uuid3" => |text| matches!(uuid(text), Some([b'3', _])),
        "uuid4" => |text| matches!(uuid(text), Some([b'4', b'8' | b'9' | b'a' | b'b'])),
        "uuid5" => |text| matches!(uuid(text), Some([b'5', b'8' | b'9' | b'a' | b'b'])),
        _ => return None,
    })
}

/// A short name that starts with a letter.
pub(super) fn dns1035_label(text: &[u8], sink: Sink<'_>) {
    const MAX: usize = 63;
    if text.len() > MAX {
        sink(Flaw::Whole(format_args!("must be no more than {MAX} characters")));
    }
    let is_inner = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    if !matches!(text, [b'a'..=b'z', ..]) || text.ends_with(b"-") || !text.iter().all(is_inner) {
        sink(Flaw::Whole(format_args!(
            "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with \
             an alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or \
             'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')"
        )));
    }
}

/// Upstream's `maskTrailingDash`, for the prefix of a name. It also drops the byte before the dash.
pub(super) fn without_trailing_dash(text: &[u8]) -> SmallVec<[u8; 256]> {
    match text {
        [start @ .., _, b'-'] => start.iter().copied().chain([b'a']).collect(),
        _ => text.into(),
    }
}

fn is_base64(text: &[u8]) -> bool {
    let digits = text.strip_suffix(b"==").or(text.strip_suffix(b"=")).unwrap_or(text);
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() | matches!(byte, b'+' | b'/');
    !text.is_empty() && text.len().is_multiple_of(4) && digits.iter().all(is_digit)
}

/// The version and variant digits of a UUID in any case, in which each dash is optional.
fn uuid(mut text: &[u8]) -> Option<[u8; 2]> {
    let mut firsts = [0; 5];
    for (index, len) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        let group;
        (group, text) =
            text.strip_prefix(b"-").filter(|_| index > 0).unwrap_or(text).split_at_checked(len)?;
        firsts[index] = group.iter().all(u8::is_ascii_hexdigit).then(|| group[0])?;
    }
    text.is_empty().then(|| [firsts[2], firsts[3].to_ascii_lowercase()])
}

/// Upstream's pattern also counts the characters of each label, which the limit on bytes implies.
fn is_hostname(text: &[u8]) -> bool {
    let is_shaped =
        matches_regex!(&r"^(X-?X*|(X([X-]*X)?\.)+\p{L}{2,})$".replace('X', r"[0-9\p{S}\p{L}]"));
    text.len() <= 255
        && text.split(|&b| b == b'.').all(|label| label.len() <= 63)
        && is_shaped(text)
}

fn is_rgb_color(text: &[u8]) -> bool {
    let is_level = |text: &[u8]| match text.trim_ascii() {
        [b'0' | b'+', _, ..] => false,
        digits => str::from_utf8(digits).is_ok_and(|digits| digits.parse::<u8>().is_ok()),
    };
    let levels = text.strip_prefix(b"rgb(").and_then(|rest| rest.strip_suffix(b")"));
    let levels = levels.unwrap_or_default().split(|&byte| byte == b',');
    levels.clone().count() == 3 && levels.into_iter().all(is_level)
}

fn is_credit_card(text: &[u8]) -> bool {
    let digits: SmallVec<[u8; 32]> = text.iter().copied().filter(u8::is_ascii_digit).collect();
    let is_issued = match (&digits[..], digits.len()) {
        ([b'4', ..], 13 | 16) | ([b'5', b'1'..=b'5', ..], 16) => true,
        ([b'6', b'0', b'1', b'1', ..] | [b'6' | b'3', b'5', ..], 16) => true,
        ([b'3', b'0', b'0'..=b'5', ..] | [b'3', b'6' | b'8', ..], 14) => true,
        (_, 15) => [&b"34"[..], b"37", b"2131", b"1800"].iter().any(|at| digits.starts_with(at)),
        _ => false,
    };
    let luhn = |(index, digit): (usize, &u8)| {
        let weighted = usize::from(digit - b'0') << (index % 2);
        weighted % 10 + weighted / 10
    };
    is_issued && digits.iter().rev().enumerate().map(luhn).sum::<usize>() % 10 == 0
}

/// The sum of an ISBN's `len` digits, each times the `weight` of its position.
fn isbn_sum(text: &[u8], len: u32, weight: fn(u32) -> u32) -> Option<u32> {
    let mut digits = text.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != b'-');
    let sum = (0..len).try_fold(0, |sum, position| {
        let digit = match digits.next()? {
            b'X' if len == 10 && position == 9 => 10,
            &digit => char::from(digit).to_digit(10)?,
        };
        Some(sum + digit * weight(position))
    });
    sum.filter(|_| digits.next().is_none())
}

fn is_isbn10(text: &[u8]) -> bool {
    isbn_sum(text, 10, |position| position + 1).is_some_and(|sum| sum % 11 == 0)
}

fn is_isbn13(text: &[u8]) -> bool {
    isbn_sum(text, 13, |position| 1 + position % 2 * 2).is_some_and(|sum| sum % 10 == 0)
}
