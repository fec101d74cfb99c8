//! Resources in CBOR, in every spelling that RFC 8949 allows, and damaged.

use crate::Choices;
use crate::generate::damage;

const START: &[u8] =
    b"\xd9\xd9\xf7\xa4\x4aapiVersion\x46a.b/v1\x44kind\x41K\x48metadata\xa1\x44name\x41n\x44spec";
const SCALARS: &[&[u8]] = &[
    b"\xf4",
    b"\xf5",
    b"\xf6",
    b"\xf7",
    b"\xf8\x20",
    b"\xf9\x3e\x00",
    b"\xf9\x7c\x00",
    b"\xfa\x3d\xcc\xcc\xcd",
    b"\xfb\x40\0\0\0\0\0\0\0",
    b"\x42\xff\x61",
    b"\x62\xc3\xa9",
    b"\x61\xff",
    b"\x5f\x41a\x40\x41b\xff",
    b"\x7f\x61a\xff",
    b"\x742020-01-01T00:00:00Z",
];
const ARGUMENTS: &[u64] = &[0, 1, 23, 24, 256, 1 << 32, i64::MAX as u64, 1 << 63, u64::MAX];
const TAGS: &[u64] = &[0, 1, 2, 21, 22, 23, 24, 55_799];

pub(super) fn resource(choices: &mut Choices<'_>) -> Vec<u8> {
    let mut bytes = START.to_vec();
    item(&mut bytes, 2, choices);
    if choices.one_in(3) {
        damage(&mut bytes, START.len(), choices);
    }
    (0..24).for_each(|_| _ = choices.byte());
    bytes
}

fn item(out: &mut Vec<u8>, depth: usize, choices: &mut Choices<'_>) {
    match choices.below(if depth == 0 { 3 } else { 7 }) {
        0 => out.extend(choices.pick(SCALARS)),
        1 => head(out, choices.pick(&[0, 1]), choices.pick(ARGUMENTS), choices),
        2 => key(out, choices),
        3 => {
            head(out, 6, choices.pick(TAGS), choices);
            item(out, depth - 1, choices);
        }
        kind => {
            let (major, len) = (if kind == 4 { 4 } else { 5 }, choices.below(3));
            let is_indefinite = choices.one_in(4);
            if is_indefinite {
                out.push(major << 5 | 31)
            } else {
                head(out, major, len as u64, choices)
            }
            for _ in 0..len {
                if major == 5 && choices.one_in(6) {
                    item(out, depth - 1, choices);
                } else if major == 5 {
                    key(out, choices);
                }
                item(out, depth - 1, choices);
            }
            out.extend(is_indefinite.then_some(0xff));
        }
    }
}

fn key(out: &mut Vec<u8>, choices: &mut Choices<'_>) {
    head(out, choices.pick(&[2, 3]), 1, choices);
    out.push(choices.pick(b"abc"));
}

/// A major type and its argument, which may take more bytes than it needs.
fn head(out: &mut Vec<u8>, major: u8, argument: u64, choices: &mut Choices<'_>) {
    let needed = [24, 1 << 8, 1 << 16, 1 << 32].iter().filter(|&&limit| argument >= limit).count();
    match needed.max(choices.pick(&[0, 0, 0, 0, 1, 4])) {
        0 => out.push(major << 5 | argument as u8),
        size => {
            out.push(major << 5 | (23 + size as u8));
            out.extend(&argument.to_be_bytes()[8 - (1 << (size - 1))..]);
        }
    }
}
