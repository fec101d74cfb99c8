//! The scanners. Each accepts and refuses what upstream's decoder does, at any depth.
//!
//! A [`Reader`] belongs with them, since it decodes on demand what a scan has passed over.

mod cbor;
mod envelope;
mod error;
pub(crate) mod json;
mod prepared;
pub(crate) mod protobuf;
mod reader;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

pub use envelope::{Envelope, TypeMeta};
pub use error::{DecodeError, DecodeErrorKind};
pub use prepared::Schema;
pub use reader::Reader;

use crate::schema::Shape;
use crate::{Entry, Value};

/// How deeply structs, lists and maps may nest. Even unoptimised, this fits a 2 MiB stack.
pub const MAX_DEPTH: u32 = 200;

/// A serialized object.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// A protobuf message, without Kubernetes' [`Envelope`].
    Protobuf(&'a [u8]),
    /// A JSON document.
    Json(&'a [u8]),
    /// A CBOR document, as custom resources may be stored.
    Cbor(&'a [u8]),
}

impl Input<'_> {
    /// The tag that the API server puts in front of CBOR, by which it is told from JSON.
    pub const CBOR_MAGIC: &'static [u8] = b"\xd9\xd9\xf7";

    /// Whether it is sure to be a JSON object that decodes as a free-form value. If not, it may still be.
    pub fn is_plain_json_object(self) -> bool {
        matches!(self, Self::Json(bytes) if json::Lexer::new(bytes).is_plain_object())
    }
}

#[inline]
pub(crate) fn scan<'a>(
    reader: Reader<'a>,
    shape: &Shape,
    input: Input<'a>,
) -> Result<Value<'a>, DecodeError> {
    match (input, shape) {
        (Input::Protobuf(bytes), Shape::Message(id)) => {
            protobuf::scan(reader, *id, bytes).map(Value::Struct)
        }
        (Input::Protobuf(_), _) => Err(DecodeError::new(DecodeErrorKind::NoProtobufForm, 0)),
        (Input::Json(bytes), _) => json::scan(reader, shape, bytes),
        (Input::Cbor(bytes), _) => cbor::scan(reader, shape, bytes),
    }
}

/// Makes a map of entries in input order. A repeated key keeps its last value.
#[inline(always)]
fn finish_map<'a>(entries: &'a [Entry<'a>], arena: &'a Bump) -> Value<'a> {
    // Go writes maps in key order.
    let sorted = entries.is_sorted_by(|a, b| a.key.key_order(b.key).is_lt());
    Value::Map(if sorted { entries } else { sort_entries(entries, arena) })
}

fn sort_entries<'a>(entries: &[Entry<'a>], arena: &'a Bump) -> &'a [Entry<'a>] {
    // A stable sort would allocate, so positions break the ties, last first.
    let mut order = BumpVec::from_iter_in(0..entries.len(), arena);
    order.sort_unstable_by(|&a, &b| entries[a].key.key_order(entries[b].key).then(b.cmp(&a)));
    order.dedup_by(|a, b| entries[*a].key.key_order(entries[*b].key).is_eq());
    arena.alloc_slice_fill_iter(order.iter().map(|&position| entries[position]))
}
