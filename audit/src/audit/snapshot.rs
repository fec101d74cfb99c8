//! The audit of a snapshot: find the live rows, check them, and replay the history if asked.

use super::{Audit, OBJECTS_PER_WAVE, Run, Sink};
use crate::check::{Catalog, Crds};
use crate::encryption::Keyring;
use crate::error::Error;
use crate::finding::Check;
use crate::snapshot::{Prefixes, Snapshot, prefetch};
use crate::summary::Summary;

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
    pub fn snapshot(
        &self,
        snapshot: &Snapshot,
        options: &SnapshotOptions,
        sink: &mut dyn Sink,
    ) -> Result<Summary, Error> {
        let catalog = Catalog::new(self, None, None)?;
        let mut store = snapshot.store()?;
        let mut prefixes = Prefixes::new(&options.prefixes);
        sink.progress("Finding live keys", 0, None);
        let (is_crd, mut crds) = (Crds::row_filter(), Vec::new());
        let needs_crds = self.options.checks != [Check::Tag];
        let rows = store.live(|row| {
            prefixes.learn(row);
            crds.extend((needs_crds && is_crd(row)).then_some(*row));
        });
        catalog.crds.learn_rows(&crds, options.keyring.as_ref());
        let prefixes = prefixes.or_default();

        let mut run = Run::new(&catalog, options.keyring.as_ref(), sink);
        let mut done = 0;
        for wave in rows.chunks(OBJECTS_PER_WAVE) {
            run.sink.progress("Checking objects", done, Some(rows.len() as u64));
            run.wave(wave.len(), |checker, at| {
                if let Some(next) = wave.get(at + 2) {
                    prefetch(next.key);
                    prefetch(next.value);
                }
                checker.row(&wave[at], &prefixes)
            })?;
            done += wave.len() as u64;
        }
        drop(rows);
        if options.history {
            done = 0;
            store.updates(|wave| {
                run.sink.progress("Replaying updates", done, None);
                done += wave.len() as u64;
                run.wave(wave.len(), |checker, at| {
                    wave.get(at + 1).into_iter().flatten().for_each(|next| prefetch(next.value));
                    checker.update(&wave[at], &prefixes)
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
        Ok(run.finish(self, summary))
    }
}
