//! Notices files and folders that change while they are read.
//!
//! A file that is being rewritten can look whole at any moment, so its content proves nothing. Each
//! is looked at before it is read, and again once the whole input has been read.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::cursor::{Cursor, Stamp};
use super::layout;

/// The input as it was before it was read.
#[derive(Default)]
pub(super) struct Stamps {
    files: Vec<(PathBuf, Stamp)>,
    /// Each with the sorted names that it held.
    folders: Vec<(PathBuf, Option<Stamp>, Vec<OsString>)>,
}

impl Stamps {
    pub(super) fn add_file(&mut self, path: PathBuf, stamp: Stamp) {
        // A pipe has no state to compare.
        if stamp.is_file {
            self.files.push((path, stamp));
        }
    }

    pub(super) fn add_folder(&mut self, path: &Path, stamp: Option<Stamp>, names: Vec<OsString>) {
        self.folders.push((path.to_owned(), stamp, names));
    }

    pub(super) fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.folders.extend(other.folders);
    }

    /// An error for each file that has changed since, and for each manifest that has appeared.
    pub(super) fn changes(&self) -> Vec<String> {
        let change = |cursor: &mut Cursor, (path, before): &(PathBuf, Stamp)| {
            let is_changed = cursor.stamp(path).as_ref() != Some(before);
            is_changed
                .then(|| format!("{} changed while it was read; audit a copy", path.display()))
        };
        let files = self.files.par_iter().map_init(Cursor::default, change);
        let mut changes: Vec<_> = files.flatten_iter().collect();
        for (folder, before, names) in &self.folders {
            if Stamp::at(folder) == *before {
                continue;
            }
            // Logs and editors' files come and go without harm.
            let now = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.file_name());
            let new =
                now.filter(|name| names.binary_search(name).is_err() && !layout::is_hidden(name));
            let new = new.map(|name| folder.join(name));
            let first = new.filter(|path| layout::has_manifest_name(path) || path.is_dir()).min();
            changes.extend(first.map(|path| {
                format!("{} appeared while its folder was read; audit a copy", path.display())
            }));
        }
        changes
    }
}
