//! A snapshot file: unpacked if need be, mapped, and hashed in the background.
//!
//! The SHA-256 of the file takes longer than everything else together and cannot be split, so a
//! worker starts on it the moment the file is open, and joins the others when it is done.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use memmap2::Mmap;
use sha2::{Digest, Sha256};

use super::bbolt::Meta;
use super::store::{Store, describe_other};
use crate::error::Error;
use crate::limits;
use crate::unpack::{self, Reader};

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

/// An open etcd snapshot. It is never written to.
pub struct Snapshot {
    path: PathBuf,
    mapped: Arc<Mapped>,
    verdict: Option<Receiver<bool>>,
    damage: Vec<String>,
}

struct Mapped {
    bytes: Mmap,
    hashed: AtomicU64,
    /// Tells the hasher to give up.
    closed: AtomicBool,
    /// Held for as long as the hasher reads the map.
    hashing: Mutex<()>,
    /// Holds the lock.
    _file: File,
}

impl Snapshot {
    /// Opens a snapshot or member database, or standard input for `-`, and starts to verify it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut damage = Vec::new();
        let file = if path == Path::new("-") {
            unpack_stream(path, Box::new(io::stdin().lock()), &mut damage)?
        } else {
            open_file(path, &mut damage)?
        };
        // SAFETY: the map is read-only, and every access is bounds-checked against its fixed
        // length. The file is either our own unlinked copy or under bbolt's shared lock, which keeps
        // etcd from changing it. Reading it instead would double the time and hold it all in memory.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) }.map_err(Error::read(path))?;
        let (hashed, closed, hashing) = Default::default();
        let mapped = Arc::new(Mapped { bytes, hashed, closed, hashing, _file: file });
        let verdict = (mapped.bytes.len() % BLOCK_BYTES == TRAILER_BYTES).then(|| {
            let (sender, receiver) = mpsc::channel();
            let mapped = Arc::downgrade(&mapped);
            // The audit may have been given up meanwhile, and then nobody listens.
            rayon::spawn(move || _ = verify(&mapped).map(|matches| sender.send(matches)));
            receiver
        });
        Ok(Self { path: path.to_owned(), mapped, verdict, damage })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The keys and values in it.
    pub fn store(&self) -> Result<Store<'_>, Error> {
        Store::parse(&self.mapped.bytes).map_err(|reason| Error::input(&self.path, reason))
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
            if !len.is_multiple_of(BLOCK_BYTES) && damage.is_empty() {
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

/// Once the snapshot is gone its file may change, and reading a truncated map is a bus error.
impl Drop for Snapshot {
    fn drop(&mut self) {
        self.mapped.closed.store(true, Ordering::Relaxed);
        drop(self.mapped.hashing.lock());
    }
}

/// Whether the trailer matches, or `None` if the snapshot was dropped first.
fn verify(mapped: &Weak<Mapped>) -> Option<bool> {
    let mapped = mapped.upgrade()?;
    let _hashing = mapped.hashing.lock();
    let is_open = || (!mapped.closed.load(Ordering::Relaxed)).then_some(());
    let (content, trailer) = mapped.bytes.split_at(mapped.bytes.len() - TRAILER_BYTES);
    let mut hasher = Sha256::new();
    for chunk in content.chunks(CHUNK_BYTES) {
        is_open()?;
        hasher.update(chunk);
        mapped.hashed.fetch_add(chunk.len() as u64, Ordering::Relaxed);
    }
    is_open().map(|()| hasher.finalize()[..] == *trailer)
}

/// The file itself if it can be mapped as it is, or else an unpacked copy.
fn open_file(path: &Path, damage: &mut Vec<String>) -> Result<File, Error> {
    let failed = Error::read(path);
    let mut file = File::open(path).map_err(&failed)?;
    let metadata = file.metadata().map_err(&failed)?;
    if metadata.is_dir() {
        return Err(Error::input(path, "a folder; a member's database is member/snap/db"));
    } else if !metadata.is_file() {
        return unpack_stream(path, Box::new(file), damage);
    }
    let (start, _) = unpack::peek(Box::new(&file), 4).map_err(&failed)?;
    file.rewind().map_err(&failed)?;
    if start == unpack::ZIP_MAGIC {
        return unpack_zip(path, file, damage);
    } else if unpack::is_compressed(&start) {
        return unpack_stream(path, Box::new(file), damage);
    }
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => Err(Error::input(
            path,
            "locked by a running etcd; take a copy with `etcdctl snapshot save`",
        )),
        // A file system without locks cannot be serving an etcd either.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

fn unpack_zip(path: &Path, file: File, damage: &mut Vec<String>) -> Result<File, Error> {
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
    let Some(meta) = Meta::find(&chunk) else {
        read.map_err(Error::read(path))?;
        let is_zip = chunk.starts_with(unpack::ZIP_MAGIC);
        let reason = if is_zip { "a zip archive must be a file" } else { describe_other(&chunk) };
        return Err(Error::input(path, reason));
    };
    if meta.len() > limits::UNPACKED_BYTES {
        let limit = limits::UNPACKED_BYTES >> 30;
        return Err(Error::input(path, format!("it would unpack past the limit of {limit} GiB")));
    }
    let mut stream = unpack::limited(stream, meta.len() + SLACK_BYTES);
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
