//! Damages bytes, preferring edits that keep lengths intact so that the fault lies deep.

use crate::Choices;

/// Tags of each wire type, edges of varints, and JSON's punctuation.
const TELLING_BYTES: &[u8] =
    b"\x00\x01\x02\x08\x09\x0a\x0b\x0c\x0d\x0e\x10\x12\x1a\x7f\x80\xff\"\\{}[],:-.e0 nu";

const TELLING_RUNS: &[&[u8]] = &[
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00",
    b"\x8a\x80\x80\x80\x80\x01",
    b"\x82\x80\x80\x80\x40",
    b"\xc3\x3e\xc3\x3e\xc4\x3e\xcc\x3e",
    b"\x0a\x00\x12\x00",
    b"null",
    b"\\ud83d",
    b"\\u00",
];

/// Makes up to three edits to `bytes` from `start` on.
pub(crate) fn damage(bytes: &mut Vec<u8>, start: usize, choices: &mut Choices<'_>) {
    for _ in 0..choices.pick(&[1, 1, 1, 2, 3]) {
        let Some(room) = bytes.len().checked_sub(start).filter(|&room| room > 0) else { return };
        let at = start + (choices.below(room) + (choices.below(room >> 16) << 16)) % room;
        match choices.below(12) {
            0..=2 => bytes[at] ^= 1 << choices.below(8),
            3..=5 => bytes[at] = choices.pick(TELLING_BYTES),
            6 => bytes[at] = bytes[at].wrapping_add_signed(choices.pick(&[1, -1, 8, -8])),
            7 | 8 => bytes[at..]
                .iter_mut()
                .zip(choices.pick(TELLING_RUNS))
                .for_each(|(byte, new)| *byte = *new),
            9 => bytes.insert(at, choices.pick(TELLING_BYTES)),
            10 => drop(bytes.remove(at)),
            _ => bytes.truncate(at),
        }
    }
}
