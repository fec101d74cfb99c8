//! Runs an audit: feeds a source's objects to the workers in waves, and their findings, in the
//! source's order, to a sink. Memory holds a bounded number of findings, however many there are in all.

#[cfg(feature = "cluster")]
mod cluster;
mod files;
mod snapshot;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{io, slice};

use dv_compiler::builtin;
use rayon::prelude::*;

pub use self::snapshot::SnapshotOptions;
use crate::causes::Causes;
use crate::check::{self, Catalog, Checker};
use crate::error::Error;
use crate::finding::{Breach, Check, Flagged};
use crate::options::Audit;
use crate::policy::Referee;
use crate::summary::Summary;

const OBJECTS_PER_WAVE: usize = 8192;
const TASKS_PER_WORKER: usize = 32;
/// The workers pause for the sink once their findings take about this much memory.
const FINDINGS_BYTES: usize = 16 << 20;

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

/// What checking one object gives.
type Checked = Result<Option<Box<Flagged>>, Error>;

/// A run of objects for one worker.
struct Task<'t> {
    todo: slice::Iter<'t, usize>,
    /// The findings of those that have been checked, each with its place in the report.
    found: Vec<(usize, Result<Box<Flagged>, Error>)>,
}

/// About how much memory an object's findings take.
fn weight(flagged: &Flagged) -> usize {
    const BYTES_PER_FINDING: usize = 512;
    let text = |breach: &Breach| {
        breach.field.len() + breach.detail.len() + breach.value.as_ref().map_or(0, String::len)
    };
    flagged
        .findings
        .iter()
        .map(|finding| BYTES_PER_FINDING + finding.breach().map_or(0, text))
        .sum()
}

/// An audit under way, on rayon's current pool.
struct Run<'a> {
    /// One for each thread of the pool, so no lock is ever waited for.
    checkers: Vec<Mutex<Checker<'a>>>,
    referee: Referee<'a>,
    causes: Causes,
    sink: &'a mut dyn Sink,
}

impl<'a> Run<'a> {
    fn new(catalog: &'a Catalog<'a>, sink: &'a mut dyn Sink) -> Self {
        let checker = |_| Mutex::new(Checker::new(catalog));
        let checkers = (0..rayon::current_num_threads()).map(checker).collect();
        let referee = Referee::new(&catalog.options.policy);
        Self { checkers, referee, causes: Causes::default(), sink }
    }

    /// Checks the objects numbered below `count` in parallel and reports on them in order.
    fn wave(
        &mut self,
        count: usize,
        check: impl Fn(&mut Checker<'a>, usize) -> Checked + Sync,
    ) -> Result<(), Error> {
        self.reordered_wave(count, |at| at, check)
    }

    /// The same, but reports on them in the order of their `place`.
    fn reordered_wave(
        &mut self,
        count: usize,
        place: impl Fn(usize) -> usize + Sync,
        check: impl Fn(&mut Checker<'a>, usize) -> Checked + Sync,
    ) -> Result<(), Error> {
        let checkers = &self.checkers;
        let mut per_task = count.div_ceil(checkers.len() * TASKS_PER_WORKER);
        let (mut todo, mut found) = (Vec::from_iter(0..count), Vec::new());
        while !todo.is_empty() {
            let held = AtomicUsize::new(0);
            let has_room = || held.load(Ordering::Relaxed) < FINDINGS_BYTES;
            let work = |task: &mut Task<'_>| {
                let checker =
                    &checkers[rayon::current_thread_index().unwrap_or(0) % checkers.len()];
                let mut checker = checker.lock().unwrap_or_else(PoisonError::into_inner);
                for &at in &mut task.todo {
                    let Some(found) = check(&mut checker, at).transpose() else { continue };
                    held.fetch_add(found.as_ref().map_or(0, |it| weight(it)), Ordering::Relaxed);
                    task.found.push((place(at), found));
                    if !has_room() {
                        break;
                    }
                }
            };
            let tasks = todo.chunks(per_task).map(|it| Task { todo: it.iter(), found: Vec::new() });
            let mut tasks = Vec::from_iter(tasks);
            match tasks.len() {
                1 => tasks.iter_mut().for_each(work),
                _ => tasks.iter_mut().take_while(|_| has_room()).par_bridge().for_each(work),
            }
            found.extend(tasks.iter_mut().flat_map(|task| task.found.drain(..)));
            found.sort_unstable_by_key(|&(place, _)| place);
            // With many findings in each object, a worker that ran far ahead of the report would fill
            // the memory with what has to wait. So what is left is taken in order, one at a time.
            (todo, per_task) = (tasks.into_iter().flat_map(|task| task.todo).copied().collect(), 1);
            todo.sort_unstable_by_key(|&at| place(at));
            let next = todo.first().map_or(usize::MAX, |&at| place(at));
            for (_, flagged) in found.drain(..found.partition_point(|&(place, _)| place < next)) {
                let mut flagged = flagged?;
                self.referee.rule_on(&mut flagged);
                self.causes.add(&flagged);
                self.sink.add(&flagged).map_err(Error::Write)?;
            }
        }
        Ok(())
    }

    fn finish(self, audit: &Audit<'_>, mut summary: Summary) -> Summary {
        summary.kubernetes = audit.rules.heading().release.clone();
        let checkers = self.checkers.into_iter().map(Mutex::into_inner);
        check::total(checkers.map(|c| c.unwrap_or_else(PoisonError::into_inner)), &mut summary);
        (summary.causes, summary.inherited) = self.causes.finish();
        (summary.fail_on, summary.waived) = (audit.options.policy.fail_on, self.referee.finish());
        if !Check::ALL.into_iter().all(|check| audit.options.runs(check)) {
            summary.checks = Check::ALL.into_iter().filter(|&it| audit.options.runs(it)).collect();
        }
        let version = summary.kubernetes.as_deref().and_then(builtin::source_version);
        summary.candidate = version.filter(|version| version.contains('-')).map(String::from);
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
