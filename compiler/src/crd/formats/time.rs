//! Dates, times and durations, which `strfmt` reads more loosely than RFC 3339 and Go do.

use dv_engine::{Instant, parse_duration};

const SECOND: i64 = 1_000_000_000;
/// Each unit's abbreviations, the word that any longer name starts with, and its nanoseconds.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "\u{b5}s"], "micro", 1000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", 3600 * SECOND),
    (&["d"], "day", 86_400 * SECOND),
    (&["w", "wk"], "week", 7 * 86_400 * SECOND),
];

/// The start of a day such as `2006-01-02`.
pub(in crate::crd) fn date(text: &[u8]) -> Option<Instant> {
    let mut full = *b"0000-00-00T00:00:00Z";
    full[..10].copy_from_slice(<&[u8; 10]>::try_from(text).ok()?);
    Instant::from_rfc3339(&full)
}

/// `strfmt.IsDateTime`. It reads up to a second `t`, and takes any character for the decimal point.
pub(super) fn is_date_time(text: &[u8]) -> bool {
    let mut parts = text.split(|byte| byte.eq_ignore_ascii_case(&b't'));
    let (Some(_), Some(time)) = (parts.next().and_then(date), parts.next()) else { return false };
    let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let is_up_to = |digits: [u8; 2], max: &[u8; 2]| is_digits(&digits) && digits <= *max;
    let [h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = *time else { return false };
    let fraction = match *rest {
        [ref fraction @ .., b'z' | b'Z'] => fraction,
        [ref fraction @ .., b'+' | b'-', a, b, b':', c, d] if is_digits(&[a, b, c, d]) => fraction,
        _ => return false,
    };
    let point = fraction.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    let is_fraction = fraction.is_empty()
        || point != Some('\n') && is_digits(&fraction[point.map_or(1, char::len_utf8)..]);
    is_up_to([h1, h2], b"23")
        && is_up_to([m1, m2], b"59")
        && is_up_to([s1, s2], b"59")
        && is_fraction
}

/// `strfmt.ParseDuration`: Go's syntax, or else the sum of everything like `3 days` in the text.
pub(in crate::crd) fn duration(text: &[u8]) -> Option<i64> {
    if let Some(nanos) = parse_duration(text) {
        return Some(nanos);
    }
    let text = String::from_utf8_lossy(text);
    let (mut rest, mut total) = (&*text, None);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (digits, after) = split_while(&rest[start..], |c| c.is_ascii_digit());
        let unit;
        (unit, rest) =
            split_while(after.trim_ascii_start(), |c| c.is_ascii_alphabetic() || c == '\u{b5}');
        if unit.is_empty() {
            continue;
        }
        let count: i64 = digits.parse().ok()?;
        let is =
            |name: &str, text: Option<&str>| text.is_some_and(|t| t.eq_ignore_ascii_case(name));
        let known = UNITS.iter().find(|(short, word, _)| {
            is(word, unit.get(..word.len())) || short.iter().any(|name| is(name, Some(unit)))
        });
        if let Some((.., nanos)) = known {
            total = Some(count.wrapping_mul(*nanos).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

fn split_while(text: &str, holds: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !holds(c)).unwrap_or(text.len()))
}
