//! The audit of a snapshot: find the live rows, check them, and replay the history if asked.

use std::io;

use super::{Audit, OBJECTS_PER_WAVE, Run, Sink};
use crate::check::{Catalog, Checker};
use crate::encryption::Keyring;
use crate::error::Error;
use crate::finding::{Check, Flagged};
use crate::snapshot::{Guard, KEYS_AHEAD, Past, Snapshot, Survey, prefetch};
use crate::summary::Summary;

/// A small object is checked in less time than the next one takes to arrive.
const VALUES_AHEAD: usize = 2;

/// How to read a snapshot.
#[derive(Default)]
pub struct SnapshotOptions {
    /// Also replay each key's consecutive revisions as updates.
    pub history: bool,
    /// The keys for encrypted values. Without them such values are unchecked.
    pub keyring: Option<Keyring>,
    /// Key prefixes beside those that the snapshot's values show.
    pub prefixes: Vec<String>,
}

impl Audit<'_> {
    /// Audits the live objects of a snapshot, oldest write first.
    ///
    /// If the file changes meanwhile, this is an error, and the sink gets no finding made since.
    pub fn snapshot(
        &self,
        snapshot: &Snapshot,
        options: &SnapshotOptions,
        sink: &mut dyn Sink,
    ) -> Result<Summary, Error> {
        let mut sink = Guarded { sink, guard: snapshot.guard() };
        snapshot.while_unchanged(|| self.unguarded_snapshot(snapshot, options, &mut sink))
    }

    fn unguarded_snapshot(
        &self,
        snapshot: &Snapshot,
        options: &SnapshotOptions,
        sink: &mut dyn Sink,
    ) -> Result<Summary, Error> {
        let catalog = Catalog::new(self, None, None)?;
        let mut store = snapshot.store()?;
        sink.progress("Finding live keys", 0, None);
        let mut survey = Survey::new(&options.prefixes, options.keyring.as_ref());
        let mut folders = Vec::new();
        let rows = store.live(|row| folders.push(survey.observe(row)));
        folders.reverse();
        let servers = survey.finish(self.rules.kinds());
        if self.options.checks != [Check::Tag] {
            catalog.crds.learn_rows(&servers.crds, &servers);
        }

        let mut run = Run::new(&catalog, sink);
        if self.options.runs(Check::StoredVersion) {
            let flagged = |at: usize| Box::new(store.alarms()[at].flagged(store.revision()));
            run.wave(store.alarms().len(), |_, at| Ok(Some(flagged(at))))?;
        }
        let past = Past::new(&store);
        let mut done = 0;
        for wave in rows.chunks(OBJECTS_PER_WAVE) {
            run.sink.progress("Checking objects", done, Some(rows.len() as u64));
            // Objects of one kind are checked together, while its rules are in the processor's cache.
            let mut order = Vec::from_iter(0..wave.len());
            order.sort_by_key(|&place| folders[done as usize + place]);
            let row = |at: usize| order.get(at).map(|&place| &wave[place]);
            let check = |checker: &mut Checker<'_>, at| {
                // Asking for a key early also has the processor look up its page in time.
                row(at + KEYS_AHEAD).inspect(|next| prefetch(next.key));
                row(at + VALUES_AHEAD).inspect(|next| prefetch(next.value));
                checker.row(&wave[order[at]], &servers, Some(&past))
            };
            run.reordered_wave(wave.len(), |at| order[at], check)?;
            done += wave.len() as u64;
        }
        drop((rows, past));
        if options.history {
            done = 0;
            store.updates(|wave| {
                run.sink.progress("Replaying updates", done, None);
                done += wave.len() as u64;
                run.wave(wave.len(), |checker, at| {
                    wave.get(at + 1).into_iter().flatten().for_each(|next| prefetch(next.value));
                    checker.update(&wave[at], &servers)
                })
            })?;
        }

        let mut errors = store.damage();
        let checksum = snapshot.verify(&mut errors, |done, total| {
            run.sink.progress("Verifying the checksum (MiB)", done >> 20, Some(total >> 20));
        });
        let summary = Summary {
            snapshot: Some(snapshot.path().display().to_string()),
            revision: Some(store.revision()),
            checksum: Some(checksum),
            history: options.history.then(Default::default),
            errors,
            ..Summary::default()
        };
        let summary = run.finish(self, summary);
        catalog.discard();
        Ok(summary)
    }
}

/// Rows point into the map, so once the file has changed, a finding's key could be any of its
/// bytes, a Secret's too. This sink lets no such finding through.
struct Guarded<'a> {
    sink: &'a mut dyn Sink,
    guard: Guard<'a>,
}

impl Sink for Guarded<'_> {
    fn add(&mut self, flagged: &Flagged) -> io::Result<()> {
        self.guard.verify().map_err(io::Error::other)?;
        self.sink.add(flagged)
    }

    fn progress(&mut self, stage: &'static str, done: u64, total: Option<u64>) {
        self.sink.progress(stage, done, total);
    }
}
