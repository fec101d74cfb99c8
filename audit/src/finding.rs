//! What an audit has to say about one object.
//!
//! Whatever must stay hidden is gone before a [`Finding`] is made, so no report can leak it.

use std::fmt;
use std::sync::Arc;

use dv_engine::{DecodeError, Lifecycle, Path, PathStep, RuleSource, ViolationKind};
pub use dv_kubernetes::Consequence;
use serde::Serialize;

/// A family of rules that can be selected on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// The `+k8s:` validation tags
    Tag,
    /// All else that the API server refuses or loses, and what each fault really blocks
    Server,
    /// Custom resources against their CRDs
    Crd,
    /// Labels, annotations, finalizers, owner references, and the key against the name
    Metadata,
    /// Repeated keys in lists that server-side apply merges
    ListKey,
    /// Versions that the target release cannot decode or does not serve
    StoredVersion,
    /// What the API server accepts with a warning
    Deprecation,
}

impl Check {
    /// Every check.
    pub const ALL: [Self; 7] = [
        Self::Tag,
        Self::Server,
        Self::Crd,
        Self::Metadata,
        Self::ListKey,
        Self::StoredVersion,
        Self::Deprecation,
    ];

    /// The check that a rule belongs to. The server's rules are of several sorts.
    pub(crate) fn of(rule: &RuleSource) -> Self {
        Self::ALL.into_iter().find(|check| check.name() == rule.check).unwrap_or(Self::Server)
    }

    /// Its name in reports and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tag => "tag",
            Self::Server => "server",
            Self::Deprecation => "deprecation",
            Self::Crd => "crd",
            Self::Metadata => "metadata",
            Self::ListKey => "list-key",
            Self::StoredVersion => "stored-version",
        }
    }
}

/// An object, and what was found in it.
#[derive(Clone, Debug)]
pub struct Flagged {
    /// The object.
    pub subject: Subject,
    /// At least one finding.
    pub findings: Vec<Finding>,
}

/// Where an object is and what it calls itself. What could not be learned is empty.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// Where it is.
    pub place: Place,
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its controller, as `Kind/name`.
    pub owner: String,
    /// It was validated as an update.
    pub is_update: bool,
}

/// Where an object is.
#[derive(Clone, Debug)]
pub enum Place {
    /// In a snapshot.
    Key {
        /// The etcd key.
        key: String,
        /// The revision that wrote it.
        revision: u64,
    },
    /// In a file.
    Document {
        /// The file, or `archive:entry`.
        source: Arc<str>,
        /// Its place among the file's objects, from 0.
        index: usize,
    },
}

impl Default for Place {
    fn default() -> Self {
        Self::Key { key: String::new(), revision: 0 }
    }
}

/// One thing that is wrong with an object, or unknown about it.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it is.
    pub problem: Problem,
    /// What would fail.
    pub consequence: Consequence,
    /// The line, in a text file.
    pub line: Option<usize>,
    /// With an earlier release as the baseline, the first release that has this finding.
    pub since: Option<String>,
    /// What the audit's [`Policy`](crate::Policy) makes of it.
    pub ruling: Ruling,
}

/// Whether a finding fails the run.
#[derive(Clone, Debug, Default)]
pub enum Ruling {
    /// It does if its consequence blocks.
    #[default]
    ByConsequence,
    /// It does, even if it is only a warning.
    Fails,
    /// It does not, for this reason.
    Waived(Arc<str>),
}

/// The three outcomes other than "valid".
#[derive(Clone, Debug)]
pub enum Problem {
    /// The object breaks a rule.
    Violation(Box<Breach>),
    /// The object cannot be decoded, for this reason.
    Undecodable(String),
    /// The object was not, or not fully, checked.
    Unchecked {
        /// Why not.
        reason: String,
        /// What would get it checked.
        remedy: Option<&'static str>,
    },
}

/// A violation, as far as it may be shown.
#[derive(Clone, Debug)]
pub struct Breach {
    /// The check that found it.
    pub check: Check,
    /// The path to the field.
    pub field: String,
    /// The same path, step by step.
    pub path: Path,
    /// Upstream's type of error.
    pub kind: ViolationKind,
    /// Upstream's origin, or empty.
    pub origin: String,
    /// Why the value is wrong. May be empty.
    pub detail: String,
    /// The value as upstream prints it.
    pub value: Option<String>,
    /// How mature the rule is.
    pub lifecycle: Lifecycle,
    /// The rule.
    pub rule: Arc<RuleSource>,
    /// The field managers that own the field, joined by commas.
    pub manager: String,
}

impl Finding {
    fn new(problem: Problem, consequence: Consequence) -> Self {
        Self { problem, consequence, line: None, since: None, ruling: Ruling::default() }
    }

    pub(crate) fn undecodable(reason: impl Into<String>) -> Self {
        Self::new(Problem::Undecodable(reason.into()), Consequence::Reads)
    }

    pub(crate) fn unchecked(reason: impl Into<String>, remedy: Option<&'static str>) -> Self {
        Self::new(Problem::Unchecked { reason: reason.into(), remedy }, Consequence::Unknown)
    }

    /// Giving up at a limit says nothing against the object.
    pub(crate) fn of_decode_error(error: &DecodeError, reason: String) -> Self {
        if error.kind().is_limit() {
            Self::unchecked(reason, None)
        } else {
            Self::undecodable(reason)
        }
    }

    pub(crate) fn violation(breach: Breach, consequence: Consequence) -> Self {
        Self::new(Problem::Violation(Box::new(breach)), consequence)
    }

    pub(crate) fn at_line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }

    /// Whether it fails the run.
    pub fn fails(&self) -> bool {
        match self.ruling {
            Ruling::ByConsequence => self.consequence.blocks(),
            Ruling::Fails => true,
            Ruling::Waived(_) => false,
        }
    }

    /// The reason for which it is waived, if it is.
    pub fn waiver(&self) -> Option<&str> {
        match &self.ruling {
            Ruling::Waived(reason) => Some(reason),
            _ => None,
        }
    }

    /// The name of its rule in reports and waivers, such as `tag/minimum`. It depends on neither
    /// the rule's wording nor its place in a file.
    pub fn rule_id(&self) -> String {
        let Some(breach) = self.breach() else { return self.problem.name().to_owned() };
        let rule = if breach.origin.is_empty() { breach.kind.name() } else { &breach.origin };
        [breach.check.name(), rule].join("/")
    }

    /// The violation, if it is one.
    pub fn breach(&self) -> Option<&Breach> {
        match &self.problem {
            Problem::Violation(breach) => Some(breach),
            _ => None,
        }
    }
}

impl Breach {
    /// A breach of one of the audit's own rules, which `origin` names and `rule` describes.
    pub(crate) fn of_audit(check: Check, origin: &str, rule: String, field: &str) -> Self {
        Self {
            check,
            field: field.to_owned(),
            path: field.into(),
            kind: ViolationKind::Invalid,
            origin: origin.to_owned(),
            detail: String::new(),
            value: None,
            lifecycle: Lifecycle::Stable,
            rule: Arc::new(RuleSource { check: check.name(), text: rule, ..RuleSource::default() }),
            manager: String::new(),
        }
    }

    /// The path to the field, with `[*]` for every index.
    pub(crate) fn field_of_any_item(&self) -> String {
        let mut path = Path::default();
        self.path.steps().for_each(|step| match step {
            PathStep::Index(_) => path.push(PathStep::Key("*")),
            step => path.push(step),
        });
        path.to_string()
    }

    /// Where the rule was written, as `file:line`. Empty if no file holds it.
    pub fn rule_position(&self) -> String {
        match self.rule.line {
            0 => self.rule.file.clone(),
            line => format!("{}:{line}", self.rule.file),
        }
    }
}

impl Problem {
    /// Its name in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Violation(_) => "violation",
            Self::Undecodable(_) => "undecodable",
            Self::Unchecked { .. } => "unchecked",
        }
    }
}

/// The message, in upstream's form for a violation.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undecodable(reason) | Self::Unchecked { reason, .. } => f.write_str(reason),
            Self::Violation(breach) => {
                write!(f, "{}: {}", breach.field, breach.kind.label())?;
                let parts = breach.value.iter().chain([&breach.detail]);
                parts.filter(|part| !part.is_empty()).try_for_each(|part| write!(f, ": {part}"))
            }
        }
    }
}

impl Subject {
    /// `shop/web`, or the name alone outside a namespace.
    pub fn qualified_name(&self) -> String {
        match &*self.namespace {
            "" => self.name.clone(),
            namespace => [namespace, &self.name].join("/"),
        }
    }

    /// `Deployment shop/web`, as far as it is known.
    pub fn title(&self) -> String {
        [&*self.kind, &self.qualified_name()].join(" ").trim().to_owned()
    }

    /// The key, or the file and line, for a person to find the object by.
    pub fn location(&self, line: Option<usize>) -> String {
        match (&self.place, line) {
            (Place::Key { key, revision }, _) if self.is_update => format!("{key}@{revision}"),
            (Place::Key { key, .. }, _) => key.clone(),
            (Place::Document { source, .. }, line) => {
                let source = if &**source == "-" { "<stdin>" } else { source };
                line.map_or_else(|| source.to_owned(), |line| format!("{source}:{line}"))
            }
        }
    }
}
