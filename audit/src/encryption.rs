//! Values encrypted at rest, and the API server's EncryptionConfiguration.
//!
//! Plaintext only ever exists in a worker's buffer. No error quotes the configuration.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::U12;
use aes::cipher::{BlockCipher, BlockDecrypt, BlockDecryptMut, InnerIvInit, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::{AeadInPlace, AesGcm};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crypto_secretbox::XSalsa20Poly1305;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::Error;
use crate::files::{decode_text, yaml};
use crate::limits;

pub(crate) const MAGIC: &[u8] = b"k8s:enc:";
const TAG_BYTES: usize = 16;
/// A damaged value must not get its content into a report by way of a long key name.
const LABEL_BYTES: usize = 300;

/// Replaces the buffer with the plaintext of a ciphertext that is stored under an etcd key.
type Decrypt = Box<dyn Fn(&[u8], &[u8], &mut Vec<u8>) -> Option<()> + Send + Sync>;

/// An encrypted value: `k8s:enc:PROVIDER:VERSION:KEY:` and the ciphertext.
#[derive(Clone, Copy)]
pub(crate) struct Sealed<'a> {
    /// `PROVIDER:VERSION:KEY`.
    pub(crate) label: &'a str,
    pub(crate) provider: &'a str,
    pub(crate) key_name: &'a str,
    /// All that follows `k8s:enc:`.
    body: &'a [u8],
}

impl<'a> Sealed<'a> {
    /// Reads the label of a value that starts with [`MAGIC`].
    pub(crate) fn parse(value: &'a [u8]) -> Option<Self> {
        let body = value.strip_prefix(MAGIC)?;
        let end = memchr::memchr_iter(b':', body).nth(2).filter(|&end| end <= LABEL_BYTES)?;
        let label = str::from_utf8(&body[..end]).ok()?;
        let (provider, key_name) = Self::split(label);
        Some(Self { label, provider, key_name, body })
    }

    /// The provider and key name in a label.
    pub(crate) fn split(label: &str) -> (&str, &str) {
        let mut parts = label.split(':');
        (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default())
    }
}

/// The keys of an EncryptionConfiguration, and the resources that each may read.
pub struct Keyring {
    entries: Vec<Entry>,
}

struct Entry {
    resources: Vec<String>,
    keys: Vec<Key>,
    reads_plaintext: bool,
}

struct Key {
    /// `PROVIDER:v1:NAME:`.
    prefix: String,
    decrypt: Decrypt,
}

impl Keyring {
    /// Reads the file that the API server gets as `--encryption-provider-config`.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let mut text = Vec::new();
        let file = File::open(path).map_err(Error::read(path))?.take(limits::OBJECT_BYTES as u64);
        decode_text(file).read_to_end(&mut text).map_err(Error::read(path))?;
        let json = yaml::convert_one(&text).map_err(|error| {
            Error::input(path, format!("line {}: {}", error.line, error.reason))
        })?;
        let config = serde_json::from_slice::<Config>(&json).ok();
        let config = config.filter(|config| config.kind.starts_with("EncryptionConfig"));
        let shape = "expected an EncryptionConfiguration, with `resources` and their `providers`";
        let entries = config.ok_or_else(|| Error::input(path, shape))?.resources.into_iter();
        let entries = entries.map(Entry::new).collect::<Result<_, _>>();
        Ok(Self { entries: entries.map_err(|reason| Error::input(path, reason))? })
    }

    /// Decrypts into `plaintext`, or says why the server could not either.
    pub(crate) fn open(
        &self,
        sealed: Sealed<'_>,
        etcd_key: &[u8],
        plaintext: &mut Vec<u8>,
    ) -> Result<(), String> {
        let mut is_named = false;
        // Two entries may give one name to different secrets.
        for key in self.entries.iter().flat_map(|entry| &entry.keys) {
            if let Some(ciphertext) = sealed.body.strip_prefix(key.prefix.as_bytes()) {
                is_named = true;
                plaintext.clear();
                if (key.decrypt)(ciphertext, etcd_key, plaintext).is_some() {
                    return Ok(());
                }
            }
        }
        let Sealed { provider, key_name, .. } = sealed;
        Err(match is_named {
            true => {
                format!("{provider} key {key_name} does not decrypt it: a wrong key, or damage")
            }
            false => format!("{provider} key {key_name} is not in the encryption configuration"),
        })
    }

    /// Whether a server with this configuration tries that key, or plaintext, on the resource.
    pub(crate) fn serves(&self, group: &str, resource: &[u8], sealed: Option<Sealed<'_>>) -> bool {
        let listing = |(resource, group): (&'_ [u8], &'_ str), entry: &Entry| {
            entry.resources.iter().any(|listed| {
                let (its_resource, its_group) = listed.split_once('.').unwrap_or((listed, ""));
                its_resource.as_bytes() == resource && its_group == group
            })
        };
        let patterns = [(resource, group), (b"*", group), (b"*", "*")];
        let is_listed = |&pattern: &_| self.entries.iter().any(|entry| listing(pattern, entry));
        let Some(pattern) = patterns.into_iter().find(is_listed) else { return sealed.is_none() };
        self.entries.iter().filter(|entry| listing(pattern, entry)).any(|entry| match sealed {
            Some(sealed) => {
                entry.keys.iter().any(|key| sealed.body.starts_with(key.prefix.as_bytes()))
            }
            None => entry.reads_plaintext,
        })
    }
}

#[derive(Deserialize)]
struct Config {
    kind: String,
    resources: Vec<ResourceConfig>,
}

#[derive(Deserialize)]
struct ResourceConfig {
    resources: Vec<String>,
    providers: Vec<ProviderConfig>,
}

#[derive(Deserialize)]
struct ProviderConfig {
    aescbc: Option<KeysConfig>,
    aesgcm: Option<KeysConfig>,
    secretbox: Option<KeysConfig>,
    identity: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct KeysConfig {
    keys: Vec<KeyConfig>,
}

#[derive(Deserialize)]
struct KeyConfig {
    name: String,
    secret: String,
}

impl Entry {
    fn new(config: ResourceConfig) -> Result<Self, String> {
        let mut entry =
            Self { resources: config.resources, keys: Vec::new(), reads_plaintext: false };
        for ProviderConfig { aescbc, aesgcm, secretbox, identity } in config.providers {
            entry.reads_plaintext |= identity.is_some();
            for (provider, keys) in
                [("aescbc", aescbc), ("aesgcm", aesgcm), ("secretbox", secretbox)]
            {
                for KeyConfig { name, secret } in keys.into_iter().flat_map(|config| config.keys) {
                    let secret = BASE64_STANDARD.decode(secret.replace(['\r', '\n'], "")).ok();
                    let decrypt =
                        secret.and_then(|secret| cipher(provider, &secret)).ok_or_else(|| {
                            let sizes = if provider == "secretbox" { "32" } else { "16, 24 or 32" };
                            format!(
                                "the secret of {provider} key {name} is not {sizes} bytes in base64"
                            )
                        })?;
                    entry.keys.push(Key { prefix: format!("{provider}:v1:{name}:"), decrypt });
                }
            }
        }
        Ok(entry)
    }
}

fn cipher(provider: &str, secret: &[u8]) -> Option<Decrypt> {
    match (provider, secret.len()) {
        ("aescbc", 16) => cbc::<Aes128>(secret),
        ("aescbc", 24) => cbc::<Aes192>(secret),
        ("aescbc", _) => cbc::<Aes256>(secret),
        ("aesgcm", 16) => gcm::<AesGcm<Aes128, U12>>(secret),
        ("aesgcm", 24) => gcm::<AesGcm<Aes192, U12>>(secret),
        ("aesgcm", _) => gcm::<AesGcm<Aes256, U12>>(secret),
        _ => secretbox(secret),
    }
}

fn cbc<C>(secret: &[u8]) -> Option<Decrypt>
where
    C: BlockCipher + BlockDecrypt + KeyInit + Send + Sync + 'static,
{
    let cipher = C::new_from_slice(secret).ok()?;
    Some(Box::new(move |value, _, plaintext| {
        let (iv, blocks) = value.split_at_checked(C::block_size())?;
        plaintext.extend_from_slice(blocks);
        let decryptor = cbc::Decryptor::inner_iv_slice_init(&cipher, iv).ok()?;
        let len = decryptor.decrypt_padded_mut::<Pkcs7>(plaintext).ok()?.len();
        plaintext.truncate(len);
        // CBC is not authenticated, and a wrong key gets the padding right once in 256 tries.
        let starts: [&[u8]; 3] = [dv_engine::Envelope::MAGIC, b"{\"", crate::check::CBOR_MAGIC];
        starts.iter().any(|start| plaintext.starts_with(start)).then_some(())
    }))
}

fn gcm<C: AeadInPlace + KeyInit + Send + Sync + 'static>(secret: &[u8]) -> Option<Decrypt> {
    let cipher = C::new_from_slice(secret).ok()?;
    Some(Box::new(move |value, etcd_key, plaintext| {
        let (nonce, rest) = value.split_at_checked(12)?;
        let (ciphertext, tag) = rest.split_last_chunk::<TAG_BYTES>()?;
        plaintext.extend_from_slice(ciphertext);
        cipher.decrypt_in_place_detached(nonce.into(), etcd_key, plaintext, tag[..].into()).ok()
    }))
}

fn secretbox(secret: &[u8]) -> Option<Decrypt> {
    let cipher = XSalsa20Poly1305::new_from_slice(secret).ok()?;
    Some(Box::new(move |value, _, plaintext| {
        let (nonce, rest) = value.split_at_checked(24)?;
        let (tag, ciphertext) = rest.split_at_checked(TAG_BYTES)?;
        plaintext.extend_from_slice(ciphertext);
        cipher.decrypt_in_place_detached(nonce.into(), b"", plaintext, tag.into()).ok()
    }))
}
