//! Describes types to the scanners: what fields a message has and how each is encoded.
//!
//! Shapes are Go's, because presence and equality are properties of the Go value that decoding
//! would produce. A field's slot in a [`Record`](crate::Record) is its index in its message.

use std::sync::Arc;

use crate::{Marking, Presence, Value, is_same_name};

/// Whose decoder the scanners imitate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// The API server's generated protobuf code and case-sensitive `encoding/json`.
    #[default]
    Kubernetes,
    /// protobuf-go and protojson.
    Proto,
}

/// The index of a [`Message`] in its [`Schema`](crate::Schema).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MessageId(pub u32);

/// The type of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A boolean.
    Bool,
    /// An integer.
    Int(Int),
    /// An `int32` that JSON may also spell by name.
    Enum(Arc<[(String, i32)]>),
    /// A 32-bit float.
    Float32,
    /// A 64-bit float.
    Float64,
    /// A string.
    String,
    /// Bytes, which JSON spells in base64.
    Bytes,
    /// `metav1.Time`.
    Time,
    /// `metav1.MicroTime`.
    MicroTime,
    /// `resource.Quantity`.
    Quantity,
    /// Any JSON value.
    Any,
    /// A struct.
    Message(MessageId),
    /// A value that may be absent.
    Pointer(Box<Shape>),
    /// A list.
    List(Box<Shape>),
    /// A map from keys to values.
    Map(Box<Shape>, Box<Shape>),
}

impl Shape {
    /// The shape behind a pointer, or this one.
    pub fn pointee(&self) -> &Shape {
        match self {
            Shape::Pointer(inner) => inner,
            other => other,
        }
    }

    /// The struct that this is, or points to.
    pub fn message(&self) -> Option<MessageId> {
        match self.pointee() {
            Shape::Message(id) => Some(*id),
            _ => None,
        }
    }

    /// The shape of a list's items or of a map's values.
    pub fn element(&self) -> Option<&Shape> {
        match self.pointee() {
            Shape::List(element) | Shape::Map(_, element) => Some(element),
            _ => None,
        }
    }

    pub(crate) fn is_float(&self) -> bool {
        match self {
            Shape::Pointer(inner) | Shape::List(inner) | Shape::Map(_, inner) => inner.is_float(),
            other => matches!(other, Shape::Float32 | Shape::Float64),
        }
    }
}

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    /// 8, 16, 32 or 64.
    pub bits: u8,
    /// Whether it can be negative.
    pub signed: bool,
    /// How protobuf writes it.
    pub encoding: IntEncoding,
}

impl Int {
    /// A plain `int32`.
    pub(crate) const I32: Int = Int { bits: 32, signed: true, encoding: IntEncoding::Varint };
    /// A plain `int64`.
    pub const I64: Int = Int { bits: 64, ..Int::I32 };
    /// A byte.
    pub const U8: Int = Int { bits: 8, signed: false, ..Int::I32 };

    /// Whether the type can hold `n`.
    pub fn holds(self, n: i128) -> bool {
        let min = if self.signed { -(1 << (self.bits - 1)) } else { 0 };
        (min..min + (1 << self.bits)).contains(&n)
    }
}

/// How protobuf writes an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntEncoding {
    /// As a varint in two's complement.
    Varint,
    /// As a varint in zigzag form.
    Zigzag,
    /// In four or eight bytes.
    Fixed,
}

/// A struct type.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The full name of its type.
    pub name: String,
    /// Its fields, in declaration order.
    pub fields: Vec<Field>,
    /// How JSON spells it.
    pub form: JsonForm,
    /// The [marks](Self::mark_with) that its structs get.
    pub marking: Marking,
}

/// How JSON spells a message. Numbers are indices into its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JsonForm {
    /// An object with a member for each field.
    #[default]
    Object,
    /// Any JSON, kept verbatim in this field: `RawExtension`, `FieldsV1`.
    Raw(usize),
    /// The value of field 0: protobuf's wrappers, `Struct` and `ListValue`.
    Wrapper,
    /// An integer (field 1) or a string (field 2), with field 0 saying which.
    IntOrString,
    /// Text such as `1h30m`, as nanoseconds in field 0.
    GoDuration,
    /// A schema (field 0) or a list (field 1). Anything else is ignored.
    SchemaOrList,
    /// A boolean (field 0), or a schema (field 1), which implies true.
    SchemaOrBool,
    /// RFC 3339 text, as seconds and nanoseconds.
    Timestamp,
    /// Text such as `1.5s`, as seconds and nanoseconds.
    ProtoDuration,
    /// Comma-separated lowerCamel paths, as a list of snake_case ones.
    FieldMask,
    /// `google.protobuf.Value`: null, number, string, boolean, object or list, as fields 0 to 5.
    ProtoValue,
}

/// A field of a message.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name in JSON. Empty if JSON skips or inlines it.
    pub name: String,
    /// Another name that JSON may use.
    pub alias: Option<String>,
    /// Its protobuf field number, or 0 if protobuf skips it.
    pub number: u32,
    /// Its type.
    pub shape: Shape,
    /// JSON holds its members in the enclosing object.
    pub inline: bool,
    /// JSON leaves it out when it is unset.
    pub omit_empty: bool,
    /// JSON leaves it out when it is zero, even if it is a struct.
    pub omit_zero: bool,
    /// The `oneof` that it belongs to, by the index of that one's first field.
    pub oneof: Option<usize>,
    /// What it reads as when unset.
    pub default: Option<FieldDefault>,
    /// A rule reads it, so the protobuf scanner records it. Other fields are only checked, and are
    /// decoded on demand.
    pub recorded: bool,
}

impl Field {
    /// A plain field that no rule reads.
    pub fn new(name: impl Into<String>, number: u32, shape: Shape) -> Self {
        Self {
            name: name.into(),
            alias: None,
            number,
            shape,
            inline: false,
            omit_empty: false,
            omit_zero: false,
            oneof: None,
            default: None,
            recorded: false,
        }
    }

    /// Whether this is its name or its alias.
    #[inline(always)]
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let is_it = |own: &String| is_same_name(own.as_bytes(), name.as_bytes());
        is_it(&self.name) || self.alias.as_ref().is_some_and(is_it)
    }
}

/// The value of an unset field.
#[derive(Clone, Debug)]
pub struct FieldDefault {
    /// The value, as JSON.
    pub json: String,
    /// It applies only while the sibling at this index equals this JSON. The sibling's own default
    /// must have no `when`.
    pub when: Option<(usize, String)>,
    /// It applies only while the sibling at this index, which must have no default, is set.
    pub with: Option<usize>,
}

impl FieldDefault {
    /// The fields that decide whether it applies.
    pub(crate) fn siblings(&self) -> impl Iterator<Item = usize> + use<> {
        self.when.as_ref().map(|(sibling, _)| *sibling).into_iter().chain(self.with)
    }
}

impl Message {
    /// Whether `slots` has values for two members of one `oneof`.
    pub(crate) fn has_rivals(&self, slots: &[Value<'_>]) -> bool {
        let given = self.fields.iter().zip(slots).filter(|(_, slot)| !slot.is_nil());
        let mut seen = smallvec::SmallVec::<[usize; 8]>::new();
        given.filter_map(|(field, _)| field.oneof).any(|oneof| {
            let is_rival = seen.contains(&oneof);
            seen.push(oneof);
            is_rival
        })
    }

    /// Has the scanner record every field of a struct that JSON spells as one value.
    pub fn record_if_scalar(&mut self) {
        if self.form != JsonForm::Object {
            self.fields.iter_mut().for_each(|field| field.recorded = true);
        }
    }

    /// Has the scanner record a field, and returns the handle that reads it.
    pub fn record(&mut self, index: usize) -> Slot {
        if let Some(default) = &self.fields[index].default {
            default.siblings().for_each(|sibling| _ = self.record(sibling));
        }
        self.fields[index].recorded = true;
        Slot::of(index, &self.fields[index])
    }

    /// The bit that tells whether tags take a field for set, if one does.
    pub fn presence_of(&self, index: usize) -> Option<Presence> {
        use Shape::{Message, MicroTime, Quantity, Time};
        // These are set even if the input leaves them out.
        let Field { default, shape, .. } = &self.fields[index];
        let is_implied =
            default.is_some() || matches!(shape, Message(_) | Time | MicroTime | Quantity);
        self.bit(index).filter(|_| !is_implied)
    }
}

/// A handle to a recorded field, small enough for a closure to capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub(crate) index: u32,
    pub(crate) pointer: bool,
    /// An absent value reads as nil, rather than as a zero value.
    pub(crate) nilable: bool,
    pub(crate) defaulted: bool,
}

impl Slot {
    pub(crate) fn of(index: usize, field: &Field) -> Self {
        let pointer = matches!(field.shape, Shape::Pointer(_) | Shape::Any);
        let nilable =
            pointer || matches!(field.shape, Shape::List(_) | Shape::Map(..) | Shape::Bytes);
        Self { index: index as u32, pointer, nilable, defaulted: field.default.is_some() }
    }

    /// Whether a value read from this field counts as set.
    #[inline]
    pub fn is_set(self, value: crate::Value<'_>) -> bool {
        if self.pointer { !value.is_nil() } else { !value.is_zero() }
    }
}
