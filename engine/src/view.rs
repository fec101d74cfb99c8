//! Explores a decoded object by field name, for custom rules and reports.

use std::borrow::Cow;
use std::fmt;

use crate::schema::{JsonForm, Slot};
use crate::value::Source;
use crate::{Instant, Reader, Value};

/// A decoded value whose fields, tagged or not, can be read by their JSON names.
///
/// Reading what is not there gives a nil view, so lookups chain without checks.
#[derive(Clone, Copy)]
pub struct View<'a> {
    reader: Reader<'a>,
    value: Value<'a>,
}

impl<'a> View<'a> {
    pub(crate) fn new(reader: Reader<'a>, value: Value<'a>) -> Self {
        Self { reader, value }
    }

    /// The value itself.
    pub fn value(self) -> Value<'a> {
        self.value
    }

    /// A field of a struct, or the value under a string key of a map.
    pub fn get(self, name: &str) -> View<'a> {
        self.reader.view(self.find(name).unwrap_or(Value::Nil))
    }

    fn find(self, name: &str) -> Option<Value<'a>> {
        let Value::Struct(record) = self.value else {
            return self.value.get(Value::Str(name.as_bytes()));
        };
        let fields = self.reader.fields(record);
        let read = |index: usize| {
            let at_hand = fields[index].recorded && record.source == Source::Recorded;
            let record = if at_hand { record } else { self.reader.open(record) };
            self.reader.field(Value::Struct(record), Slot::of(index, &fields[index]))
        };
        fields.iter().position(|field| field.name == name).map(read).or_else(|| {
            let mut inlined = (0..fields.len()).filter(|&index| fields[index].inline);
            inlined.find_map(|index| self.reader.view(read(index)).find(name))
        })
    }

    /// The items of a list.
    pub fn items(self) -> impl ExactSizeIterator<Item = View<'a>> {
        self.reader.items(self.value).iter().map(move |&item| self.reader.view(item))
    }

    /// The keys and values of a map, in key order.
    pub fn entries(self) -> impl ExactSizeIterator<Item = (View<'a>, View<'a>)> {
        let view = move |value| self.reader.view(value);
        self.value.entries().iter().map(move |entry| (view(entry.key), view(entry.value)))
    }

    /// Whether there is no value: an absent pointer, list or map, or no old value.
    pub fn is_nil(self) -> bool {
        matches!(self.value, Value::Nil | Value::Null)
    }

    /// A string, with U+FFFD in place of invalid UTF-8, or the text of a quantity.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        // The strict check is many times faster than the lossy one.
        let bytes = self.as_bytes()?;
        Some(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from))
    }

    /// The bytes of a string, a byte slice or a quantity's text.
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        match self.value {
            Value::Str(bytes) | Value::Bytes(bytes) | Value::Quantity(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// An integer or an enum's number.
    pub fn as_int(self) -> Option<i128> {
        self.value.as_int()
    }

    /// A float.
    pub fn as_float(self) -> Option<f64> {
        match self.value {
            Value::Float32(x) => Some(x.into()),
            Value::Float(x) => Some(x),
            _ => None,
        }
    }

    /// A boolean.
    pub fn as_bool(self) -> Option<bool> {
        match self.value {
            Value::Bool(b) => Some(b),
            _ => None,
        }
    }

    /// A `Time` or `MicroTime`.
    pub fn as_time(self) -> Option<Instant> {
        match self.value {
            Value::Time(instant) | Value::MicroTime(instant) => Some(instant),
            _ => None,
        }
    }

    /// The JSON text that a `FieldsV1` or `RawExtension` holds verbatim.
    pub fn as_raw_json(self) -> Option<Cow<'a, str>> {
        let Value::Struct(record) = self.value else { return None };
        let JsonForm::Raw(index) = self.reader.schema.message(record.message).form else {
            return None;
        };
        self.reader.view(self.reader.field_at(self.reader.open(record), index)).as_str()
    }

    /// The value as JSON that decodes to the same value: proto JSON for a type from `.proto`, and
    /// what `encoding/json` writes for one from Go.
    pub fn to_json(self) -> String {
        self.reader.to_json(self.value)
    }
}

/// Semantic equality, as ratcheting uses it. Both views must come from one validation.
impl PartialEq for View<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.reader.schema, other.reader.schema)
            && self.reader.equal(self.value, other.value)
    }
}

/// Shows no content, which may be secret.
impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").finish_non_exhaustive()
    }
}
