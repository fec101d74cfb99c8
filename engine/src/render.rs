//! Prints values as Go's `encoding/json` does, since upstream's messages quote them.
//!
//! The same writer gives JSON that the scanner reads back. For a type from `.proto` that is proto
//! JSON, which has its own spelling of the well-known types and of floats that are no numbers.

use std::fmt::{self, LowerExp, Write};
use std::str::FromStr;

use base64::Engine;

use crate::scalar::{Instant, canonical_quantity, format_duration};
use crate::schema::{Dialect, Field, JsonForm, Shape, Slot};
use crate::{BadValue, Reader, Record, Value};

/// `f32` or `f64`.
pub trait Float: Copy + PartialEq + fmt::Display + LowerExp + FromStr {}

impl Float for f32 {}
impl Float for f64 {}

/// The fewest digits that read back as `x`. Of two that are equally close, Go takes the even one,
/// which Rust does only when it is given the precision.
pub fn shortest_float<F: Float>(x: F, scientific: bool) -> String {
    let shortest = if scientific { format!("{x:e}") } else { x.to_string() };
    let Some((_, fraction)) = shortest.split_once('.') else { return shortest };
    let places = fraction.find('e').unwrap_or(fraction.len());
    let even = if scientific { format!("{x:.places$e}") } else { format!("{x:.places$}") };
    if even.parse::<F>().is_ok_and(|read| read == x) { even } else { shortest }
}

impl<'a> Reader<'a> {
    /// `value` as upstream prints one of a named type, a pointer or a composite: as JSON.
    pub fn bad_value(self, value: Value<'a>) -> BadValue {
        use Value::{BigUint, Bool, Float, Float32, Int, Nil, Null};
        let json = self.write_json(value, Dialect::Kubernetes);
        match value {
            Nil | Null | Bool(_) | Int(_) | BigUint(_) | Float32(_) | Float(_) => {
                BadValue::Plain(json)
            }
            _ => BadValue::Content(json),
        }
    }

    /// `value` as JSON that this schema's scanner reads back.
    pub(crate) fn to_json(self, value: Value<'a>) -> String {
        self.write_json(value, self.schema.dialect)
    }

    fn write_json(self, value: Value<'a>, dialect: Dialect) -> String {
        let mut writer = JsonWriter { reader: self, dialect, out: String::new() };
        // Writing to a string cannot fail.
        let _ = writer.value(value);
        writer.out
    }
}

struct JsonWriter<'a> {
    reader: Reader<'a>,
    dialect: Dialect,
    out: String,
}

impl<'a> JsonWriter<'a> {
    fn value(&mut self, value: Value<'a>) -> fmt::Result {
        match value {
            Value::Nil | Value::Null => self.out.write_str("null"),
            Value::Time(Instant::ZERO) | Value::MicroTime(Instant::ZERO) => self.value(Value::Nil),
            Value::Bool(b) => write!(self.out, "{b}"),
            Value::Int(n) => write!(self.out, "{n}"),
            Value::BigUint(n) => write!(self.out, "{n}"),
            Value::Float32(x) if self.dialect == Dialect::Proto && !x.is_finite() => {
                self.value(Value::Float(x.into()))
            }
            Value::Float(x) if self.dialect == Dialect::Proto && !x.is_finite() => {
                write!(self.out, "\"{}\"", x.to_string().replace("inf", "Infinity"))
            }
            Value::Float32(x) => self.float(x, x == 0.0 || (1e-6..1e21).contains(&x.abs())),
            Value::Float(x) => self.float(x, x == 0.0 || (1e-6..1e21).contains(&x.abs())),
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => {
                write!(self.out, "\"{}\"", base64::prelude::BASE64_STANDARD.encode(bytes))
            }
            Value::Time(instant) => write!(self.out, "\"{instant}\""),
            Value::MicroTime(instant) => write!(self.out, "\"{instant:#}\""),
            Value::Quantity(text) => {
                write!(self.out, "\"{}\"", canonical_quantity(text, self.reader.arena))
            }
            Value::List(items) => {
                self.out.push('[');
                for &item in items {
                    self.separate();
                    self.value(item)?;
                }
                self.out.write_char(']')
            }
            Value::Map(entries) => {
                self.out.push('{');
                for entry in entries {
                    match entry.key {
                        Value::Str(key) => self.member(key, entry.value)?,
                        key => self.member(self.reader.to_json(key).as_bytes(), entry.value)?,
                    }
                }
                self.out.write_char('}')
            }
            Value::Struct(record) => self.record(self.reader.open(record)),
        }
    }

    fn record(&mut self, record: &'a Record<'a>) -> fmt::Result {
        let reader = self.reader;
        let field = |index| reader.field_at(record, index);
        let is_proto_json = self.dialect == Dialect::Proto;
        let int = |index| field(index).as_int().unwrap_or_default();
        match reader.schema.message(record.message).form {
            // An `Any` that came as protobuf holds a message of an unknown type, and no JSON.
            JsonForm::Raw(_) if reader.schema.dialect == Dialect::Proto && record.is_protobuf() => {
                self.object(record)
            }
            JsonForm::Raw(index) => match field(index) {
                Value::Bytes(raw @ [_, ..]) => self.compact(raw),
                _ => self.value(Value::Nil),
            },
            JsonForm::IntOrString => self.value(field(if field(0).is_zero() { 1 } else { 2 })),
            JsonForm::GoDuration => {
                write!(self.out, "\"{}\"", format_duration(int(0)))
            }
            JsonForm::SchemaOrList | JsonForm::SchemaOrBool => {
                self.value(field(usize::from(!field(1).is_zero())))
            }
            JsonForm::Timestamp if is_proto_json => {
                let whole = Instant { seconds: int(0) as i64, nanos: 0 }.to_string();
                write!(self.out, "\"{}{}Z\"", whole.trim_end_matches('Z'), fraction(int(1)))
            }
            JsonForm::ProtoDuration if is_proto_json => {
                let sign = if int(0) < 0 || int(1) < 0 { "-" } else { "" };
                write!(self.out, "\"{sign}{}{}s\"", int(0).abs(), fraction(int(1).abs()))
            }
            JsonForm::FieldMask if is_proto_json => self.string(&field_mask(field(0).items())),
            JsonForm::Wrapper if is_proto_json => match (field(0), &reader.fields(record)[0].shape)
            {
                (Value::Nil, Shape::Map(..)) => self.value(Value::Map(&[])),
                (Value::Nil, Shape::List(_)) => self.value(Value::List(&[])),
                (Value::Nil, _) => self.value(Value::Bytes(&[])),
                (wrapped, _) => self.value(wrapped),
            },
            // Field 0 stands for null, and so does a `Value` with no field set.
            JsonForm::ProtoValue if is_proto_json => {
                self.value((1..6).map(field).find(|kind| !kind.is_nil()).unwrap_or(Value::Null))
            }
            // protobuf's well-known types have no say in how `encoding/json` writes them.
            _ => self.object(record),
        }
    }

    fn object(&mut self, record: &'a Record<'a>) -> fmt::Result {
        self.out.push('{');
        self.members(record)?;
        self.out.write_char('}')
    }

    fn members(&mut self, record: &'a Record<'a>) -> fmt::Result {
        for (index, field) in self.reader.fields(record).iter().enumerate() {
            match self.reader.field_at(record, index) {
                Value::Struct(inner) if field.inline => self.members(self.reader.open(inner))?,
                value if field.name.is_empty() || self.omits(field, value) => {}
                value => self.member(field.name.as_bytes(), value)?,
            }
        }
        Ok(())
    }

    fn omits(&self, field: &Field, value: Value<'a>) -> bool {
        let slot = Slot::of(0, field);
        let zero = || match slot.nilable {
            true => value.is_nil(),
            false => self.reader.equal(value, self.reader.zero(&field.shape)),
        };
        (field.omit_empty && !slot.is_set(value)) || (field.omit_zero && zero())
    }

    fn member(&mut self, name: &[u8], value: Value<'a>) -> fmt::Result {
        self.separate();
        self.string(name)?;
        self.out.push(':');
        self.value(value)
    }

    fn separate(&mut self) {
        if !self.out.ends_with(['[', '{']) {
            self.out.push(',');
        }
    }

    fn float(&mut self, x: impl Float, positional: bool) -> fmt::Result {
        let text = shortest_float(x, !positional);
        self.out.write_str(&if text.contains("e-") { text } else { text.replace('e', "e+") })
    }

    fn string(&mut self, text: &[u8]) -> fmt::Result {
        self.out.push('"');
        for chunk in text.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    '"' | '\\' => self.out.extend(['\\', c]),
                    '\x08'..='\n' | '\x0c' | '\r' => {
                        self.out.extend(['\\', char::from(b"btn fr"[c as usize - 8])]);
                    }
                    '\0'..='\x1f' => write!(self.out, "\\u{:04x}", u32::from(c))?,
                    _ => self.html_safe(c)?,
                }
            }
            self.out.extend(chunk.invalid().iter().map(|_| "\\ufffd"));
        }
        self.out.write_char('"')
    }

    /// Copies raw JSON without the space between its tokens.
    fn compact(&mut self, raw: &[u8]) -> fmt::Result {
        let (mut in_string, mut escaped) = (false, false);
        for c in String::from_utf8_lossy(raw).chars() {
            if in_string || !c.is_ascii_whitespace() {
                self.html_safe(c)?;
            }
            in_string ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
        }
        Ok(())
    }

    fn html_safe(&mut self, c: char) -> fmt::Result {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                write!(self.out, "\\u{:04x}", u32::from(c))
            }
            _ => self.out.write_char(c),
        }
    }
}

/// Nanoseconds as proto JSON writes them after the seconds: nothing, or 3, 6 or 9 decimals.
fn fraction(nanos: i128) -> String {
    format!(".{nanos:09}").trim_end_matches("000").trim_end_matches('.').to_owned()
}

/// The snake_case `paths` of a `FieldMask`, in lowerCamel and joined by commas.
fn field_mask(paths: &[Value<'_>]) -> Vec<u8> {
    let paths: Vec<_> = paths.iter().filter_map(|path| path.as_str()).collect();
    let (mut text, mut starts_word) = (Vec::new(), false);
    for byte in paths.join(&b',') {
        if byte != b'_' {
            text.push(if starts_word { byte.to_ascii_uppercase() } else { byte });
        }
        starts_word = byte == b'_';
    }
    text
}
