//! The API servers that share a store: whose a row is, what is served from its key, and with which
//! encryption keys it is read.
//!
//! Only for a kube-apiserver is it known what it serves. So only there can a row be wrong for its
//! key or for its resource's encryption; what another server keeps is at worst unchecked.

use ahash::{AHashMap, AHashSet};
use dv_compiler::ir::Kind;
use dv_kubernetes::group_of;

use super::Row;
use super::key::{self, Folder, Key};
use super::prefixes::{FolderNumber, Prefixes};
use crate::encryption::{self, Configuration, Keyring, Sealed};

const CRD_FOLDER: &[u8] = b"/apiextensions.k8s.io/customresourcedefinitions/";

/// Gathers what [`Servers`] needs while the live rows go by.
pub(crate) struct Survey<'a> {
    prefixes: Prefixes,
    configurations: &'a [Configuration],
    crd_folder: memchr::memmem::Finder<'static>,
    crds: Vec<Row<'a>>,
    /// Kept only if there are keys to try on them.
    encrypted: Vec<Row<'a>>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(prefixes: &[String], keyring: Option<&'a Keyring>) -> Self {
        Self {
            prefixes: Prefixes::new(prefixes),
            configurations: keyring.map_or(&[], Keyring::configurations),
            crd_folder: memchr::memmem::Finder::new(CRD_FOLDER),
            crds: Vec::new(),
            encrypted: Vec::new(),
        }
    }

    /// Notes what a row tells, and gives a number that it shares with most rows of its kind.
    pub(crate) fn observe(&mut self, row: &Row<'a>) -> FolderNumber {
        if self.crd_folder.find(row.key).is_some() {
            self.crds.push(*row);
        }
        if !self.configurations.is_empty() && row.value.starts_with(encryption::MAGIC) {
            self.encrypted.push(*row);
        }
        self.prefixes.learn(row).unwrap_or_default()
    }

    /// `kinds` tells which built-in kinds are served.
    pub(crate) fn finish(mut self, kinds: &'a [Kind]) -> Servers<'a> {
        self.prefixes.settle();
        let defined = |row: &Row<'a>| {
            let key = self.prefixes.key(row.key)?;
            let name = str::from_utf8(key.parts().name).ok()?;
            let (resource, group) = name.split_once('.')?;
            Some(((key.server?, group.as_bytes(), resource.as_bytes()), (group, *row)))
        };
        Servers {
            built_in: built_in(kinds),
            custom: self.crds.iter().filter_map(defined).collect(),
            kubernetes: self.pair_configurations(),
            configurations: self.configurations,
            prefixes: self.prefixes,
            crds: self.crds,
        }
    }

    /// Each kube-apiserver, with the configurations that decrypt some value of its.
    fn pair_configurations(&self) -> AHashMap<usize, Vec<&'a Configuration>> {
        let mut pairs = AHashSet::new();
        let mut plaintext = Vec::new();
        for row in &self.encrypted {
            let Some(sealed) = Sealed::parse(row.value) else { continue };
            let server = self.prefixes.key(row.key).and_then(|key| key.server);
            for (index, configuration) in self.configurations.iter().enumerate() {
                if !pairs.contains(&(server, index))
                    && configuration.open_with_any_key(sealed, row.key, &mut plaintext)
                {
                    pairs.insert((server, index));
                }
            }
        }
        let those = |keep: &dyn Fn(usize) -> bool| -> Vec<_> {
            let all = self.configurations.iter().enumerate();
            all.filter_map(|(index, configuration)| keep(index).then_some(configuration)).collect()
        };
        let own = |server| (server, those(&|index| pairs.contains(&(Some(server), index))));
        let mut paired: AHashMap<_, _> = self.prefixes.of_kubernetes().map(own).collect();
        // Keys that open nothing are wrong keys, if only one server is left that they could be for.
        let mut keyless: Vec<_> = paired.values_mut().filter(|own| own.is_empty()).collect();
        if let [only] = &mut keyless[..] {
            **only = those(&|index| pairs.iter().all(|pair| pair.1 != index));
        }
        paired
    }
}

/// The kinds that a release serves, by resource.
fn built_in(kinds: &[Kind]) -> AHashMap<Box<[u8]>, BuiltIn<'_>> {
    let mut resources = AHashMap::<_, BuiltIn<'_>>::new();
    for known in kinds.iter().filter(|known| !known.removed) {
        let (group, kind) = (group_of(&known.api_version), &known.kind);
        if key::is_reserved(group) {
            let resource = resources.entry(key::plural(kind).into_bytes().into());
            let groups = &mut resource.or_insert(BuiltIn { kind, groups: Vec::new() }).groups;
            groups.push(group);
            groups.sort_unstable();
            groups.dedup();
        }
    }
    resources
}

struct BuiltIn<'a> {
    kind: &'a str,
    /// Events are served in two, and are stored and encrypted as the first one's.
    groups: Vec<&'a str>,
}

/// The group and the CRD of each custom resource, by server, group and resource.
type Custom<'a> = AHashMap<(usize, &'a [u8], &'a [u8]), (&'a str, Row<'a>)>;

pub(crate) struct Servers<'a> {
    prefixes: Prefixes,
    /// The kube-apiservers by the number of their prefix, each with its own configurations.
    kubernetes: AHashMap<usize, Vec<&'a Configuration>>,
    configurations: &'a [Configuration],
    built_in: AHashMap<Box<[u8]>, BuiltIn<'a>>,
    custom: Custom<'a>,
    /// The rows that hold CRDs.
    pub(crate) crds: Vec<Row<'a>>,
}

/// A resource that a kube-apiserver reads from the keys of one folder.
#[derive(Clone, Copy)]
pub(crate) struct Served<'a> {
    pub(crate) resource: &'a [u8],
    groups: &'a [&'a str],
    /// `None` for a custom resource.
    pub(crate) kind: Option<&'a str>,
    /// Empty if the server's encryption configuration was not given.
    pub(crate) configurations: &'a [&'a Configuration],
}

impl Servers<'_> {
    /// The key of a row that belongs to an API server.
    pub(crate) fn claim<'r>(&self, row: &Row<'r>) -> Option<Key<'r>> {
        self.prefixes.claim(row)
    }

    /// The key, if it is under a server's prefix.
    pub(crate) fn key<'k>(&self, whole: &'k [u8]) -> Option<Key<'k>> {
        self.prefixes.key(whole)
    }

    /// The folder whose keys are all claimed and served as this one is.
    pub(crate) fn folder(&self, key: Key<'_>) -> Option<Folder> {
        self.prefixes.folder(key)
    }

    /// Every configuration that was given.
    pub(crate) fn configurations(&self) -> &[Configuration] {
        self.configurations
    }

    /// What a kube-apiserver serves from this key, if it is known to serve anything.
    pub(crate) fn served<'s>(&'s self, key: Key<'s>) -> Option<Served<'s>> {
        let (server, parts) = (key.server?, key.parts());
        let (configurations, resource) = (&**self.kubernetes.get(&server)?, parts.resource);
        let is_filed_here = |known: &&BuiltIn<'_>| match known.groups[0] {
            group if key::is_named_in_keys(group) => parts.group == group.as_bytes(),
            _ => parts.group.is_empty(),
        };
        let (kind, groups) = match self.built_in.get(resource).filter(is_filed_here) {
            Some(known) => (Some(known.kind), &known.groups[..]),
            None => (None, std::slice::from_ref(&self.definition(key)?.0)),
        };
        Some(Served { resource, groups, kind, configurations })
    }

    /// The row of the CRD that defines what lies under this key.
    pub(crate) fn crd_of<'s>(&'s self, key: Key<'s>) -> Option<&'s Row<'s>> {
        self.definition(key).map(|(_, row)| row)
    }

    fn definition<'s>(&'s self, key: Key<'s>) -> Option<&'s (&'s str, Row<'s>)> {
        let (custom, parts): (&'s Custom<'s>, _) = (&self.custom, key.parts());
        custom.get(&(key.server?, parts.group, parts.resource))
    }
}

impl Served<'_> {
    pub(crate) fn group(&self) -> &str {
        self.groups[0]
    }

    /// Whether the server could take an object of this type for one of the resource's.
    pub(crate) fn admits(&self, api_version: &str, kind: &str) -> bool {
        let group = group_of(api_version);
        // The kinds of `extensions` moved to other groups and kept their rows.
        let has_moved = group == "extensions" && self.kind.is_some();
        self.kind.is_none_or(|own| own == kind) && (has_moved || self.groups.contains(&group))
    }
}
