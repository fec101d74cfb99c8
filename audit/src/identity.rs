//! An object's namespace and name, read without a schema.

use dv_engine::wire::{self, Payload};
use dv_engine::{Input, TypeMeta};

use crate::json_path::JsonLevels;

pub(crate) const GARBLED_TYPE: &str = "its apiVersion or kind is garbled";

/// In a damaged envelope any of the object's bytes, a Secret's too, can end up as its type, which
/// reports print. Such bytes hold protobuf's tags and lengths, and no real type does.
pub(crate) fn is_garbled(TypeMeta { api_version, kind }: &TypeMeta<'_>) -> bool {
    let is_odd = |text: &str| text.bytes().fold(false, |odd, byte| odd | !byte.is_ascii_graphic());
    is_odd(api_version) || is_odd(kind)
}

/// What cannot be read is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Identity {
    pub(crate) fn of(input: Input<'_>) -> Self {
        match input {
            Input::Json(json) => Self::of_json(&String::from_utf8_lossy(json)),
            Input::Protobuf(message) => Self::of_protobuf(message),
            // Only snapshots hold CBOR, and there the key tells.
            Input::Cbor(_) => Self::default(),
        }
    }

    fn of_json(json: &str) -> Self {
        let mut levels = JsonLevels::default();
        let metadata = levels.child(json, "metadata");
        let mut text = |name| serde_json::from_str(levels.child(metadata?, name)?).ok();
        Self {
            namespace: text("namespace").unwrap_or_default(),
            name: text("name").unwrap_or_default(),
        }
    }

    /// Every Kubernetes kind has its `ObjectMeta` in field 1.
    fn of_protobuf(message: &[u8]) -> Self {
        let mut identity = Self::default();
        let mut read = |number, payload: Payload<'_>| match (number, payload) {
            (1, Payload::Bytes(name)) => identity.name = String::from_utf8_lossy(name).into(),
            (3, Payload::Bytes(name)) => identity.namespace = String::from_utf8_lossy(name).into(),
            _ => {}
        };
        wire::fields(message, |number, payload| {
            if let (1, Payload::Bytes(metadata)) = (number, payload) {
                wire::fields(metadata, &mut read);
            }
        });
        identity
    }
}
