//! Strings at the edges of the formats, the length limits and Go's quoting.

use super::Manner;
use super::shapes::Hints;
use crate::Choices;

/// Few and short, so that keys collide and updates find their old elements.
const COMMON: &[&str] = &["a", "b", "c", ""];

const WELL_FORMED: &[&str] = &[
    "web",
    "example.com",
    "example.com/key",
    "Example.COM",
    "a_b.C-d",
    "example.com/c_identifier",
    "123e4567-e89b-12d3-a456-426614174000",
    "123E4567-e89b-12d3-a456-426614174000",
    "123e4567-e89b-12d3-a456_426614174000",
    "pool/a.b/c",
];

const PIECES: &[&str] = &[
    "a",
    "z9",
    "0",
    "Z",
    "-",
    "_",
    ".",
    "/",
    "/",
    "%",
    "..",
    " ",
    "a.b",
    "example.com/",
    "kubernetes.io/",
    "requests.",
    "\u{17f}",
    "\u{212a}",
    "é",
    "\u{1f600}",
    "\n",
    "\0",
    "\"",
    "\\",
    "<&>",
    "\u{7f}",
    "\u{ad}",
    "\u{2028}",
    "\u{fffd}",
    "\u{8}\u{c}\u{b}",
];

const INVALID_UTF8: &[&[u8]] =
    &[b"\xff", b"\xc3", b"\xe2\x82", b"\xed\xa0\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80"];

/// The limits of the formats, and 253 less `requests.`.
const FORMAT_LIMITS: &[usize] = &[32, 63, 244, 253];

pub(super) fn text(choices: &mut Choices<'_>, hints: &Hints, manner: Manner) -> Vec<u8> {
    match choices.below(8) {
        0..=4 if !hints.words.is_empty() => {
            hints.words[choices.below(hints.words.len())].clone().into()
        }
        0..=2 if !hints.numbers.is_empty() => {
            let length = near_size(choices, hints, 1 << 16).unwrap_or(1);
            choices.pick(&["a", "a", "é", "\u{1f600}"]).repeat(length).into()
        }
        0..=3 if hints.has_format => pieced(choices, manner),
        6 => choices.pick(WELL_FORMED).into(),
        7 => pieced(choices, manner),
        _ => choices.pick(COMMON).into(),
    }
}

/// A size within one of a hinted number, unless that is past `limit`.
pub(super) fn near_size(choices: &mut Choices<'_>, hints: &Hints, limit: usize) -> Option<usize> {
    let size = usize::try_from(*choices.any(&hints.numbers)?).ok().filter(|&size| size <= limit)?;
    Some((size + choices.below(3)).saturating_sub(1))
}

fn pieced(choices: &mut Choices<'_>, manner: Manner) -> Vec<u8> {
    let mut text = Vec::new();
    for _ in 0..=choices.below(4) {
        match choices.below(16) {
            0..=2 => text.extend(choices.pick(WELL_FORMED).bytes()),
            3 | 4 => {
                text.resize(text.len() + choices.pick(FORMAT_LIMITS) + choices.below(3) - 1, b'a')
            }
            5 if manner > Manner::Portable => text.extend(choices.pick(INVALID_UTF8)),
            6..=11 => text.extend(choices.pick(&PIECES[..16]).bytes()),
            _ => text.extend(choices.pick(PIECES).bytes()),
        }
    }
    text
}
