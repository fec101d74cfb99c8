//! How a server was started: its release, its feature gates and the API versions that it serves.

use std::collections::BTreeMap;

use dv_compiler::ir::{Language, Pack};
use dv_compiler::{Gates, closest};
use dv_engine::Lifecycle;

/// Why a [`Server`](crate::Server) cannot be set up as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// 37, for Kubernetes 1.37.
    pub(crate) minor: u32,
    /// Every gate of the release, and the options that only the user's own tags name.
    pub(crate) gates: BTreeMap<String, bool>,
    /// The entries of `--runtime-config`.
    pub(crate) runtime_config: BTreeMap<String, bool>,
    /// An unknown field is refused, as kubectl and server-side apply ask.
    pub(crate) is_strict: bool,
    /// Also find what the server accepts with a warning, or what server-side apply cannot merge.
    pub(crate) gives_advice: bool,
    /// The least mature tags that refuse an object, if not those that the gates choose.
    pub(crate) enforce: Option<Lifecycle>,
}

impl Settings {
    pub(crate) fn of(pack: &Pack) -> Self {
        let release = pack.release.as_deref().unwrap_or(dv_compiler::builtin::NEWEST);
        let minor = release.split('.').nth(1).and_then(|minor| minor.parse().ok());
        Self {
            minor: minor.unwrap_or(u32::MAX),
            gates: pack.options.clone(),
            runtime_config: BTreeMap::new(),
            is_strict: true,
            gives_advice: false,
            enforce: None,
        }
    }

    pub(crate) fn knows_gate(&self, gate: &str) -> bool {
        self.gates.contains_key(gate)
    }

    pub(crate) fn is_enabled(&self, gate: &str) -> bool {
        self.gates.get(gate) == Some(&true)
    }

    /// A misspelt gate would silently leave the real one at its default, so it is an error.
    pub(crate) fn set_gate(
        &mut self,
        pack: &Pack,
        gate: &str,
        is_on: bool,
    ) -> Result<(), SetupError> {
        if !self.knows_gate(gate) && !is_named_by_a_tag(pack, gate) {
            let similar = closest(gate, self.gates.keys().map(String::as_str));
            let hint = similar.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            let message =
                format!("{gate} is no feature gate of this release, and no rule names it{hint}");
            return Err(SetupError(message));
        }
        self.gates.insert(gate.to_owned(), is_on);
        Ok(())
    }

    /// The least mature tags that refuse an object of a type written in `language`.
    pub(crate) fn enforced(&self, language: Language) -> Lifecycle {
        let enforce_beta = self.gates.get("DeclarativeValidationBeta") != Some(&false);
        let gates = Gates { enforce_beta, ..Gates::default() };
        self.enforce.unwrap_or(gates.least_mature_enforced(language))
    }

    /// Takes entries such as `api/beta=true`, `group/version` and `group/version/resource=false`.
    pub(crate) fn configure_runtime(
        &mut self,
        pack: &Pack,
        entries: &str,
    ) -> Result<(), SetupError> {
        for entry in entries.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, value) = entry.split_once('=').unwrap_or((entry, "true"));
            let is_on = match value.trim() {
                "" | "true" | "True" | "TRUE" | "t" | "T" | "1" => true,
                "false" | "False" | "FALSE" | "f" | "F" | "0" => false,
                _ => return Err(SetupError(format!("{name} must be true or false"))),
            };
            let name = name
                .trim()
                .strip_prefix("api/v1")
                .map_or(name.trim().into(), |rest| format!("v1{rest}"));
            let name = name.trim_start_matches('/');
            let is_within = |version: &str| {
                name.strip_prefix(version).is_some_and(|it| it.is_empty() || it.starts_with('/'))
            };
            if !matches!(name, "api/all" | "api/ga" | "api/beta" | "api/alpha")
                && !pack.kinds.iter().any(|kind| is_within(&kind.api_version))
            {
                return Err(SetupError(format!("{name} is no API version of this release")));
            }
            self.runtime_config.insert(name.to_owned(), is_on);
        }
        Ok(())
    }

    /// Whether a resource is switched on. The most specific entry decides.
    pub(crate) fn is_switched_on(&self, api_version: &str, plural: &str) -> bool {
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let stage = ["alpha", "beta"].into_iter().find(|stage| version.contains(stage));
        let (resource, all_of_stage) =
            (format!("{api_version}/{plural}"), format!("api/{}", stage.unwrap_or("ga")));
        let names = [&resource, api_version, &all_of_stage, "api/all"];
        names
            .iter()
            .find_map(|name| self.runtime_config.get(*name).copied())
            .unwrap_or(stage.is_none())
    }
}

fn is_named_by_a_tag(pack: &Pack, option: &str) -> bool {
    let mut tags = pack.types.values().flat_map(|def| {
        let on_fields = def.fields.iter().flat_map(|field| &field.tags);
        let on_constants = def.constants.iter().flat_map(|constant| &constant.tags);
        def.tags.iter().chain(on_fields).chain(on_constants)
    });
    tags.any(|tag| tag.text.split(['(', ')', '"', '`']).any(|word| word == option))
}
