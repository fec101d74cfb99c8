//! A stored value, from its bytes down to the object: decrypted, unwrapped, and held against its key.

use dv_engine::{DecodeError, Envelope, Input, TypeMeta};

use super::Row;
use super::key::Key;
use super::servers::{Served, Servers};
use crate::encryption::{self, Configuration, Sealed};
use crate::finding::Finding;
use crate::identity::{GARBLED_TYPE, is_garbled};

/// The object in a stored value.
pub(crate) struct Opened<'a> {
    pub(crate) type_meta: TypeMeta<'a>,
    pub(crate) input: Input<'a>,
    /// Where the object starts in the value.
    pub(crate) offset: usize,
}

impl Servers<'_> {
    /// The object that the row's server would read from it, or why there is none.
    pub(crate) fn open<'a>(
        &self,
        row: &Row<'a>,
        key: Key<'_>,
        plaintext: &'a mut Vec<u8>,
    ) -> Result<Opened<'a>, Finding> {
        self.open_as(self.served(key), row, plaintext)
    }

    /// The object in a row, if any key decrypts it, even one that its server would refuse.
    pub(crate) fn open_anyway<'a>(
        &self,
        row: &Row<'a>,
        plaintext: &'a mut Vec<u8>,
    ) -> Result<Opened<'a>, Finding> {
        self.open_as(None, row, plaintext)
    }

    #[inline]
    fn open_as<'a>(
        &self,
        served: Option<Served<'_>>,
        row: &Row<'a>,
        plaintext: &'a mut Vec<u8>,
    ) -> Result<Opened<'a>, Finding> {
        let keyed = served.filter(|served| !served.configurations.is_empty());
        let opened = if row.value.starts_with(encryption::MAGIC) {
            self.decrypt(row, keyed, plaintext)?;
            unwrap(plaintext)?
        } else {
            if let Some(served) = keyed {
                with_any(served, |configuration, resource| {
                    configuration.admit_plaintext(resource)
                })?;
            }
            unwrap(row.value)?
        };
        let TypeMeta { api_version, kind } = &opened.type_meta;
        match served {
            Some(served) if !served.admits(api_version, kind) => {
                let resource = String::from_utf8_lossy(served.resource);
                let reason = format!("a {kind} of {api_version} is stored among the {resource}");
                Err(Finding::undecodable(reason))
            }
            _ => Ok(opened),
        }
    }

    /// `served` is given if both the row's resource and its server's configuration are known.
    fn decrypt(
        &self,
        row: &Row<'_>,
        served: Option<Served<'_>>,
        plaintext: &mut Vec<u8>,
    ) -> Result<(), Finding> {
        let sealed = Sealed::parse(row.value);
        let sealed = sealed.ok_or_else(|| Finding::undecodable("a malformed encryption prefix"))?;
        let Sealed { provider, key_name, .. } = sealed;
        let remedy = match (served, self.configurations()) {
            _ if provider == "kms" => "only the KMS can decrypt it",
            (Some(served), _) => {
                return with_any(served, |configuration, resource| {
                    configuration.open(resource, sealed, row.key, plaintext)
                });
            }
            (None, []) => "pass --encryption-config",
            (None, all)
                if all.iter().any(|it| it.open_with_any_key(sealed, row.key, plaintext)) =>
            {
                return Ok(());
            }
            (None, _) => "pass --encryption-config again, for the API server that wrote it",
        };
        Err(Finding::unchecked(format!("encrypted with {provider} key {key_name}"), Some(remedy)))
    }
}

/// Succeeds if `attempt` does with one of the server's configurations.
fn with_any(
    served: Served<'_>,
    mut attempt: impl FnMut(&Configuration, (&[u8], &str)) -> Result<(), String>,
) -> Result<(), Finding> {
    let mut outcome = Ok(());
    for configuration in served.configurations {
        outcome = attempt(configuration, (served.resource, served.group()));
        if outcome.is_ok() {
            break;
        }
    }
    outcome.map_err(Finding::undecodable)
}

fn unwrap(value: &[u8]) -> Result<Opened<'_>, Finding> {
    let refused = |error: DecodeError| Finding::of_decode_error(&error, error.to_string());
    let (type_meta, input, offset) = if value.starts_with(Envelope::MAGIC) {
        let envelope @ Envelope { object, offset, .. } = Envelope::parse(value).map_err(refused)?;
        let type_meta = envelope.type_meta();
        if is_garbled(&type_meta) {
            return Err(Finding::undecodable(GARBLED_TYPE));
        }
        (type_meta, Input::Protobuf(object), offset)
    } else if value.trim_ascii_start().starts_with(b"{") {
        (TypeMeta::of_json(value).map_err(refused)?, Input::Json(value), 0)
    } else if value.starts_with(Input::CBOR_MAGIC) {
        (TypeMeta::of_cbor(value).map_err(refused)?, Input::Cbor(value), 0)
    } else {
        return Err(Finding::undecodable("neither Kubernetes protobuf, JSON nor CBOR"));
    };
    if type_meta.kind.is_empty() || type_meta.api_version.is_empty() {
        return Err(Finding::undecodable("it names no apiVersion and kind"));
    }
    Ok(Opened { type_meta, input, offset })
}
