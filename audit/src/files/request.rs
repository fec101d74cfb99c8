//! Turns a file's JSON into the JSON that kubectl sends.
//!
//! kubectl decodes each object into a map and encodes that again. So the server gets `80` for `80.0`,
//! and only the last of two members with one name. The text is edited, and keeps its lines.

use std::ops::Range;

use ahash::AHashSet;

use super::header::Header;
use super::yaml::write_float;

/// Up to this many keys are searched for repeats pair by pair.
const FEW_KEYS: usize = 16;

/// What one pass over well-formed JSON finds.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) header: Header,
    /// Each place that kubectl would change, with the number to write there or else nothing.
    edits: Vec<(Range<usize>, Option<f64>)>,
}

impl Survey {
    pub(super) fn of(json: &[u8]) -> Self {
        let (mut survey, mut at) = (Self::default(), 0);
        // The keys of every open object, and where those of each begin.
        let (mut keys, mut open, mut string) =
            (Vec::with_capacity(32), Vec::with_capacity(16), 0..0);
        while let Some(&byte) = json.get(at) {
            let start = at;
            at += 1;
            match byte {
                b'"' => {
                    at = end_of_string(json, at);
                    string = start..at;
                }
                b':' => keys.push(string.clone()),
                b'{' => open.push(keys.len()),
                b'}' => {
                    let first = open.pop().unwrap_or_default();
                    let repeated = repeated_members(json, &keys[first..]);
                    survey.edits.extend(repeated.into_iter().map(|member| (member, None)));
                    if open.is_empty() {
                        survey.header = Header::of(json, &keys);
                    }
                    keys.truncate(first);
                }
                b'-' | b'0'..=b'9' => {
                    let in_number =
                        |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
                    at += json[at..].iter().take_while(in_number).count();
                    survey
                        .edits
                        .extend(whole_float(&json[start..at]).map(|x| (start..at, Some(x))));
                }
                _ => {}
            }
        }
        survey
    }

    /// The text that kubectl would send, and its header.
    pub(super) fn apply(mut self, json: Vec<u8>) -> (Vec<u8>, Header) {
        if self.edits.is_empty() {
            return (json, self.header);
        }
        self.edits.sort_unstable_by_key(|(place, _)| place.start);
        let (mut sent, mut copied) = (Vec::with_capacity(json.len()), 0);
        for (place, number) in self.edits {
            // It lies within a member that has been dropped.
            if place.start < copied {
                continue;
            }
            sent.extend_from_slice(&json[copied..place.start]);
            copied = place.end;
            match number {
                Some(number) => write_float(&mut sent, number),
                None => sent.extend(json[place].iter().filter(|&&byte| byte == b'\n')),
            }
        }
        sent.extend_from_slice(&json[copied..]);
        let header = Self::of(&sent).header;
        (sent, header)
    }
}

/// The place after the closing quote of a string whose content starts at `at`.
fn end_of_string(json: &[u8], mut at: usize) -> usize {
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

/// The value of a whole number that kubectl holds as a float: one with a point or an exponent, or
/// one past 63 bits.
fn whole_float(number: &[u8]) -> Option<f64> {
    let number = str::from_utf8(number).ok().filter(|text| text.parse::<i64>().is_err())?;
    number.parse().ok().filter(|x: &f64| x.fract() == 0.0)
}

/// The members of one object whose key comes again, each up to the next key.
pub(super) fn repeated_members(json: &[u8], keys: &[Range<usize>]) -> Vec<Range<usize>> {
    let text = |index: usize| &json[keys[index].clone()];
    let member = |index: usize| keys[index].start..keys[index + 1].start;
    if keys.len() <= FEW_KEYS {
        let comes_again = |&i: &usize| (i + 1..keys.len()).any(|j| text(i) == text(j));
        (0..keys.len()).filter(comes_again).map(member).collect()
    } else {
        let mut later = AHashSet::with_capacity(keys.len());
        (0..keys.len()).rev().filter(|&i| !later.insert(text(i))).map(member).collect()
    }
}
