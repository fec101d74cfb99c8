//! Runs an audit: feeds a source's objects to the workers in waves, and their findings, in the
//! source's order, to a sink. Memory holds one wave of findings, however many there are in all.

mod files;
mod snapshot;

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use dv_compiler::Rules;
use dv_engine::Lifecycle;
use rayon::prelude::*;

pub use self::files::FileOptions;
pub use self::snapshot::SnapshotOptions;
use crate::check::{self, Catalog, Checker};
use crate::error::Error;
use crate::finding::{Check, Flagged};
use crate::summary::{Causes, Summary};

const OBJECTS_PER_WAVE: usize = 8192;
const TASKS_PER_WORKER: usize = 32;

/// The rules to audit against, and how.
pub struct Audit<'a> {
    /// The rules.
    pub rules: &'a Rules,
    /// Earlier rules and their name. Only violations that are new since them are reported.
    pub baseline: Option<(&'a str, &'a Rules)>,
    /// What to check and to show.
    pub options: Options,
}

/// What to check and to show. The default is every check on every object, with values hidden.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The checks to run. Empty means all.
    pub checks: Vec<Check>,
    /// The kinds to check, in any case. Empty means all.
    pub kinds: Vec<String>,
    /// The namespaces to check. Empty means all, and the objects outside any.
    pub namespaces: Vec<String>,
    /// Options for `ifEnabled` and `ifDisabled`, and the `DeclarativeValidation*` gates.
    pub feature_gates: Vec<(String, bool)>,
    /// Files and folders of CRDs, which take the place of those in the input.
    pub crds: Vec<PathBuf>,
    /// The least mature rules that block. By default, what the objects' server enforces.
    pub enforce: Option<Lifecycle>,
    /// Show offending text and structures, except those of a Secret.
    pub show_values: bool,
}

impl Options {
    pub(crate) fn runs(&self, check: Check) -> bool {
        self.checks.is_empty() || self.checks.contains(&check)
    }

    pub(crate) fn selects_namespace(&self, namespace: &[u8]) -> bool {
        self.namespaces.iter().any(|wanted| wanted.as_bytes() == namespace)
    }
}

/// Where an audit's findings go as they are made.
pub trait Sink {
    /// Takes the findings of one object. An error ends the audit.
    fn add(&mut self, flagged: &Flagged) -> io::Result<()>;

    /// Learns that `done` units of a stage are behind us, of `total` if that is known.
    fn progress(&mut self, _stage: &'static str, _done: u64, _total: Option<u64>) {}
}

impl Sink for Vec<Flagged> {
    fn add(&mut self, flagged: &Flagged) -> io::Result<()> {
        self.push(flagged.clone());
        Ok(())
    }
}

/// An audit under way, on rayon's current pool.
struct Run<'a> {
    /// One for each thread of the pool, so no lock is ever waited for.
    checkers: Vec<Mutex<Checker<'a>>>,
    causes: Causes,
    sink: &'a mut dyn Sink,
}

impl<'a> Run<'a> {
    fn new(catalog: &'a Catalog<'a>, sink: &'a mut dyn Sink) -> Self {
        let checker = |_| Mutex::new(Checker::new(catalog));
        let checkers = (0..rayon::current_num_threads()).map(checker).collect();
        Self { checkers, causes: Causes::default(), sink }
    }

    /// Checks the objects numbered below `count` in parallel and reports on them in order.
    fn wave(
        &mut self,
        count: usize,
        check: impl Fn(&mut Checker<'a>, usize) -> Result<Option<Box<Flagged>>, Error> + Sync,
    ) -> Result<(), Error> {
        let checkers = &self.checkers;
        let per_task = count.div_ceil(checkers.len() * TASKS_PER_WORKER).max(1);
        let task = |start: usize| -> Result<Vec<_>, Error> {
            let checker = &checkers[rayon::current_thread_index().unwrap_or(0) % checkers.len()];
            let mut checker = checker.lock().unwrap_or_else(PoisonError::into_inner);
            (start..count.min(start + per_task))
                .filter_map(|at| check(&mut checker, at).transpose())
                .collect()
        };
        for found in (0..count).into_par_iter().step_by(per_task).map(task).collect::<Vec<_>>() {
            for flagged in found? {
                self.causes.add(&flagged);
                self.sink.add(&flagged).map_err(Error::Write)?;
            }
        }
        Ok(())
    }

    fn finish(self, audit: &Audit<'_>, mut summary: Summary) -> Summary {
        let checkers = self.checkers.into_iter().map(Mutex::into_inner);
        check::total(checkers.map(|c| c.unwrap_or_else(PoisonError::into_inner)), &mut summary);
        summary.causes = self.causes.into_sorted();
        summary.kubernetes = audit.rules.pack().release.clone();
        summary.baseline = audit.baseline.map(|(name, _)| name.to_owned());
        if summary.counts.selected() == 0 && summary.errors.is_empty() {
            let why = match (summary.counts.filtered, summary.counts.foreign) {
                (1.., _) => "no object matches the filters",
                (0, 1..) => "no key belongs to Kubernetes; name its prefix with --etcd-prefix",
                (0, 0) => "the input holds no object",
            };
            summary.errors.push(why.to_owned());
        }
        summary
    }
}
