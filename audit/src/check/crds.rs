//! The CRDs of an audit, and what they say about each custom resource.
//!
//! CRDs are all known before the first custom resource is checked.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use ahash::AHashMap;
use dv_compiler::crd::Crd;
use dv_engine::{Input, Program, Validated};
use dv_kubernetes::{CustomKind, CustomOptions, Server, group_of};
use memchr::memmem;
use rayon::prelude::*;

use crate::error::Error;
use crate::files::{self, Document};
use crate::finding::{Breach, Check, Consequence, Finding};
use crate::options::Options;
use crate::snapshot::{Key, Row, Servers};

const GROUP: &str = "apiextensions.k8s.io";
const KIND: &str = "CustomResourceDefinition";
const FOLDER: &[u8] = b"/apiextensions.k8s.io/customresourcedefinitions/";

pub(super) fn is_crd(api_version: &str, kind: &str) -> bool {
    kind == KIND && group_of(api_version) == GROUP
}

/// By group and kind.
type ByKind<T> = AHashMap<(String, String), T>;

pub(crate) struct Crds {
    /// Those of `--crds`.
    given: ByKind<Arc<Crd>>,
    /// Those of the input. Each API server that uses a store has its own.
    found: Mutex<ByKind<Vec<Found>>>,
}

#[derive(Clone)]
struct Found {
    crd: Arc<Crd>,
    /// What the keys of its resources start with. Empty for a file.
    folder: Vec<u8>,
}

impl Crds {
    /// Reads the CRDs under each of `paths`. Other objects there are passed over.
    pub(super) fn given(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut given = ByKind::new();
        for path in paths {
            let mut has_any = false;
            let failures = files::read(std::slice::from_ref(path), false, |wave| {
                for document in &wave {
                    let refusal = |why: &dyn std::fmt::Display| {
                        let Document { index, source, .. } = document;
                        Error::Usage(format!("--crds: document {index} of {source}: {why}"))
                    };
                    if let Some(fault) = &document.fault {
                        return Err(refusal(&fault.problem));
                    }
                    if let Some(crd) = read(document).transpose().map_err(|why| refusal(&why))? {
                        given.insert(kind_of(&crd), Arc::new(crd));
                        has_any = true;
                    }
                }
                Ok(())
            })?;
            if let Some(failure) = failures.first() {
                return Err(Error::Usage(format!("--crds: {failure}")));
            }
            if !has_any {
                return Err(Error::input(path, "it holds no CustomResourceDefinition"));
            }
        }
        Ok(Self { given, found: Mutex::default() })
    }

    /// Takes note of a document, if it is a CRD. As with `kubectl apply`, the last one counts.
    pub(crate) fn learn_document(&self, document: &Document) {
        if let Some(Ok(crd)) = read(document) {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            found.insert(kind_of(&crd), vec![Found { crd: Arc::new(crd), folder: Vec::new() }]);
        }
    }

    /// Takes note of stored CRDs. One that cannot be read is reported when its own turn comes.
    pub(crate) fn learn_rows(&self, rows: &[Row<'_>], servers: &Servers<'_>) {
        let read = |row: &Row<'_>| {
            let mut plaintext = Vec::new();
            let opened = servers.open(row, servers.claim(row)?, &mut plaintext).ok()?;
            let Input::Json(json) = opened.input else { return None };
            let crd = Crd::from_json(json).ok()?;
            let (prefix, (plural, _)) = (memmem::find(row.key, FOLDER)?, crd.name.split_once('.')?);
            let folder =
                [&row.key[..prefix], format!("/{}/{plural}/", crd.group).as_bytes()].concat();
            Some(Found { crd: Arc::new(crd), folder })
        };
        let all: Vec<_> = rows.par_iter().filter_map(read).collect();
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        for one in all {
            found.entry(kind_of(&one.crd)).or_default().push(one);
        }
    }

    /// Calls `action` on every CRD.
    pub(super) fn for_each(&self, action: impl FnMut(&Arc<Crd>)) {
        let found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        self.given.values().chain(found.values().flatten().map(|it| &it.crd)).for_each(action);
    }

    /// The CRDs of a kind. A baseline keeps those of the input.
    pub(super) fn of_kind(
        &self,
        options: &Options,
        server: &Server,
        api_version: &str,
        kind: &str,
        is_baseline: bool,
    ) -> Definitions {
        let name = (group_of(api_version).to_owned(), kind.to_owned());
        let given = self.given.get(&name).map(|crd| Found { crd: crd.clone(), folder: Vec::new() });
        let options = CustomOptions {
            minor: server.minor(),
            checks_metadata: options.runs(Check::Metadata),
            is_strict: options.runs(Check::Server) && !options.allow_unknown_fields,
            is_incoming: given.is_some(),
        };
        let found = match given.filter(|_| !is_baseline) {
            Some(given) => vec![given],
            None => {
                let found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
                found.get(&name).cloned().unwrap_or_default()
            }
        };
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let definition = |found: Found| {
            let kind = CustomKind::new(found.crd.clone(), version, options);
            (found, kind)
        };
        Definitions(found.into_iter().map(definition).collect())
    }

    /// For an installed CRD: the server refuses to replace it with one that lacks a stored version.
    pub(super) fn dropped_versions(&self, installed: Validated<'_>) -> Vec<Finding> {
        let name = installed.get("metadata").get("name").as_str().unwrap_or_default();
        let Some(given) = self.given.values().find(|crd| crd.name == name) else {
            return Vec::new();
        };
        let stored = installed.get("status").get("storedVersions").items().enumerate();
        let dropped = stored.filter_map(|(index, version)| {
            let version = version.as_str().filter(|version| given.version(version).is_none())?;
            let rule = format!("the new CRD drops {version}, which is in status.storedVersions");
            let field = format!("status.storedVersions[{index}]");
            let detail = format!(
                "{version} is missing from spec.versions of the new CRD; migrate the stored \
                 objects and take it out of status.storedVersions first"
            );
            let breach = Breach::of_audit(Check::StoredVersion, "dropped-version", rule, &field);
            Some(Finding::violation(Breach { detail, ..breach }, Consequence::Updates))
        });
        dropped.collect()
    }
}

fn read(document: &Document) -> Option<Result<Crd, String>> {
    let is_crd = document.fault.is_none() && is_crd(&document.api_version, &document.kind);
    is_crd.then(|| match document.input() {
        Input::Json(json) => Crd::from_json(json).map_err(|error| error.to_string()),
        _ => Err("a CRD must be YAML or JSON".into()),
    })
}

fn kind_of(crd: &Crd) -> (String, String) {
    (crd.group.clone(), crd.kind.clone())
}

/// The CRDs of one kind in one version.
pub(super) struct Definitions(Vec<(Found, CustomKind)>);

impl Definitions {
    /// What judges the object under `key`, or one in a file.
    pub(super) fn of(&self, key: Option<Key<'_>>) -> Option<&CustomKind> {
        let holds = |found: &Found| key.is_none_or(|key| key.whole.starts_with(&found.folder));
        self.0.iter().find(|(found, _)| holds(found)).map(|(_, kind)| kind)
    }

    /// The other names of the kind.
    pub(super) fn aliases(&self) -> &[String] {
        self.0.first().map_or(&[], |(found, _)| &found.crd.aliases)
    }

    /// The programs that have been compiled so far.
    pub(super) fn programs(&self) -> impl Iterator<Item = &Program> {
        self.0.iter().flat_map(|(_, kind)| kind.programs())
    }
}
