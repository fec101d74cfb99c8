//! Structure-aware objects: values drawn from a pack's types, and their encodings.
//!
//! Nothing here uses dv's tag parser, schema tables or scanners, so a mistake in those cannot hide
//! by being made on both sides.

mod damage;
mod json;
mod protobuf;
mod shapes;
mod special;
mod text;
mod values;
mod well_known;

pub(crate) use damage::damage;
pub(crate) use shapes::{Field, Form, ShapeId, Shapes, options};
pub(crate) use special::Special;
pub(crate) use values::Generator;

use crate::Choices;
use dv_compiler::ir::Kind;
use shapes::Wire;

/// A value as an encoder would be handed it.
#[derive(Clone, Debug)]
pub(crate) enum Value<'s> {
    /// `null` in JSON; nothing, or an empty element, in protobuf.
    Null,
    Bool(bool),
    Integer(i128, Wire),
    Float(f64, Wire),
    Text(Vec<u8>),
    Bytes(Vec<u8>),
    List(Vec<Value<'s>>),
    Map(Vec<(Value<'s>, Value<'s>)>),
    /// The fields that are written, in the order that they are written.
    Struct(Vec<(&'s Field, Value<'s>)>),
    /// A type with its own codec: its JSON, and the contents of its message.
    Spelled(Vec<u8>, Vec<u8>),
}

/// How far a value may stray from what a client writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Manner {
    /// It means the same in every encoding.
    Portable,
    /// It may repeat fields and keys, and hold nulls, empty collections and invalid UTF-8.
    Wild,
    /// It may also hold values that their types cannot decode.
    Broken,
}

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// JSON.
    Json,
    /// Protobuf, in Kubernetes' envelope.
    Protobuf,
}

impl Value<'_> {
    /// Encodes the value, with a kind as the API server stores it. Every other time the spelling is
    /// varied in ways that keep its meaning.
    pub(crate) fn encode(
        &self,
        encoding: Encoding,
        kind: Option<&Kind>,
        choices: &mut Choices<'_>,
    ) -> Vec<u8> {
        let mut none = Choices::new(&[]);
        match (encoding, choices.one_in(2)) {
            (Encoding::Json, true) => json::encode(self, kind, choices),
            (Encoding::Json, false) => json::encode(self, kind, &mut none),
            (Encoding::Protobuf, true) => protobuf::encode(self, kind, choices),
            (Encoding::Protobuf, false) => protobuf::encode(self, kind, &mut none),
        }
    }
}
