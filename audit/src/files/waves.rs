//! Moves pieces through the workers a wave at a time, and hands on their documents in order.

use std::fs::File;
use std::io::{self, BufReader};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

use rayon::prelude::*;

use super::collate::Collator;
use super::cursor::{Cursor, Stamp};
use super::stamp::Stamps;
use super::{Document, Emit, Event, Origin, Piece, Reading, Remainder, SkipReason};
use super::{parse, split, walk};
use crate::error::Error;
use crate::unpack::Reader;

pub(super) const PIECES_PER_WAVE: usize = 512;
pub(super) const BYTES_PER_WAVE: usize = 4 << 20;
const RUNS_PER_WORKER: usize = 8;
/// How much the files of one wave may hold. Those that find no room are read as streams.
const FILE_BYTES_PER_WAVE: u64 = 8 << 20;
/// A larger file is read as a stream too, so that several workers can share it.
const SMALL_FILE_BYTES: u64 = 1 << 20;
const READ_BYTES: usize = 128 << 10;

type Visit<'v> = &'v mut dyn FnMut(Vec<Document>) -> Result<(), Error>;

pub(super) fn read(
    reading: &Reading,
    paths: &[PathBuf],
    visit: Visit<'_>,
) -> Result<Remainder, Error> {
    let (collator, stamps, mut walked) = Default::default();
    let report = Stamp::at(Path::new("/dev/stdout")).filter(|it| it.identity.is_some());
    let mut flow = Flow { reading, report: report.as_ref(), collator, stamps, visit };
    let mut pieces = paths.iter().flat_map(|path| walk::named(path, reading, &mut walked));
    let waves = std::iter::repeat_with(|| Vec::from_iter(pieces.by_ref().take(PIECES_PER_WAVE)));
    flow.run(&mut waves.take_while(|wave| !wave.is_empty()))?;
    drop(pieces);
    flow.stamps.add(walked);
    let mut remainder = flow.collator.finish();
    remainder.failures.extend(flow.stamps.changes());
    Ok(remainder)
}

struct Flow<'r, 'v> {
    reading: &'r Reading,
    /// Where standard output goes, which may be a file in a folder under audit.
    report: Option<&'r Stamp>,
    collator: Collator,
    stamps: Stamps,
    visit: Visit<'v>,
}

impl Flow<'_, '_> {
    fn run(&mut self, waves: &mut dyn Iterator<Item = Vec<Piece>>) -> Result<(), Error> {
        let wave = || Wave::new(self.reading, self.report);
        let Some(mut parsed) = waves.next().map(|pieces| wave().parse_all(pieces)) else {
            return Ok(());
        };
        let mut next = waves.next();
        while let Some(pieces) = next {
            // The workers parse this wave while the one before is handed on and the next is gathered.
            let (wave, earlier) = (Wave::new(self.reading, self.report), take(&mut parsed));
            next = rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed = wave.parse_all(pieces));
                self.hand_on(earlier).map(|()| waves.next())
            })?;
        }
        self.hand_on(parsed)
    }

    fn hand_on(&mut self, parsed: Vec<Parsed>) -> Result<(), Error> {
        let mut streams = Vec::new();
        for Parsed { events, stamps, .. } in parsed {
            self.stamps.add(stamps);
            for event in events {
                if let Event::Stream(path, origin) = event {
                    streams.push((path, origin));
                } else {
                    self.read_streams(&mut streams)?;
                    self.collator.add(event);
                }
            }
        }
        self.read_streams(&mut streams)?;
        (self.visit)(self.collator.take_documents())
    }

    /// Cuts up the streams on a thread of their own, and leaves the list empty.
    fn read_streams(&mut self, streams: &mut Vec<(PathBuf, Origin)>) -> Result<(), Error> {
        if streams.is_empty() {
            return Ok(());
        }
        let ((sender, waves), reading, streams) =
            (mpsc::sync_channel(0), self.reading.clone(), take(streams));
        // Not scoped: it may be waiting on standard input when the audit is given up.
        let cutter = std::thread::spawn(move || send_waves(&streams, &reading, &sender));
        self.run(&mut waves.into_iter())?;
        cutter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(())
    }
}

fn send_waves(
    streams: &[(PathBuf, Origin)],
    reading: &Reading,
    sender: &mpsc::SyncSender<Vec<Piece>>,
) {
    let (mut wave, mut bytes) = (Vec::new(), 0);
    let mut emit = |piece: Piece| {
        if let Piece::Part(part) = &piece {
            bytes += part.bytes.len();
        }
        wave.push(piece);
        if wave.len() < PIECES_PER_WAVE && bytes < BYTES_PER_WAVE {
            return Ok(());
        }
        bytes = 0;
        sender.send(take(&mut wave)).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))
    };
    // An error here means that nobody is listening any more.
    let _ = streams.iter().try_for_each(|(path, origin)| cut(path, *origin, reading, &mut emit));
    let _ = sender.send(wave);
}

/// Cuts a file of any size into pieces. Only `emit` can make this fail.
fn cut(path: &Path, origin: Origin, reading: &Reading, emit: &mut Emit<'_>) -> io::Result<()> {
    let mut read = || {
        let reader: Reader<'_> = match path == Path::new("-") {
            true => Box::new(io::stdin().lock()),
            false => Box::new(File::open(path)?),
        };
        let reader = Box::new(BufReader::with_capacity(READ_BYTES, reader));
        split::stream(path, origin, reader, reading, emit)
    };
    match read() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            emit(Piece::Done(Event::failure(path, &error)))
        }
        done => done,
    }
}

/// What the workers of one wave share.
pub(super) struct Wave<'r> {
    reading: &'r Reading,
    report: Option<&'r Stamp>,
    file_bytes: AtomicU64,
}

/// What a worker has made of a run of pieces.
#[derive(Default)]
pub(super) struct Parsed {
    pub(super) events: Vec<Event>,
    stamps: Stamps,
    cursor: Cursor,
}

impl<'r> Wave<'r> {
    pub(super) fn new(reading: &'r Reading, report: Option<&'r Stamp>) -> Self {
        Self { reading, report, file_bytes: AtomicU64::new(0) }
    }

    fn parse_all(&self, pieces: Vec<Piece>) -> Vec<Parsed> {
        let len = pieces.len().div_ceil(rayon::current_num_threads() * RUNS_PER_WORKER);
        let parse = |run: Vec<Piece>| {
            let mut parsed = Parsed::default();
            parsed.events.reserve(run.len());
            run.into_iter().for_each(|piece| self.parse(piece, &mut parsed));
            // This closes its last folder.
            Parsed { cursor: Cursor::default(), ..parsed }
        };
        // One file and the end of its path are not worth waking a worker.
        let (mut pieces, len) = (pieces.into_iter(), len.max(2));
        let runs = std::iter::repeat_with(|| Vec::from_iter(pieces.by_ref().take(len)));
        Vec::from_iter(runs.take_while(|run| !run.is_empty())).into_par_iter().map(parse).collect()
    }

    pub(super) fn parse(&self, piece: Piece, parsed: &mut Parsed) {
        match piece {
            Piece::File(path, origin) => self.read_file(path, origin, parsed),
            Piece::Part(part) => parse::part(part, self.reading.untyped, &mut parsed.events),
            Piece::Done(event) => parsed.events.push(event),
        }
    }

    fn read_file(&self, path: PathBuf, origin: Origin, parsed: &mut Parsed) {
        let (file, stamp) = match parsed.cursor.open(&path) {
            Ok(opened) => opened,
            Err(error) => return parsed.events.push(Event::failure(&path, &error)),
        };
        let is_report = |report: &Stamp| report.identity == stamp.identity;
        if origin != Origin::Named && self.report.is_some_and(is_report) {
            return self.parse(Piece::skipped(&path, SkipReason::OtherTool), parsed);
        }
        let (len, file_bytes) = (stamp.len, &self.file_bytes);
        let has_room = || file_bytes.fetch_add(len, Ordering::Relaxed) < FILE_BYTES_PER_WAVE;
        let emit = &mut |piece| {
            self.parse(piece, parsed);
            Ok(())
        };
        let read = match len <= SMALL_FILE_BYTES && has_room() {
            true => split::small_file(&path, origin, (file, len as usize), self.reading, emit),
            false => emit(Piece::Done(Event::Stream(path.clone(), origin))),
        };
        parsed.events.extend(read.err().map(|error| Event::failure(&path, &error)));
        parsed.stamps.add_file(path, stamp);
    }
}
