//! Decoded values. They borrow from the input and the arena, and are the same for every encoding.

use std::cmp::Ordering;

use crate::scalar::Instant;
use crate::schema::MessageId;
use crate::{Marks, Presence, is_same_name};

/// Up to this many keys, comparing lengths one by one beats a binary search.
const FEW_MEMBERS: usize = 12;

/// A decoded value.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// Go's nil: an absent pointer, list or map, or no old value.
    Nil,
    /// A `null` inside free-form JSON.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`. Smaller unsigned ones are [`Value::Int`].
    BigUint(u64),
    /// A 32-bit float.
    Float32(f32),
    /// A 64-bit float.
    Float(f64),
    /// A string. From Kubernetes protobuf it need not be UTF-8.
    Str(&'a [u8]),
    /// Bytes.
    Bytes(&'a [u8]),
    /// A `metav1.Time`.
    Time(Instant),
    /// A `metav1.MicroTime`.
    MicroTime(Instant),
    /// The text of a valid `resource.Quantity`.
    Quantity(&'a [u8]),
    /// A list.
    List(&'a [Value<'a>]),
    /// A map or a free-form object, sorted by key and without repeats.
    Map(&'a [Entry<'a>]),
    /// A struct.
    Struct(&'a Record<'a>),
}

/// An entry of a map.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// A string, integer or boolean.
    pub key: Value<'a>,
    /// Its value.
    pub value: Value<'a>,
}

/// The fields of a struct. Read them through a [`Reader`](crate::Reader).
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// By field index. A slot that is nil, or past the end, holds nothing.
    pub(crate) slots: &'a [Value<'a>],
    pub(crate) raw: &'a [u8],
    pub(crate) presence: Presence,
    pub(crate) marks: Marks,
    pub(crate) message: MessageId,
    pub(crate) source: Source,
}

/// What a record's raw bytes are, and how much of them its slots hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// No bytes; the slots hold everything.
    Assembled,
    /// JSON; the slots hold everything.
    Json,
    /// Protobuf; the slots hold every field, though structs among them may be unopened.
    Opened,
    /// Protobuf; the slots hold the recorded fields.
    Recorded,
    /// The same, but some slots have been replaced, so the bytes are good only for the other fields.
    Edited,
    /// Protobuf, known to be well formed; no slots.
    Unopened,
}

impl<'a> Record<'a> {
    pub(crate) const fn zero(message: MessageId) -> Self {
        let (presence, source) = (Presence::ITSELF, Source::Assembled);
        Self { slots: &[], raw: &[], presence, marks: Marks::ALL, message, source }
    }

    /// Whether the slots hold the recorded fields, and the bytes the others.
    #[inline]
    pub(crate) fn holds_only_recorded(&self) -> bool {
        matches!(self.source, Source::Recorded | Source::Edited)
    }

    #[inline]
    pub(crate) fn slot(&self, index: usize) -> Value<'a> {
        self.slots.get(index).copied().unwrap_or(Value::Nil)
    }

    pub(crate) fn is_protobuf(&self) -> bool {
        !matches!(self.source, Source::Assembled | Source::Json | Source::Edited)
    }
}

#[inline(never)]
fn search<'a>(entries: &'a [Entry<'a>], key: Value<'_>) -> Option<&'a Value<'a>> {
    let found = entries.binary_search_by(|entry| entry.key.key_order(key));
    found.ok().map(|index| &entries[index].value)
}

impl<'a> Value<'a> {
    #[inline]
    pub(crate) fn unsigned(n: u64) -> Self {
        i64::try_from(n).map_or(Value::BigUint(n), Value::Int)
    }

    /// Whether this is Go's nil.
    #[inline]
    pub fn is_nil(self) -> bool {
        matches!(self, Value::Nil)
    }

    /// Whether this is nil, empty or a scalar's zero value. A struct never is.
    #[inline]
    pub fn is_zero(self) -> bool {
        match self {
            Value::Nil | Value::Null => true,
            Value::Bool(b) => !b,
            Value::Int(n) => n == 0,
            Value::Float32(x) => x == 0.0,
            Value::Float(x) => x == 0.0,
            Value::Str(bytes) | Value::Bytes(bytes) => bytes.is_empty(),
            Value::List(items) => items.is_empty(),
            Value::Map(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Whether a field with this value is set: a pointer that is not nil, or anything else that is not zero.
    #[inline(always)]
    pub fn is_set(&self, is_pointer: bool) -> bool {
        // A chain of tests, likeliest first, is quicker here than a jump on the sort of value.
        if matches!(self, Value::Nil) {
            false
        } else if let Value::Str(text) = self {
            is_pointer || !text.is_empty()
        } else {
            is_pointer || self.is_not_zero()
        }
    }

    #[inline]
    fn is_not_zero(&self) -> bool {
        match self {
            Value::Time(time) | Value::MicroTime(time) => *time != Instant::ZERO,
            other => !other.is_zero(),
        }
    }

    /// What a struct has, or whether a list has several items. Any other value has nothing.
    #[inline(always)]
    pub fn presence(&self) -> Presence {
        match self {
            Value::Struct(record) => record.presence,
            Value::List([_, _, ..]) | Value::Bytes([_, _, ..]) => Presence::SEVERAL_ITEMS,
            _ => Presence::NONE,
        }
    }

    /// The marks of a struct. Any other value has none.
    #[inline(always)]
    pub fn marks(&self) -> Marks {
        if let Value::Struct(record) = self { record.marks } else { Marks::NONE }
    }

    /// What a struct holds at `index`, as it was scanned. Any other value holds nil.
    #[inline(always)]
    pub fn slot(&self, index: usize) -> &'a Value<'a> {
        match *self {
            Value::Struct(record) => record.slots.get(index).unwrap_or(&Value::Nil),
            _ => &Value::Nil,
        }
    }

    /// The type of a struct.
    #[inline]
    pub fn message(self) -> Option<MessageId> {
        match self {
            Value::Struct(record) => Some(record.message),
            _ => None,
        }
    }

    /// The integer, if this is one.
    #[inline]
    pub fn as_int(self) -> Option<i128> {
        match self {
            Value::Int(n) => Some(n.into()),
            Value::BigUint(n) => Some(n.into()),
            _ => None,
        }
    }

    /// The string's bytes, if this is one.
    #[inline]
    pub fn as_str(self) -> Option<&'a [u8]> {
        match self {
            Value::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list; none for anything else.
    #[inline]
    pub fn items(self) -> &'a [Value<'a>] {
        match self {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// The entries of a map; none for anything else.
    #[inline]
    pub fn entries(self) -> &'a [Entry<'a>] {
        match self {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list, or the values of a map.
    #[inline(always)]
    pub fn elements(&self) -> impl Iterator<Item = &'a Value<'a>> + use<'a> {
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// How many items, entries or bytes a list, map or byte slice has.
    #[inline]
    pub fn count(self) -> usize {
        match self {
            Value::List(items) => items.len(),
            Value::Map(entries) => entries.len(),
            Value::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// A map's value for `key`.
    #[inline]
    pub fn get(self, key: Value<'_>) -> Option<Value<'a>> {
        self.lookup(key).copied()
    }

    /// A member of a free-form object, or nil.
    #[inline]
    pub fn member(self, name: &str) -> Value<'a> {
        self.get(Value::Str(name.as_bytes())).unwrap_or(Value::Nil)
    }

    /// The same by reference.
    #[inline]
    pub fn lookup(&self, key: Value<'_>) -> Option<&'a Value<'a>> {
        let entries = self.entries();
        if let (Value::Str(name), ..=FEW_MEMBERS) = (key, entries.len()) {
            for entry in entries {
                if matches!(entry.key, Value::Str(own) if is_same_name(own, name)) {
                    return Some(&entry.value);
                }
            }
            return None;
        }
        search(entries, key)
    }

    /// The order of map keys.
    #[inline(always)]
    pub(crate) fn key_order(self, other: Value<'_>) -> Ordering {
        match (self, other) {
            // Keys mostly differ early, and this spares the call to memcmp.
            (Value::Str(a), Value::Str(b)) => match a.iter().zip(b).take(4).find(|(a, b)| a != b) {
                Some((a, b)) => a.cmp(b),
                None => a.cmp(b),
            },
            (Value::Bool(a), Value::Bool(b)) => a.cmp(&b),
            _ => self.as_int().cmp(&other.as_int()),
        }
    }
}
