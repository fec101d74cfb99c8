//! What a team has decided about findings: which are waived, and whether warnings fail a run.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::files::{decode_text, yaml};
use crate::finding::{Check, Finding, Flagged, Place, Ruling};
use crate::limits;

/// The flags that make a [`Policy`].
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct PolicyOptions {
    /// A file of findings to accept, each with its object or path, rule and reason
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub waivers: Option<PathBuf>,
    /// The mildest finding that fails the run
    #[arg(long, value_name = "LEVEL", value_enum, default_value_t, help_heading = "Output")]
    pub fail_on: FailOn,
}

/// The mildest finding that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    /// What the server refuses or loses
    #[default]
    Blocker,
    /// Also what it accepts for now, such as a deprecated field
    Warning,
}

/// Which findings fail a run. By default every blocker does, and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) fail_on: FailOn,
    /// `None` without a waiver file.
    waivers: Option<Vec<Waiver>>,
    /// The patterns of the waivers, in the same order.
    objects: GlobSet,
    paths: GlobSet,
}

/// An entry of a waiver file.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// A pattern for `Kind/namespace/name`, or `Kind/name` outside a namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// A pattern for the file, or for the etcd key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// A rule's id, or the name of a whole check.
    pub rule: String,
    /// The field, in which `[*]` stands for any item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Why the finding is accepted.
    pub reason: String,
}

/// What the waivers came to.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Waived {
    /// How many findings they cover.
    pub findings: u64,
    /// Those that cover none.
    pub unused: Vec<Waiver>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaiverFile {
    waivers: Option<Vec<serde_json::Value>>,
}

impl Policy {
    /// Reads the waiver file, if there is one.
    pub fn load(options: &PolicyOptions) -> Result<Self, Error> {
        let policy = Self { fail_on: options.fail_on, ..Self::default() };
        let Some(path) = &options.waivers else { return Ok(policy) };
        let (mut waivers, mut objects, mut paths) =
            (vec![], GlobSet::builder(), GlobSet::builder());
        for (number, entry) in (1..).zip(read_entries(path)?) {
            let refuse = |why: String| Error::input(path, format!("waiver {number}: {why}"));
            let waiver = Waiver::deserialize(entry).map_err(|error| refuse(error.to_string()))?;
            waiver.check().map_err(refuse)?;
            add_pattern(&mut objects, waiver.object.as_deref()).map_err(refuse)?;
            add_pattern(&mut paths, waiver.path.as_deref()).map_err(refuse)?;
            waivers.push(waiver);
        }
        let build =
            |set: GlobSetBuilder| set.build().map_err(|e| Error::input(path, e.to_string()));
        Ok(Self {
            waivers: Some(waivers),
            objects: build(objects)?,
            paths: build(paths)?,
            ..policy
        })
    }
}

fn read_entries(path: &Path) -> Result<Vec<serde_json::Value>, Error> {
    let (file, mut text) = (std::fs::File::open(path).map_err(Error::read(path))?, Vec::new());
    let limit = limits::OBJECT_BYTES;
    decode_text(file).take(limit as u64 + 1).read_to_end(&mut text).map_err(Error::read(path))?;
    if text.len() > limit {
        return Err(Error::input(path, format!("it is past the limit of {} MiB", limit >> 20)));
    }
    let json = yaml::convert_one(&text)
        .map_err(|error| Error::input(path, format!("line {}: {}", error.line, error.reason)))?;
    let file = serde_json::from_slice::<WaiverFile>(&json)
        .ok()
        .filter(|_| json.trim_ascii_end().ends_with(b"}"));
    let file = file.ok_or_else(|| Error::input(path, "expected a list under `waivers`"))?;
    Ok(file.waivers.unwrap_or_default())
}

fn add_pattern(set: &mut GlobSetBuilder, pattern: Option<&str>) -> Result<(), String> {
    let mut glob = GlobBuilder::new(pattern.unwrap_or("**").trim_start_matches("./"));
    set.add(glob.literal_separator(true).build().map_err(|error| error.to_string())?);
    Ok(())
}

impl Waiver {
    fn check(&self) -> Result<(), String> {
        let checks = Check::ALL.map(Check::name);
        let check = self.rule.split('/').next().unwrap_or_default();
        if self.object.is_none() && self.path.is_none() {
            Err("it needs an `object` or a `path`".into())
        } else if self.reason.trim().is_empty() {
            Err("its `reason` is empty".into())
        } else if !checks.contains(&check) && !["unchecked", "undecodable"].contains(&&*self.rule) {
            let checks = checks.join(", ");
            Err(format!(
                "its `rule` must be unchecked or undecodable, or start with one of {checks}"
            ))
        } else {
            Ok(())
        }
    }

    fn covers(&self, finding: &Finding, rule_id: &str) -> bool {
        let breach = finding.breach();
        let is_field = |field: &String| {
            breach.is_some_and(|it| it.field == *field || it.field_of_any_item() == *field)
        };
        (self.rule == rule_id || breach.is_some_and(|it| it.check.name() == self.rule))
            && self.field.as_ref().is_none_or(is_field)
    }
}

/// Applies a policy to findings as they stream by, and remembers which waivers were of use.
pub(crate) struct Referee<'a> {
    policy: &'a Policy,
    is_used: Vec<bool>,
    waived: u64,
}

impl<'a> Referee<'a> {
    pub(crate) fn new(policy: &'a Policy) -> Self {
        let is_used = vec![false; policy.waivers.as_ref().map_or(0, Vec::len)];
        Self { policy, is_used, waived: 0 }
    }

    pub(crate) fn rule_on(&mut self, Flagged { subject, findings }: &mut Flagged) {
        let Policy { fail_on, waivers, objects, paths } = self.policy;
        if *fail_on == FailOn::Warning {
            let warnings = findings.iter_mut().filter(|it| it.breach().is_some());
            warnings.for_each(|finding| finding.ruling = Ruling::Fails);
        }
        let Some(waivers) = waivers else { return };
        let path = match &subject.place {
            Place::Key { key, .. } => key,
            Place::Document { source, .. } => source.trim_start_matches("./"),
        };
        let by_path = paths.matches(path);
        let mut candidates = objects.matches([&*subject.kind, &subject.qualified_name()].join("/"));
        candidates.retain(|at| by_path.binary_search(at).is_ok());
        for finding in findings.iter_mut().filter(|_| !candidates.is_empty()) {
            let rule_id = finding.rule_id();
            // Backwards, so that the first waiver that fits gives the reason.
            for &at in candidates.iter().rev() {
                if waivers[at].covers(finding, &rule_id) {
                    self.is_used[at] = true;
                    finding.ruling = Ruling::Waived(Arc::from(&*waivers[at].reason));
                }
            }
            self.waived += u64::from(finding.waiver().is_some());
        }
    }

    pub(crate) fn finish(self) -> Option<Waived> {
        let waivers = self.policy.waivers.as_ref()?.iter().zip(self.is_used);
        let unused = waivers.filter(|(_, is_used)| !is_used).map(|(it, _)| it.clone()).collect();
        Some(Waived { findings: self.waived, unused })
    }
}
