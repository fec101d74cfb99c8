//! Values encrypted at rest, and the keys of the API servers that wrote them.
//!
//! Plaintext only ever exists in a worker's buffer. No error quotes a secret.

mod ciphers;
mod file;

use std::path::Path;

use self::ciphers::Decrypt;
use crate::error::Error;

pub(crate) const MAGIC: &[u8] = b"k8s:enc:";
/// A damaged value must not get its content into a report by way of a long key name.
const LABEL_BYTES: usize = 300;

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

/// The EncryptionConfigurations of the API servers that use a store.
///
/// Which server each one belongs to is found out from the values that it decrypts.
pub struct Keyring(Vec<Configuration>);

impl Keyring {
    /// Reads the file that an API server gets as `--encryption-provider-config`, and refuses one
    /// that no server would start with.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self(Vec::new()).and(path)
    }

    /// Adds the file of another API server.
    pub fn and(mut self, path: &Path) -> Result<Self, Error> {
        self.0.push(file::read(path)?);
        Ok(self)
    }

    pub(crate) fn configurations(&self) -> &[Configuration] {
        &self.0
    }
}

/// One server's keys, and the resources that each may read.
pub(crate) struct Configuration(Vec<Entry>);

struct Entry {
    /// Resource and group, either of which may be `*`.
    resources: Vec<(String, String)>,
    keys: Vec<Key>,
    reads_plaintext: bool,
}

struct Key {
    /// `PROVIDER:v1:NAME:`.
    prefix: String,
    decrypt: Decrypt,
}

impl Configuration {
    /// Decrypts a value of this resource into `plaintext`, or says why the server could not either.
    pub(crate) fn open(
        &self,
        (resource, group): (&[u8], &str),
        sealed: Sealed<'_>,
        etcd_key: &[u8],
        plaintext: &mut Vec<u8>,
    ) -> Result<(), String> {
        let own = || self.entries_of(resource, group);
        if decrypt(own(), sealed, etcd_key, plaintext) {
            return Ok(());
        }
        let names_it = |entry: &Entry| {
            entry.keys.iter().any(|key| sealed.body.starts_with(key.prefix.as_bytes()))
        };
        let key = format!("{} key {}", sealed.provider, sealed.key_name);
        Err(if own().any(names_it) {
            format!("{key} does not decrypt it: a wrong key, or damage")
        } else if self.0.iter().any(names_it) {
            unlisted(&key, resource)
        } else {
            format!("{key} is not in the encryption configuration")
        })
    }

    /// Decrypts a value whose resource is not known.
    pub(crate) fn open_with_any_key(
        &self,
        sealed: Sealed<'_>,
        etcd_key: &[u8],
        plaintext: &mut Vec<u8>,
    ) -> bool {
        decrypt(self.0.iter(), sealed, etcd_key, plaintext)
    }

    /// Says why the server would not read a plaintext value of this resource.
    pub(crate) fn admit_plaintext(&self, (resource, group): (&[u8], &str)) -> Result<(), String> {
        let mut own = self.entries_of(resource, group).peekable();
        let is_admitted = own.peek().is_none() || own.any(|entry| entry.reads_plaintext);
        if is_admitted { Ok(()) } else { Err(unlisted("identity", resource)) }
    }

    /// The entries that list the resource, or else its group's wildcard, or else `*.*`.
    fn entries_of(&self, resource: &[u8], group: &str) -> impl Iterator<Item = &Entry> {
        let lists = |entry: &Entry, pattern: (&[u8], &str)| {
            entry
                .resources
                .iter()
                .any(|(resource, group)| (resource.as_bytes(), &**group) == pattern)
        };
        let patterns = [(resource, group), (b"*", group), (b"*", "*")];
        let pattern = patterns.into_iter().find(|&it| self.0.iter().any(|entry| lists(entry, it)));
        self.0.iter().filter(move |entry| pattern.is_some_and(|pattern| lists(entry, pattern)))
    }
}

fn unlisted(provider: &str, resource: &[u8]) -> String {
    let resource = String::from_utf8_lossy(resource);
    format!("the encryption configuration does not list {provider} for {resource}")
}

/// Tries every key of the value's name, since a rotation may give one name to different secrets.
fn decrypt<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    sealed: Sealed<'_>,
    etcd_key: &[u8],
    plaintext: &mut Vec<u8>,
) -> bool {
    entries.flat_map(|entry| &entry.keys).any(|key| {
        plaintext.clear();
        let ciphertext = sealed.body.strip_prefix(key.prefix.as_bytes());
        ciphertext.and_then(|ciphertext| (key.decrypt)(ciphertext, etcd_key, plaintext)).is_some()
    })
}
