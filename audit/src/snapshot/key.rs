//! How an API server names its rows: `PREFIX/[GROUP/]RESOURCE/[NAMESPACE/]NAME`.

use ahash::AHashSet;
use dv_engine::{Envelope, Input};

use super::Row;
use crate::encryption;
use crate::identity::Identity;

const DEFAULT_PREFIX: &str = "/registry";

/// The resources that are not stored under their own name: folder and resource.
const RENAMED: [(&str, &str); 6] = [
    ("minions", "nodes"),
    ("controllers", "replicationcontrollers"),
    ("services/specs", "services"),
    ("services/endpoints", "endpoints"),
    ("ingress", "ingresses"),
    ("podsecuritypolicy", "podsecuritypolicies"),
];

/// The server's own bookkeeping, which no API serves.
const INTERNAL: [&[u8]; 3] = [b"ranges/", b"masterleases/", b"peerserverleases/"];

/// The key prefixes of the API servers that use a store, without a final slash.
pub(crate) struct Prefixes(AHashSet<Box<[u8]>>);

impl Prefixes {
    pub(crate) fn new(given: &[String]) -> Self {
        // The server adds the leading slash if its flag lacks one.
        let rooted = given.iter().map(|prefix| format!("/{}", prefix.trim_matches('/')));
        Self(rooted.map(|prefix| prefix.trim_end_matches('/').as_bytes().into()).collect())
    }

    /// Notes the prefix of a value that only an API server writes.
    ///
    /// In doubt it notes a prefix that is too long, which another row's shorter one then covers.
    pub(crate) fn learn(&mut self, row: &Row<'_>) {
        if self.key(row.key).is_some() || !is_from_api_server(row.value) {
            return;
        }
        let envelope = Envelope::parse(row.value).ok();
        let folder = split_last(row.key).0;
        let (above, last) = split_last(folder);
        let is_namespaced = match &envelope {
            Some(envelope) => {
                Identity::of(Input::Protobuf(envelope.object)).namespace.as_bytes() == last
            }
            None => matches!(split_last(above).1, b"secrets" | b"configmaps"),
        };
        let folder = if is_namespaced { above } else { folder };
        let renamed =
            |(name, _): &(&str, _)| folder.strip_suffix(name.as_bytes())?.strip_suffix(b"/");
        let prefix = RENAMED.iter().find_map(renamed).unwrap_or(split_last(folder).0);
        // An empty prefix claims every key, so a stray row must not pass for one.
        let is_at_root = |envelope: Envelope<'_>| {
            let key = row.key.strip_prefix(b"/").map(|path| Key { whole: row.key, path });
            key.is_some_and(|key| key.parts().is_plural_of(&envelope.type_meta.kind))
        };
        if !prefix.is_empty() || envelope.is_some_and(is_at_root) {
            self.0.insert(prefix.into());
        }
    }

    /// A server that stores JSON leaves no such value.
    pub(crate) fn or_default(self) -> Self {
        if self.0.is_empty() { Self::new(&[DEFAULT_PREFIX.to_owned()]) } else { self }
    }

    /// The key, or `None` if it is under no prefix.
    fn key<'a>(&self, whole: &'a [u8]) -> Option<Key<'a>> {
        let ends_prefix = |&at: &usize| whole[at] == b'/' && self.0.contains(&whole[..at]);
        (0..whole.len()).find(ends_prefix).map(|at| Key { whole, path: &whole[at + 1..] })
    }

    /// The key of a row that belongs to an API server.
    pub(crate) fn claim<'a>(&self, row: &Row<'a>) -> Option<Key<'a>> {
        let anywhere = Key { whole: row.key, path: row.key };
        self.key(row.key).or_else(|| is_from_api_server(row.value).then_some(anywhere))
    }
}

fn is_from_api_server(value: &[u8]) -> bool {
    value.starts_with(Envelope::MAGIC) || value.starts_with(encryption::MAGIC)
}

fn split_last(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', path).map_or((b"", path), |at| (&path[..at], &path[at + 1..]))
}

fn split_first(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'/', path).map_or((path, b""), |at| (&path[..at], &path[at + 1..]))
}

/// The key of an object.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) whole: &'a [u8],
    /// What follows the prefix.
    path: &'a [u8],
}

/// What a key says about its object.
pub(crate) struct KeyParts<'a> {
    /// Empty for the built-in kinds that leave it out.
    group: &'a [u8],
    /// As the API names it.
    pub(crate) resource: &'a [u8],
    pub(crate) namespace: &'a [u8],
    pub(crate) name: &'a [u8],
}

impl<'a> Key<'a> {
    pub(crate) fn is_internal(self) -> bool {
        INTERNAL.iter().any(|folder| self.path.starts_with(folder))
    }

    pub(crate) fn parts(self) -> KeyParts<'a> {
        let renamed = RENAMED.iter().find_map(|(folder, resource)| {
            let rest = self.path.strip_prefix(folder.as_bytes())?.strip_prefix(b"/")?;
            Some((resource.as_bytes(), rest))
        });
        let (group, (resource, rest)) = match renamed.unwrap_or_else(|| split_first(self.path)) {
            (group, rest) if group.contains(&b'.') => (group, split_first(rest)),
            built_in => (&b""[..], built_in),
        };
        let (namespace, name) = split_last(rest);
        KeyParts { group, resource, namespace, name }
    }

    /// Whether the server would look here for an object of this kind, namespace and name.
    pub(crate) fn agrees_with(self, kind: &str, namespace: &[u8], name: &[u8]) -> bool {
        let Some(folder) = self.whole.strip_suffix(name).and_then(|key| key.strip_suffix(b"/"))
        else {
            return false;
        };
        if !namespace.is_empty() {
            return split_last(folder).1 == namespace;
        }
        // Under a prefix that lies within another, the parts are off by some segments.
        let parts = self.parts();
        parts.namespace.is_empty() || !parts.may_hold(kind)
    }
}

impl KeyParts<'_> {
    /// Whether the resource can be that of `kind`. A custom resource's plural can be anything.
    pub(crate) fn may_hold(&self, kind: &str) -> bool {
        !self.group.is_empty() || self.is_plural_of(kind)
    }

    /// Whether the resource is one without a group, named after `kind`.
    pub(crate) fn is_plural_of(&self, kind: &str) -> bool {
        let stem = kind.strip_suffix('y').unwrap_or(kind).as_bytes();
        let Some((start, ending)) = self.resource.split_at_checked(stem.len()) else {
            return false;
        };
        matches!(ending, b"" | b"s" | b"es" | b"ies" | b"ys")
            && start.eq_ignore_ascii_case(stem)
            && self.group.is_empty()
    }
}
