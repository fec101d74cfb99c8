//! Reaches the files of one folder through that folder, so that the kernel follows its path once.
//!
//! In a tree of small files, following paths took a seventh of the time.

use std::fs::File;
use std::io;
use std::path::Path;

/// What a write to a file, or its replacement, changes.
#[derive(PartialEq)]
pub(super) struct Stamp {
    pub(super) len: u64,
    pub(super) is_file: bool,
    /// The device and the inode, where the system has them.
    pub(super) identity: Option<[u64; 2]>,
    /// When it was written, and when its inode changed, which `cp -p` cannot set back.
    #[cfg(unix)]
    times: [i64; 4],
    #[cfg(not(unix))]
    times: Option<std::time::SystemTime>,
}

impl Stamp {
    pub(super) fn at(path: &Path) -> Option<Self> {
        Cursor::default().stamp(path)
    }
}

/// Opens and looks at files, most of which lie beside the one before.
#[derive(Default)]
pub(super) struct Cursor {
    #[cfg(unix)]
    last: unix::Folder,
}

#[cfg(not(unix))]
impl Cursor {
    pub(super) fn open(&mut self, path: &Path) -> io::Result<(File, Stamp)> {
        let file = File::open(path)?;
        file.metadata().map(|about| (file, stamp(&about)))
    }

    pub(super) fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        std::fs::metadata(path).ok().as_ref().map(stamp)
    }
}

#[cfg(not(unix))]
fn stamp(about: &std::fs::Metadata) -> Stamp {
    Stamp {
        len: about.len(),
        is_file: about.is_file(),
        identity: None,
        times: about.modified().ok(),
    }
}

#[cfg(unix)]
mod unix {
    use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat, fstat, openat, statat};

    use super::{Cursor, File, Path, Stamp, io};

    /// Opening a folder costs as much as following the paths of this many files.
    const FILES_BEFORE_OPENING: usize = 3;
    const TO_READ: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC);

    #[derive(Default)]
    pub(super) struct Folder {
        /// With its final slash.
        path: Vec<u8>,
        files: usize,
        opened: Option<OwnedFd>,
    }

    #[allow(clippy::unnecessary_cast, reason = "each system has its own types for these")]
    fn stamp(it: &Stat) -> Stamp {
        Stamp {
            len: it.st_size as u64,
            is_file: FileType::from_raw_mode(it.st_mode).is_file(),
            identity: Some([it.st_dev as u64, it.st_ino as u64]),
            times: [
                it.st_mtime as i64,
                it.st_mtime_nsec as i64,
                it.st_ctime as i64,
                it.st_ctime_nsec as i64,
            ],
        }
    }

    impl Cursor {
        pub(in crate::files) fn open(&mut self, path: &Path) -> io::Result<(File, Stamp)> {
            let (folder, rest) = self.reach(path);
            let file = openat(folder, rest, TO_READ, Mode::empty())?;
            let stamp = stamp(&fstat(&file)?);
            Ok((file.into(), stamp))
        }

        pub(in crate::files) fn stamp(&mut self, path: &Path) -> Option<Stamp> {
            let (folder, rest) = self.reach(path);
            statat(folder, rest, AtFlags::empty()).ok().as_ref().map(stamp)
        }

        /// A folder, and the way from there to `path`.
        fn reach<'p>(&mut self, path: &'p Path) -> (BorrowedFd<'_>, &'p [u8]) {
            let (path, last) = (path.as_os_str().as_bytes(), &mut self.last);
            let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |at| at + 1));
            if last.path != folder {
                folder.clone_into(&mut last.path);
                (last.files, last.opened) = (0, None);
            }
            last.files += 1;
            if last.files == FILES_BEFORE_OPENING {
                last.opened = openat(CWD, folder, TO_READ | OFlags::DIRECTORY, Mode::empty()).ok();
            }
            last.opened.as_ref().map_or((CWD, path), |opened| (opened.as_fd(), name))
        }
    }
}
