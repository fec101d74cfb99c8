//! Manifests, kubectl output and backup archives, as a stream of documents.
//!
//! One thread lists the paths ([`walk`], [`archive`]) and cuts large inputs into parts, which needs
//! no parsing ([`split`]). Workers read the small files and turn each part into the [`Document`]s
//! that kubectl would send ([`parse`]), in which YAML has become JSON with the same line numbers
//! ([`yaml`]). [`collate`] then goes through the results in order. Only a few waves of documents
//! are in memory at once.
//!
//! Every file and entry ends up as documents, as a failure, or counted as skipped.

mod archive;
mod collate;
mod document;
mod flags;
mod header;
mod json;
mod layout;
mod list;
mod parse;
mod request;
mod skip;
mod split;
mod spool;
mod stamp;
mod tools;
mod walk;
pub(crate) mod yaml;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use rayon::prelude::*;

use self::collate::Collator;
pub(crate) use self::document::Document;
pub use self::flags::FileOptions;
use self::skip::Exclusions;
pub use self::skip::{SkipReason, Skipped};
use self::split::Part;
pub(crate) use self::split::decode_text;
pub(crate) use self::spool::Spool;
use self::stamp::Stamps;
use crate::error::Error;
use crate::finding::Finding;

const PIECES_PER_WAVE: usize = 512;
const BYTES_PER_WAVE: usize = 4 << 20;

/// How to read an input.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    /// Documents need not name a kind, and may be bare protobuf.
    untyped: bool,
    exclusions: Arc<Exclusions>,
}

/// What an input held besides documents.
#[derive(Default)]
pub(crate) struct Remainder {
    /// Why some of it could not be read.
    pub(crate) failures: Vec<String>,
    pub(crate) skipped: Vec<Skipped>,
}

/// How a file came to be read.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The user named it, so it is meant to hold manifests.
    Named,
    /// It lies in a folder or an archive, and may be another tool's.
    Found,
    /// It is an object of a Velero backup.
    Backup,
}

/// A unit of work for a worker.
enum Piece {
    /// A whole file of that many bytes, not yet opened.
    SmallFile(PathBuf, Origin, usize),
    Part(Part),
    /// It needs no work, and only keeps its place in the order.
    Done(Event),
}

type Emit<'a> = dyn FnMut(Piece) -> io::Result<()> + 'a;

/// What the reading of an input comes upon.
enum Event {
    Document(Document),
    /// A document that does not look like a manifest. If its whole file is like that, the file is
    /// skipped.
    Stray(Document, SkipReason),
    /// A list of objects, whose items follow.
    List(Arc<str>),
    Skipped(String, SkipReason),
    /// A small file has turned out to be compressed, so it may unpack to any size.
    Packed(PathBuf, Origin),
    Failure(String),
    /// All that this named path holds has come.
    EndOf(PathBuf),
}

impl Event {
    fn failure(path: &Path, error: &io::Error) -> Self {
        Self::Failure(format!("cannot read {}: {error}", path.display()))
    }
}

impl Piece {
    fn skipped(path: &Path, reason: SkipReason) -> Self {
        Self::Done(Event::Skipped(path.display().to_string(), reason))
    }

    fn len(&self) -> usize {
        match self {
            Self::SmallFile(.., len) => *len,
            Self::Part(part) => part.bytes.len(),
            Self::Done(_) => 0,
        }
    }

    fn parse(self, reading: &Reading, events: &mut Vec<Event>) {
        match self {
            Self::SmallFile(path, origin, len) => {
                let parse = &mut |piece: Self| {
                    piece.parse(reading, events);
                    Ok(())
                };
                if let Err(error) = split::small_file(&path, origin, len, reading, parse) {
                    events.push(Event::failure(&path, &error));
                }
            }
            Self::Part(part) => parse::part(part, reading.untyped, events),
            Self::Done(event) => events.push(event),
        }
    }
}

impl Reading {
    pub(crate) fn new(options: &FileOptions) -> Result<Self, Error> {
        let exclusions = Exclusions::new(&options.exclude)?.into();
        Ok(Self { untyped: options.type_name.is_some(), exclusions })
    }

    /// Hands the documents under `paths` to `visit` in order, a wave at a time.
    pub(crate) fn read(
        &self,
        paths: &[PathBuf],
        mut visit: impl FnMut(Vec<Document>) -> Result<(), Error>,
    ) -> Result<Remainder, Error> {
        let (paths, mut collator) = (paths.to_vec(), Collator::default());
        let walk = move |reading: &Self, emit: &mut Emit<'_>| {
            let mut stamps = Stamps::default();
            for path in paths {
                walk::named(&path, reading, &mut stamps, emit)?;
            }
            Ok(stamps)
        };
        let stamps = self.run(Box::new(walk), &mut collator, &mut visit)?;
        let mut remainder = collator.finish();
        remainder.failures.extend(stamps.changes());
        Ok(remainder)
    }

    /// Runs `produce` on a thread of its own, and parses what it emits on the workers.
    fn run(
        &self,
        produce: Producer,
        collator: &mut Collator,
        visit: &mut dyn FnMut(Vec<Document>) -> Result<(), Error>,
    ) -> Result<Stamps, Error> {
        let ((sender, waves), reading) = (mpsc::sync_channel(1), self.clone());
        // Not scoped: it may be waiting on standard input when the audit is given up.
        let producer = std::thread::spawn(move || send_waves(produce, &reading, &sender));
        for wave in waves {
            let parse = |mut events, piece: Piece| {
                piece.parse(self, &mut events);
                events
            };
            let parsed: Vec<Vec<Event>> = wave.into_par_iter().fold(Vec::new, parse).collect();
            for event in parsed.into_iter().flatten() {
                if let Event::Packed(path, origin) = event {
                    let unpack = move |reading: &Self, emit: &mut Emit<'_>| {
                        walk::stream(&path, origin, reading, emit).map(|()| Stamps::default())
                    };
                    self.run(Box::new(unpack), collator, visit)?;
                } else {
                    collator.add(event);
                }
            }
            visit(collator.take_documents())?;
        }
        Ok(producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

type Producer = Box<dyn FnOnce(&Reading, &mut Emit<'_>) -> io::Result<Stamps> + Send>;

fn send_waves(
    produce: Producer,
    reading: &Reading,
    sender: &mpsc::SyncSender<Vec<Piece>>,
) -> Stamps {
    let (mut wave, mut bytes) = (Vec::new(), 0);
    let mut emit = |piece: Piece| {
        bytes += piece.len();
        wave.push(piece);
        if wave.len() < PIECES_PER_WAVE && bytes < BYTES_PER_WAVE {
            return Ok(());
        }
        bytes = 0;
        sender
            .send(std::mem::take(&mut wave))
            .map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))
    };
    // An error here means that nobody is listening any more.
    let stamps = produce(reading, &mut emit).unwrap_or_default();
    let _ = sender.send(wave);
    stamps
}

/// Hands the documents under `paths` to `visit`, and returns what could not be read. With
/// `untyped`, documents need not name a kind and may be bare protobuf.
pub(crate) fn read(
    paths: &[PathBuf],
    untyped: bool,
    visit: impl FnMut(Vec<Document>) -> Result<(), Error>,
) -> Result<Vec<String>, Error> {
    Ok(Reading { untyped, ..Reading::default() }.read(paths, visit)?.failures)
}

/// The documents of a file with this content.
pub(crate) fn documents_in(content: &[u8]) -> io::Result<impl Iterator<Item = Document>> {
    let (reading, mut events) = (Reading::default(), Vec::new());
    let parse = &mut |piece: Piece| {
        piece.parse(&reading, &mut events);
        Ok(())
    };
    split::stream(Path::new("-"), Origin::Named, Box::new(content), &reading, parse)?;
    Ok(events.into_iter().filter_map(|event| match event {
        Event::Document(document) => Some(document),
        _ => None,
    }))
}

/// For comparison with kubectl's reader: the objects in a file with this content, and whether some
/// of it is left unchecked; or else the first reason for which kubectl would refuse the file.
#[doc(hidden)]
pub fn objects_in(content: &[u8]) -> Result<(Vec<serde_json::Value>, bool), String> {
    let documents = documents_in(content).map_err(|error| error.to_string())?;
    let mut is_partial = false;
    let object = |document: Document| match document.fault {
        Some(Finding { consequence, .. }) if !consequence.blocks() => {
            is_partial = true;
            None
        }
        Some(fault) => Some(Err(fault.problem.to_string())),
        None if document.kind.is_empty() => Some(Err("it names no kind".into())),
        None => Some(serde_json::from_slice(&document.bytes).map_err(|e| e.to_string()).map(
            |mut object: serde_json::Value| {
                object["apiVersion"] = document.api_version.into();
                object["kind"] = document.kind.into();
                object
            },
        )),
    };
    let objects = documents.filter_map(object).collect::<Result<_, _>>()?;
    Ok((objects, is_partial))
}
