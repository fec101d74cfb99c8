//! Reads JSON strings and numbers as the scalars of a schema.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bumpalo::collections::Vec as BumpVec;

use super::lexer::Token;
use super::{Lexer, Scanned, Scanner};
use crate::scalar::{Fraction, decimal, is_quantity};
use crate::scan::DecodeError;
use crate::scan::DecodeErrorKind::{
    self, BadBase64, BadNumber, BadQuantity, BadTime, InvalidUtf8, UnknownEnumName,
};
use crate::schema::{Int, Shape};
use crate::{Instant, Value};

const PADDED: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
const UNPADDED: GeneralPurposeConfig =
    PADDED.with_decode_padding_mode(DecodePaddingMode::RequireNone);
const PADDED_BASE64: [GeneralPurpose; 2] =
    [GeneralPurpose::new(&STANDARD, PADDED), GeneralPurpose::new(&URL_SAFE, PADDED)];
const UNPADDED_BASE64: [GeneralPurpose; 2] =
    [GeneralPurpose::new(&STANDARD, UNPADDED), GeneralPurpose::new(&URL_SAFE, UNPADDED)];

impl<'a> Scanner<'a> {
    /// The next value, which must be a string.
    #[inline(always)]
    pub(super) fn text(&mut self) -> Result<&'a [u8], DecodeError> {
        let token = self.lexer.string()?;
        self.decode(token)
    }

    #[inline(always)]
    pub(super) fn decode(&self, token: Token<'a>) -> Result<&'a [u8], DecodeError> {
        if token.is_plain() { Ok(token.raw()) } else { self.unescape(token) }
    }

    fn unescape(&self, token: Token<'a>) -> Result<&'a [u8], DecodeError> {
        if let Some(text) = token.verbatim() {
            return Ok(text);
        }
        let mut text = BumpVec::with_capacity_in(token.raw().len(), self.reader.arena);
        let clean = token.decode(|piece| text.extend_from_slice_copy(piece.as_bytes()));
        if clean || !self.strict {
            Ok(text.into_bump_slice())
        } else {
            Err(self.lexer.error(InvalidUtf8))
        }
    }

    /// Turns the lack of a value into an error at `start`.
    #[inline]
    pub(super) fn or<T>(
        value: Option<T>,
        kind: DecodeErrorKind,
        start: usize,
    ) -> Result<T, DecodeError> {
        value.ok_or_else(|| DecodeError::new(kind, start))
    }

    pub(super) fn scalar(&mut self, shape: &Shape) -> Scanned<'a> {
        let (next, start) = (self.lexer.peek()?, self.lexer.position());
        let (value, kind) = match shape {
            Shape::Bool if next == b't' => {
                return self.lexer.literal(b"true").map(|()| Value::Bool(true));
            }
            Shape::Bool if next == b'f' => {
                return self.lexer.literal(b"false").map(|()| Value::Bool(false));
            }
            Shape::Enum(names) if next == b'"' => {
                let text = self.text()?;
                let found = names.iter().find(|(name, _)| name.as_bytes() == text);
                (found.map(|&(_, number)| Value::Int(number.into())), UnknownEnumName)
            }
            Shape::Enum(_) => return self.scalar(&Shape::Int(Int::I32)),
            Shape::Int(int) => {
                let text = self.numeral()?;
                (integer(text, *int).or_else(|| self.proto_integer(text, *int)), BadNumber)
            }
            Shape::Float32 => {
                (float(self.numeral()?, f32::is_finite).map(Value::Float32), BadNumber)
            }
            Shape::Float64 => (float(self.numeral()?, f64::is_finite).map(Value::Float), BadNumber),
            Shape::Bytes => {
                let text = self.text()?;
                (self.base64(text).map(Value::Bytes), BadBase64)
            }
            Shape::Time => (Instant::parse(self.text()?, Fraction::Any).map(Value::Time), BadTime),
            Shape::MicroTime => {
                (Instant::parse(self.text()?, Fraction::Micros).map(Value::MicroTime), BadTime)
            }
            Shape::Quantity => {
                // Upstream strips the quotes and trims, but reads no escapes.
                let raw =
                    if next == b'"' { self.lexer.string()?.raw() } else { self.lexer.number()? };
                let trimmed = || str::from_utf8(raw).ok().map(|text| text.trim().as_bytes());
                let text = Some(raw).filter(|text| is_quantity(text));
                let text = text.or_else(|| trimmed().filter(|text| is_quantity(text)));
                (text.map(Value::Quantity), BadQuantity)
            }
            _ => return Err(self.lexer.unexpected()),
        };
        Self::or(value, kind, start)
    }

    pub(super) fn any_number(&mut self) -> Scanned<'a> {
        let (start, text) = (self.lexer.position(), self.lexer.number()?);
        let value =
            integer(text, Int::I64).or_else(|| float(text, f64::is_finite).map(Value::Float));
        Self::or(value, BadNumber, start)
    }

    #[inline]
    pub(super) fn map_key(&mut self, shape: &Shape) -> Scanned<'a> {
        let (start, token) = (self.lexer.position(), self.lexer.key()?);
        let key = match (shape, self.decode(token)?) {
            (Shape::String, text) => Some(Value::Str(text)),
            (Shape::Bool, text @ (b"true" | b"false")) => Some(Value::Bool(text == b"true")),
            (Shape::Int(int), text) => integer(text, *int),
            _ => None,
        };
        Self::or(key, DecodeErrorKind::WrongType, start)
    }

    /// The text of a number, which protojson also takes in quotes.
    fn numeral(&mut self) -> Result<&'a [u8], DecodeError> {
        if !self.strict || self.lexer.peek()? != b'"' {
            return self.lexer.number();
        }
        let (start, text) = (self.lexer.position(), self.text()?);
        let is_number = Lexer::new(text).number().is_ok_and(|number| number == text);
        let valid = is_number || matches!(text, b"NaN" | b"Infinity" | b"-Infinity");
        Self::or(valid.then_some(text), BadNumber, start)
    }

    /// protojson takes any spelling of a whole number, such as `1.0` or `1e3`.
    #[cold]
    fn proto_integer(&self, text: &[u8], int: Int) -> Option<Value<'a>> {
        let text = str::from_utf8(text).ok().filter(|_| self.strict)?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let fraction = fraction.trim_end_matches('0');
        let digits = whole.bytes().chain(fraction.bytes()).filter(|&digit| digit != b'-');
        let n = digits
            .map(|digit| char::from(digit).to_digit(10))
            .try_fold(0i128, |n, digit| n.checked_mul(10)?.checked_add(digit?.into()))?;
        let power = exponent.parse::<i64>().ok()?.checked_sub(fraction.len() as i64)?;
        let factor = || 10i128.checked_pow(power.unsigned_abs().try_into().ok()?);
        let n = match power {
            _ if n == 0 => 0,
            0.. => n.checked_mul(factor()?)?,
            _ => factor().filter(|factor| n % factor == 0).map(|factor| n / factor)?,
        };
        fitting(if text.starts_with('-') { -n } else { n }, int)
    }

    fn base64(&self, text: &[u8]) -> Option<&'a [u8]> {
        let arena = self.reader.arena;
        // protojson takes either alphabet, and goes by the length to expect padding or not.
        let engines: &[_] = match self.strict {
            false => &PADDED_BASE64[..1],
            true if text.len().is_multiple_of(4) => &PADDED_BASE64,
            true => &UNPADDED_BASE64,
        };
        // Go's decoder passes over line breaks.
        let unbroken = text.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n'));
        let text = match memchr::memchr2(b'\r', b'\n', text) {
            Some(_) => BumpVec::from_iter_in(unbroken, arena).into_bump_slice(),
            None => text,
        };
        let bytes = arena.alloc_slice_fill_copy(base64::decoded_len_estimate(text.len()), 0);
        let len = engines.iter().find_map(|engine| engine.decode_slice(text, bytes).ok())?;
        Some(&bytes[..len])
    }
}

/// A plain decimal integer that fits `int`.
#[inline]
fn integer(text: &[u8], int: Int) -> Option<Value<'static>> {
    match text {
        [b'-', digits @ ..] if int.signed && !digits.is_empty() => {
            fitting(-i128::from(decimal(digits)?), int)
        }
        [_, ..] => fitting(decimal(text)?.into(), int),
        [] => None,
    }
}

#[inline]
fn fitting(n: i128, int: Int) -> Option<Value<'static>> {
    int.holds(n).then(|| i64::try_from(n).map_or(Value::BigUint(n as u64), Value::Int))
}

/// A float that is in range, or one of the words for those that are not.
fn float<F: std::str::FromStr + Copy>(text: &[u8], is_finite: fn(F) -> bool) -> Option<F> {
    let is_word = text.last().is_some_and(u8::is_ascii_alphabetic);
    str::from_utf8(text).ok()?.parse().ok().filter(|&x| is_word || is_finite(x))
}
