//! JSON tokens, with exactly the grammar of Go's scanner. Strings need not be UTF-8.

use std::borrow::Cow;

use crate::scan::{DecodeError, DecodeErrorKind, MAX_DEPTH};

/// Go refuses documents that nest deeper than this.
const GO_MAX_DEPTH: usize = 10_000;

/// The bytes between a string's quotes.
#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    raw: &'a [u8],
    /// It is ASCII without escapes, and so stands for itself.
    plain: bool,
}

impl<'a> Token<'a> {
    #[inline]
    pub(crate) fn raw(self) -> &'a [u8] {
        self.raw
    }

    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.plain
    }

    /// The string, if it needs no decoding.
    #[inline]
    pub(super) fn verbatim(self) -> Option<&'a [u8]> {
        let clean =
            || memchr::memchr(b'\\', self.raw).is_none() && str::from_utf8(self.raw).is_ok();
        (self.plain || clean()).then_some(self.raw)
    }

    pub(crate) fn to_text(self) -> Cow<'a, str> {
        if let Some(text) = self.verbatim() {
            return String::from_utf8_lossy(text);
        }
        let mut text = String::new();
        self.decode(|piece| text.push_str(piece));
        text.into()
    }

    /// Passes the string to `write` in pieces. Invalid bytes and lone surrogates become U+FFFD, and
    /// the result tells whether there were none.
    pub(super) fn decode(self, mut write: impl FnMut(&str)) -> bool {
        let (mut rest, mut clean) = (self.raw, true);
        loop {
            let (literal, escape) =
                rest.split_at(memchr::memchr(b'\\', rest).unwrap_or(rest.len()));
            for chunk in literal.utf8_chunks() {
                write(chunk.valid());
                chunk.invalid().iter().for_each(|_| write("\u{fffd}"));
                clean &= chunk.invalid().is_empty();
            }
            if escape.is_empty() {
                return clean;
            }
            let (c, len) = unescape(escape);
            clean &= c.is_some();
            write(c.unwrap_or('\u{fffd}').encode_utf8(&mut [0; 4]));
            rest = &escape[len..];
        }
    }
}

/// The character of a well-formed escape, unless it is a lone surrogate, and the escape's length.
fn unescape(escape: &[u8]) -> (Option<char>, usize) {
    let Some(unit) = code_unit(escape) else {
        let letter = b"bfnrt".iter().position(|&letter| letter == escape[1]);
        return (Some(letter.map_or(escape[1], |index| b"\x08\x0c\n\r\t"[index]).into()), 2);
    };
    let units = [unit].into_iter().chain(code_unit(&escape[6..]));
    let c = char::decode_utf16(units).next().and_then(Result::ok);
    (c, 6 * c.map_or(1, char::len_utf16))
}

/// The number in a leading `\uXXXX`.
fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(b"\\u")?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// Its cold methods take it by value, so that a copy of it can live in registers.
#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    input: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(input: &'a [u8]) -> Self {
        Self { input, at: 0 }
    }

    pub(super) fn position(&self) -> usize {
        self.at
    }

    /// What has been read since `start`.
    #[inline(always)]
    pub(super) fn since(&self, start: usize) -> &'a [u8] {
        &self.input[start..self.at]
    }

    #[cold]
    pub(super) fn error(self, kind: DecodeErrorKind) -> DecodeError {
        DecodeError::new(kind, self.at)
    }

    #[cold]
    fn syntax_error(self) -> DecodeError {
        let ended = self.at >= self.input.len();
        self.error(if ended { DecodeErrorKind::Truncated } else { DecodeErrorKind::Syntax })
    }

    /// The error for a value of another type than was wanted, or for no value at all.
    #[cold]
    pub(super) fn unexpected(self) -> DecodeError {
        match self.input.get(self.at) {
            Some(b'"' | b'{' | b'[' | b't' | b'f' | b'n' | b'-' | b'0'..=b'9') => {
                self.error(DecodeErrorKind::WrongType)
            }
            _ => self.syntax_error(),
        }
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Result<u8, DecodeError> {
        match self.input.get(self.at) {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.skip_space().ok_or_else(|| self.syntax_error()),
        }
    }

    #[inline(always)]
    fn skip_space(&mut self) -> Option<u8> {
        self.at += space_len(&self.input[self.at..]);
        self.input.get(self.at).copied()
    }

    /// Checks that only space is left.
    pub(crate) fn end(&mut self) -> Result<(), DecodeError> {
        self.skip_space().map_or(Ok(()), |_| Err(self.syntax_error()))
    }

    /// Enters an object or a list, and tells whether it holds anything. If not, it leaves it again.
    #[inline(always)]
    pub(crate) fn open(&mut self, open: u8, close: u8) -> Result<bool, DecodeError> {
        if self.peek()? != open {
            return Err(self.unexpected());
        }
        self.at += 1;
        let empty = self.peek()? == close;
        self.at += usize::from(empty);
        Ok(!empty)
    }

    /// Reads what follows a member or an item, and tells whether another one comes.
    #[inline(always)]
    pub(crate) fn more(&mut self, close: u8) -> Result<bool, DecodeError> {
        let next = self.peek()?;
        if next != b',' && next != close {
            return Err(self.syntax_error());
        }
        self.at += 1;
        Ok(next == b',')
    }

    /// A member's name and its colon.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<Token<'a>, DecodeError> {
        if self.peek()? != b'"' {
            return Err(self.syntax_error());
        }
        let key = self.quoted()?;
        if self.peek()? != b':' {
            return Err(self.syntax_error());
        }
        self.at += 1;
        Ok(key)
    }

    #[inline(always)]
    pub(crate) fn string(&mut self) -> Result<Token<'a>, DecodeError> {
        if self.peek()? == b'"' { self.quoted() } else { Err(self.unexpected()) }
    }

    /// The string whose opening quote is next.
    #[inline(always)]
    fn quoted(&mut self) -> Result<Token<'a>, DecodeError> {
        let start = self.at + 1;
        self.at = start + plain_len(&self.input[start..]);
        let plain = self.input.get(self.at) == Some(&b'"');
        if !plain {
            self.at = self.closing_quote()?;
        }
        let raw = self.since(start);
        self.at += 1;
        Ok(Token { raw, plain })
    }

    fn closing_quote(mut self) -> Result<usize, DecodeError> {
        loop {
            self.at += match &self.input[self.at..] {
                [b'"', ..] => return Ok(self.at),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                escape @ [b'\\', ..] if code_unit(escape).is_some() => 6,
                [0x80..=0xff, ..] => 1,
                _ => return Err(self.syntax_error()),
            };
            self.at += plain_len(&self.input[self.at..]);
        }
    }

    #[inline(always)]
    pub(super) fn literal<const N: usize>(&mut self, word: &[u8; N]) -> Result<(), DecodeError> {
        if !self.input[self.at..].starts_with(word) {
            return Err(self.syntax_error());
        }
        self.at += N;
        Ok(())
    }

    /// The text of a number.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Result<&'a [u8], DecodeError> {
        if !matches!(self.peek()?, b'-' | b'0'..=b'9') {
            return Err(self.unexpected());
        }
        let start = self.at;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Ok(self.since(start))
    }

    /// Reads the number that is next, if it is nothing but one to nine digits.
    #[inline(always)]
    pub(super) fn short_natural(&mut self) -> Option<u32> {
        let (text, mut number) = (&self.input[self.at..], 0);
        for (len, &byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' if len < 9 && (len == 0 || number > 0) => {
                    number = number * 10 + u32::from(byte - b'0');
                }
                b'0'..=b'9' | b'.' | b'e' | b'E' => break,
                _ => {
                    self.at += len;
                    return (len > 0).then_some(number);
                }
            }
        }
        None
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let found = self.input.get(self.at).is_some_and(|byte| any_of.iter().any(|b| b == byte));
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), DecodeError> {
        let count = self.input[self.at..].iter().take_while(|b| b.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.syntax_error()) } else { Ok(()) }
    }

    /// Checks the next value, which lies within `depth` others, and returns its text.
    pub(crate) fn skip(&mut self, depth: u32) -> Result<&'a [u8], DecodeError> {
        self.peek()?;
        let start = self.at;
        self.at = self.value_end(depth, &mut |_| {})?;
        Ok(self.since(start))
    }

    /// Whether the input is one object that is sure to decode, at a fraction of the cost of that.
    pub(crate) fn is_plain_object(mut self) -> bool {
        // A number can be out of range only by its exponent, or with hundreds of digits.
        let (mut has_odd_number, depth) = (false, GO_MAX_DEPTH as u32 - MAX_DEPTH / 2);
        let on_number = &mut |text: &[u8]| {
            has_odd_number |= text.len() > 20 || text.iter().any(|it| matches!(it, b'e' | b'E'));
        };
        let Ok(b'{') = self.peek() else { return false };
        let Ok(end) = self.value_end(depth, on_number) else { return false };
        !has_odd_number && Self { at: end, ..self }.end().is_ok()
    }

    fn value_end(
        mut self,
        depth: u32,
        on_number: &mut impl FnMut(&[u8]),
    ) -> Result<usize, DecodeError> {
        // A bit for each collection that is open, innermost lowest, which is set for an object.
        let (mut objects, mut open) = (0_u64, 0);
        let room = (GO_MAX_DEPTH as u32).saturating_sub(depth).min(u64::BITS);
        loop {
            let entered = match self.peek()? {
                b'"' => self.quoted().map(|_| false),
                b'{' | b'[' if open == room => {
                    if open < u64::BITS {
                        return Err(self.syntax_error());
                    }
                    self.at = self.value_end(depth + open, on_number)?;
                    Ok(false)
                }
                bracket @ (b'{' | b'[') => {
                    // Each closing bracket comes two after its opening one in ASCII.
                    let entered = self.open(bracket, bracket + 2)?;
                    if entered {
                        (objects, open) = (objects << 1 | u64::from(bracket == b'{'), open + 1);
                    }
                    Ok(entered)
                }
                b't' => self.literal(b"true").map(|()| false),
                b'f' => self.literal(b"false").map(|()| false),
                b'n' => self.literal(b"null").map(|()| false),
                _ => self.number().map(&mut *on_number).map(|()| false),
            }?;
            loop {
                if open == 0 {
                    return Ok(self.at);
                } else if entered || self.more(if objects & 1 == 1 { b'}' } else { b']' })? {
                    break;
                }
                (objects, open) = (objects >> 1, open - 1);
            }
            if objects & 1 == 1 {
                self.key()?;
            }
        }
    }
}

fn space_len(text: &[u8]) -> usize {
    text.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count()
}

/// How many leading bytes are neither a quote, a backslash, a control character nor beyond ASCII.
///
/// It tests eight bytes at a time. Most strings are too short to repay a call into `memchr`.
#[inline(always)]
fn plain_len(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let mut len = 0;
    while let Some(chunk) = text[len..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // A subtraction borrows, and so sets the top bit, in each byte that is below the subtrahend.
        // Flipping bit 1 turns a quote into a space, and leaves control characters below it.
        let low = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let special = (word | low | backslash) & (ONES * 0x80);
        if special != 0 {
            return len + special.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    let plain = |byte: &&u8| matches!(byte, 0x20..0x80) && !matches!(byte, b'"' | b'\\');
    len + text[len..].iter().take_while(plain).count()
}
