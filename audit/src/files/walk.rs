//! Finds the files under a path.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, BufReader};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::{Piece, split};
use crate::unpack::Reader;

/// Larger files are cut into parts here, so that several workers can share them.
const SMALL_FILE_BYTES: u64 = 256 << 10;

const READ_BYTES: usize = 128 << 10;

type Emit<'a> = dyn FnMut(Piece) -> io::Result<()> + 'a;

/// Emits the pieces of a file, of the manifests in a folder, or of standard input for `-`.
/// Only `emit` can make this fail.
pub(super) fn path(path: &Path, untyped: bool, emit: &mut Emit<'_>) -> io::Result<()> {
    if path == Path::new("-") {
        return stream(path, Ok(Box::new(io::stdin().lock())), untyped, emit);
    }
    let entries = WalkDir::new(path).follow_links(true).sort_by(|a, b| name(a).cmp(name(b)));
    // Hidden folders hold a repository's history, or a second copy of a mounted volume.
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    for entry in entries.into_iter().filter_entry(is_visible) {
        let found = entry.and_then(|entry| {
            let is_wanted = entry.depth() == 0
                || entry.file_type().is_file() && split::has_known_extension(entry.path());
            if entry.file_type().is_dir() || !is_wanted {
                return Ok(None);
            }
            Ok(Some((entry.metadata()?, entry.into_path())))
        });
        match found {
            Ok(None) => {}
            Ok(Some((about, path))) if is_small(&path, &about) => {
                emit(Piece::SmallFile(path, about.len() as usize))?;
            }
            Ok(Some((_, path))) => {
                let file = File::open(&path).map(|file| Box::new(file) as Reader<'_>);
                stream(&path, file, untyped, emit)?;
            }
            // The walk has been, or will be, where the link leads.
            Err(error) if error.loop_ancestor().is_some() => {}
            // An editor's lock file is a link to nowhere.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_stray_link) => {}
            Err(error) => {
                let culprit = error.path().unwrap_or(path).to_owned();
                let cause = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                emit(Piece::failure(culprit.display(), &cause))?;
            }
        }
    }
    Ok(())
}

/// An archive is never small, since it may unpack to any size.
fn is_small(path: &Path, about: &Metadata) -> bool {
    about.is_file() && about.len() <= SMALL_FILE_BYTES && split::has_known_extension(path)
}

fn is_stray_link(path: &Path) -> bool {
    let is_wanted = split::has_known_extension(path) && !path.file_name().is_some_and(is_hidden);
    !is_wanted && path.is_symlink() && matches!(path.try_exists(), Ok(false))
}

fn stream(
    path: &Path,
    reader: io::Result<Reader<'_>>,
    untyped: bool,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let emit_part = &mut |part| emit(Piece::Part(part));
    let reader = reader.map(|reader| Box::new(BufReader::with_capacity(READ_BYTES, reader)));
    match reader.and_then(|reader| split::stream(path, reader, untyped, emit_part)) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            emit(Piece::failure(path.display(), &error))
        }
        done => done,
    }
}

/// Siblings sort by their whole paths as by their names, and those need no parsing.
fn name(entry: &DirEntry) -> &OsStr {
    entry.path().as_os_str()
}

pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
