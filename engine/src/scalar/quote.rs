//! Quotes text as Go does, since upstream's messages hold it in that form.

use std::fmt::{self, Write};

use unicode_general_category::{GeneralCategory, get_general_category};

/// Go's `%q`.
pub fn quote(text: &[u8]) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    // Writing to a string cannot fail.
    let _ = write_quoted(&mut out, text);
    out
}

fn write_quoted(out: &mut String, text: &[u8]) -> fmt::Result {
    out.push('"');
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
                _ if is_printable(c) => out.push(c),
                '\0'..='\x7f' => write!(out, "\\x{:02x}", u32::from(c))?,
                '\u{80}'..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c))?,
                _ => write!(out, "\\U{:08x}", u32::from(c))?,
            }
        }
        chunk.invalid().iter().try_for_each(|byte| write!(out, "\\x{byte:02x}"))?;
    }
    out.write_char('"')
}

/// Go's `unicode.IsPrint`.
fn is_printable(c: char) -> bool {
    use GeneralCategory::{
        Control, Format, LineSeparator, ParagraphSeparator, PrivateUse, SpaceSeparator, Unassigned,
    };
    matches!(c, ' '..='~')
        || !matches!(
            get_general_category(c),
            Control
                | Format
                | PrivateUse
                | Unassigned
                | SpaceSeparator
                | LineSeparator
                | ParagraphSeparator
        )
}
