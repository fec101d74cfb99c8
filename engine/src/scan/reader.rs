//! Reads the fields of decoded structs as Go would see them: absent ones are zero or defaulted.

use bumpalo::Bump;

use crate::Schema;
use crate::scalar::Instant;
use crate::scan::{self, json, protobuf};
use crate::schema::{Field, FieldDefault, Message, MessageId, Shape, Slot};
use crate::value::{Record, Source, Value};
use crate::{DecodeError, Input};

/// The schema and the arena that give meaning to [`Value`]s.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) arena: &'a Bump,
}

impl<'a> Reader<'a> {
    /// A reader of values of `schema` that keeps what it decodes in `arena`.
    #[inline]
    pub fn new(schema: &'a Schema, arena: &'a Bump) -> Self {
        Self { schema, arena }
    }

    /// Room for temporary values, released when the next object is scanned.
    pub fn arena(self) -> &'a Bump {
        self.arena
    }

    /// Checks that `input` is a well-formed value of `shape`, and decodes it.
    #[inline]
    pub fn scan(self, shape: &Shape, input: Input<'a>) -> Result<Value<'a>, DecodeError> {
        scan::scan(self, shape, input)
    }

    /// The same in the arena, and whether JSON had members that are no field of their struct.
    #[inline(always)]
    pub fn scan_noting_unknown(
        self,
        shape: &Shape,
        input: Input<'a>,
    ) -> Result<(&'a Value<'a>, bool), DecodeError> {
        // Each arm stores its own value. One that came from a join would be copied piece by piece.
        match (input, shape) {
            (Input::Protobuf(bytes), Shape::Message(id)) => {
                let record = protobuf::scan(self, *id, bytes)?;
                Ok((self.arena.alloc(Value::Struct(record)), false))
            }
            (Input::Json(bytes), _) => {
                let (value, has_unknown) = json::scan_noting_unknown(self, shape, bytes)?;
                Ok((self.arena.alloc(value), has_unknown))
            }
            _ => Ok((self.arena.alloc(self.scan(shape, input)?), false)),
        }
    }

    /// The struct types that it knows, by id.
    pub fn messages(self) -> &'a [Message] {
        &self.schema.messages
    }

    /// A recorded field of a struct, or nil if `parent` is nil.
    #[inline(always)]
    pub fn field(self, parent: Value<'a>, slot: Slot) -> Value<'a> {
        *self.lend(&parent, slot)
    }

    /// The same by reference, which spares hot loops a copy.
    #[inline(always)]
    pub(crate) fn lend(self, parent: &Value<'a>, slot: Slot) -> &'a Value<'a> {
        let Value::Struct(record) = *parent else { return &Value::Nil };
        let value = record.slots.get(slot.index as usize).unwrap_or(&Value::Nil);
        if !slot.defaulted && (slot.nilable || !value.is_nil()) {
            return value;
        }
        self.fill(record, slot, value)
    }

    /// The field that `slots` lead to, through any structs that inline it. Nil if there are none.
    #[inline(always)]
    pub fn follow(self, parent: &Value<'a>, slots: &[Slot]) -> &'a Value<'a> {
        let [first, rest @ ..] = slots else { return &Value::Nil };
        rest.iter().fold(self.lend(parent, *first), |value, &slot| self.lend(value, slot))
    }

    /// Whether a recorded field of a struct is set.
    #[inline(always)]
    pub fn is_set(self, parent: &Value<'a>, slot: Slot) -> bool {
        match *self.lend(parent, slot) {
            Value::Nil => false,
            _ if slot.pointer => true,
            Value::Str(text) => !text.is_empty(),
            Value::Struct(_) => true,
            other => !other.is_zero(),
        }
    }

    /// Any field of a record that has been [opened](Self::open).
    pub(crate) fn field_at(self, record: &'a Record<'a>, index: usize) -> Value<'a> {
        self.field(Value::Struct(record), Slot::of(index, &self.fields(record)[index]))
    }

    pub(crate) fn fields(self, record: &Record<'_>) -> &'a [Field] {
        &self.schema.message(record.message).fields
    }

    /// The same struct with all of its fields in their slots.
    pub(crate) fn open(self, record: &'a Record<'a>) -> &'a Record<'a> {
        match record.source {
            Source::Recorded | Source::Unopened => protobuf::open(self, record),
            Source::Edited => self.open_edited(record),
            _ => record,
        }
    }

    fn open_edited(self, record: &'a Record<'a>) -> &'a Record<'a> {
        let (opened, fields) = (protobuf::open(self, record), self.fields(record));
        let slot = |index: usize| if fields[index].recorded { record } else { opened }.slot(index);
        let slots = self.arena.alloc_slice_fill_with(fields.len(), slot);
        self.arena.alloc(self.schema.record(record.message, slots))
    }

    /// The items of a list. Go treats `[]byte` as one.
    #[inline]
    pub fn items(self, list: Value<'a>) -> &'a [Value<'a>] {
        match list {
            Value::Bytes(bytes) => {
                self.arena.alloc_slice_fill_iter(bytes.iter().map(|&b| Value::Int(b.into())))
            }
            other => other.items(),
        }
    }

    /// Go's zero value for `shape`.
    pub(crate) fn zero(self, shape: &Shape) -> Value<'a> {
        match shape {
            Shape::Bool => Value::Bool(false),
            Shape::Int(_) | Shape::Enum(_) => Value::Int(0),
            Shape::Float32 => Value::Float32(0.0),
            Shape::Float64 => Value::Float(0.0),
            Shape::String => Value::Str(b""),
            Shape::Time => Value::Time(Instant::ZERO),
            Shape::MicroTime => Value::MicroTime(Instant::ZERO),
            Shape::Quantity => Value::Quantity(b"0"),
            Shape::Message(id) => Value::Struct(&self.schema.zeros[id.0 as usize]),
            Shape::Bytes | Shape::Any | Shape::Pointer(_) | Shape::List(_) | Shape::Map(..) => {
                Value::Nil
            }
        }
    }

    /// A struct made from its leading fields.
    pub(crate) fn assemble(self, message: MessageId, slots: &[Value<'a>]) -> Value<'a> {
        let slots = self.arena.alloc_slice_copy(slots);
        Value::Struct(self.arena.alloc(self.schema.record(message, slots)))
    }

    /// What an absent or defaulted field reads as.
    fn fill(self, record: &'a Record<'a>, slot: Slot, value: &'a Value<'a>) -> &'a Value<'a> {
        if slot.is_set(*value) {
            return value;
        }
        let field = &self.fields(record)[slot.index as usize];
        match field.default.as_ref().and_then(|default| self.default(record, field, default)) {
            Some(default) => self.arena.alloc(default),
            None if value.is_nil() => self.arena.alloc(self.zero(&field.shape)),
            None => value,
        }
    }

    /// A default that does not fit its field is left out.
    fn default(
        self,
        record: &'a Record<'a>,
        field: &Field,
        default: &'a FieldDefault,
    ) -> Option<Value<'a>> {
        if let Some(sibling) = default.with
            && !self
                .is_set(&Value::Struct(record), Slot::of(sibling, &self.fields(record)[sibling]))
        {
            return None;
        }
        if let Some((sibling, json)) = &default.when {
            let wanted = json::scan(self, &self.fields(record)[*sibling].shape, json.as_bytes());
            if !self.equal(self.field_at(record, *sibling), wanted.ok()?) {
                return None;
            }
        }
        json::scan(self, &field.shape, default.json.as_bytes()).ok()
    }
}
