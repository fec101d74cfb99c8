//! Moves a server from hand-written validation to tags, the way the API server does.
//!
//! A rule starts under `+k8s:alpha`, where it runs in shadow and is compared with the hand-written
//! check that it is to replace. Under `+k8s:beta` it is enforced, and that check's error is dropped.
//! With no prefix, the hand-written check can go.

mod compare;
mod metrics;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use dv_engine::{Lifecycle, Operation, Violation};

use compare::Comparison;
pub use metrics::Metrics;

use crate::serve::validator::Findings;
use crate::{Error, Object, TypeValidator, Violations};

/// An error from hand-written validation. [`Fault::at`](crate::Fault::at) makes its violation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handwritten {
    violation: Violation,
    covered: bool,
}

impl Handwritten {
    /// An error that no tag finds.
    pub fn new(violation: Violation) -> Self {
        Self { violation, covered: false }
    }

    /// An error that an alpha or beta tag should find too, with the same type, path and origin.
    pub fn covered(violation: Violation) -> Self {
        Self { violation, covered: true }
    }
}

type Normalize = dyn Fn(&str) -> Option<String> + Send + Sync;

/// Runs a type's rules beside its hand-written validation, and reconciles the two.
///
/// Mismatches are logged as errors through the `log` crate, without values, and counted.
#[derive(Clone)]
pub struct Migration {
    validator: TypeValidator,
    metrics: Metrics,
    normalize: Option<Arc<Normalize>>,
    gates_cover_descendants: bool,
}

impl Migration {
    /// A migration of `validator`'s type that counts in `metrics`.
    pub fn new(validator: TypeValidator, metrics: &Metrics) -> Self {
        Self {
            validator,
            metrics: metrics.clone(),
            normalize: None,
            gates_cover_descendants: false,
        }
    }

    /// Also matches a tag's error at the path that `rewrite` gives for its own, for hand-written code
    /// that validates another version of the type.
    #[must_use]
    pub fn normalize_paths(
        self,
        rewrite: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { normalize: Some(Arc::new(rewrite)), ..self }
    }

    /// Lets a short-circuiting error, such as `required`'s, stand for covered errors beneath its path.
    #[must_use]
    pub fn match_beneath_short_circuits(self) -> Self {
        Self { gates_cover_descendants: true, ..self }
    }

    /// Validates a new object, in which hand-written code has found `handwritten`.
    pub fn create(&self, object: Object<'_>, handwritten: Vec<Handwritten>) -> Result<(), Error> {
        self.reconcile(Operation::Create, self.validator.find(object, None)?, handwritten)
    }

    /// Validates a change from `old` to `new`, in which hand-written code has found `handwritten`.
    pub fn update(
        &self,
        new: Object<'_>,
        old: Object<'_>,
        handwritten: Vec<Handwritten>,
    ) -> Result<(), Error> {
        self.reconcile(Operation::Update, self.validator.find(new, Some(old))?, handwritten)
    }

    /// The hand-written errors that no enforced beta rule replaces, then the enforced violations.
    fn reconcile(
        &self,
        operation: Operation,
        found: Findings,
        handwritten: Vec<Handwritten>,
    ) -> Result<(), Error> {
        let Findings { violations: mut declarative, truncated, panicked } = found;
        if declarative.is_empty() && handwritten.is_empty() {
            return Ok(());
        }
        let policy = &self.validator.programs.migration;
        let identifier =
            format!("{}_{}", policy.identifier, format!("{operation:?}").to_lowercase());
        let comparison = Comparison {
            normalize: self.normalize.as_deref(),
            beneath: self.gates_cover_descendants,
        };
        if panicked {
            self.metrics.count_panic(&identifier);
        }
        // Past the limit on violations, a missing one proves nothing.
        if policy.report_mismatches && !truncated {
            for mismatch in comparison.mismatches(&handwritten, &declarative) {
                log::error!(
                    "{identifier}: {}",
                    mismatch.describe(policy.enforce <= Lifecycle::Beta)
                );
                self.metrics.count_mismatch(&identifier);
            }
        }
        declarative.retain(|violation| violation.is_enforced(policy.enforce));
        let replacements =
            declarative.iter().filter(|violation| violation.lifecycle != Lifecycle::Stable);
        let replaced: HashSet<_> =
            replacements.flat_map(|violation| comparison.keys(violation)).collect();
        let is_replaced = |error: &Handwritten| {
            error.covered
                && compare::key(&error.violation).is_some_and(|key| replaced.contains(&key))
        };
        let kept = handwritten.into_iter().filter(|error| !is_replaced(error));
        let errors: Vec<_> = kept.map(|error| error.violation).chain(declarative).collect();
        // Upstream's `RecordDuplicateValidationErrors` counts repeats, on updates only, and keeps them.
        if operation == Operation::Update {
            let distinct: HashSet<_> = errors.iter().map(Violation::to_string).collect();
            self.metrics.count_duplicates(errors.len() - distinct.len());
        }
        Violations::reject(errors, truncated)
    }
}

impl fmt::Debug for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migration").field("validator", &self.validator).finish_non_exhaustive()
    }
}
