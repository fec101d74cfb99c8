//! How an API server names its rows: `PREFIX/[GROUP/]RESOURCE/[NAMESPACE/]NAME`.

use dv_engine::lowering::is_same_name;

/// The resources that are not stored under their own name: folder and resource.
pub(super) const RENAMED: [(&str, &str); 6] = [
    ("minions", "nodes"),
    ("controllers", "replicationcontrollers"),
    ("services/specs", "services"),
    ("services/endpoints", "endpoints"),
    ("ingress", "ingresses"),
    ("podsecuritypolicy", "podsecuritypolicies"),
];

/// The server's own bookkeeping, which no API serves.
const INTERNAL: [&[u8]; 3] = [b"ranges/", b"masterleases/", b"peerserverleases/"];

/// The built-in groups whose keys name the group, as those of custom resources do.
const GROUPS_IN_KEYS: [&str; 2] = ["apiextensions.k8s.io", "apiregistration.k8s.io"];

/// What `--etcd-prefix` defaults to.
pub(super) const DEFAULT_PREFIX: &str = "/registry";

/// What the keys of a resource start with under the default prefix.
#[cfg(feature = "cluster")]
pub(crate) fn default_folder(group: &str, resource: &str, is_built_in: bool) -> String {
    if !is_built_in || is_named_in_keys(group) {
        return format!("{DEFAULT_PREFIX}/{group}/{resource}/");
    }
    let renamed = RENAMED.iter().find(|(_, own)| *own == resource);
    format!("{DEFAULT_PREFIX}/{}/", renamed.map_or(resource, |(folder, _)| folder))
}

/// Whether the keys of a built-in group name it.
pub(crate) fn is_named_in_keys(group: &str) -> bool {
    GROUPS_IN_KEYS.contains(&group)
}

/// Whether a group's name is one that Kubernetes keeps for itself.
pub(super) fn is_reserved(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

/// The resource of a built-in kind: `networkpolicies` of `NetworkPolicy`.
pub(crate) fn plural(kind: &str) -> String {
    let kind = kind.to_ascii_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if kind.ends_with('s') => kind + "es",
        _ => kind + "s",
    }
}

pub(super) fn split_last(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', path).map_or((b"", path), |at| (&path[..at], &path[at + 1..]))
}

pub(super) fn split_first(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'/', path).map_or((path, b""), |at| (&path[..at], &path[at + 1..]))
}

/// The key of an object.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) whole: &'a [u8],
    /// What follows the prefix.
    pub(super) path: &'a [u8],
    /// The number of the prefix, or `None` if the key is under none.
    pub(super) server: Option<usize>,
}

/// The keys of one resource under one prefix, all of which a server reads in the same way.
pub(crate) struct Folder {
    start: Box<[u8]>,
    prefix_bytes: usize,
    server: Option<usize>,
}

impl Folder {
    /// The folder of a key, unless one of another resource lies within it.
    pub(super) fn of(key: Key<'_>) -> Option<Self> {
        let KeyParts { namespace, name, .. } = key.parts();
        let below = name.len() + if namespace.is_empty() { 0 } else { namespace.len() + 1 };
        let path = key.path[..key.path.len() - below].strip_suffix(b"/")?;
        let holds = |(folder, _): &(&str, _)| {
            folder.as_bytes().strip_prefix(path).is_some_and(|rest| rest.starts_with(b"/"))
        };
        (!name.is_empty() && !RENAMED.iter().any(holds)).then(|| Self {
            start: key.whole[..key.whole.len() - below].into(),
            prefix_bytes: key.whole.len() - key.path.len(),
            server: key.server,
        })
    }

    pub(super) fn start(&self) -> &[u8] {
        &self.start
    }

    /// The key, if it is in this folder.
    #[inline]
    pub(crate) fn key<'a>(&self, whole: &'a [u8]) -> Option<Key<'a>> {
        is_same_name(whole.get(..self.start.len())?, &self.start).then(|| Key {
            whole,
            path: &whole[self.prefix_bytes..],
            server: self.server,
        })
    }
}

/// What a key says about its object.
pub(crate) struct KeyParts<'a> {
    /// Empty for the built-in kinds that leave it out.
    pub(crate) group: &'a [u8],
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
            built_in => (&self.path[..0], built_in),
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
        // Under a prefix that is not known, the parts are off by some segments.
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
