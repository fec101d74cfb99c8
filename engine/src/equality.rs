//! Semantic equality over every field, tagged or not, and a hash that agrees with it.
//!
//! Identical bytes are the fast path. Where bytes differ, protobuf structs are opened one level at
//! a time, so an update pays only for the structs on the way to what changed.

use std::hash::{Hash, Hasher};

use crate::scalar::Amount;
use crate::scan::protobuf;
use crate::schema::Dialect;
use crate::value::{Record, Source};
use crate::{Reader, Value};

impl<'a> Reader<'a> {
    /// Whether two values of one type are equal, as by upstream's `equality.Semantic`.
    #[inline(always)]
    pub fn equal(self, a: Value<'a>, b: Value<'a>) -> bool {
        self.same(&a, &b)
    }

    /// The same by reference, which spares hot loops two copies.
    #[inline(always)]
    pub fn same(self, a: &Value<'a>, b: &Value<'a>) -> bool {
        match (a, b) {
            (Value::Nil, Value::Nil) => true,
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            _ => self.equal_otherwise(a, b),
        }
    }

    fn equal_otherwise(self, a: &Value<'a>, b: &Value<'a>) -> bool {
        match (*a, *b) {
            (Value::Struct(a), Value::Struct(b)) => self.equal_structs(a, b),
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same(a, b))
            }
            (Value::Map(a), Value::Map(b)) => {
                a.len() == b.len()
                    && (a.iter().zip(b))
                        .all(|(a, b)| self.same(&a.key, &b.key) && self.same(&a.value, &b.value))
            }
            (Value::Nil, other) | (other, Value::Nil) => is_empty_collection(other),
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::BigUint(a), Value::BigUint(b)) => a == b,
            (Value::Float32(a), Value::Float32(b)) => self.equal_floats(a.into(), b.into()),
            (Value::Float(a), Value::Float(b)) => self.equal_floats(a, b),
            (Value::Bytes(a), Value::Bytes(b)) => a == b,
            (Value::Time(a), Value::Time(b)) | (Value::MicroTime(a), Value::MicroTime(b)) => a == b,
            (Value::Quantity(a), Value::Quantity(b)) => {
                a == b || Amount::of(a, self.arena) == Amount::of(b, self.arena)
            }
            _ => false,
        }
    }

    fn equal_floats(self, a: f64, b: f64) -> bool {
        a == b || (self.schema.dialect == Dialect::Proto && a.is_nan() && b.is_nan())
    }

    /// Whether two values are structs with the same bytes. If so they are equal; if not, they may be.
    #[inline]
    pub(crate) fn identical(self, a: &Value<'a>, b: &Value<'a>) -> bool {
        matches!((a, b), (Value::Struct(a), Value::Struct(b)) if self.identical_structs(a, b))
    }

    #[inline]
    fn identical_structs(self, a: &Record<'a>, b: &Record<'a>) -> bool {
        let comparable = (a.is_protobuf() && b.is_protobuf())
            || (a.source == Source::Json && b.source == Source::Json);
        comparable && self.schema.bytes_decide_equality && a.raw == b.raw
    }

    fn equal_structs(self, a: &'a Record<'a>, b: &'a Record<'a>) -> bool {
        if self.identical_structs(a, b) || std::ptr::eq(a, b) && self.schema.bytes_decide_equality {
            return true;
        }
        if a.holds_only_recorded() && b.holds_only_recorded() {
            // A difference among the recorded fields is found without opening anything.
            let mut recorded = self.fields(a).iter().enumerate().filter(|(_, f)| f.recorded);
            if !recorded.all(|(index, _)| self.equal_fields(a, b, index)) {
                return false;
            }
            // Edits leave the other fields as the bytes have them.
            return self.schema.bytes_decide_equality && a.raw == b.raw
                || self.equal_opened(a, b, |index| !self.fields(a)[index].recorded);
        }
        self.equal_opened(a, b, |_| true)
    }

    fn equal_opened(
        self,
        a: &'a Record<'a>,
        b: &'a Record<'a>,
        undecided: impl Fn(usize) -> bool,
    ) -> bool {
        let (a, b) = (self.open(a), self.open(b));
        (0..self.fields(a).len()).all(|index| !undecided(index) || self.equal_fields(a, b, index))
            // `proto.Equal` counts unknown fields; Kubernetes drops them while decoding.
            && (self.schema.dialect == Dialect::Kubernetes
                || protobuf::unknown_fields(self, a) == protobuf::unknown_fields(self, b))
    }

    #[inline]
    fn equal_fields(self, a: &'a Record<'a>, b: &'a Record<'a>, index: usize) -> bool {
        let absent = a.slot(index).is_nil() && b.slot(index).is_nil();
        // A conditional default follows a sibling, which is compared in its own turn.
        absent || self.equal(self.field_at(a, index), self.field_at(b, index))
    }

    /// Feeds `value` to `hasher` such that equal values hash alike.
    pub(crate) fn hash(self, value: Value<'a>, hasher: &mut impl Hasher) {
        match value {
            Value::Nil | Value::Null => hasher.write_u8(0),
            _ if is_empty_collection(value) => hasher.write_u8(0),
            Value::Bool(b) => hasher.write_u8(1 + u8::from(b)),
            Value::Int(n) => hasher.write_i64(n),
            Value::BigUint(n) => hasher.write_u64(n),
            Value::Float32(x) => hasher.write_u64(float_bits(x.into())),
            Value::Float(x) => hasher.write_u64(float_bits(x)),
            Value::Str(bytes) | Value::Bytes(bytes) => bytes.hash(hasher),
            Value::Time(instant) | Value::MicroTime(instant) => instant.hash(hasher),
            Value::Quantity(text) => Amount::of(text, self.arena).hash(hasher),
            Value::List(items) => {
                hasher.write_usize(items.len());
                items.iter().for_each(|&item| self.hash(item, hasher));
            }
            Value::Map(entries) => {
                hasher.write_usize(entries.len());
                for entry in entries {
                    self.hash(entry.key, hasher);
                    self.hash(entry.value, hasher);
                }
            }
            Value::Struct(record) => {
                let record = self.open(record);
                for index in 0..self.fields(record).len() {
                    self.hash(self.field_at(record, index), hasher);
                }
                if self.schema.dialect == Dialect::Proto {
                    protobuf::unknown_fields(self, record).hash(hasher);
                }
            }
        }
    }
}

fn is_empty_collection(value: Value<'_>) -> bool {
    matches!(value, Value::List([]) | Value::Map([]) | Value::Bytes([]))
}

/// One pattern for both zeros, and one for all NaNs.
fn float_bits(x: f64) -> u64 {
    if x.is_nan() { u64::MAX } else { (x + 0.0).to_bits() }
}
