//! Where a kind and version stand in a release: the server's first step.

use std::sync::Arc;

use dv_compiler::ir::{Deprecation, Kind};
use dv_engine::{Fault, Path, RuleSource, Validated, ViolationKind};

use crate::groups;
use crate::judgement::{Consequence, Objection};
use crate::request::Request;
use crate::settings::Settings;

/// Groups that Kubernetes once served and of which no type is left.
const FORMER_GROUPS: [&str; 2] = ["settings.k8s.io", "auditregistration.k8s.io"];

/// The Endpoints controller sets the first, and the API server sets the second on its own Endpoints.
const LABELS_OF_OWN_ENDPOINTS: [&str; 2] =
    ["endpoints.kubernetes.io/managed-by", "endpointslice.kubernetes.io/skip-mirror"];

/// Whether a server takes requests for a kind in a version, and can read it from its store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// It does both.
    Served,
    /// It reads the version, and would serve it if it were started with these flags.
    Off(String),
    /// It still decodes this version, but serves the kind as this other one.
    Removed(String),
    /// It cannot decode this version, and serves the kind as this other one.
    Undecodable(String),
    /// The group is Kubernetes' own, and no version of it has the kind.
    Gone,
    /// The kind is not Kubernetes' own, and no rules define it. A CRD may.
    Custom,
}

/// `apps` of `apps/v1`, and nothing of `v1`.
pub fn group_of(api_version: &str) -> &str {
    // The empty literal points nowhere, and on some processors `memcmp` is slow to compare that.
    &api_version[..api_version.bytes().rposition(|byte| byte == b'/').unwrap_or(0)]
}

impl Route {
    pub(crate) fn of(kinds: &[Kind], settings: &Settings, api_version: &str, kind: &str) -> Self {
        let group = group_of(api_version);
        let namesakes = || kinds.iter().filter(|known| known.kind == kind);
        let known = namesakes().find(|known| known.api_version == api_version);
        // The kinds of `extensions` moved to other groups and kept their rows.
        let is_successor = |other: &&Kind| {
            !other.removed && (group == "extensions" || group_of(&other.api_version) == group)
        };
        // The shortest name is the most stable version.
        let successor = namesakes().filter(is_successor).map(|other| &other.api_version);
        let successor = successor.min_by_key(|name| (name.contains("alpha"), name.len())).cloned();
        // A CRD's group must hold a dot.
        let is_built_in = !group.contains('.')
            || FORMER_GROUPS.contains(&group)
            || group.ends_with(".k8s.io")
                && kinds.iter().any(|k| group_of(&k.api_version) == group);
        match (known, successor) {
            (Some(known), _) if !known.removed => {
                let plural = groups::kind(known).map_or("", |kind| kind.plural);
                settings.missing_flags(known, plural).map_or(Self::Served, Self::Off)
            }
            (Some(_), Some(successor)) => Self::Removed(successor),
            (None, _) if !is_built_in => Self::Custom,
            (None, Some(successor)) => Self::Undecodable(successor),
            (_, None) => Self::Gone,
        }
    }

    /// What it means for an object in a store, or for one that is to be sent.
    pub fn objection(&self, api_version: &str, is_stored: bool) -> Option<Objection> {
        let (origin, consequence, rule, detail) = match (self, is_stored) {
            (Self::Served | Self::Custom, _) | (Self::Removed(_) | Self::Off(_), true) => {
                return None;
            }
            (Self::Undecodable(served), true) => (
                "undecodable-version",
                Consequence::Reads,
                format!("stored as {api_version}, which this release cannot decode"),
                format!("{api_version} cannot be decoded, and the kind is served as {served}"),
            ),
            (Self::Gone, true) => (
                "leftover",
                Consequence::None,
                "left over, since this release has no such kind".to_owned(),
                "the kind is not served, so nothing reads this key".to_owned(),
            ),
            (Self::Off(flags), false) => (
                "disabled-version",
                Consequence::Updates,
                format!("{api_version} is switched off"),
                format!("{api_version} is served only with {flags}"),
            ),
            (Self::Removed(served) | Self::Undecodable(served), false) => (
                "unserved-version",
                Consequence::Updates,
                format!("this release does not serve {api_version}"),
                format!("{api_version} is not served; use {served}"),
            ),
            (Self::Gone, false) => (
                "unserved-kind",
                Consequence::Updates,
                format!("this release serves no such kind in {api_version}"),
                "no version of this kind is served in its group".to_owned(),
            ),
        };
        let check = if matches!(self, Self::Off(_)) { "server" } else { "stored-version" };
        let field = if *self == Self::Gone { "kind" } else { "apiVersion" };
        Some(unserved([check, origin, field], rule, detail, consequence))
    }
}

/// The warning that comes with a kind in a deprecated version.
pub struct VersionWarning {
    objection: Objection,
    /// The kind has no version that is served without a warning.
    is_for_every_version: bool,
}

impl VersionWarning {
    pub(crate) fn of(kinds: &[Kind], known: &Kind) -> Option<Self> {
        let Deprecation { since, removal, replacement } = known.deprecation.as_ref()?;
        let Kind { api_version, kind, .. } = known;
        let mut detail = format!("{api_version} {kind} has been deprecated since {since}");
        detail.extend(removal.as_ref().map(|release| format!(", and {release} is to remove it")));
        detail.extend(replacement.as_ref().map(|(group, kind)| format!("; use {group} {kind}")));
        let names = ["deprecation", "deprecated-version", "apiVersion"];
        let rule = format!("{api_version} {kind} is deprecated");
        let is_current = |other: &Kind| {
            other.kind == *kind
                && group_of(&other.api_version) == group_of(api_version)
                && !other.removed
                && other.deprecation.is_none()
        };
        Some(Self {
            objection: unserved(names, rule, detail, Consequence::None),
            is_for_every_version: !kinds.iter().any(is_current),
        })
    }

    /// The warning, if anyone can act on it. The server chooses the version of a stored object, and
    /// some of those it writes itself.
    pub fn about(&self, request: Request, object: Validated<'_>) -> Option<Objection> {
        let is_clusters_own = || {
            let labels = object.get("metadata").get("labels");
            LABELS_OF_OWN_ENDPOINTS.iter().any(|label| !labels.get(label).is_nil())
        };
        let applies = request.is_from_a_client() || self.is_for_every_version && !is_clusters_own();
        applies.then(|| self.objection.clone())
    }
}

/// An objection to a version, from its check, origin and field.
pub(crate) fn unserved(
    [check, origin, field]: [&'static str; 3],
    text: String,
    detail: String,
    consequence: Consequence,
) -> Objection {
    let rule = Arc::new(RuleSource { check, text, ..RuleSource::default() });
    let fault = Fault::new(ViolationKind::NotSupported, detail).origin(origin);
    Objection { violation: fault.of_rule(Path::from(field), rule), consequence }
}
