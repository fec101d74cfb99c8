//! What the rules say about each kind. A kind is compiled when its first object turns up.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ahash::{AHashMap, RandomState};
use dv_compiler::crd::Arrival;
use dv_compiler::{Compiled, Config, Families, Rules};
use dv_engine::{Input, Lifecycle, Operation, Program, TypeMeta};
use hashbrown::HashTable;

use super::crds::{Crds, Definitions};
use super::standing::{Standing, group_of};
use super::{gates, type_name};
use crate::audit::{Audit, Options};
use crate::error::Error;
use crate::finding::{Check, Subject};
use crate::limits;
use crate::snapshot::Key;

/// Shared by all workers.
pub(crate) struct Catalog<'a> {
    pub(super) options: &'a Options,
    pub(crate) crds: Crds,
    rules: &'a Rules,
    baseline: Option<&'a Rules>,
    /// For creates. Updates differ in the operation alone.
    config: Config,
    /// The type of documents that name none. Without an `apiVersion`, `kind` is a full type name.
    fallback: Option<TypeMeta<'a>>,
    targets: Mutex<AHashMap<(String, String), Arc<Target<'a>>>>,
}

/// One kind in one version.
pub(super) struct Target<'a> {
    pub(super) api_version: String,
    pub(super) kind: String,
    pub(super) current: Side<'a>,
    pub(super) baseline: Option<Side<'a>>,
    /// Whether the filters select its objects: those in protobuf, and the others.
    selected: [bool; 2],
}

/// A kind under one set of rules.
pub(super) struct Side<'a> {
    pub(super) standing: Standing,
    pub(super) crds: Definitions,
    pub(super) is_baseline: bool,
    /// The least mature rules that block.
    pub(super) enforce: Lifecycle,
    rules: &'a Rules,
    type_name: Option<&'a str>,
    /// For creates and for updates.
    programs: [OnceLock<Result<Program, String>>; 2],
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(
        audit: &'a Audit<'a>,
        type_name: Option<&str>,
        subresource: Option<&str>,
    ) -> Result<Self, Error> {
        let (options, rules) = (&audit.options, audit.rules);
        let baseline = audit.baseline.map(|(_, rules)| rules);
        gates::verify(&options.feature_gates, rules, baseline)?;
        let config = Config {
            subresource: format!("/{}", subresource.unwrap_or_default().trim_matches('/')),
            options: options.feature_gates.iter().cloned().collect(),
            defaults: true,
            families: Families {
                tags: options.runs(Check::Tag),
                metadata: options.runs(Check::Metadata),
                list_keys: options.runs(Check::ListKey),
            },
            max_violations: limits::VIOLATIONS_PER_OBJECT,
            ..Config::default()
        };
        let fallback = type_name.map(|name| type_name::resolve(rules.pack(), name)).transpose()?;
        let crds = Crds::given(&options.crds)?;
        Ok(Self { options, crds, rules, baseline, config, fallback, targets: Mutex::default() })
    }

    /// The type of a document that claims to be `named`.
    pub(super) fn type_of<'d>(&'d self, named: TypeMeta<'d>) -> Option<TypeMeta<'d>> {
        if named.kind.is_empty() { self.fallback.clone() } else { Some(named) }
    }

    /// The built-in kind that a key's resource holds, for a value that does not tell.
    pub(super) fn kind_under(&self, key: Key<'_>) -> Option<&'a str> {
        let (parts, kinds) = (key.parts(), &self.rules.pack().kinds);
        kinds.iter().map(|known| known.kind.as_str()).find(|kind| parts.is_plural_of(kind))
    }

    /// Whether a CRD could define this kind, be it known to the rules or not.
    pub(crate) fn is_custom(&self, api_version: &str, kind: &str) -> bool {
        let group = group_of(api_version);
        match self.rules.kind(api_version, kind) {
            Some(_) => group.contains('.') && !group.ends_with(".k8s.io"),
            None if kind.is_empty() => false,
            None => Standing::of(self.rules.pack(), api_version, kind) == Standing::Custom,
        }
    }

    /// How the documents of files reach the server, or else the subresource that no CRD describes.
    pub(super) fn arrival(&self) -> Result<Arrival, &str> {
        match &*self.config.subresource {
            "/" => Ok(Arrival::Request),
            "/status" => Ok(Arrival::StatusRequest),
            other => Err(other),
        }
    }

    /// The program for a kind, or `None` if the rules do not define it.
    #[inline]
    pub(super) fn program<'s>(
        &self,
        side: &'s Side<'_>,
        operation: Operation,
    ) -> Result<Option<&'s Program>, Error> {
        let Some(type_name) = side.type_name else { return Ok(None) };
        let compile = || match side
            .rules
            .compile(type_name, &Config { operation, ..self.config.clone() })
        {
            Ok(Compiled { program, undefined_options, .. }) => match undefined_options.first() {
                None => Ok(program),
                Some(name) => Err(format!(
                    "the rules of {type_name} depend on the option {name}; \
                     pass --feature-gates {name}=true or {name}=false"
                )),
            },
            Err(diagnostics) => {
                Err(diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
            }
        };
        match side.programs[usize::from(operation == Operation::Update)].get_or_init(compile) {
            Ok(program) => Ok(Some(program)),
            Err(message) => Err(Error::Usage(message.clone())),
        }
    }

    fn target(&self, api_version: &str, name: &str) -> Arc<Target<'a>> {
        let mut targets = self.targets.lock().unwrap_or_else(PoisonError::into_inner);
        let target =
            targets.entry((api_version.to_owned(), name.to_owned())).or_insert_with(|| {
                let kind = if api_version.is_empty() { type_name::short(name) } else { name };
                let current = self.side(self.rules, api_version, name, false);
                Arc::new(Target {
                    api_version: api_version.to_owned(),
                    kind: kind.to_owned(),
                    selected: [true, false]
                        .map(|is_protobuf| self.selects(kind, &current, is_protobuf)),
                    baseline: self.baseline.map(|rules| self.side(rules, api_version, name, true)),
                    current,
                })
            });
        target.clone()
    }

    fn side(&self, rules: &'a Rules, api_version: &str, name: &str, is_baseline: bool) -> Side<'a> {
        let pack = rules.pack();
        let (standing, type_name) = match api_version {
            "" => (Standing::Served, name),
            _ => (
                Standing::of(pack, api_version, name),
                rules.kind(api_version, name).map_or("", |kind| &kind.ty),
            ),
        };
        let defined = pack.types.get_key_value(type_name);
        let language = defined.map(|(_, def)| def.language).unwrap_or_default();
        let Options { enforce, feature_gates, .. } = self.options;
        let enforce = enforce.unwrap_or_else(|| gates::enforced(feature_gates, language));
        let type_name = defined.map(|(name, _)| name.as_str());
        let crds = self.crds.of_kind(api_version, name, is_baseline);
        Side {
            standing,
            crds,
            is_baseline,
            enforce,
            rules,
            type_name,
            programs: Default::default(),
        }
    }

    /// An object to which no selected check applies is filtered, since it was not asked about.
    fn selects(&self, kind: &str, side: &Side<'_>, is_protobuf: bool) -> bool {
        let is_custom_resource = side.standing == Standing::Custom && !is_protobuf;
        let applies = |check| match check {
            Check::Tag => !is_custom_resource,
            Check::Crd => is_custom_resource || side.crds.of(None).is_some(),
            _ => true,
        };
        let Options { kinds, .. } = self.options;
        (kinds.is_empty() || kinds.iter().any(|wanted| wanted.eq_ignore_ascii_case(kind)))
            && Check::ALL.into_iter().any(|check| applies(check) && self.options.runs(check))
    }
}

impl Target<'_> {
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

impl Side<'_> {
    /// How many tags or schema rules can fail an object of this kind.
    pub(super) fn rule_count(&self) -> usize {
        let program = self.programs.iter().find_map(|program| program.get()?.as_ref().ok());
        let programs = program.into_iter().chain(self.crds.programs());
        let rules = programs.flat_map(Program::rules).filter(|rule| !rule.silent);
        let is_own = |check| [Check::Tag.name(), Check::Crd.name()].contains(&check);
        rules
            .map(|rule| &rule.source)
            .filter(|source| is_own(source.check))
            .collect::<BTreeSet<_>>()
            .len()
    }
}

/// One worker's own index of the catalog, which it reads without a lock.
#[derive(Default)]
pub(super) struct Targets<'a> {
    hasher: RandomState,
    seen: HashTable<Seen<'a>>,
}

pub(super) struct Seen<'a> {
    pub(super) target: Arc<Target<'a>>,
    pub(super) objects: u64,
    hash: u64,
    /// The `kind` as it was asked for, which may be a full type name.
    name: Box<str>,
}

impl<'a> Targets<'a> {
    #[inline]
    pub(super) fn get(&mut self, catalog: &Catalog<'a>, type_meta: &TypeMeta<'_>) -> &mut Seen<'a> {
        let (api_version, name) = (&*type_meta.api_version, &*type_meta.kind);
        let hash = self.hasher.hash_one((api_version, name));
        let is_same =
            |seen: &Seen<'_>| *seen.name == *name && seen.target.api_version == api_version;
        let first_sight = || Seen {
            target: catalog.target(api_version, name),
            objects: 0,
            hash,
            name: name.into(),
        };
        self.seen.entry(hash, is_same, |seen| seen.hash).or_insert_with(first_sight).into_mut()
    }

    pub(super) fn into_seen(self) -> impl Iterator<Item = Seen<'a>> {
        self.seen.into_iter()
    }
}
