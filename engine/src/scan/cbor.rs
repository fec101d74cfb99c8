//! The CBOR scanner, for custom resources. It accepts what apimachinery's `modes.Decode` accepts
//! for an unstructured object, and gives the values that the same object has in JSON.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use minicbor::Decoder;
use minicbor::data::Type;

use super::DecodeErrorKind::{
    self, BadNumber, BadTime, RepeatedField, Syntax, TooDeep, Truncated, WrongType,
};
use super::{DecodeError, MAX_DEPTH, TypeMeta, finish_map, json};
use crate::schema::Shape;
use crate::{Entry, Instant, Reader, Value};

const TIME_TEXT: u64 = 0;
const TIME_NUMBER: u64 = 1;
const BIGNUMS: [u64; 2] = [2, 3];
const AS_BASE64_URL: u64 = 21;
const AS_BASE64: u64 = 22;
const AS_BASE16: u64 = 23;

/// Checks and decodes a whole document.
pub(crate) fn scan<'a>(
    reader: Reader<'a>,
    shape: &Shape,
    input: &'a [u8],
) -> Result<Value<'a>, DecodeError> {
    let value = document(reader.arena, input)?;
    if *shape == Shape::Any {
        return Ok(value);
    }
    // No server stores a typed object as CBOR, so the way through JSON is fast enough.
    json::scan(reader, shape, reader.arena.alloc_str(&reader.to_json(value)).as_bytes())
}

fn document<'a>(arena: &'a Bump, input: &'a [u8]) -> Result<Value<'a>, DecodeError> {
    let mut scanner =
        Scanner { arena, decoder: Decoder::new(input), encoding: None, is_in_key: false };
    let value = scanner.value(0).and_then(|value| match scanner.decoder.position() {
        end if end == input.len() => Ok(value),
        _ => Err(Refusal(Syntax)),
    });
    value.map_err(|Refusal(kind)| DecodeError::new(kind, scanner.decoder.position()))
}

impl<'a> TypeMeta<'a> {
    /// Reads a CBOR object's type. The rest of the object is only passed over.
    pub fn of_cbor(cbor: &'a [u8]) -> Result<Self, DecodeError> {
        Self::of_plain_cbor(&mut Decoder::new(cbor)).or_else(|_| {
            let arena = Bump::new();
            let object = document(&arena, cbor)?;
            let text = |name: &str| {
                let text = object.get(Value::Str(name.as_bytes())).and_then(Value::as_str);
                Cow::Owned(String::from_utf8_lossy(text.unwrap_or_default()).into_owned())
            };
            Ok(Self { api_version: text("apiVersion"), kind: text("kind") })
        })
    }

    /// The same without allocating, for an object in the form that the server writes.
    fn of_plain_cbor(decoder: &mut Decoder<'a>) -> Result<Self, Refusal> {
        let mut meta = Self::default();
        decoder.tag()?;
        for _ in 0..decoder.map()?.ok_or(Refusal(Syntax))? {
            match decoder.bytes()? {
                b"apiVersion" => meta.api_version = String::from_utf8_lossy(decoder.bytes()?),
                b"kind" => meta.kind = String::from_utf8_lossy(decoder.bytes()?),
                _ => decoder.skip()?,
            }
        }
        Ok(meta)
    }
}

/// Why scanning stopped where the decoder stands.
struct Refusal(DecodeErrorKind);

impl From<minicbor::decode::Error> for Refusal {
    fn from(error: minicbor::decode::Error) -> Self {
        Self(if error.is_end_of_input() { Truncated } else { Syntax })
    }
}

struct Scanner<'a> {
    arena: &'a Bump,
    decoder: Decoder<'a>,
    /// The innermost tag that asks for byte strings to be spelled as text.
    encoding: Option<u64>,
    /// Upstream decodes a key as a string, so the tags of times do not make it one.
    is_in_key: bool,
}

impl<'a> Scanner<'a> {
    fn value(&mut self, depth: u32) -> Result<Value<'a>, Refusal> {
        use Type::*;
        let decoder = &mut self.decoder;
        Ok(match decoder.datatype()? {
            Null => decoder.null().map(|()| Value::Null)?,
            Bool => Value::Bool(decoder.bool()?),
            U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 | Int => {
                Value::Int(decoder.int()?.try_into().map_err(|_| Refusal(BadNumber))?)
            }
            F16 | F32 | F64 => {
                let finite = Some(decoder.f64()?).filter(|x| x.is_finite());
                Value::Float(finite.ok_or(Refusal(BadNumber))?)
            }
            Bytes | BytesIndef => {
                let bytes = joined(self.arena, decoder.bytes_iter()?)?;
                Value::Str(self.encoding.map_or(bytes, |tag| self.spelled(tag, bytes)))
            }
            String | StringIndef => {
                let chunks = decoder.str_iter()?.map(|chunk| chunk.map(str::as_bytes));
                Value::Str(joined(self.arena, chunks)?)
            }
            Array | ArrayIndef | Map | MapIndef | Tag if depth >= MAX_DEPTH => {
                return Err(Refusal(TooDeep));
            }
            Array | ArrayIndef => self.list(depth + 1)?,
            Map | MapIndef => self.map(depth + 1)?,
            Tag => self.tagged(depth + 1)?,
            Undefined | Simple => return Err(Refusal(WrongType)),
            Break | Unknown(_) => return Err(Refusal(Syntax)),
        })
    }

    /// Whether another item follows the `read` ones, of `len` or up to a break.
    fn more(&mut self, read: usize, len: Option<u64>) -> Result<bool, Refusal> {
        if let Some(len) = len {
            return Ok((read as u64) < len);
        }
        let ended = self.decoder.datatype()? == Type::Break;
        self.decoder.set_position(self.decoder.position() + usize::from(ended));
        Ok(!ended)
    }

    fn list(&mut self, depth: u32) -> Result<Value<'a>, Refusal> {
        let len = self.decoder.array()?;
        let mut items = BumpVec::with_capacity_in(capacity(len), self.arena);
        while self.more(items.len(), len)? {
            items.push(self.value(depth)?);
        }
        Ok(Value::List(items.into_bump_slice()))
    }

    fn map(&mut self, depth: u32) -> Result<Value<'a>, Refusal> {
        let len = self.decoder.map()?;
        let mut entries = BumpVec::with_capacity_in(capacity(len), self.arena);
        while self.more(entries.len(), len)? {
            self.is_in_key = true;
            let key = match self.value(depth)? {
                key @ Value::Str(_) => key,
                // Upstream leaves its last key in place for a null, so a later one is a repeat.
                Value::Null if entries.is_empty() => Value::Str(b""),
                _ => return Err(Refusal(WrongType)),
            };
            self.is_in_key = false;
            entries.push(Entry { key, value: self.value(depth)? });
        }
        let given = entries.len();
        let map = finish_map(entries.into_bump_slice(), self.arena);
        if map.count() == given { Ok(map) } else { Err(Refusal(RepeatedField)) }
    }

    fn tagged(&mut self, depth: u32) -> Result<Value<'a>, Refusal> {
        let (tag, outer) = (self.decoder.tag()?.as_u64(), self.encoding);
        if BIGNUMS.contains(&tag) {
            return Err(Refusal(BadNumber));
        }
        if (AS_BASE64_URL..=AS_BASE16).contains(&tag) {
            self.encoding = Some(tag);
        }
        let ty = self.decoder.datatype()?;
        let content = self.value(depth)?;
        self.encoding = outer;
        match (tag, content) {
            (TIME_TEXT | TIME_NUMBER, _)
                if matches!(ty, Type::Tag | Type::Bytes | Type::BytesIndef) =>
            {
                Err(Refusal(BadTime))
            }
            (TIME_TEXT, Value::Str(_)) if self.is_in_key => Ok(content),
            (TIME_NUMBER, _) if self.is_in_key => Err(Refusal(WrongType)),
            (TIME_TEXT, Value::Str(text)) if Instant::from_rfc3339(text).is_some() => Ok(content),
            (TIME_NUMBER, Value::Int(seconds)) => self.time(Instant::from_unix(seconds, 0)),
            (TIME_NUMBER, Value::Float(x)) => {
                self.time(Instant::from_unix(x as i64, (x.fract() * 1e9) as i64))
            }
            (TIME_TEXT | TIME_NUMBER, _) => Err(Refusal(BadTime)),
            _ => Ok(content),
        }
    }

    /// `instant` in Go's `RFC3339Nano`.
    fn time(&self, instant: Instant) -> Result<Value<'a>, Refusal> {
        if !instant.is_in_range() {
            return Err(Refusal(BadTime));
        }
        let fraction = format!(".{:09}", instant.nanos);
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        let text = instant.to_string().replace('Z', &format!("{fraction}Z"));
        Ok(Value::Str(self.arena.alloc_slice_copy(text.as_bytes())))
    }

    #[cold]
    fn spelled(&self, tag: u64, bytes: &[u8]) -> &'a [u8] {
        let text = match tag {
            AS_BASE64_URL => BASE64_URL_SAFE_NO_PAD.encode(bytes),
            AS_BASE64 => BASE64_STANDARD.encode(bytes),
            _ => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        };
        self.arena.alloc_slice_copy(text.as_bytes())
    }
}

/// A claimed length is not trusted with much memory.
fn capacity(len: Option<u64>) -> usize {
    len.unwrap_or(0).min(32) as usize
}

/// The chunks of a string as one slice, which is borrowed if there is only one.
fn joined<'a>(
    arena: &'a Bump,
    mut chunks: impl Iterator<Item = Result<&'a [u8], minicbor::decode::Error>>,
) -> Result<&'a [u8], Refusal> {
    let first = chunks.next().transpose()?.unwrap_or_default();
    let Some(second) = chunks.next() else { return Ok(first) };
    let mut all = BumpVec::new_in(arena);
    for chunk in [Ok(first), second].into_iter().chain(chunks) {
        all.extend_from_slice_copy(chunk?);
    }
    Ok(all.into_bump_slice())
}
