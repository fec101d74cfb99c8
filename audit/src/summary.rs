//! The outcome of a whole audit. Its size depends on the kinds and rules, not on the objects.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

use crate::check::Releases;
use crate::files::Skipped;
use crate::finding::{Check, Consequence, Finding, Flagged, Problem, Subject};
use crate::snapshot::Checksum;

const EXAMPLES_PER_CAUSE: usize = 3;

/// The counts and the verdict.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// The snapshot's path. `None` for files.
    #[serde(skip)]
    pub snapshot: Option<String>,
    /// A live cluster's own release. `snapshot` then names its server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The snapshot's revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// Live keys or documents: the sum of `counts`.
    pub keys: u64,
    /// What became of them.
    #[serde(flatten)]
    pub counts: Counts,
    /// The target release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<String>,
    /// What the findings are new since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The releases that the cluster's components run.
    #[serde(flatten)]
    pub releases: Releases,
    /// Whether the snapshot's trailer matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<Checksum>,
    /// Why the audit cannot be trusted. Empty if it can.
    pub errors: Vec<String>,
    /// The replay of a snapshot's history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// With old objects given, how many documents had none and were checked as new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpaired: Option<u64>,
    /// The files and folders that were not read as manifests, by reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    /// The findings by cause, worst first.
    pub causes: Vec<Cause>,
    /// The objects by kind and by the version that they are stored in.
    pub kinds: Vec<KindCount>,
    /// The encrypted values, by provider and key name.
    pub encrypted: Vec<KeyCount>,
}

/// What became of the keys or documents. Each is counted once.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    /// Every selected check ran, whatever it found.
    pub checked: u64,
    /// The bytes cannot be decoded.
    pub undecodable: u64,
    /// Some check could not run.
    pub unchecked: u64,
    /// A filter left it out.
    pub filtered: u64,
    /// It belongs to another etcd client.
    pub foreign: u64,
}

/// How many of a snapshot's updates could be replayed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct History {
    /// Validated against the revision before.
    pub replayed: u64,
    /// One of the two revisions could not be read or checked, or their versions differ.
    pub skipped: u64,
}

/// The objects of one kind and version.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KindCount {
    /// The kind.
    pub kind: String,
    /// The version that the objects are written in.
    pub api_version: String,
    /// How many were selected.
    pub objects: u64,
    /// How many rules run on each.
    pub rules: usize,
}

/// The values under one encryption key.
#[derive(Clone, Debug, Serialize)]
pub struct KeyCount {
    /// `aescbc`, `aesgcm`, `secretbox` or `kms`.
    pub provider: String,
    /// The key's name.
    pub key: String,
    /// How many live values it encrypts.
    pub values: u64,
}

/// The findings that one rule or reason accounts for in one kind.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// What they have in common.
    #[serde(flatten)]
    pub id: CauseId,
    /// How many objects, or replayed updates, have them.
    pub objects: u64,
    /// How many findings there are.
    pub findings: u64,
    /// The first few.
    #[serde(skip)]
    pub(crate) examples: Vec<Example>,
    #[serde(skip)]
    pub(crate) remedy: Option<&'static str>,
    /// The number of the object that was counted last.
    #[serde(skip)]
    last_object: u64,
}

/// What tells one [`Cause`] from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CauseId {
    /// What would fail.
    pub consequence: Consequence,
    /// The objects' kind, if known.
    pub kind: String,
    /// The check, for violations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The rule's text, or the reason for being unchecked. Empty for undecodable objects.
    pub text: String,
    /// Where the rule was written.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub at: String,
    /// The findings come from updates.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub update: bool,
}

/// An object, or the Pods of one owner.
#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub(crate) subject: Subject,
    pub(crate) finding: Finding,
    pub(crate) objects: u64,
}

/// The answer, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The input is damaged, or nothing was selected.
    Untrusted,
    /// There is an enforced violation or an undecodable object.
    Blocked,
    /// Nothing blocks, but some objects were not fully checked.
    Incomplete,
    /// Everything was checked and nothing blocks.
    Ready,
}

impl Summary {
    /// The answer.
    pub fn verdict(&self) -> Verdict {
        if !self.errors.is_empty() {
            Verdict::Untrusted
        } else if self.causes.iter().any(|cause| cause.id.consequence.blocks()) {
            Verdict::Blocked
        } else if self.counts.unchecked > 0 {
            Verdict::Incomplete
        } else {
            Verdict::Ready
        }
    }
}

impl Counts {
    pub(crate) fn selected(&self) -> u64 {
        self.checked + self.undecodable + self.unchecked
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.checked += other.checked;
        self.undecodable += other.undecodable;
        self.unchecked += other.unchecked;
        self.filtered += other.filtered;
        self.foreign += other.foreign;
    }
}

/// Groups findings as they stream by.
#[derive(Default)]
pub(crate) struct Causes {
    by_id: BTreeMap<CauseId, Cause>,
    objects: u64,
}

impl Causes {
    pub(crate) fn add(&mut self, Flagged { subject, findings }: &Flagged) {
        self.objects += 1;
        for finding in findings {
            let (check, text, at, remedy) = match &finding.problem {
                Problem::Violation(breach) => {
                    (Some(breach.check), breach.rule.text.clone(), breach.rule_position(), None)
                }
                Problem::Undecodable(_) => (None, String::new(), String::new(), None),
                Problem::Unchecked { reason, remedy } => {
                    (None, reason.clone(), String::new(), *remedy)
                }
            };
            let (consequence, kind) = (finding.consequence, subject.kind.clone());
            let id = CauseId { consequence, kind, check, text, at, update: subject.is_update };
            let cause = self.by_id.entry(id).or_insert_with_key(|id| Cause {
                id: id.clone(),
                objects: 0,
                findings: 0,
                examples: Vec::new(),
                remedy,
                last_object: 0,
            });
            cause.findings += 1;
            if std::mem::replace(&mut cause.last_object, self.objects) != self.objects {
                cause.add_object(subject, finding);
            }
        }
    }

    /// Worst first, and within one consequence the most widespread first.
    pub(crate) fn into_sorted(self) -> Vec<Cause> {
        let mut causes: Vec<_> = self.by_id.into_values().collect();
        causes.sort_by_key(|cause| (cause.id.consequence, std::cmp::Reverse(cause.objects)));
        causes
    }
}

impl Cause {
    fn add_object(&mut self, subject: &Subject, finding: &Finding) {
        self.objects += 1;
        let foldable = !subject.owner.is_empty() && !subject.is_update;
        let sibling = self.examples.iter().position(|Example { subject: other, .. }| {
            foldable && (&other.owner, &other.namespace) == (&subject.owner, &subject.namespace)
        });
        if let Some(sibling) = sibling {
            self.examples[sibling].objects += 1;
        } else if self.examples.len() < EXAMPLES_PER_CAUSE {
            let (subject, finding) = (subject.clone(), finding.clone());
            self.examples.push(Example { subject, finding, objects: 1 });
        }
    }
}
