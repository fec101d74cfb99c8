//! Builds the pack of a Kubernetes release from its Go modules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use typed_arena::Arena;

use super::lifecycle;
use super::modules::Modules;
use super::roots::{META_V1, missing_package};
use super::syntax::is_exported;
use super::universe::Universe;
use crate::front::list_folder;
use crate::pack::ir::{FieldDefault, Kind, Pack, TypeName};
use crate::{Diagnostic, Diagnostics};

/// Holds a folder for each group, and in that one for each version, whose `doc.go` picks the roots.
const APIS: &str = "k8s.io/kubernetes/pkg/apis";

/// The defaults that Kubernetes sets in Go code and that some rule depends on.
const DEFAULTS: &str = include_str!("../../../packs/defaults.json");

/// What a release's sources do not state, because only its running code knows it.
#[derive(Deserialize)]
struct Facts {
    release: String,
    #[serde(default)]
    options: BTreeMap<String, bool>,
    #[serde(default)]
    gates: BTreeMap<String, GateFacts>,
    kinds: Vec<KindFacts>,
}

#[derive(Deserialize)]
struct GateFacts {
    default: bool,
    locked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KindFacts {
    #[serde(flatten)]
    kind: Kind,
    /// Only of a kind that can be stored is it known how it is served.
    #[serde(default)]
    stored: bool,
    #[serde(default)]
    version_on_by_default: bool,
}

impl Pack {
    /// Builds the pack of the Kubernetes release that the Go module in `module` requires.
    ///
    /// `facts` is a JSON object with the members `release`, `options` and `kinds` of a pack, or
    /// what the server oracle of `fuzz/reference` prints for `release`.
    pub fn from_release(module: &Path, facts: &str) -> Result<Self, Diagnostics> {
        let Facts { release, mut options, gates, kinds } = serde_json::from_str(facts)
            .map_err(|error| Diagnostic::general(format!("bad release facts: {error}")))?;
        options.extend(gates.iter().map(|(name, gate)| (name.clone(), gate.default)));
        let locked = gates.into_iter().filter(|(_, gate)| gate.locked).map(|(name, _)| name);
        let mut kinds: Vec<_> = kinds.into_iter().map(KindFacts::into_kind).collect();
        let mut modules = Modules::new();
        modules.add(module)?;
        for kind in kinds.iter_mut().filter(|kind| !kind.removed) {
            kind.deprecation = lifecycle::deprecation(&modules, &kind.ty, &release)?;
        }
        let mut paths = versioned_packages(&modules)?;
        paths.push(format!("{META_V1}/validation"));
        // A group may also ask for validation beside its types.
        let homes = kinds.iter().filter_map(|kind| kind.ty.rsplit_once('.'));
        paths.extend(homes.map(|(package, _)| package.to_owned()).collect::<BTreeSet<_>>());

        let arena = Arena::new();
        let universe = Universe::new(modules, &arena);
        universe.preload(&paths.iter().map(String::as_str).collect::<Vec<_>>());
        let packages: Vec<_> = paths.iter().filter_map(|path| universe.package(path)).collect();
        let mut selections = super::tagged_selections(&universe, &packages)?;
        selections.retain(|selection| !selection.is_off() && selection.is_registered());
        let inputs: BTreeSet<_> = selections.iter().map(|s| s.types.path.as_str()).collect();

        // Users' types may name any of these where apimachinery's source is not at hand.
        let meta = universe.package(META_V1).into_iter().flat_map(|package| package.types());
        let meta = meta.filter(|(_, decl)| is_exported(&decl.name) && !decl.alias);
        let meta: Vec<_> = meta.map(|(_, decl)| format!("{META_V1}.{}", decl.name)).collect();

        let pack = super::build(&universe, &inputs, &selections, kinds, &meta)?;
        let mut pack = Self { release: Some(release), options, locked: locked.collect(), ..pack };
        pack.types.values_mut().for_each(|def| def.imported = false);
        pack.respell_tags_of(pack.release.clone().as_deref());
        add_defaults(&mut pack);
        Ok(pack)
    }
}

impl KindFacts {
    fn into_kind(self) -> Kind {
        let off_by_default = self.kind.off_by_default || self.stored && !self.version_on_by_default;
        Kind { off_by_default, ..self.kind }
    }
}

fn versioned_packages(modules: &Modules) -> Result<Vec<String>, Diagnostic> {
    let apis = modules.find(APIS).ok_or_else(|| missing_package(Diagnostic::general(""), APIS))?;
    let mut paths = Vec::new();
    for group in list_folder(&apis)?.iter().filter(|group| group.is_dir()) {
        for version in list_folder(group)?.iter().filter(|v| v.join("doc.go").is_file()) {
            let [group, version] =
                [group, version].map(|p| p.file_name().unwrap_or_default().display());
            paths.push(format!("{APIS}/{group}/{version}"));
        }
    }
    Ok(paths)
}

/// The table serves every release, so it may name types and fields that this one lacks.
fn add_defaults(pack: &mut Pack) {
    let table: BTreeMap<TypeName, BTreeMap<String, FieldDefault>> =
        serde_json::from_str(DEFAULTS).expect("the table of defaults is well formed");
    for (ty, mut defaults) in table {
        for field in pack.types.get_mut(&ty).into_iter().flat_map(|def| &mut def.fields) {
            field.default = defaults.remove(&field.json).or(field.default.take());
        }
    }
}
