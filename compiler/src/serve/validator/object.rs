//! The forms in which a server can hand over an object.

use std::fmt;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use dv_engine::Input;

use super::Error;

/// An object to validate: its bytes, or a value that can produce them.
///
/// Bytes are fastest. A value is first written to the thread's scratch memory.
#[derive(Clone, Copy)]
pub struct Object<'a>(Form<'a>);

#[derive(Clone, Copy)]
enum Form<'a> {
    Bytes(Input<'a>),
    #[cfg(feature = "prost")]
    Message(&'a (dyn WriteProtobuf + Sync)),
    Value(&'a (dyn WriteJson + Sync)),
}

impl<'a> Object<'a> {
    /// A protobuf message, without gRPC's framing or Kubernetes' [envelope](dv_engine::Envelope).
    pub fn protobuf(bytes: &'a [u8]) -> Self {
        Self(Form::Bytes(Input::Protobuf(bytes)))
    }

    /// A JSON document.
    pub fn json(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self(Form::Bytes(Input::Json(bytes.as_ref())))
    }

    /// A prost message.
    #[cfg(feature = "prost")]
    pub fn message(message: &'a impl prost::Message) -> Self {
        Self(Form::Message(message))
    }

    /// Anything that serializes to the type's JSON, such as a `k8s-openapi` object.
    pub fn value(value: &'a (impl serde::Serialize + Sync)) -> Self {
        Self(Form::Value(value))
    }

    /// Its bytes. A value is written to `arena`.
    #[inline]
    pub fn input(self, arena: &'a Bump) -> Result<Input<'a>, Error> {
        match self.0 {
            Form::Bytes(input) => Ok(input),
            #[cfg(feature = "prost")]
            Form::Message(message) => Ok(Input::Protobuf(message.write(arena))),
            Form::Value(value) => Ok(Input::Json(value.write(arena)?)),
        }
    }
}

/// Shows no content, which may be secret.
impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").finish_non_exhaustive()
    }
}

#[cfg(feature = "prost")]
trait WriteProtobuf {
    fn write<'a>(&self, arena: &'a Bump) -> &'a [u8];
}

#[cfg(feature = "prost")]
impl<M: prost::Message> WriteProtobuf for M {
    fn write<'a>(&self, arena: &'a Bump) -> &'a [u8] {
        let bytes = arena.alloc_slice_fill_copy(self.encoded_len(), 0);
        self.encode_raw(&mut &mut *bytes);
        bytes
    }
}

trait WriteJson {
    fn write<'a>(&self, arena: &'a Bump) -> serde_json::Result<&'a [u8]>;
}

impl<T: serde::Serialize> WriteJson for T {
    fn write<'a>(&self, arena: &'a Bump) -> serde_json::Result<&'a [u8]> {
        let mut bytes = BumpVec::with_capacity_in(1024, arena);
        serde_json::to_writer(&mut bytes, self).map(|()| bytes.into_bump_slice())
    }
}
