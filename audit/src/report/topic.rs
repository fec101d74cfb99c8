//! The headings of the text and HTML reports, and which causes go under each.

use crate::causes::{Cause, CauseId};
use crate::finding::{Check, Consequence};
use crate::summary::Summary;

pub(super) const ALARM: &str = "stored-version/alarm";
pub(super) const HELM_RELEASE: &str = "stored-version/helm-release";

/// What a reader is told will happen, worst first. It claims no more than the checks have found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Alarm,
    Unreadable,
    Unloadable,
    Data,
    Refused,
    Updates,
    Edits,
    Replays,
    /// Only the check `server` knows what a broken rule comes to.
    EnforcedRule,
    Helm,
    Pods,
    Apply,
    HelmNeedsFlag,
    Harmless,
    UnenforcedRule,
    Deprecated,
    Unchecked,
}

impl Topic {
    pub(super) fn of(id: &CauseId, summary: &Summary) -> Self {
        let is_stored = summary.snapshot.is_some();
        let is_known = summary.ran(Check::Server) || id.check == Some(Check::StoredVersion);
        match id.consequence {
            _ if id.rule_id == ALARM => Self::Alarm,
            consequence if id.rule_id == HELM_RELEASE && consequence.blocks() => Self::Helm,
            Consequence::Unknown => Self::Unchecked,
            _ if id.rule_id == HELM_RELEASE => Self::HelmNeedsFlag,
            Consequence::Reads if is_stored => Self::Unreadable,
            Consequence::Reads => Self::Unloadable,
            Consequence::Data => Self::Data,
            Consequence::Updates | Consequence::Edits if !is_known => Self::EnforcedRule,
            Consequence::Updates | Consequence::Edits if !is_stored => Self::Refused,
            Consequence::Updates | Consequence::Edits if id.update => Self::Replays,
            Consequence::Updates => Self::Updates,
            Consequence::Edits => Self::Edits,
            Consequence::Pods => Self::Pods,
            Consequence::Apply => Self::Apply,
            Consequence::None if id.check == Some(Check::Deprecation) => Self::Deprecated,
            Consequence::None if is_known => Self::Harmless,
            Consequence::None => Self::UnenforcedRule,
        }
    }

    pub(super) fn blocks(self) -> bool {
        self <= Self::Pods
    }

    pub(super) fn heading(self, since: Option<&str>) -> String {
        let words = match self {
            Self::Alarm => "The store refuses requests",
            Self::Unreadable => "Blocks reading the object, and listing its kind",
            Self::Unloadable => "Cannot be read as an object",
            Self::Data => "Silently loses data",
            Self::Refused => "The server refuses the request",
            Self::Updates => "Blocks every update, even a new label",
            Self::Edits => "Blocks re-creation, and edits to the field",
            Self::Replays => "Past updates that the server would refuse",
            Self::EnforcedRule => "Breaks an enforced rule",
            Self::Helm => "Blocks helm upgrade",
            Self::Pods => "Blocks new Pods",
            Self::Apply => "Breaks a server-side apply that sends the repeated items",
            Self::HelmNeedsFlag => {
                "Blocks helm upgrade unless the server has the version switched on"
            }
            Self::Harmless => "Blocks nothing yet",
            Self::UnenforcedRule => "Breaks a rule that the selected checks do not enforce",
            Self::Deprecated => "Draws a warning from the server",
            Self::Unchecked => "Not fully checked",
        };
        since.map_or_else(|| words.to_owned(), |release| format!("From {release} on: {words}"))
    }
}

/// The causes under one heading.
pub(super) struct Section<'a> {
    pub(super) topic: Topic,
    pub(super) since: Option<&'a str>,
    pub(super) causes: Vec<&'a Cause>,
}

impl Section<'_> {
    pub(super) fn heading(&self) -> String {
        self.topic.heading(self.since)
    }

    pub(super) fn findings(&self) -> u64 {
        self.causes.iter().map(|cause| cause.own_findings()).sum()
    }
}

/// Blockers, then warnings, then what was not checked; each in the order of the upgrade's steps.
pub(super) fn sections(summary: &Summary) -> Vec<Section<'_>> {
    let causes = summary.causes.iter().filter(|cause| cause.own_findings() > 0);
    let mut causes: Vec<_> =
        causes.map(|it| ((it.id.since.as_deref(), Topic::of(&it.id, summary)), it)).collect();
    causes.sort_by_key(|&((since, topic), _)| {
        (!topic.blocks(), topic == Topic::Unchecked, since, topic)
    });
    let sections = causes.chunk_by(|a, b| a.0 == b.0).map(|causes| {
        let (since, topic) = causes[0].0;
        Section { topic, since, causes: causes.iter().map(|&(_, cause)| cause).collect() }
    });
    sections.collect()
}
