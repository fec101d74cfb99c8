//! A fast path for the YAML that most manifests are: block style, with each value on one line or a
//! literal block.
//!
//! The full parser took two thirds of the time of an audit of manifests. This one only ever
//! declines, at an anchor, a tag, a folded line or any mistake, and leaves that document to it.

use std::borrow::Cow;

use super::scalar;
use super::writer::Writer;

/// Longer keys come near the length at which YAML stops looking for their colon.
const KEY_BYTES: usize = 512;

const MAY_END_SCALAR: [bool; 256] = table_of(b":#,[]{}?");
/// What means nothing to YAML or JSON, and makes up nearly all keys and most values.
const IS_IN_WORD: [bool; 256] =
    table_of(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-");

/// By byte, whether it is one of these. Looking one up is quicker than comparing it with each.
const fn table_of(mut bytes: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    while let [byte, rest @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, rest);
    }
    table
}

/// Writes `text` if it is one mapping or sequence in simple style. It ends with a line break.
pub(super) fn parse(text: &str, first_line: usize, writer: &mut Writer) -> Option<()> {
    // Tabs and control characters have rules of their own, and so have Unicode's line breaks
    // and some of what 0xc2 and 0xef start.
    let is_special = |byte: u8| {
        byte < b' ' && byte != b'\n' && byte != b'\r' || matches!(byte, 0x7f | 0xc2 | 0xef)
    };
    let bytes = text.as_bytes();
    if bytes.iter().fold(false, |found, &byte| found | is_special(byte))
        || !text.is_ascii() && text.contains(['\u{2028}', '\u{2029}'])
        || memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n'))
    {
        return None;
    }
    let mut parser = Parser { writer, rest: text, number: first_line - 1, indent: None, text: "" };
    parser.advance();
    if parser.indent == Some(0) && parser.text.strip_prefix("---").is_some_and(ends_line) {
        parser.advance();
    }
    parser.collection()?;
    parser.indent.is_none().then_some(())
}

struct Parser<'a, 'w> {
    writer: &'w mut Writer,
    /// The lines after the current one.
    rest: &'a str,
    number: usize,
    /// The column of `text`, or `None` at the end, which orders below every column.
    indent: Option<usize>,
    /// What is left of the current line.
    text: &'a str,
}

impl<'a> Parser<'a, '_> {
    /// Moves to the next line that holds more than a comment.
    fn advance(&mut self) {
        (self.indent, self.text) = (None, "");
        while let Some((line, rest)) = split_line(self.rest) {
            (self.rest, self.number) = (rest, self.number + 1);
            let text = skip_spaces(line);
            if !text.is_empty() && !text.starts_with('#') {
                (self.indent, self.text) = (Some(line.len() - text.len()), text);
                return;
            }
        }
    }

    fn collection(&mut self) -> Option<()> {
        let (column, is_sequence) = (self.indent?, self.is_item());
        self.writer.open(self.number, 0, if is_sequence { b'[' } else { b'{' }).ok()?;
        while self.indent == Some(column) && self.is_item() == is_sequence {
            if is_sequence { self.item(column) } else { self.member(column) }?;
        }
        (self.indent <= Some(column)).then_some(())?;
        self.writer.close().ok()
    }

    fn is_item(&self) -> bool {
        self.text.starts_with("- ")
    }

    fn item(&mut self, column: usize) -> Option<()> {
        let text = skip_spaces(&self.text[1..]);
        (self.indent, self.text) = (Some(column + self.text.len() - text.len()), text);
        let has_key = word_key(text).is_some()
            || scalar(text, false).is_some_and(|(.., rest)| rest.starts_with(':'));
        if has_key || self.is_item() { self.collection() } else { self.value(column) }
    }

    fn member(&mut self, column: usize) -> Option<()> {
        if let Some((key, rest)) = word_key(self.text) {
            self.writer.word(self.number, key).ok()?;
            self.text = rest;
        } else {
            let is_marker = self.text.starts_with("---") || self.text.starts_with("...");
            self.key(false).filter(|()| !is_marker)?;
        }
        if !ends_line(self.text) {
            self.text = skip_spaces(self.text);
            return self.value(column);
        }
        self.advance();
        if self.indent > Some(column) || self.indent == Some(column) && self.is_item() {
            self.collection()
        } else {
            self.write("", true)
        }
    }

    /// A value that starts on the current line, in a collection at `column`.
    fn value(&mut self, column: usize) -> Option<()> {
        match self.text {
            "|" => self.literal(column, "\n"),
            "|-" => self.literal(column, ""),
            text if word(text).is_some_and(|(_, rest)| rest.is_empty()) => {
                self.writer.word(self.number, text).ok()
            }
            _ => self.inline(false).filter(|()| ends_line(self.text)),
        }?;
        self.advance();
        Some(())
    }

    fn literal(&mut self, column: usize, ending: &str) -> Option<()> {
        let first = split_line(self.rest)?.0;
        let indent = first.len() - skip_spaces(first).len();
        (column < indent && indent < first.len()).then_some(())?;
        let (first_line, mut text) = (self.number, String::new());
        while let Some((line, rest)) = split_line(self.rest) {
            let spaces = line.len() - skip_spaces(line).len();
            if spaces < indent && spaces < line.len() {
                break;
            }
            text.extend([line.get(indent..).unwrap_or_default(), "\n"]);
            (self.rest, self.number) = (rest, self.number + 1);
        }
        text.truncate(text.trim_end_matches('\n').len());
        text.push_str(ending);
        self.writer.scalar(first_line, 0, &text, false, None).ok()
    }

    /// A scalar, or a flow collection that closes on this line.
    fn inline(&mut self, in_flow: bool) -> Option<()> {
        let (opening, closing) = match self.text.as_bytes().first()? {
            b'[' => (b'[', ']'),
            b'{' => (b'{', '}'),
            _ => {
                let (text, is_plain, rest) = scalar(self.text, in_flow)?;
                self.text = rest;
                return self.write(&text, is_plain);
            }
        };
        self.writer.open(self.number, 0, opening).ok()?;
        self.text = skip_spaces(&self.text[1..]);
        while !self.text.starts_with(closing) {
            if opening == b'{' {
                self.key(true)?;
                self.text = skip_spaces(self.text);
            }
            self.inline(true)?;
            self.text = skip_spaces(self.text);
            if !self.text.starts_with(closing) {
                self.text = skip_spaces(self.text.strip_prefix(',')?);
            }
        }
        self.text = &self.text[1..];
        self.writer.close().ok()
    }

    fn key(&mut self, in_flow: bool) -> Option<()> {
        let (key, is_plain, rest) = scalar(self.text, in_flow)?;
        (self.text.len() - rest.len() < KEY_BYTES).then_some(())?;
        self.text = after_colon(rest)?;
        self.write(&key, is_plain)
    }

    fn write(&mut self, text: &str, is_plain: bool) -> Option<()> {
        self.writer.scalar(self.number, 0, text, is_plain, None).ok()
    }
}

/// The word that `text` starts with, if that is a string by itself, and what follows it.
#[inline(always)]
fn word(text: &str) -> Option<(&str, &str)> {
    let len = text.bytes().take_while(|&byte| IS_IN_WORD[usize::from(byte)]).count();
    let (word, rest) = text.split_at_checked(len)?;
    (len < KEY_BYTES && scalar::is_name(word)).then_some((word, rest))
}

/// The same for a word that is a key, with what follows its colon.
#[inline(always)]
fn word_key(text: &str) -> Option<(&str, &str)> {
    let (key, rest) = word(text)?;
    Some((key, after_colon(rest)?))
}

#[inline(always)]
fn after_colon(text: &str) -> Option<&str> {
    text.strip_prefix(':').filter(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// The scalar that `text` starts with, whether it is plain, and what follows it.
fn scalar(text: &str, in_flow: bool) -> Option<(Cow<'_, str>, bool, &str)> {
    let bytes = text.as_bytes();
    match bytes {
        [b'\'', ..] => text[1..].split_once('\'').map(|(text, rest)| (text.into(), false, rest)),
        [b'"', ..] => match text[1..].split_once('"')? {
            (text, rest) if !text.contains('\\') => Some((text.into(), false, rest)),
            // JSON's escapes mean the same in YAML, but for these.
            _ if text.contains("\\/") || text.contains("\\ud") || text.contains("\\uD") => None,
            _ => {
                let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
                Some((strings.next()?.ok()?.into(), false, &text[strings.byte_offset()..]))
            }
        },
        [b'-', first, ..] | [first, ..]
            if first.is_ascii_alphanumeric()
                || matches!(first, b'/' | b'.' | b'_' | b'$' | b'~' | b'(' | b'-') =>
        {
            (!matches!(bytes, [b'-'] | [b'-', b' ', ..])).then_some(())?;
            let ends = |&at: &usize| match bytes[at] {
                b':' => in_flow || bytes.get(at + 1).is_none_or(|&next| next == b' '),
                b'#' => bytes[at - 1] == b' ',
                b',' | b'[' | b']' | b'{' | b'}' | b'?' => in_flow,
                _ => false,
            };
            let mut suspects =
                (1..bytes.len()).filter(|&at| MAY_END_SCALAR[usize::from(bytes[at])]);
            let plain = text[..suspects.find(ends).unwrap_or(bytes.len())].trim_ascii_end();
            Some((plain.into(), true, &text[plain.len()..]))
        }
        _ => None,
    }
}

fn split_line(text: &str) -> Option<(&str, &str)> {
    let end = memchr::memchr(b'\n', text.as_bytes())?;
    let line = &text[..end];
    Some((line.strip_suffix('\r').unwrap_or(line), &text[end + 1..]))
}

fn skip_spaces(text: &str) -> &str {
    &text[text.bytes().take_while(|&byte| byte == b' ').count()..]
}

/// Whether nothing but a comment follows.
fn ends_line(rest: &str) -> bool {
    let after = skip_spaces(rest);
    after.is_empty() || after.starts_with('#') && after.len() < rest.len()
}
