//! Goes through the workers' results in order: numbers the documents, decides which files are other
//! tools', and notices a named path that yields nothing.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::{Document, Event, Remainder, SkipReason, Skipped};

/// A file that starts with more strays than this holds data, and they are not kept any longer.
const STRAYS_HELD: usize = 64;

#[derive(Default)]
pub(super) struct Collator {
    documents: Vec<Document>,
    failures: Vec<String>,
    skipped: BTreeMap<SkipReason, Skipped>,
    file: Option<CurrentFile>,
    /// The current named path has given a document, a list or a failure.
    has_yielded: bool,
    /// The weightiest reason for which something under it was skipped.
    path_reason: Option<SkipReason>,
}

struct CurrentFile {
    source: Arc<str>,
    documents: usize,
    has_manifest: bool,
    /// The strays so far. A manifest in the same file would make them its faults.
    strays: Vec<Document>,
    /// Why the file is skipped if no manifest follows.
    reason: Option<SkipReason>,
}

impl Collator {
    pub(super) fn add(&mut self, event: Event) {
        match event {
            Event::Document(mut document) => {
                self.number(&mut document);
                self.note_manifest(&document.source);
                self.documents.push(document);
            }
            Event::Stray(mut document, reason) => {
                let file = self.number(&mut document);
                if file.has_manifest {
                    return self.documents.push(document);
                }
                file.reason.get_or_insert(reason);
                file.strays.extend((file.strays.len() < STRAYS_HELD).then_some(document));
            }
            Event::List(source) => self.note_manifest(&source),
            Event::Skipped(path, reason) => {
                self.close_file();
                self.skip(&path, reason);
            }
            Event::Failure(failure) => {
                self.has_yielded = true;
                self.failures.push(failure);
            }
            Event::EndOf(path) => self.end_path(&path),
            Event::Stream(..) => unreachable!("the caller reads the stream"),
        }
    }

    pub(super) fn take_documents(&mut self) -> Vec<Document> {
        std::mem::take(&mut self.documents)
    }

    pub(super) fn finish(self) -> Remainder {
        Remainder { failures: self.failures, skipped: self.skipped.into_values().collect() }
    }

    fn file(&mut self, source: &Arc<str>) -> &mut CurrentFile {
        if self.file.as_ref().is_some_and(|file| !Arc::ptr_eq(&file.source, source)) {
            self.close_file();
        }
        self.file.get_or_insert_with(|| CurrentFile {
            source: source.clone(),
            documents: 0,
            has_manifest: false,
            strays: Vec::new(),
            reason: None,
        })
    }

    fn number(&mut self, document: &mut Document) -> &mut CurrentFile {
        let file = self.file(&document.source);
        document.index = file.documents;
        file.documents += 1;
        file
    }

    fn note_manifest(&mut self, source: &Arc<str>) {
        let file = self.file(source);
        file.has_manifest = true;
        let strays = std::mem::take(&mut file.strays);
        if strays.len() < STRAYS_HELD {
            file.reason = None;
        }
        self.documents.extend(strays);
        self.has_yielded = true;
    }

    fn close_file(&mut self) {
        if let Some(CurrentFile { source, reason: Some(reason), .. }) = self.file.take() {
            self.skip(&source, reason);
        }
    }

    fn skip(&mut self, path: &str, reason: SkipReason) {
        let first = || Skipped { reason, paths: 0, example: path.to_owned() };
        self.skipped.entry(reason).or_insert_with(first).paths += 1;
        self.path_reason = Some(self.path_reason.map_or(reason, |other| other.min(reason)));
    }

    fn end_path(&mut self, path: &Path) {
        self.close_file();
        let reason = self.path_reason.take();
        if std::mem::take(&mut self.has_yielded) {
            return;
        }
        let name =
            if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
        let mut failure = format!("{name} holds no object");
        failure
            .extend(reason.map(|reason| format!(" (files {} are skipped)", reason.description())));
        failure
            .extend(reason.and_then(SkipReason::remedy).map(|remedy| format!("; try `{remedy}`")));
        self.failures.push(failure);
    }
}
