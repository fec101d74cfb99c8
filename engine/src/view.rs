//! Explores a decoded object by field name, for custom rules and reports.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use crate::handle::Reading;
use crate::schema::{Field, JsonForm, MessageId, Shape, Slot};
use crate::{Handle, Instant, Reader, Value, quote};

/// A decoded value whose fields, tagged or not, can be read by name or through a [`Handle`].
///
/// Reading what is not set gives a nil view, so lookups chain without checks. In a custom rule, a
/// name that the type does not have also fails the object with an Internal error.
#[derive(Clone, Copy)]
pub struct View<'a> {
    reader: Reader<'a>,
    value: Value<'a>,
    /// The value's type and where to note a wrong name, if the view is [checked](Self::checked).
    checks: Option<(&'a Shape, &'a Misuse)>,
    /// Some handle names a member of a `oneof`, which a later member may have replaced.
    handles_reach_oneofs: bool,
}

/// The first thing that a rule asked of a value whose type cannot have it.
#[derive(Debug, Default)]
pub struct Misuse(OnceCell<String>);

impl Misuse {
    /// Notes what the rule did, unless something is noted already.
    #[cold]
    pub fn note(&self, what: impl FnOnce() -> String) {
        self.0.get_or_init(what);
    }

    /// Notes that a value of type `shape` was asked for a field that it does not have.
    #[cold]
    pub fn note_no_field(&self, reader: Reader<'_>, shape: &Shape, name: &str) {
        let name = quote(name.as_bytes());
        self.note(|| match shape.message() {
            Some(id) => format!("{} has no field {name}", reader.schema.message(id).name),
            None => format!("a value that is no struct has no field {name}"),
        });
    }

    /// What was noted.
    #[inline]
    pub fn into_note(self) -> Option<String> {
        self.0.into_inner()
    }
}

impl<'a> Reader<'a> {
    /// A handle for exploring `value` by field name.
    #[inline]
    pub fn view(self, value: Value<'a>) -> View<'a> {
        View { reader: self, value, checks: None, handles_reach_oneofs: false }
    }

    /// The field that has this name or alias, in a struct or in one that JSON inlines there.
    pub fn field_named(self, id: MessageId, name: &str) -> Option<&'a Field> {
        let fields = &self.schema.message(id).fields;
        fields.iter().find(|field| field.is_called(name)).or_else(|| {
            let mut inlined = fields.iter().filter(|field| field.inline);
            inlined.find_map(|field| self.field_named(field.shape.message()?, name))
        })
    }
}

impl<'a> View<'a> {
    /// The same view of a value of type `shape`. It and the views below it note a wrong name in `misuse`,
    /// whether or not the value is set.
    #[doc(hidden)]
    #[inline]
    pub fn checked(self, shape: &'a Shape, misuse: &'a Misuse) -> Self {
        Self { checks: Some((shape, misuse)), ..self }
    }

    /// Says whether the handles used on this view, or below it, may name members of a `oneof`.
    #[doc(hidden)]
    #[inline]
    pub fn with_oneof_handles(self, handles_reach_oneofs: bool) -> Self {
        Self { handles_reach_oneofs, ..self }
    }

    /// A view of a `value` within this one, whose type `shape_of` finds from this one's.
    #[inline]
    fn child(
        self,
        value: Value<'a>,
        shape_of: impl FnOnce(&'a Shape, &Misuse) -> Option<&'a Shape>,
    ) -> Self {
        let checks =
            self.checks.and_then(|(shape, misuse)| Some((shape_of(shape, misuse)?, misuse)));
        Self { value, checks, ..self }
    }

    /// The value itself.
    pub fn value(self) -> Value<'a> {
        self.value
    }

    /// A field of a struct, or the value under a string key of a map.
    #[inline]
    pub fn get(self, name: &str) -> View<'a> {
        self.child(*self.find(name).unwrap_or(&Value::Nil), |shape, misuse| {
            let found = match shape.pointee() {
                Shape::Any => Some(shape),
                Shape::Map(key, value) if **key == Shape::String => Some(&**value),
                Shape::Message(id) => self.reader.field_named(*id, name).map(|field| &field.shape),
                _ => None,
            };
            if found.is_none() {
                misuse.note_no_field(self.reader, shape, name);
            }
            found
        })
    }

    /// The field that `handle` names, as its type. One that is unset reads as zero or empty.
    #[inline]
    pub fn read<T: Reading>(self, handle: Handle<T>) -> T::Output<'a> {
        T::read(self.reader, self.follow(&handle))
    }

    /// The field that `handle` names, as a view: to tell unset from zero, or to go through a list.
    #[inline]
    pub fn field<T>(self, handle: Handle<T>) -> View<'a> {
        self.child(self.follow(&handle), |_, _| handle.shape(self.reader.messages()))
    }

    #[inline]
    fn follow<T>(self, handle: &Handle<T>) -> Value<'a> {
        let Some(value) = self.reader.get(self.value, handle) else {
            if let Some((_, misuse)) = self.checks {
                misuse.note(|| format!("the handle `{}` is for another type", handle.name()));
            }
            return Value::Nil;
        };
        if !self.handles_reach_oneofs || value.is_nil() {
            return value;
        }
        handle.name().split('.').fold(self.reader.view(self.value), Self::get).value
    }

    /// It gives a reference, since reading a value back right after it was returned stalls the processor.
    fn find(&self, name: &str) -> Option<&'a Value<'a>> {
        let Value::Struct(record) = self.value else {
            return self.value.lookup(Value::Str(name.as_bytes()));
        };
        let fields = self.reader.fields(record);
        let read = |index: usize| {
            // The scanner records a member of a oneof without looking at what follows it. Opening the
            // struct drops the members that a later one replaces.
            let is_replaced =
                || fields[index].oneof.is_some() && self.reader.open(record).slot(index).is_nil();
            let is_recorded = record.holds_only_recorded();
            let at_hand = fields[index].recorded && is_recorded && !is_replaced();
            let record = if at_hand { record } else { self.reader.open(record) };
            self.reader.lend(&Value::Struct(record), Slot::of(index, &fields[index]))
        };
        fields.iter().position(|field| field.is_called(name)).map(read).or_else(|| {
            let mut inlined = (0..fields.len()).filter(|&index| fields[index].inline);
            inlined.find_map(|index| self.reader.view(*read(index)).find(name))
        })
    }

    /// The items of a list.
    pub fn items(self) -> impl ExactSizeIterator<Item = View<'a>> {
        self.reader.items(self.value).iter().map(move |&item| self.element(item))
    }

    /// The keys and values of a map, in key order.
    pub fn entries(self) -> impl ExactSizeIterator<Item = (View<'a>, View<'a>)> {
        let entries = self.value.entries().iter();
        entries.map(move |entry| (self.reader.view(entry.key), self.element(entry.value)))
    }

    fn element(self, value: Value<'a>) -> Self {
        self.child(value, |shape, _| shape.element())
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
