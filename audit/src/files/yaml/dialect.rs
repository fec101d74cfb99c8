//! Where kubectl's parser, go-yaml v2, has drifted from the libyaml that both descend from.
//!
//! | Text | go-yaml | libyaml |
//! |---|---|---|
//! | `[a?b]` | refuses | takes |
//! | `[a:, b:]` | the colon is part of the scalar | refuses |
//! | `"it\'s"` | takes the escape | refuses |
//! | `"a\/b"` | refuses the escape | takes |
//! | a byte order mark that starts a later line | part of the text | skips it |
//! | `[!a, b]` | the comma is part of the tag | this port panics |
//!
//! Such a character is swapped for one that libyaml takes for a letter, and swapped back in the
//! scalar that it ends up in. Within quotes or a comment that changes nothing, so no context is needed.

use std::borrow::Cow;

use libyaml_safer::ScalarStyle;

// Unicode reserves these for a program's internal use.
const COLON: char = '\u{fdd0}';
const BACKSLASH: char = '\u{fdd1}';
const BYTE_ORDER_MARK: char = '\u{fdd2}';
const BANG: char = '\u{fdd3}';

/// The text for libyaml.
pub(super) fn disguise(text: &str) -> Cow<'_, str> {
    let (bytes, mut disguised, mut copied) = (text.as_bytes(), String::new(), 0);
    let mut swap = |at: usize, original: char, stand_in: char| {
        disguised.push_str(&text[copied..at]);
        disguised.push(stand_in);
        copied = at + original.len_utf8();
    };
    // Where the word with the last `!` has its last comma or bracket, and where it ends.
    let (mut last_stop, mut word_end, mut at) = (0, 0, 0);
    while at < bytes.len() {
        match bytes[at..] {
            [b':', b',' | b'[' | b']' | b'{' | b'}', ..] if ends_in_plain_scalar(&bytes[..at]) => {
                swap(at, ':', COLON)
            }
            [b'\\', b'\\', ..] => at += 1,
            [b'\\', b'\'' | b'/', ..] => swap(at, '\\', BACKSLASH),
            [0xef, 0xbb, 0xbf, ..] => swap(at, '\u{feff}', BYTE_ORDER_MARK),
            [b'!', ..] => {
                if at >= word_end {
                    let len =
                        bytes[at..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
                    word_end = at + len;
                    last_stop = memchr::memrchr3(b',', b'[', b']', &bytes[at..word_end])
                        .map_or(0, |found| at + found);
                }
                if at < last_stop {
                    swap(at, '!', BANG);
                }
            }
            _ => {}
        }
        at += 1;
    }
    if copied == 0 { text.into() } else { (disguised + &text[copied..]).into() }
}

fn ends_in_plain_scalar(text: &[u8]) -> bool {
    match text.trim_ascii_end() {
        [.., b':'] => text.ends_with(b":"),
        [.., last] => !b"\"',[]{}".contains(last),
        [] => false,
    }
}

/// The scalar as go-yaml reads it, or why it does not.
pub(super) fn reveal(
    value: &str,
    style: ScalarStyle,
    in_flow: bool,
) -> Result<Cow<'_, str>, &'static str> {
    if style == ScalarStyle::Plain && in_flow && value.contains('?') {
        return Err("within [] or {}, kubectl takes a value with `?` only in quotes");
    } else if style == ScalarStyle::Plain && value.starts_with(BANG) {
        return Err("a value that starts with `!` needs quotes");
    } else if style == ScalarStyle::DoubleQuoted
        && value.split(BACKSLASH).skip(1).any(|it| it.starts_with('/'))
    {
        return Err("kubectl does not know the escape `\\/`");
    } else if value.is_ascii() {
        return Ok(value.into());
    }
    let original = |c| match c {
        COLON => Some(':'),
        BACKSLASH => (style != ScalarStyle::DoubleQuoted).then_some('\\'),
        BYTE_ORDER_MARK => Some('\u{feff}'),
        BANG => Some('!'),
        _ => Some(c),
    };
    Ok(value.chars().filter_map(original).collect())
}
