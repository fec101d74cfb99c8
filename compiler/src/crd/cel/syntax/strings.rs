//! Reads CEL's literals for strings and bytes: raw or with escapes, in single or triple quotes.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::Literal;

/// Reads the literal at the start of `source`, and moves past it.
pub(super) fn read<'t>(source: &mut &'t str, arena: &'t Bump) -> Option<Literal<'t>> {
    let (prefix, quoted) = source.split_at(source.find(['"', '\''])?);
    let (is_bytes, is_raw) = (prefix.starts_with(['b', 'B']), prefix.ends_with(['r', 'R']));
    let is_triple = quoted.starts_with("\"\"\"") || quoted.starts_with("'''");
    let (quote, mut rest) = quoted.as_bytes().split_at(if is_triple { 3 } else { 1 });
    let mut value = BumpVec::new_in(arena);
    loop {
        let is_special = |byte: &u8| matches!(byte, b'\\' | b'\n' | b'\r') || *byte == quote[0];
        let plain;
        (plain, rest) = rest.split_at(rest.iter().position(is_special)?);
        value.extend_from_slice_copy(plain);
        rest = match rest {
            _ if rest.starts_with(quote) => break,
            [b'\\', escape @ ..] if !is_raw => unescape(escape, is_bytes, &mut value)?,
            [b'\n' | b'\r', ..] if !is_triple => return None,
            [b'\r', b'\n', after @ ..] | [b'\r', after @ ..] => {
                value.push(b'\n');
                after
            }
            _ => {
                value.push(rest[0]);
                &rest[1..]
            }
        };
    }
    *source = &source[source.len() - rest.len() + quote.len()..];
    let value = value.into_bump_slice();
    if is_bytes {
        Some(Literal::Bytes(value))
    } else {
        str::from_utf8(value).ok().map(Literal::Str)
    }
}

/// Writes what the escape after a backslash stands for, and returns what follows it.
fn unescape<'s>(escape: &'s [u8], is_bytes: bool, value: &mut BumpVec<'_, u8>) -> Option<&'s [u8]> {
    const LETTERS: (&[u8], &[u8]) = (b"abfnrtv\"'\\?`", b"\x07\x08\x0c\n\r\t\x0b\"'\\?`");
    let (text, len, radix) = match escape {
        [b'x' | b'X', digits @ ..] => (digits, 2, 16),
        [b'u', digits @ ..] if !is_bytes => (digits, 4, 16),
        [b'U', digits @ ..] if !is_bytes => (digits, 8, 16),
        [b'0'..=b'3', ..] => (escape, 3, 8),
        _ => {
            let (letter, rest) = escape.split_first()?;
            value.push(LETTERS.1[LETTERS.0.iter().position(|it| it == letter)?]);
            return Some(rest);
        }
    };
    let (digits, rest) = text.split_at_checked(len)?;
    let add = |sum: u32, digit: &u8| Some(sum * radix + char::from(*digit).to_digit(radix)?);
    match digits.iter().try_fold(0, add)? {
        byte if is_bytes => value.push(byte as u8),
        code => value.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes()),
    }
    Some(rest)
}
