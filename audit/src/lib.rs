//! Audits the Kubernetes objects in etcd snapshots, manifests and backups against a set of rules.
//!
//! A source (`snapshot`, `files`) yields objects, `audit` spreads them over the workers, `check`
//! turns each into findings, and a [`Sink`], usually a [`Report`], takes those in the source's order.
//!
//! ```no_run
//! use dv_audit::{Audit, Options, Snapshot, SnapshotOptions, Verdict};
//!
//! # fn audit(rules: &dv_compiler::Rules) -> Result<(), dv_audit::Error> {
//! let snapshot = Snapshot::open("etcd.db".as_ref())?;
//! let audit = Audit { rules, baseline: None, options: Options::default() };
//! let mut flagged = Vec::new();
//! let summary = audit.snapshot(&snapshot, &SnapshotOptions::default(), &mut flagged)?;
//! if summary.verdict() == Verdict::Blocked {
//!     for object in &flagged {
//!         println!("{}: {}", object.subject.title(), object.findings[0].problem);
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod audit;
mod causes;
mod check;
#[cfg(feature = "cluster")]
mod cluster;
mod encryption;
mod error;
mod files;
mod finding;
mod identity;
mod inspect;
mod json_path;
pub mod limits;
mod options;
mod policy;
mod report;
mod snapshot;
mod summary;
mod unpack;
mod watched;

pub use audit::{Sink, SnapshotOptions};
pub use causes::{Cause, CauseId};
#[cfg(feature = "cluster")]
pub use cluster::Cluster;
pub use encryption::Keyring;
pub use error::Error;
pub use files::{FileOptions, SkipReason, Skipped, objects_in};
pub use finding::{Breach, Check, Consequence, Finding, Flagged, Place, Problem, Ruling, Subject};
pub use inspect::{Contents, Form, Grouping, Lookup, Request, Selection};
pub use options::{Audit, Options};
pub use policy::{FailOn, Policy, PolicyOptions, Waived, Waiver};
pub use report::{Format, Report};
pub use snapshot::{Checksum, Row, Snapshot, Store};
pub use summary::releases::{Kubelets, Releases};
pub use summary::{Counts, History, KeyCount, KindCount, Summary, Verdict};
