//! Kubernetes' formats for names, as in `apimachinery/pkg/api/validate`, without regular expressions.
//!
//! A format passes each flaw that it finds to a sink, in upstream's order and words. A valid string
//! costs one pass over a table of character classes.

mod spelling;

use std::fmt::Arguments;

use dv_engine::{BadValue, Fault};
use memchr::{memchr, memmem};
use smallvec::SmallVec;

use self::spelling::{is_key, is_subdomain, is_word};
use crate::compile::faults::too_long;

/// A format that `+k8s:format` can name.
#[derive(Debug)]
pub struct Format {
    /// Its name.
    pub name: &'static str,
    /// What it accepts, in Markdown.
    pub doc: &'static str,
    pub(crate) check: fn(&[u8], Sink<'_>),
    /// Whether `check` finds no flaw.
    pub(crate) holds: fn(&[u8]) -> bool,
}

/// Every format.
pub static FORMATS: [Format; 12] = [
    Format {
        name: "k8s-condition-reason",
        doc: "Letters, digits, `_`, `,` and `:`, starting with a letter and not ending in `,` or `:`.",
        check: condition_reason,
        holds: is_condition_reason,
    },
    Format {
        name: "k8s-extended-resource-name",
        doc: "A label key with a prefix, without `kubernetes.io/`, and not starting with `requests.`.",
        check: extended_resource_name,
        holds: |text| is_flawless(extended_resource_name, text),
    },
    Format {
        name: "k8s-label-key",
        doc: "Up to 63 letters, digits, `-`, `_` and `.`, alphanumeric at both ends; optionally after a \
              long name and `/`.",
        check: label_key,
        holds: is_label_key,
    },
    Format {
        name: "k8s-label-value",
        doc: "Empty, or up to 63 letters, digits, `-`, `_` and `.`, alphanumeric at both ends.",
        check: label_value,
        holds: |text| is_flawless(label_value, text),
    },
    Format {
        name: "k8s-long-name",
        doc: "Up to 253 bytes of short names, of any length, joined by `.`.",
        check: long_name,
        holds: |text| is_flawless(long_name, text),
    },
    Format {
        name: "k8s-long-name-caseless",
        doc: "A long name in any case. Deprecated.",
        check: caseless_long_name,
        holds: |text| is_flawless(caseless_long_name, text),
    },
    Format {
        name: "k8s-path-segment-name",
        doc: "Anything without `/` or `%`, except `.` and `..`.",
        check: path_segment_name,
        holds: |text| is_flawless(path_segment_name, text),
    },
    Format {
        name: "k8s-prefixed-label-key",
        doc: "A label key with a prefix.",
        check: prefixed_label_key,
        holds: |text| is_flawless(prefixed_label_key, text),
    },
    Format {
        name: "k8s-resource-fully-qualified-name",
        doc: "A long name of up to 63 bytes, `/`, and a C identifier of up to 32. Upstream passes \
              anything with two or more slashes.",
        check: fully_qualified_name,
        holds: |text| is_flawless(fully_qualified_name, text),
    },
    Format {
        name: "k8s-resource-pool-name",
        doc: "Up to 253 bytes of long names joined by `/`.",
        check: pool_name,
        holds: |text| is_flawless(pool_name, text),
    },
    Format {
        name: "k8s-short-name",
        doc: "Up to 63 lowercase letters, digits and `-`, alphanumeric at both ends.",
        check: short_name,
        holds: |text| is_flawless(short_name, text),
    },
    Format {
        name: "k8s-uuid",
        doc: "Lowercase hexadecimal in groups of 8, 4, 4, 4 and 12.",
        check: uuid,
        holds: |text| is_flawless(uuid, text),
    },
];

/// `k8s-resource-fully-qualified-name` as Kubernetes has it from 1.38 on.
pub(crate) static ONE_SLASH_NAME: Format = Format {
    name: "k8s-resource-fully-qualified-name",
    doc: "",
    check: one_slash_name,
    holds: |text| is_flawless(one_slash_name, text),
};

/// One way in which a string misses its format.
pub(crate) enum Flaw<'f> {
    /// The value is invalid, and prints as its Go type does.
    Whole(Arguments<'f>),
    /// It is invalid, and this text prints in its place.
    Part(&'f [u8], Arguments<'f>),
    /// It, or a part of it, has more than this many bytes.
    TooLong(usize),
}

impl Flaw<'_> {
    /// The fault, where the whole value is the plain string `text`.
    pub(crate) fn fault(self, text: &[u8]) -> Fault {
        match self {
            Self::Whole(detail) => Flaw::Part(text, detail).fault(text),
            Self::Part(part, detail) => Fault::invalid(BadValue::quoted(part), detail.to_string()),
            Self::TooLong(max) => too_long(max, "byte"),
        }
    }
}

pub(crate) type Sink<'s> = &'s mut dyn FnMut(Flaw<'_>);

#[inline(always)]
pub(crate) fn is_flawless(format: impl Fn(&[u8], Sink<'_>), text: &[u8]) -> bool {
    let mut flawless = true;
    format(text, &mut |_| flawless = false);
    flawless
}

/// Whether `text` is a `k8s-short-name`.
#[inline]
pub fn is_short_name(text: &[u8]) -> bool {
    text.len() <= SHORT_MAX && is_made_of(text, LOWER | DIGIT | DASH)
}

/// Whether `text` is a `k8s-long-name`.
#[inline]
pub fn is_long_name(text: &[u8]) -> bool {
    is_flawless(long_name, text)
}

/// Whether `text` is a `k8s-label-key`.
#[inline]
pub fn is_label_key(text: &[u8]) -> bool {
    // Neither part of a key that is short as a whole can be too long.
    if text.len() <= SHORT_MAX { is_key(text) } else { is_flawless(label_key, text) }
}

/// Whether `text` is a `k8s-label-value`.
#[inline]
pub fn is_label_value(text: &[u8]) -> bool {
    is_flawless(label_value, text)
}

/// Whether `text` is a `k8s-path-segment-name`.
#[inline]
pub fn is_path_segment(text: &[u8]) -> bool {
    is_flawless(path_segment_name, text)
}

/// Whether `text` is a `k8s-extended-resource-name`.
pub fn is_extended_resource_name(text: &[u8]) -> bool {
    is_flawless(extended_resource_name, text)
}

/// Whether `text` is a `k8s-condition-reason`.
pub fn is_condition_reason(text: &[u8]) -> bool {
    let is_plain = |byte: &u8| class(byte) & (ALPHANUMERIC | UNDERSCORE) != 0;
    text.first().is_some_and(u8::is_ascii_alphabetic)
        && text.last().is_some_and(is_plain)
        && text.iter().all(|byte| is_plain(byte) || matches!(byte, b',' | b':'))
}

macro_rules! flaw {
    ($($detail:tt)*) => { Flaw::Whole(format_args!($($detail)*)) };
}

const SHORT_MAX: usize = 63;
const LONG_MAX: usize = 253;
const LABEL_PATTERN: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const WORD_PATTERN: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const ENDS: &str = "and must start and end with an alphanumeric character";
const REGEX: &str = "regex used for validation is";

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const DASH: u8 = 8;
const DOT: u8 = 16;
const UNDERSCORE: u8 = 32;
const OTHER: u8 = 64;
const ALPHANUMERIC: u8 = LOWER | UPPER | DIGIT;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([OTHER; 256], 0);
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' => LOWER,
            b'A'..=b'Z' => UPPER,
            b'0'..=b'9' => DIGIT,
            b'-' => DASH,
            b'.' => DOT,
            b'_' => UNDERSCORE,
            _ => OTHER,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn class(byte: &u8) -> u8 {
    CLASSES[usize::from(*byte)]
}

/// Whether `text` is made of `allowed` classes, with an alphanumeric character at both ends.
#[inline]
fn is_made_of(text: &[u8], allowed: u8) -> bool {
    let is_end = |byte: Option<&u8>| byte.is_some_and(|byte| class(byte) & ALPHANUMERIC != 0);
    is_end(text.first())
        && is_end(text.last())
        && text.iter().fold(0, |all, b| all | class(b)) & !allowed == 0
}

#[inline(always)]
fn limit(text: &[u8], max: usize, prefix: &str, sink: Sink<'_>) {
    if text.len() > max {
        sink(flaw!("{prefix}must be no more than {max} bytes"));
    }
}

/// Reports the flaws of `part` as a long name, with `prefix` in front and the part as their value.
fn long_name_part(part: &[u8], prefix: Arguments<'_>, sink: Sink<'_>) {
    long_name(part, &mut |flaw| {
        if let Flaw::Whole(detail) = flaw {
            sink(Flaw::Part(part, format_args!("{prefix}{detail}")));
        }
    });
}

#[inline(always)]
pub(crate) fn short_name(text: &[u8], sink: Sink<'_>) {
    limit(text, SHORT_MAX, "", sink);
    if is_made_of(text, LOWER | DIGIT | DASH) {
        return;
    }
    if is_subdomain(text) {
        sink(flaw!("must not contain dots"));
    } else {
        sink(flaw!(
            "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
             {ENDS} (e.g. 'my-name',  or '123-abc', {REGEX} '{LABEL_PATTERN}')"
        ));
    }
}

#[inline(always)]
pub(crate) fn long_name(text: &[u8], sink: Sink<'_>) {
    prefixed_long_name(text, "", sink);
}

#[inline(always)]
fn prefixed_long_name(text: &[u8], prefix: &str, sink: Sink<'_>) {
    limit(text, LONG_MAX, prefix, sink);
    if !is_subdomain(text) {
        sink(flaw!(
            "{prefix}a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, \
             '-' or '.', {ENDS} (e.g. 'example.com', {REGEX} '{LABEL_PATTERN}(\\.{LABEL_PATTERN})*')"
        ));
    }
}

fn caseless_long_name(text: &[u8], sink: Sink<'_>) {
    limit(text, LONG_MAX, "", sink);
    if is_subdomain(text) {
        return;
    }
    // Go's case folding also takes the long s and the Kelvin sign for ASCII letters.
    let fold = |c| match c {
        '\u{17f}' | '\u{212a}' => b'a',
        _ => u8::try_from(c).unwrap_or(0).to_ascii_lowercase(),
    };
    let folded =
        str::from_utf8(text).map(|text| text.chars().map(fold).collect::<SmallVec<[u8; 256]>>());
    if !folded.is_ok_and(|folded| is_subdomain(&folded)) {
        sink(flaw!(
            "an RFC 1123 subdomain must consist of alphanumeric characters, '-' or '.', {ENDS} \
             (e.g. 'Example.com', {REGEX} '{LABEL_PATTERN}(\\.{LABEL_PATTERN})*')"
        ));
    }
}

#[inline(never)]
pub(crate) fn label_key(text: &[u8], sink: Sink<'_>) {
    let not_a_word = |lead: &str, tail: &str, sink: Sink<'_>| {
        sink(flaw!(
            "{lead} must consist of alphanumeric characters, '-', '_' or '.', {ENDS} \
             (e.g. 'MyName',  or 'my.name',  or '123-abc', {REGEX} '{WORD_PATTERN}'){tail}"
        ));
    };
    let (prefix, name) =
        memchr(b'/', text).map_or((None, text), |at| (Some(&text[..at]), &text[at + 1..]));
    let name_is_word = is_word(name);
    if !name_is_word && name.contains(&b'/') {
        let tail = " with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
        return not_a_word("a valid label key", tail, sink);
    }
    match prefix {
        Some([]) => sink(flaw!("prefix part must be non-empty")),
        Some(prefix) => prefixed_long_name(prefix, "prefix part ", sink),
        None => {}
    }
    if name.is_empty() {
        sink(flaw!("name part must be non-empty"));
    }
    limit(name, SHORT_MAX, "name part ", sink);
    if !name_is_word {
        not_a_word("name part", "", sink);
    }
}

fn prefixed_label_key(text: &[u8], sink: Sink<'_>) {
    let mut flawless = true;
    label_key(text, &mut |flaw| {
        flawless = false;
        sink(flaw);
    });
    if flawless && memchr(b'/', text).is_none() {
        sink(flaw!("must include a prefix (e.g. 'example.com/key')"));
    }
}

#[inline(always)]
pub(crate) fn label_value(text: &[u8], sink: Sink<'_>) {
    limit(text, SHORT_MAX, "", sink);
    if !text.is_empty() && !is_word(text) {
        sink(flaw!(
            "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', \
             {ENDS} (e.g. 'MyValue',  or 'my_value',  or '12345', {REGEX} '({WORD_PATTERN})?')"
        ));
    }
}

pub(crate) fn path_segment_name(text: &[u8], sink: Sink<'_>) {
    if let b"." | b".." = text {
        return sink(flaw!("may not be '{}'", &".."[..text.len()]));
    }
    if memchr::memchr2(b'/', b'%', text).is_none() {
        return;
    }
    for banned in b"/%".iter().filter(|banned| text.contains(banned)) {
        sink(flaw!("may not contain '{}'", char::from(*banned)));
    }
}

fn condition_reason(text: &[u8], sink: Sink<'_>) {
    if !is_condition_reason(text) {
        sink(flaw!(
            "a condition reason must start with alphabetic character, optionally followed by a \
             string of alphanumeric characters or '_,:', and must end with an alphanumeric \
             character or '_' (e.g. 'my_name',  or 'MY_NAME',  or 'MyName',  or 'ReasonA,ReasonB',  \
             or 'ReasonA:ReasonB', {REGEX} '[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?')"
        ));
    }
}

#[inline(always)]
fn uuid(text: &[u8], sink: Sink<'_>) {
    let fits = |(index, byte): (usize, &u8)| match index {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_digit() | (b'a'..=b'f').contains(byte),
    };
    let is_uuid = |text: &[u8; 36]| text.iter().enumerate().fold(true, |all, at| all & fits(at));
    if !text.try_into().is_ok_and(is_uuid) {
        sink(Flaw::Part(text, format_args!("must be a lowercase UUID in 8-4-4-4-12 format")));
    }
}

fn extended_resource_name(text: &[u8], sink: Sink<'_>) {
    let mut report = |detail: Arguments<'_>| sink(Flaw::Part(text, detail));
    if memchr(b'/', text).is_none() {
        report(format_args!(
            "a name must be a domain-prefixed path, such as 'example.com/my-prop'"
        ));
    } else if memmem::find(text, b"kubernetes.io/").is_some() {
        report(format_args!("must not have \"kubernetes.io/\" domain"));
    }
    if text.starts_with(b"requests.") {
        report(format_args!("must not have \"requests.\" prefix"));
    }
    let mut for_quota = SmallVec::<[u8; 512]>::from_slice(b"requests.");
    for_quota.extend_from_slice(text);
    label_key(&for_quota, &mut |flaw| {
        if let Flaw::Whole(detail) = flaw {
            report(detail);
        }
    });
}

fn pool_name(text: &[u8], sink: Sink<'_>) {
    if text.len() > LONG_MAX {
        sink(Flaw::TooLong(LONG_MAX));
    }
    for (index, segment) in text.split(|&byte| byte == b'/').enumerate() {
        match segment {
            [] => sink(Flaw::Part(text, format_args!("segment {index}: must not be empty"))),
            _ => long_name_part(segment, format_args!("segment {index}: "), sink),
        }
    }
}

fn fully_qualified_name(text: &[u8], sink: Sink<'_>) {
    let mut parts = text.split(|&byte| byte == b'/');
    match (parts.next().unwrap_or_default(), parts.next(), parts.next()) {
        (name, None, _) => {
            c_identifier(name, sink);
            let detail = format_args!(
                "a fully qualified name must be a domain and a name separated by a slash"
            );
            sink(Flaw::Part(text, detail));
        }
        (prefix, Some(name), None) => {
            if prefix.len() > SHORT_MAX {
                sink(Flaw::TooLong(SHORT_MAX));
            }
            match prefix {
                [] => sink(Flaw::Part(b"", format_args!("prefix must not be empty"))),
                _ => long_name_part(prefix, format_args!("prefix: "), sink),
            }
            match name {
                [] => sink(Flaw::Part(b"", format_args!("name must not be empty"))),
                _ => c_identifier(name, sink),
            }
        }
        // Upstream has no case for more slashes, and so passes them.
        _ => {}
    }
}

fn one_slash_name(text: &[u8], sink: Sink<'_>) {
    match memchr::memchr_iter(b'/', text).count() {
        0 | 1 => fully_qualified_name(text, sink),
        _ => sink(Flaw::Part(text, format_args!("must not contain more than one slash"))),
    }
}

fn c_identifier(text: &[u8], sink: Sink<'_>) {
    const MAX: usize = 32;
    if text.len() > MAX {
        sink(Flaw::TooLong(MAX));
    }
    let is_part = |byte| class(byte) & (ALPHANUMERIC | UNDERSCORE) != 0;
    if text.first().is_none_or(u8::is_ascii_digit) || !text.iter().all(is_part) {
        let detail = format_args!(
            "a valid C identifier must start with alphabetic character or '_', followed by a string of \
             alphanumeric characters or '_' (e.g. 'my_name',  or 'MY_NAME',  or 'MyName', \
             {REGEX} '[A-Za-z_][A-Za-z0-9_]*')"
        );
        sink(Flaw::Part(text, detail));
    }
}
