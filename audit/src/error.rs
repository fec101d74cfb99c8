//! Why an audit could not run.

use std::io;
use std::path::{Path, PathBuf};

/// A reason for having no verdict at all. Damage that leaves part of the input readable is not an
/// error: it is listed in the summary.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be opened or read.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A file is not what it was given as.
    #[error("{}: {reason}", path.display())]
    Input {
        /// The file.
        path: PathBuf,
        /// What is wrong with it. It never quotes the file's content.
        reason: String,
    },
    /// A file was written to while it was read, so what was read may be a mixture.
    #[error("{}: it changed while it was read", path.display())]
    Changed {
        /// The file.
        path: PathBuf,
    },
    /// A live cluster could not be reached, or did not say what it serves.
    #[error("{0}")]
    Cluster(String),
    /// The options or rules cannot be used.
    #[error("{0}")]
    Usage(String),
    /// A temporary file could not be written.
    #[error("cannot write a temporary file in {} (TMPDIR chooses the folder)", std::env::temp_dir().display())]
    Temporary(#[source] io::Error),
    /// The report could not be written.
    #[error("cannot write the report")]
    Write(#[source] io::Error),
}

impl Error {
    pub(crate) fn read(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Read { path: path.to_owned(), source }
    }

    pub(crate) fn input(path: &Path, reason: impl Into<String>) -> Self {
        Self::Input { path: path.to_owned(), reason: reason.into() }
    }
}
