//! Reads the structs that JSON spells as something other than an object of their fields.

use bumpalo::collections::Vec as BumpVec;

use super::{Scanned, Scanner};
use crate::scalar::{Fraction, parse_duration};
use crate::scan::DecodeErrorKind::{BadDuration, BadTime, WrongType};
use crate::schema::{JsonForm, MessageId};
use crate::{Instant, Value};

/// `google.protobuf.Duration` reaches 10,000 years.
const MAX_PROTO_SECONDS: i64 = 315_576_000_000;
const PROTO_TIMESTAMPS: std::ops::Range<i64> = -62_135_596_800..253_402_300_800;

impl<'a> Scanner<'a> {
    pub(super) fn custom_form(&mut self, id: MessageId, previous: Value<'a>) -> Scanned<'a> {
        let message = self.reader.schema.message(id);
        let (next, start) = (self.lexer.peek()?, self.lexer.position());
        let mut slots = [Value::Nil; 6];
        let mut read = |scanner: &mut Self, index: usize| {
            scanner
                .value(&message.fields[index].shape, Value::Nil)
                .map(|value| slots[index] = value)
        };
        match (message.form, next) {
            (JsonForm::Raw(_), b'n') => return self.lexer.literal(b"null").map(|()| previous),
            (JsonForm::Raw(index), _) => slots[index] = Value::Bytes(self.lexer.skip(self.depth)?),
            (JsonForm::IntOrString, _) => {
                let is_text = next == b'"';
                read(self, if is_text { 2 } else { 1 })?;
                slots[0] = Value::Int(is_text.into());
                // Upstream leaves the other field as a repeated key found it.
                if let Value::Struct(previous) = previous {
                    for index in [1, 2] {
                        slots[index] =
                            if slots[index].is_nil() { previous.slot(index) } else { slots[index] };
                    }
                }
            }
            (JsonForm::GoDuration, _) => {
                slots[0] = Value::Int(Self::or(parse_duration(self.text()?), BadDuration, start)?);
            }
            (JsonForm::Wrapper, _)
            | (JsonForm::SchemaOrList, b'{')
            | (JsonForm::SchemaOrBool, b't' | b'f') => read(self, 0)?,
            (JsonForm::SchemaOrList, b'[') | (JsonForm::ProtoValue, b'-' | b'0'..=b'9') => {
                read(self, 1)?
            }
            (JsonForm::SchemaOrList, _) => drop(self.lexer.skip(self.depth)?),
            (JsonForm::SchemaOrBool, b'{') => {
                read(self, 1)?;
                slots[0] = Value::Bool(true);
            }
            (JsonForm::Timestamp, _) => {
                let parts = Self::or(proto_timestamp(self.text()?), BadTime, start)?;
                slots[..2].copy_from_slice(&parts.map(Value::Int));
            }
            (JsonForm::ProtoDuration, _) => {
                let parts = Self::or(proto_duration(self.text()?), BadDuration, start)?;
                slots[..2].copy_from_slice(&parts.map(Value::Int));
            }
            (JsonForm::FieldMask, _) => {
                let text = self.text()?;
                slots[0] = Self::or(self.field_mask(text), WrongType, start)?;
            }
            (JsonForm::ProtoValue, b'n') => {
                self.lexer.literal(b"null")?;
                slots[0] = Value::Int(0);
            }
            (JsonForm::ProtoValue, b'"') => read(self, 2)?,
            (JsonForm::ProtoValue, b't' | b'f') => read(self, 3)?,
            (JsonForm::ProtoValue, b'{') => read(self, 4)?,
            (JsonForm::ProtoValue, b'[') => read(self, 5)?,
            _ => return Err(self.lexer.unexpected()),
        }
        Ok(self.reader.assemble(id, &slots[..message.fields.len().min(slots.len())]))
    }

    fn field_mask(&self, text: &[u8]) -> Option<Value<'a>> {
        let arena = self.reader.arena;
        let mut paths = BumpVec::new_in(arena);
        let is_name = |name: &[u8]| {
            name.first().is_some_and(u8::is_ascii_alphabetic)
                && name.iter().all(u8::is_ascii_alphanumeric)
        };
        let text = str::from_utf8(text).ok()?.trim().as_bytes();
        for path in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()) {
            if !path.split(|&byte| byte == b'.').all(is_name) {
                return None;
            }
            let snake = path.iter().flat_map(|byte| {
                byte.is_ascii_uppercase()
                    .then_some(b'_')
                    .into_iter()
                    .chain([byte.to_ascii_lowercase()])
            });
            paths.push(Value::Str(BumpVec::from_iter_in(snake, arena).into_bump_slice()));
        }
        Some(Value::List(paths.into_bump_slice()))
    }
}

/// The seconds and nanoseconds of a time in the years 1 to 9999, with at most nine decimals.
fn proto_timestamp(text: &[u8]) -> Option<[i64; 2]> {
    let Instant { seconds, nanos } = Instant::parse(text, Fraction::Any)?;
    let fraction = text.split(|&byte| byte == b'.').nth(1).unwrap_or_default();
    let decimals = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (decimals <= 9 && PROTO_TIMESTAMPS.contains(&seconds)).then_some([seconds, nanos.into()])
}

/// The seconds and nanoseconds of text such as `-1.5s`.
fn proto_duration(text: &[u8]) -> Option<[i64; 2]> {
    let text = str::from_utf8(text).ok()?.strip_suffix('s')?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let number = |digits: &str| i64::try_from(crate::scalar::decimal(digits.as_bytes())?).ok();
    let scale = 10i64.pow(9u32.checked_sub(fraction.len().try_into().ok()?)?);
    let is_canonical = !text.is_empty() && (whole == "0" || !whole.starts_with('0'));
    let seconds = number(whole).filter(|&n| n <= MAX_PROTO_SECONDS && is_canonical)?;
    Some([sign * seconds, sign * number(fraction)? * scale])
}
