//! What the servers say about each kind. A kind is looked up when its first object turns up.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ahash::{AHashMap, RandomState};
use dv_compiler::Rules;
use dv_engine::lowering::is_same_name;
use dv_engine::{Input, TypeMeta};
use dv_kubernetes::{Route, Server, group_of};
use hashbrown::HashTable;

use super::crds::Crds;
use super::kinds::KindFilter;
use super::servers::Servers;
use super::side::Side;
use super::type_name;
use crate::error::Error;
use crate::finding::{Check, Subject};
use crate::options::{Audit, Options};
use crate::snapshot::{Folder, Key};

/// Shared by all workers.
pub(crate) struct Catalog<'a> {
    pub(crate) options: &'a Options,
    pub(crate) crds: Crds,
    pub(super) servers: Servers,
    /// Where the documents of files are sent: `/` for the object itself, or such as `/status`.
    pub(super) subresource: String,
    rules: &'a Rules,
    kinds: KindFilter,
    /// The type of documents that name none. Without an `apiVersion`, `kind` is a full type name.
    fallback: Option<TypeMeta<'a>>,
    targets: Mutex<AHashMap<(String, String), Arc<Target>>>,
}

/// One kind in one version.
pub(super) struct Target {
    pub(super) api_version: String,
    pub(super) kind: String,
    /// The `kind` as it was asked for, which may be a full type name.
    name: String,
    pub(super) current: Side,
    /// Under the baseline, and then under each release between. Only an object with a finding needs them.
    earlier: OnceLock<Vec<Side>>,
    /// Whether the filters select its objects: those in protobuf, and the others.
    selected: [bool; 2],
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(
        audit: &'a Audit<'a>,
        type_name: Option<&str>,
        subresource: Option<&str>,
    ) -> Result<Self, Error> {
        let (options, rules) = (&audit.options, audit.rules);
        Ok(Self {
            options,
            servers: Servers::new(audit)?,
            fallback: type_name.map(|name| type_name::resolve(rules.pack(), name)).transpose()?,
            crds: Crds::given(&options.crds)?,
            subresource: format!("/{}", subresource.unwrap_or_default().trim_matches('/')),
            rules,
            kinds: KindFilter::new(&options.kinds, rules),
            targets: Mutex::default(),
        })
    }

    /// The type of a document that claims to be `named`.
    pub(super) fn type_of<'d>(&'d self, named: TypeMeta<'d>) -> Option<TypeMeta<'d>> {
        if named.kind.is_empty() { self.fallback.clone() } else { Some(named) }
    }

    /// The built-in kind that a key's resource holds, for a value that does not tell.
    pub(super) fn kind_under(&self, key: Key<'_>) -> Option<&'a str> {
        let parts = key.parts();
        self.rules
            .kinds()
            .iter()
            .map(|known| known.kind.as_str())
            .find(|kind| parts.is_plural_of(kind))
    }

    /// Whether the filter may select the object under a key, for a value that does not tell its kind.
    pub(super) fn may_select(&self, key: Key<'_>) -> bool {
        let parts = key.parts();
        let mut held = self.rules.kinds().iter().filter(|known| parts.is_plural_of(&known.kind));
        self.kinds.is_empty()
            || !parts.group.is_empty()
            || held.any(|it| self.kinds.selects(&it.api_version, &it.kind, &[]))
    }

    /// Whether a CRD could define this kind, be it known to the rules or not.
    pub(crate) fn is_custom(&self, api_version: &str, kind: &str) -> bool {
        let group = group_of(api_version);
        match self.rules.kind(api_version, kind) {
            Some(_) => group.contains('.') && !group.ends_with(".k8s.io"),
            None if kind.is_empty() => false,
            None => self.servers.target.route(api_version, kind) == Route::Custom,
        }
    }

    /// What is wrong with the filters, now that every kind has been seen.
    pub(crate) fn filter_errors(&self) -> Vec<String> {
        self.crds.for_each(|crd| {
            _ = self.kinds.selects(&format!("{}/", crd.group), &crd.kind, &crd.aliases)
        });
        self.kinds.errors(self.rules)
    }

    /// The kind under the baseline, and then under each release between that and the target.
    pub(super) fn earlier<'t>(&self, target: &'t Target) -> &'t [Side] {
        let side =
            |server: &Server| Side::new(self, server, &target.api_version, &target.name, true);
        let Servers { baseline, between, .. } = &self.servers;
        target.earlier.get_or_init(|| baseline.iter().chain(between).map(side).collect())
    }

    fn target(&self, api_version: &str, name: &str) -> Arc<Target> {
        let open = || {
            let kind = if api_version.is_empty() { type_name::short(name) } else { name };
            let current = Side::new(self, &self.servers.target, api_version, name, false);
            let is_wanted = self.kinds.selects(api_version, kind, current.crds.aliases());
            Arc::new(Target {
                api_version: api_version.to_owned(),
                kind: kind.to_owned(),
                name: name.to_owned(),
                selected: [true, false]
                    .map(|is_protobuf| is_wanted && self.applies(&current, is_protobuf)),
                earlier: OnceLock::new(),
                current,
            })
        };
        let mut targets = self.targets.lock().unwrap_or_else(PoisonError::into_inner);
        targets.entry((api_version.to_owned(), name.to_owned())).or_insert_with(open).clone()
    }

    /// Frees the compiled rules on another thread, since that takes as long as checking thousands of objects.
    pub(crate) fn discard(self) {
        let Self { crds, servers, targets, .. } = self;
        rayon::spawn(move || drop((crds, servers, targets)));
    }

    /// An object to which no selected check applies is filtered, since it was not asked about.
    fn applies(&self, side: &Side, is_protobuf: bool) -> bool {
        let is_custom_resource = side.route == Route::Custom && !is_protobuf;
        let applies = |check| match check {
            Check::Tag | Check::Server | Check::Deprecation => !is_custom_resource,
            Check::Crd => is_custom_resource || side.crds.of(None).is_some(),
            _ => true,
        };
        Check::ALL.into_iter().any(|check| applies(check) && self.options.runs(check))
    }
}

impl Target {
    pub(super) fn is_selected(&self, input: Input<'_>) -> bool {
        self.selected[usize::from(!matches!(input, Input::Protobuf(_)))]
    }

    pub(super) fn subject(&self) -> Subject {
        Subject {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            ..Subject::default()
        }
    }
}

/// One worker's own index of the catalog, which it reads without a lock.
#[derive(Default)]
pub(super) struct Targets {
    hasher: RandomState,
    seen: HashTable<Seen>,
}

pub(super) struct Seen {
    pub(super) target: Arc<Target>,
    pub(super) objects: u64,
    /// Where a row of this type, in protobuf and not encrypted, has been found to belong.
    pub(super) folder: OnceCell<Option<Folder>>,
    hash: u64,
}

impl Seen {
    #[inline(always)]
    fn is_named(&self, [api_version, name]: [&[u8]; 2]) -> bool {
        is_same_name(self.target.name.as_bytes(), name)
            && is_same_name(self.target.api_version.as_bytes(), api_version)
    }
}

impl Targets {
    #[inline]
    pub(super) fn get(&mut self, catalog: &Catalog<'_>, type_meta: &TypeMeta<'_>) -> &mut Seen {
        let (api_version, name) = (&*type_meta.api_version, &*type_meta.kind);
        let names = [api_version, name].map(str::as_bytes);
        let (hash, folder) = (self.hash(names), OnceCell::new());
        let first_sight =
            || Seen { target: catalog.target(api_version, name), objects: 0, folder, hash };
        let entry = self.seen.entry(hash, |seen| seen.is_named(names), |seen| seen.hash);
        entry.or_insert_with(first_sight).into_mut()
    }

    /// The type with this `apiVersion` and `kind`, if the worker has met it.
    #[inline]
    pub(super) fn find(&mut self, names: [&[u8]; 2]) -> Option<&mut Seen> {
        self.seen.find_mut(self.hash(names), |seen| seen.is_named(names))
    }

    #[inline(always)]
    fn hash(&self, names: [&[u8]; 2]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        names.iter().for_each(|name| hasher.write(name));
        hasher.finish()
    }

    pub(super) fn into_seen(self) -> impl Iterator<Item = Seen> {
        self.seen.into_iter()
    }
}
