//! The outcome of a whole audit. Its size depends on the kinds and rules, not on the objects.

pub(crate) mod releases;

use std::ops::AddAssign;

use ahash::AHashSet;
use serde::Serialize;

use self::releases::Releases;
use crate::causes::Cause;
use crate::files::Skipped;
use crate::finding::{Check, Consequence};
use crate::policy::{FailOn, Waived};
use crate::snapshot::Checksum;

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
    /// The exact version that its rules are from, if that is only a release candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<String>,
    /// The checks that ran. Empty if all did.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// The mildest finding that fails the run.
    #[serde(rename = "failOn")]
    pub fail_on: FailOn,
    /// What the waivers came to, if there is a file of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<Waived>,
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
    /// The findings that are not waived, by cause, worst first.
    pub causes: Vec<Cause>,
    /// The groups of findings that only repeat a fault of their objects' controller.
    #[serde(skip)]
    pub(crate) inherited: AHashSet<u64>,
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

/// The answer, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The input is damaged, or nothing was selected.
    Untrusted,
    /// A finding fails the run.
    Blocked,
    /// Nothing blocks, but some objects were not fully checked.
    Incomplete,
    /// Everything was checked and nothing blocks.
    Ready,
}

impl Summary {
    pub(crate) fn ran(&self, check: Check) -> bool {
        self.checks.is_empty() || self.checks.contains(&check)
    }

    /// The answer.
    pub fn verdict(&self) -> Verdict {
        let consequences = || self.causes.iter().map(|cause| cause.id.consequence);
        let fails = |it: Consequence| {
            it.blocks() || self.fail_on == FailOn::Warning && it != Consequence::Unknown
        };
        if !self.errors.is_empty() {
            Verdict::Untrusted
        } else if consequences().any(fails) {
            Verdict::Blocked
        } else if consequences().any(|it| it == Consequence::Unknown) {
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
