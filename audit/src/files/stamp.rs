//! Notices files and folders that change while they are read.
//!
//! A file that is being rewritten can look whole at any moment, so its content proves nothing. Each
//! is looked at before it is opened, and again once the whole input has been read.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use super::layout;

/// What a write to a file, or its replacement, changes.
#[derive(PartialEq)]
pub(super) struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// The device and the inode, where the system has them.
    identity: Option<(u64, u64)>,
    /// When the inode last changed, which `cp -p` cannot set back as it does `modified`.
    changed: Option<(i64, i64)>,
}

impl Stamp {
    pub(super) fn of(about: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, changed) = {
            use std::os::unix::fs::MetadataExt;
            (Some((about.dev(), about.ino())), Some((about.ctime(), about.ctime_nsec())))
        };
        #[cfg(not(unix))]
        let (identity, changed) = (None, None);
        Self { len: about.len(), modified: about.modified().ok(), identity, changed }
    }

    pub(super) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        self.identity.is_some() && self.identity == other.identity
    }
}

/// The input as it was before it was read.
#[derive(Default)]
pub(super) struct Stamps {
    files: Vec<(PathBuf, Stamp)>,
    /// Each with the sorted names that it held.
    folders: Vec<(PathBuf, Option<Stamp>, Vec<OsString>)>,
}

impl Stamps {
    pub(super) fn add_file(&mut self, path: PathBuf, about: &Metadata) {
        // A pipe has no state to compare.
        if about.is_file() {
            self.files.push((path, Stamp::of(about)));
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
        let files =
            self.files.par_iter().filter(|(path, before)| Stamp::at(path).as_ref() != Some(before));
        let mut changes: Vec<_> = files
            .map(|(path, _)| format!("{} changed while it was read; audit a copy", path.display()))
            .collect();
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
