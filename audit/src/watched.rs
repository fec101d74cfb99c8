//! An input file that can tell whether it has been written to since it was opened.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::Error;

pub(crate) struct Watched {
    path: PathBuf,
    file: File,
    opened: Metadata,
}

impl Watched {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Self::new(path, File::open(path)?)
    }

    /// Standard input, which may be a file too.
    pub(crate) fn stdin() -> io::Result<Self> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
        #[cfg(windows)]
        let handle =
            std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?;
        Self::new(Path::new("-"), handle.into())
    }

    fn new(path: &Path, file: File) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), opened: file.metadata()?, file })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// Fails if the content may have changed. To be renamed, replaced or deleted is no change,
    /// since the open file stays whole.
    pub(crate) fn verify(&self) -> Result<(), Error> {
        let (then, now) = (&self.opened, self.file.metadata().map_err(Error::read(&self.path))?);
        let is_same = then.len() == now.len() && then.modified().ok() == now.modified().ok();
        match !then.is_file() || is_same && !self.is_backdated(&now) {
            true => Ok(()),
            false => Err(Error::Changed { path: self.path.clone() }),
        }
    }

    /// A writer can put the time of modification back, as `cp -p` does, but not that of the inode.
    #[cfg(unix)]
    fn is_backdated(&self, now: &Metadata) -> bool {
        use std::os::unix::fs::MetadataExt;
        let then = &self.opened;
        let is_in_place = |named: Metadata| (named.dev(), named.ino()) == (now.dev(), now.ino());
        (then.ctime(), then.ctime_nsec()) != (now.ctime(), now.ctime_nsec())
            && then.nlink() == now.nlink()
            && self.path.metadata().is_ok_and(is_in_place)
    }

    #[cfg(not(unix))]
    fn is_backdated(&self, _: &Metadata) -> bool {
        false
    }
}
