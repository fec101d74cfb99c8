//! Where a kind and version stand in a release: the `stored-version` check.

use dv_compiler::ir::{Kind, Pack};

use crate::finding::{Breach, Check, Consequence, Finding};

/// Groups that Kubernetes once served and of which no type is left.
const FORMER_GROUPS: [&str; 2] = ["settings.k8s.io", "auditregistration.k8s.io"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    /// The rules define it.
    Served,
    /// The server still decodes this version, but serves the kind as this other one.
    Removed(String),
    /// The server cannot decode this version, and serves the kind as this other one.
    Undecodable(String),
    /// It belongs to Kubernetes, which serves the kind in no version.
    Gone,
    /// It is not Kubernetes' own, and no rules define it.
    Custom,
}

/// `apps` of `apps/v1`, and nothing of `v1`.
pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

impl Standing {
    pub(super) fn of(pack: &Pack, api_version: &str, kind: &str) -> Self {
        let group = group_of(api_version);
        let namesakes = || pack.kinds.iter().filter(|known| known.kind == kind);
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
                && pack.kinds.iter().any(|k| group_of(&k.api_version) == group);
        match (known, successor) {
            (Some(known), _) if !known.removed => Self::Served,
            (Some(_), Some(successor)) => Self::Removed(successor),
            (None, _) if !is_built_in => Self::Custom,
            (None, Some(successor)) => Self::Undecodable(successor),
            (_, None) => Self::Gone,
        }
    }

    /// What it means for an object in a snapshot, or for one in a file that is to be sent.
    pub(super) fn finding(&self, api_version: &str, is_stored: bool) -> Option<Finding> {
        let (origin, consequence, rule, detail) = match (self, is_stored) {
            (Self::Served | Self::Custom, _) | (Self::Removed(_), true) => return None,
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
        let field = if *self == Self::Gone { "kind" } else { "apiVersion" };
        let breach = Breach::of_audit(Check::StoredVersion, origin, rule, field);
        let kind = dv_engine::ViolationKind::NotSupported;
        Some(Finding::violation(Breach { detail, kind, ..breach }, consequence))
    }
}
