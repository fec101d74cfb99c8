//! Finds the key prefixes of the API servers that use a store, from the rows under them.
//!
//! A row is proof of a prefix if its key ends as a server would end it for that object:
//! `/blue/pods/shop/web` for a Pod in `shop`. Of several such prefixes, the longest wins. A protobuf
//! or encrypted value under any other key is only a hint, which may be some segments too long. Hints
//! count where no proof does, and of several the shortest wins.

use ahash::AHashMap;
use dv_engine::{Envelope, Input, TypeMeta};
use dv_kubernetes::group_of;

use super::Row;
use super::key::{self, DEFAULT_PREFIX, Folder, Key, RENAMED, split_first, split_last};
use crate::encryption;
use crate::identity::Identity;

/// A deeper prefix is not learned, so that a key made of slashes takes linear time.
const MOST_SEGMENTS: usize = 16;

/// Tells the first few hundred folders apart, and then starts over.
pub(super) type FolderNumber = u8;

/// How a prefix came to be known, from the least certain.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Evidence {
    Hint,
    Proof,
    Given,
}

struct Prefix {
    number: usize,
    evidence: Evidence,
    /// It holds Kubernetes' own kinds, and so belongs to a kube-apiserver.
    is_kubernetes: bool,
}

/// The prefixes, without a final slash.
#[derive(Default)]
pub(super) struct Prefixes {
    known: AHashMap<Box<[u8]>, Prefix>,
    /// How many slashes the deepest of them holds.
    depth: usize,
    /// A bit for the length of each, modulo 64, which spares most lookups of what is no prefix.
    lengths: u64,
    /// Each prefix with the first segment of a row that proved it. Rows under these teach nothing.
    settled: AHashMap<Box<[u8]>, FolderNumber>,
}

impl Prefixes {
    pub(super) fn new(given: &[String]) -> Self {
        let mut prefixes = Self::default();
        for prefix in given {
            // The server adds the leading slash if its flag lacks one.
            let rooted = format!("/{}", prefix.trim_matches('/'));
            prefixes.add(rooted.trim_end_matches('/').as_bytes(), Evidence::Given, false);
        }
        prefixes
    }

    /// Notes what a live row tells. If its folder is settled already, this gives that one's number.
    pub(super) fn learn(&mut self, row: &Row<'_>) -> Option<FolderNumber> {
        if let Some(key) = self.key(row.key) {
            let (first, rest) = split_first(key.path);
            let is_custom = || first.contains(&b'.') && slashes(rest).nth(2).is_none();
            let folder = &row.key[..row.key.len() - key.path.len() + first.len()];
            let number = self.settled.get(folder).copied();
            if number.is_some() || is_custom() && !is_from_api_server(row.value) {
                return number;
            }
        }
        let (prefix, evidence, is_kubernetes) = read(row)?;
        // An empty prefix claims every key, so a stray row must not pass for one.
        if prefix.is_empty() && evidence == Evidence::Hint
            || slashes(prefix).nth(MOST_SEGMENTS).is_some()
        {
            return None;
        }
        self.add(prefix, evidence, is_kubernetes);
        if is_kubernetes {
            let first = split_first(&row.key[prefix.len() + 1..]).0;
            let number = (self.settled.len() + 1) as FolderNumber;
            self.settled.entry(row.key[..prefix.len() + 1 + first.len()].into()).or_insert(number);
        }
        None
    }

    /// Ends the learning.
    pub(super) fn settle(&mut self) {
        // An encrypted custom resource whose plural is `secrets` makes its group look like a prefix.
        let is_group = |path: &[u8], prefix: &Prefix| {
            let (above, last) = split_last(path);
            prefix.evidence != Evidence::Given
                && last.contains(&b'.')
                && !above.is_empty()
                && self.known.get(above).is_some_and(|above| above.is_kubernetes)
        };
        let groups = self.known.iter().filter(|(path, prefix)| is_group(path, prefix));
        let groups: Vec<_> = groups.map(|(path, _)| path.clone()).collect();
        groups.iter().for_each(|group| _ = self.known.remove(group));
        if self.known.is_empty() {
            self.add(DEFAULT_PREFIX.as_bytes(), Evidence::Proof, true);
        }
    }

    fn add(&mut self, path: &[u8], evidence: Evidence, is_kubernetes: bool) {
        if let Some(known) = self.known.get_mut(path) {
            known.evidence = known.evidence.max(evidence);
            known.is_kubernetes |= is_kubernetes;
        } else {
            let number = self.known.len();
            self.known.insert(path.into(), Prefix { number, evidence, is_kubernetes });
            self.depth = self.depth.max(slashes(path).count());
            self.lengths |= 1 << (path.len() % 64);
        }
    }

    /// The numbers of the prefixes that belong to a kube-apiserver.
    pub(super) fn of_kubernetes(&self) -> impl Iterator<Item = usize> {
        self.known.values().filter(|prefix| prefix.is_kubernetes).map(|prefix| prefix.number)
    }

    /// The key, or `None` if it is under no prefix.
    pub(super) fn key<'a>(&self, whole: &'a [u8]) -> Option<Key<'a>> {
        let mut found = None;
        for at in slashes(whole).take(self.depth + 1) {
            if self.lengths >> (at % 64) & 1 == 1
                && let Some(prefix) = self.known.get(&whole[..at])
                && (found.is_none() || prefix.evidence > Evidence::Hint)
            {
                found = Some(Key { whole, path: &whole[at + 1..], server: Some(prefix.number) });
            }
        }
        found
    }

    /// The folder of a key, unless another prefix lies within it.
    pub(super) fn folder(&self, key: Key<'_>) -> Option<Folder> {
        let holds_prefix = |it: &Folder| self.known.keys().any(|path| path.starts_with(it.start()));
        Folder::of(key).filter(|it| key.server.is_some() && !holds_prefix(it))
    }

    /// The key of a row that belongs to an API server.
    pub(super) fn claim<'a>(&self, row: &Row<'a>) -> Option<Key<'a>> {
        let key = self.key(row.key);
        if is_from_api_server(row.value) {
            return key.or(Some(Key { whole: row.key, path: row.key, server: None }));
        }
        // No resource is read from right under a prefix, where kine keeps its `health`.
        key.filter(|key| key.path.contains(&b'/'))
    }
}

fn slashes(path: &[u8]) -> impl Iterator<Item = usize> {
    path.iter().enumerate().filter_map(|(at, &byte)| (byte == b'/').then_some(at))
}

fn is_from_api_server(value: &[u8]) -> bool {
    value.starts_with(Envelope::MAGIC) || value.starts_with(encryption::MAGIC)
}

/// The prefix that a row points to, how surely, and whether the row is one of Kubernetes' own.
fn read<'a>(row: &Row<'a>) -> Option<(&'a [u8], Evidence, bool)> {
    let folder = split_last(row.key).0;
    let (above, last) = split_last(folder);
    let (type_meta, input) = match Envelope::parse(row.value) {
        Ok(envelope) => (envelope.type_meta(), Input::Protobuf(envelope.object)),
        Err(_) if is_from_api_server(row.value) => {
            return Some(match split_resource(above) {
                (prefix, b"secrets" | b"configmaps") if !prefix.is_empty() => {
                    (prefix, Evidence::Proof, true)
                }
                _ => (split_resource(folder).0, Evidence::Hint, false),
            });
        }
        Err(_) => (TypeMeta::of_json(row.value).ok()?, Input::Json(row.value)),
    };
    let group = group_of(&type_meta.api_version);
    let is_kubernetes = !type_meta.api_version.is_empty() && key::is_reserved(group);
    // Other clients of etcd, such as Calico, also store JSON that names a kind.
    if !is_kubernetes && !is_from_api_server(row.value) {
        return None;
    }
    let is_namespaced = Identity::of(input).namespace.as_bytes() == last;
    let (prefix, resource) = split_resource(if is_namespaced { above } else { folder });
    if resource != key::plural(&type_meta.kind).as_bytes() || !row.key.starts_with(b"/") {
        return is_from_api_server(row.value).then_some((prefix, Evidence::Hint, false));
    }
    let (outer, last) = split_last(prefix);
    let names_group = group.contains('.') && last == group.as_bytes();
    Some((if names_group { outer } else { prefix }, Evidence::Proof, is_kubernetes))
}

/// What comes before a resource's folder, and the resource as the API names it.
fn split_resource(folder: &[u8]) -> (&[u8], &[u8]) {
    let renamed = RENAMED.iter().find_map(|(name, resource)| {
        Some((folder.strip_suffix(name.as_bytes())?.strip_suffix(b"/")?, resource.as_bytes()))
    });
    renamed.unwrap_or_else(|| split_last(folder))
}
