//! The audit of files: check each document as it comes, and custom resources last.

use std::path::{Path, PathBuf};

use super::{Audit, Run, Sink};
use crate::check::{Catalog, Old};
use crate::error::Error;
use crate::files::{Document, FileOptions, Reading, Remainder, Spool};
use crate::summary::Summary;

impl Audit<'_> {
    /// Audits the documents in files, folders and archives, and on standard input for `-`.
    pub fn files(
        &self,
        paths: &[PathBuf],
        options: &FileOptions,
        sink: &mut dyn Sink,
    ) -> Result<Summary, Error> {
        let type_name = options.type_name.as_deref();
        let catalog = Catalog::new(self, type_name, options.subresource.as_deref())?;
        let reading = Reading::new(options)?;
        let old = options.old.as_deref().map(|path| read_old(path, &reading)).transpose()?;
        let mut run = Run::new(&catalog, sink);
        let (mut done, mut position, mut unpaired) = (0, 0, 0);
        let mut check = |documents: &[Document]| {
            let mut pair = |document| {
                let partner = old.as_ref().and_then(|old| old.partner(document, &mut position));
                unpaired += u64::from(partner.is_none());
                (document, partner)
            };
            let pairs: Vec<_> = documents.iter().map(&mut pair).collect();
            run.sink.progress("Checking documents", done, None);
            done += documents.len() as u64;
            run.wave(pairs.len(), |checker, at| checker.document(pairs[at].0, pairs[at].1))
        };

        // A CRD may come after its resources.
        let mut custom = Spool::default();
        let Remainder { failures: errors, skipped } = reading.read(paths, |wave| {
            let mut now = Vec::with_capacity(wave.len());
            for document in wave {
                catalog.crds.learn_document(&document);
                if catalog.is_custom(&document.api_version, &document.kind) {
                    custom.push(document)?;
                } else {
                    now.push(document);
                }
            }
            check(&now)
        })?;
        custom.drain(&mut check)?;

        let unpaired = old.is_some().then_some(unpaired);
        let summary = run.finish(self, Summary { errors, unpaired, skipped, ..Summary::default() });
        catalog.discard();
        Ok(summary)
    }
}

fn read_old(path: &Path, reading: &Reading) -> Result<Old, Error> {
    let mut old = Old::default();
    let add = |wave: Vec<Document>| wave.into_iter().try_for_each(|document| old.add(document));
    match reading.read(&[path.to_owned()], add)?.failures.first() {
        Some(failure) => Err(Error::Usage(format!("--old: {failure}"))),
        None if old.is_empty() => Err(Error::input(path, "it holds no object")),
        None => Ok(old),
    }
}
