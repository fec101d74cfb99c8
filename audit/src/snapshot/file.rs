//! A snapshot file: unpacked if need be, mapped, and hashed in the background.
//!
//! The SHA-256 of the file takes longer than everything else together and cannot be split, so a
//! worker starts on it the moment the file is open, and joins the others when it is done.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::bbolt::Meta;
use super::kine::{self, Kine};
use super::map::Map;
use super::store::{Store, describe_other};
use crate::error::Error;
use crate::limits;
use crate::unpack::{self, Reader};
use crate::watched::Watched;

const TRAILER_BYTES: usize = 32;
/// etcd takes a file to have a trailer if that many bytes are left over from blocks of this size.
const BLOCK_BYTES: usize = 512;
const CHUNK_BYTES: usize = 1 << 20;
/// A member's own file grows ahead of its high-water mark, by far less than this.
const SLACK_BYTES: u64 = 2 << 30;

/// The outcome of checking the SHA-256 that `etcdctl snapshot save` appends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Checksum {
    /// It matches.
    Ok,
    /// It does not match.
    Wrong,
    /// There is none, as in a copy of a member's own file.
    Absent,
}

/// An open etcd snapshot, or k3s database. It is never written to.
pub struct Snapshot {
    path: PathBuf,
    mapped: Arc<Mapped>,
    /// The file that is mapped, unless that is a copy of our own.
    original: Option<Watched>,
    /// Set if the file is kine's database. Its rows are then what is mapped.
    kine: Option<Kine>,
    verdict: Option<Receiver<bool>>,
    damage: Vec<String>,
}

struct Mapped {
    bytes: Map,
    hashed: AtomicU64,
}

impl Snapshot {
    /// Opens a snapshot, a member's or kine's database, or standard input for `-`, and starts to
    /// verify it.
    ///
    /// On Unix the first call installs a handler for `SIGBUS`, so that a file that shrinks while
    /// it is mapped becomes an error. Any other bus error goes to the handler that was there before.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut snapshot = Self::open_unverified(path)?;
        snapshot.verdict = snapshot.has_trailer().then(|| {
            let (sender, receiver) = mpsc::channel();
            let mapped = Arc::downgrade(&snapshot.mapped);
            // The audit may have been given up meanwhile, and then nobody listens.
            rayon::spawn(move || _ = verify(&mapped).map(|matches| sender.send(matches)));
            receiver
        });
        Ok(snapshot)
    }

    pub(crate) fn open_unverified(path: &Path) -> Result<Self, Error> {
        let mut damage = Vec::new();
        let input = if path == Path::new("-") { Watched::stdin() } else { Watched::open(path) };
        let input = input.map_err(Error::read(path))?;
        let copy = unpack_file(path, input.file(), &mut damage);
        input.verify()?;
        let (mut copy, mut kine) = (copy?, None);
        let file = copy.as_ref().unwrap_or(input.file());
        if start_of(file).map_err(Error::read(path))?.starts_with(kine::MAGIC) {
            let (table, rows) = Kine::read(path, file, copy.is_none().then_some(&input))?;
            (kine, copy) = (Some(table), Some(rows));
        }
        let bytes = Map::new(copy.as_ref().unwrap_or(input.file())).map_err(Error::read(path))?;
        let mapped = Arc::new(Mapped { bytes, hashed: AtomicU64::new(0) });
        let original = copy.is_none().then_some(input);
        Ok(Self { path: path.to_owned(), mapped, original, kine, verdict: None, damage })
    }

    pub(crate) fn has_trailer(&self) -> bool {
        self.kine.is_none() && self.mapped.bytes.len() % BLOCK_BYTES == TRAILER_BYTES
    }

    /// What `read` makes of the snapshot, provided that the file stays as it was meanwhile.
    pub(crate) fn while_unchanged<T>(
        &self,
        read: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        // Code that has checked some bytes may panic on finding others in their place.
        let outcome = panic::catch_unwind(AssertUnwindSafe(read));
        self.guard().verify()?;
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    pub(crate) fn guard(&self) -> Guard<'_> {
        Guard { path: &self.path, map: &self.mapped.bytes, original: self.original.as_ref() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The keys and values in it.
    pub fn store(&self) -> Result<Store<'_>, Error> {
        let bytes = &self.mapped.bytes;
        match &self.kine {
            Some(kine) => Ok(Store::of_kine(kine, bytes)),
            None => Store::parse(bytes).map_err(|reason| Error::input(&self.path, reason)),
        }
    }

    /// Waits for the checksum, telling `progress` how many bytes are hashed, and of how many.
    /// Adds what is wrong with the file as a whole to `damage`.
    pub(crate) fn verify(
        &self,
        damage: &mut Vec<String>,
        mut progress: impl FnMut(u64, u64),
    ) -> Checksum {
        let len = self.mapped.bytes.len();
        damage.splice(..0, self.damage.iter().cloned());
        let Some(verdict) = &self.verdict else {
            let is_whole =
                self.kine.is_some() || self.has_trailer() || len.is_multiple_of(BLOCK_BYTES);
            if !is_whole && damage.is_empty() {
                damage
                    .push("the snapshot is truncated or padded: it ends inside a page".to_owned());
            }
            return Checksum::Absent;
        };
        // If this thread is the pool's only one, nobody has started yet.
        rayon::yield_local();
        loop {
            match verdict.recv_timeout(Duration::from_millis(100)) {
                Ok(true) => return Checksum::Ok,
                Err(RecvTimeoutError::Timeout) => {
                    progress(self.mapped.hashed.load(Ordering::Relaxed), len as u64);
                }
                Ok(false) | Err(RecvTimeoutError::Disconnected) => {
                    damage.push("the SHA-256 checksum does not match the content".to_owned());
                    return Checksum::Wrong;
                }
            }
        }
    }
}

/// Tells whether all that has been read from a snapshot so far is what the file held when opened.
#[derive(Clone, Copy)]
pub(crate) struct Guard<'a> {
    path: &'a Path,
    map: &'a Map,
    original: Option<&'a Watched>,
}

impl Guard<'_> {
    pub(crate) fn verify(self) -> Result<(), Error> {
        self.original.map_or(Ok(()), Watched::verify)?;
        match self.map.is_lost() {
            true => Err(Error::input(self.path, "it shrank while it was read, or its disk failed")),
            false => Ok(()),
        }
    }
}

/// Whether the trailer matches, or `None` if the snapshot was dropped first.
fn verify(mapped: &Weak<Mapped>) -> Option<bool> {
    let len = mapped.upgrade()?.bytes.len() - TRAILER_BYTES;
    let mut hasher = Sha256::new();
    for start in (0..len).step_by(CHUNK_BYTES) {
        let (mapped, end) = (mapped.upgrade()?, len.min(start + CHUNK_BYTES));
        hasher.update(&mapped.bytes[start..end]);
        mapped.hashed.store(end as u64, Ordering::Relaxed);
    }
    Some(hasher.finalize()[..] == mapped.upgrade()?.bytes[len..])
}

/// Enough of a file to tell what it is. The file is left at its start.
fn start_of(mut file: &File) -> io::Result<Vec<u8>> {
    file.rewind()?;
    let (start, _) = unpack::peek(Box::new(file), kine::MAGIC.len() as u64)?;
    file.rewind().map(|()| start)
}

/// An unpacked copy of the file, or `None` if it can be mapped as it is.
fn unpack_file(
    path: &Path,
    mut file: &File,
    damage: &mut Vec<String>,
) -> Result<Option<File>, Error> {
    let failed = Error::read(path);
    let metadata = file.metadata().map_err(&failed)?;
    if metadata.is_dir() {
        return Err(Error::input(path, "a folder; a member's database is member/snap/db"));
    } else if !metadata.is_file() || file.stream_position().map_err(&failed)? > 0 {
        return unpack_stream(path, Box::new(file), damage).map(Some);
    }
    let start = start_of(file).map_err(&failed)?;
    if start.starts_with(unpack::ZIP_MAGIC) {
        return unpack_zip(path, file, damage).map(Some);
    } else if unpack::is_compressed(&start) {
        return unpack_stream(path, Box::new(file), damage).map(Some);
    }
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => Err(Error::input(
            path,
            "locked by a running etcd; take a copy with `etcdctl snapshot save`",
        )),
        // A file system without locks cannot be serving an etcd either.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(None),
    }
}

fn unpack_zip(path: &Path, file: &File, damage: &mut Vec<String>) -> Result<File, Error> {
    let broken = |error| Error::input(path, format!("a zip archive that cannot be read: {error}"));
    let mut archive = zip::ZipArchive::new(file).map_err(broken)?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(broken)?;
        // The Finder adds this folder to what it compresses.
        if entry.is_file() && !entry.name_raw().starts_with(b"__MACOSX/") {
            files.push(index);
        }
    }
    let [index] = files[..] else {
        let reason = format!("a zip archive of {} files; unpack the snapshot", files.len());
        return Err(Error::input(path, reason));
    };
    unpack_stream(path, Box::new(archive.by_index(index).map_err(broken)?), damage)
}

/// Copies a stream into a temporary file. One that breaks off is `damage`, and its start is kept.
fn unpack_stream(path: &Path, stream: Reader<'_>, damage: &mut Vec<String>) -> Result<File, Error> {
    let mut stream = unpack::decompress(stream).map_err(Error::read(path))?;
    let mut chunk = Vec::new();
    let mut read = stream.by_ref().take(Meta::SEARCH_BYTES).read_to_end(&mut chunk);
    // Knowing the database's size first means that a bomb is refused before it fills the disk.
    let Some(len) = Meta::find(&chunk).map(|meta| meta.len()).or_else(|| kine::len(&chunk)) else {
        read.map_err(Error::read(path))?;
        let is_zip = chunk.starts_with(unpack::ZIP_MAGIC);
        let reason = if is_zip { "a zip archive must be a file" } else { describe_other(&chunk) };
        return Err(Error::input(path, reason));
    };
    if len > limits::UNPACKED_BYTES {
        let limit = limits::UNPACKED_BYTES >> 30;
        return Err(Error::input(path, format!("it would unpack past the limit of {limit} GiB")));
    }
    let mut stream = unpack::limited(stream, len + SLACK_BYTES);
    let mut copy = unpack::temporary_file()?;
    loop {
        copy.write_all(&chunk).map_err(Error::Temporary)?;
        match read {
            Ok(0) => break,
            Ok(_) => chunk.clear(),
            Err(error) => {
                damage.push(format!("the file cannot be unpacked to its end: {error}"));
                break;
            }
        }
        read = stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
    }
    Ok(copy)
}
