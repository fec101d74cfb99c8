//! How a server was started: its release, its feature gates and the API versions that it serves.

use std::collections::BTreeMap;

use dv_compiler::ir::{Kind, Language, Pack};
use dv_compiler::{Gates, Rules, closest};
use dv_engine::{Lifecycle, Violation};

use crate::judgement::Consequence;

/// Before this release, Kubernetes' tags only ran beside the hand-written rules, which decided.
const FIRST_TO_ENFORCE_TAGS: u32 = 36;

/// Why a [`Server`](crate::Server) cannot be set up as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// 37, for Kubernetes 1.37.
    pub(crate) minor: u32,
    /// Their heading has every gate of the release, with its default.
    rules: Rules,
    /// The gates that were given, and the options that only the user's own tags name.
    pub(crate) given_gates: BTreeMap<String, bool>,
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
    pub(crate) fn of(rules: &Rules) -> Self {
        let pack = rules.heading();
        let release = pack.release.as_deref().unwrap_or(dv_compiler::builtin::NEWEST);
        let minor = release.split('.').nth(1).and_then(|minor| minor.parse().ok());
        Self {
            minor: minor.unwrap_or(u32::MAX),
            rules: rules.clone(),
            given_gates: BTreeMap::new(),
            runtime_config: BTreeMap::new(),
            is_strict: true,
            gives_advice: false,
            enforce: None,
        }
    }

    fn gate(&self, name: &str) -> Option<bool> {
        self.given_gates.get(name).or(self.rules.heading().options.get(name)).copied()
    }

    pub(crate) fn knows_gate(&self, gate: &str) -> bool {
        self.gate(gate).is_some()
    }

    pub(crate) fn is_enabled(&self, gate: &str) -> bool {
        self.gate(gate) == Some(true)
    }

    /// A misspelt gate would silently leave the real one at its default, so it is an error.
    pub(crate) fn set_gate(&mut self, gate: &str, is_on: bool) -> Result<(), SetupError> {
        let rules = &self.rules;
        if rules.heading().locked.contains(gate) && self.is_enabled(gate) != is_on {
            return Err(SetupError(format!(
                "feature gate {gate} is locked to {} in 1.{}",
                !is_on, self.minor
            )));
        }
        // With it, tags replace some hand-written rules of some kinds. No release has it on by default.
        if gate == "DeclarativeValidationTakeover" && is_on && self.minor < FIRST_TO_ENFORCE_TAGS {
            return Err(SetupError(format!("dv cannot judge 1.{} with {gate} on", self.minor)));
        }
        if !self.knows_gate(gate) && !is_named_by_a_tag(rules.pack(), gate) {
            let similar = closest(gate, rules.heading().options.keys().map(String::as_str));
            let hint = similar.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            let message =
                format!("{gate} is no feature gate of this release, and no rule names it{hint}");
            return Err(SetupError(message));
        }
        self.given_gates.insert(gate.to_owned(), is_on);
        Ok(())
    }

    /// What a violation in a type of this language means for the request that it was found in.
    pub(crate) fn consequence(&self, violation: &Violation, language: Language) -> Consequence {
        match violation.rule.check {
            "list-key" => Consequence::Apply,
            "deprecation" => Consequence::None,
            "pods" => Consequence::Pods,
            "lost-field" => Consequence::Data,
            "tag" if !self.enforces(violation, language) => Consequence::None,
            _ => Consequence::Edits,
        }
    }

    fn enforces(&self, tag: &Violation, language: Language) -> bool {
        let is_too_early =
            self.minor < FIRST_TO_ENFORCE_TAGS && tag.rule.file.starts_with("k8s.io/");
        let enforce_beta = self.gate("DeclarativeValidationBeta") != Some(false);
        let by_gates = Gates { enforce_beta, ..Gates::default() }.least_mature_enforced(language);
        match self.enforce {
            Some(least_mature) => tag.is_enforced(least_mature),
            None if is_too_early => false,
            None => tag.is_enforced(by_gates),
        }
    }

    /// Takes entries such as `api/beta=true`, `group/version` and `group/version/resource=false`.
    pub(crate) fn configure_runtime(&mut self, entries: &str) -> Result<(), SetupError> {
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
                && !self.rules.kinds().iter().any(|kind| is_within(&kind.api_version))
            {
                return Err(SetupError(format!("{name} is no API version of this release")));
            }
            self.runtime_config.insert(name.to_owned(), is_on);
        }
        Ok(())
    }

    /// The flags that the server lacks in order to serve a resource, if it lacks any.
    pub(crate) fn missing_flags(&self, kind: &Kind, plural: &str) -> Option<String> {
        let api_version = &kind.api_version;
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let stage = ["alpha", "beta"].into_iter().find(|stage| version.contains(stage));
        let resource = format!("{api_version}/{plural}");
        // The most specific entry decides.
        let names = [&resource, api_version, &format!("api/{}", stage.unwrap_or("ga")), "api/all"];
        let is_on = names.iter().find_map(|name| self.runtime_config.get(*name).copied());
        let version = (!is_on.unwrap_or(!kind.off_by_default))
            .then(|| format!("--runtime-config {api_version}=true"));
        let gates = kind.gates.iter().filter(|gate| !self.is_enabled(gate));
        let flags: Vec<_> = version
            .into_iter()
            .chain(gates.map(|gate| format!("--feature-gates {gate}=true")))
            .collect();
        (!flags.is_empty()).then(|| flags.join(" "))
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
