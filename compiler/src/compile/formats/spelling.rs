//! Tells in one pass which of Kubernetes' syntaxes for names a string has, lengths aside.
//!
//! Every object holds many labels and names, so this is an automaton at its cheapest. A byte's entry
//! in [`MOVES`] packs the next state for each of the ten present ones, and a step is one shift.

/// What a string is, or what it has been so far. Each value is its position in an entry of [`MOVES`].
#[derive(Clone, Copy)]
enum State {
    Wrong = 0,
    Empty = 6,
    /// Lowercase labels joined by dots: `example.com`.
    Subdomain = 12,
    SubdomainAndDash = 18,
    SubdomainAndDot = 24,
    /// Letters and digits, with `-`, `_` and `.` between them, but no subdomain: `My_name`.
    Word = 30,
    WordAndMark = 36,
    SubdomainAndSlash = 42,
    /// A subdomain, `/` and a word: `example.com/My_name`.
    Qualified = 48,
    QualifiedAndMark = 54,
}

use State::*;

const STATES: [State; 10] = [
    Wrong,
    Empty,
    Subdomain,
    SubdomainAndDash,
    SubdomainAndDot,
    Word,
    WordAndMark,
    SubdomainAndSlash,
    Qualified,
    QualifiedAndMark,
];

const fn next(state: State, byte: u8) -> State {
    let (is_plain, is_mark) = (byte.is_ascii_alphanumeric(), matches!(byte, b'-' | b'_' | b'.'));
    match (state, byte) {
        (Wrong, _) => Wrong,
        (SubdomainAndSlash | Qualified | QualifiedAndMark, _) if is_plain => Qualified,
        (Qualified | QualifiedAndMark, _) if is_mark => QualifiedAndMark,
        (Empty | Subdomain | SubdomainAndDash | SubdomainAndDot, b'a'..=b'z' | b'0'..=b'9') => {
            Subdomain
        }
        (Subdomain | SubdomainAndDash, b'-') => SubdomainAndDash,
        (Subdomain, b'.') => SubdomainAndDot,
        (Subdomain, b'/') => SubdomainAndSlash,
        _ if is_plain => Word,
        (Empty | SubdomainAndSlash, _) => Wrong,
        _ if is_mark => WordAndMark,
        _ => Wrong,
    }
}

static MOVES: [u64; 256] = {
    let (mut moves, mut at) = ([0; 256], 0);
    while at < 256 * STATES.len() {
        let (state, byte) = (STATES[at / 256], at % 256);
        moves[byte] |= (next(state, byte as u8) as u64) << state as u32;
        at += 1;
    }
    moves
};

#[inline(always)]
fn ends_in<const N: usize>(text: &[u8], wanted: [State; N]) -> bool {
    // A shift goes by the low six bits of its count, so the other states need not be masked off.
    let step = |state: u64, &byte: &u8| MOVES[usize::from(byte)].wrapping_shr(state as u32);
    let state = text.iter().fold(Empty as u64, step) & 63;
    wanted.into_iter().any(|wanted| state == wanted as u64)
}

#[inline]
pub(super) fn is_subdomain(text: &[u8]) -> bool {
    ends_in(text, [Subdomain])
}

#[inline]
pub(super) fn is_word(text: &[u8]) -> bool {
    ends_in(text, [Subdomain, Word])
}

/// Whether it is a word, perhaps after a subdomain and a slash.
#[inline]
pub(super) fn is_key(text: &[u8]) -> bool {
    ends_in(text, [Subdomain, Word, Qualified])
}

#[cfg(all(test, feature = "crd"))]
mod tests {
    use regex::bytes::Regex;

    use super::super::{LABEL_PATTERN, WORD_PATTERN};
    use super::*;

    #[test]
    fn every_short_string_gets_the_answers_of_upstreams_patterns() {
        const ALPHABET: &[u8] = b"a0Z-._/%";
        let subdomain = format!("{LABEL_PATTERN}(\\.{LABEL_PATTERN})*");
        let key = format!("({subdomain}/)?{WORD_PATTERN}");
        let [subdomain, word, key] =
            [&subdomain, WORD_PATTERN, &key].map(|it| Regex::new(&format!("^{it}$")).unwrap());
        for (len, digits) in (0..=5).flat_map(|len| (0..8usize.pow(len)).map(move |it| (len, it))) {
            let text: Vec<_> = (0..len).map(|at| ALPHABET[digits >> (3 * at) & 7]).collect();
            assert_eq!(
                [is_subdomain(&text), is_word(&text), is_key(&text)],
                [&subdomain, &word, &key].map(|pattern| pattern.is_match(&text)),
                "{}",
                text.escape_ascii()
            );
        }
    }
}
