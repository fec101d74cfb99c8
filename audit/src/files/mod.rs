//! Manifests, kubectl output and backup archives, as a stream of documents.
//!
//! One thread walks the paths and cuts large inputs into parts, which needs no parsing
//! ([`walk`], [`split`]). Workers read the small files and turn each part into [`Document`]s, in
//! which YAML has become JSON with the same line numbers ([`yaml`]). Only a few waves of documents
//! are in memory at once.

mod document;
mod json;
mod split;
mod spool;
mod walk;
pub(crate) mod yaml;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rayon::prelude::*;

pub(crate) use self::document::Document;
use self::split::Part;
pub(crate) use self::split::decode_text;
pub(crate) use self::spool::Spool;
use crate::error::Error;

const PIECES_PER_WAVE: usize = 512;
const BYTES_PER_WAVE: usize = 4 << 20;

/// A unit of work for a worker.
enum Piece {
    /// A whole file of that many bytes, not yet opened.
    SmallFile(PathBuf, usize),
    Part(Part),
    /// Why some input cannot be read.
    Failure(String),
}

impl Piece {
    fn failure(source: impl std::fmt::Display, error: &io::Error) -> Self {
        Self::Failure(format!("cannot read {source}: {error}"))
    }

    fn len(&self) -> usize {
        match self {
            Self::SmallFile(_, len) => *len,
            Self::Part(part) => part.bytes.len(),
            Self::Failure(_) => 0,
        }
    }

    fn parse(self, untyped: bool, parsed: &mut Parsed) {
        match self {
            Self::SmallFile(path, len) => {
                let split = split::small_file(&path, len, untyped, &mut |part| {
                    document::parse(part, untyped, &mut parsed.documents);
                    Ok(())
                });
                if let Err(error) = split {
                    Self::failure(path.display(), &error).parse(untyped, parsed);
                }
            }
            Self::Part(part) => document::parse(part, untyped, &mut parsed.documents),
            Self::Failure(failure) => parsed.failures.push(failure),
        }
    }
}

#[derive(Default)]
struct Parsed {
    documents: Vec<Document>,
    failures: Vec<String>,
}

/// Hands the documents under `paths` to `visit` in order, a wave at a time, and returns what could
/// not be read. With `untyped`, documents need not name a kind and may be bare protobuf.
pub(crate) fn read(
    paths: &[PathBuf],
    untyped: bool,
    mut visit: impl FnMut(Vec<Document>) -> Result<(), Error>,
) -> Result<Vec<String>, Error> {
    let (sender, waves) = mpsc::sync_channel(1);
    let paths = paths.to_vec();
    // Not scoped: it may be waiting on standard input when the audit is given up.
    let walker = std::thread::spawn(move || send_waves(&paths, untyped, &sender));
    let mut failures = Vec::new();
    let mut previous: Option<(Arc<str>, usize)> = None;
    for wave in waves {
        let parse = |mut parsed, piece: Piece| {
            piece.parse(untyped, &mut parsed);
            parsed
        };
        let parts: Vec<Parsed> = wave.into_par_iter().fold(Parsed::default, parse).collect();
        let mut documents = Vec::new();
        for part in parts {
            documents.extend(part.documents);
            failures.extend(part.failures);
        }
        for document in &mut documents {
            match &mut previous {
                Some((source, index)) if Arc::ptr_eq(source, &document.source) => {
                    *index += 1;
                    document.index = *index;
                }
                _ => previous = Some((document.source.clone(), 0)),
            }
        }
        visit(documents)?;
    }
    walker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    Ok(failures)
}

fn send_waves(paths: &[PathBuf], untyped: bool, sender: &mpsc::SyncSender<Vec<Piece>>) {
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
    if paths.iter().try_for_each(|path| walk::path(path, untyped, &mut emit)).is_ok() {
        let _ = sender.send(wave);
    }
}
