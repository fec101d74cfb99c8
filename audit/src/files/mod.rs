//! Manifests, kubectl output and backup archives, as a stream of documents.
//!
//! The paths are listed ([`walk`]), and workers read the small files. For any other input, a thread
//! unpacks it ([`archive`]) and cuts it into parts, which needs no parsing ([`split`]). Workers turn
//! each part into the [`Document`]s that kubectl would send ([`parse`]), in which YAML has become
//! JSON with the same line numbers ([`yaml`]). [`collate`] then goes through the results in order.
//! Only a few [`waves`] of documents are in memory at once.
//!
//! Every file and entry ends up as documents, as a failure, or counted as skipped.

mod archive;
mod collate;
mod cursor;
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
mod waves;
pub(crate) mod yaml;

pub(crate) use self::document::Document;
pub use self::flags::FileOptions;
use self::skip::Exclusions;
pub use self::skip::{SkipReason, Skipped};
use self::split::Part;
pub(crate) use self::split::decode_text;
pub(crate) use self::spool::Spool;
use crate::error::Error;
use crate::finding::Finding;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
    /// A file that has not been opened yet, and is no pipe or device.
    File(PathBuf, Origin),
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
    /// An input that is still to be read, as a stream, since it may hold any amount.
    Stream(PathBuf, Origin),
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
        waves::read(self, paths, &mut visit)
    }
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
    let reading = Reading::default();
    let (wave, mut parsed) = (waves::Wave::new(&reading, None), waves::Parsed::default());
    let parse = &mut |piece| {
        wave.parse(piece, &mut parsed);
        Ok(())
    };
    split::stream(Path::new("-"), Origin::Named, Box::new(content), &reading, parse)?;
    Ok(parsed.events.into_iter().filter_map(|event| match event {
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
    let object = |document: Document| match document.fault.as_deref() {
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
