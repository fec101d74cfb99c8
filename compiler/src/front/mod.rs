//! Front ends: each turns one kind of source into a [`Pack`], and each is behind a Cargo feature.

#[cfg(any(feature = "go", feature = "proto"))]
mod comment;
#[cfg(feature = "go")]
mod go;

use std::fs;
use std::path::{Path, PathBuf};

use crate::ir::Pack;
use crate::{Diagnostic, Diagnostics};

impl Pack {
    /// Reads rules from a Go package or tree, a `.proto` file or folder, a descriptor set or a pack.
    pub fn from_source(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        go::load(path.as_ref(), true)
    }
}

fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let text = fs::read_to_string(path).map_err(|error| Diagnostic::in_file(path, error))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// The entries of a folder, in order.
fn list_folder(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|error| Diagnostic::in_file(folder, error))?;
    entries.sort();
    Ok(entries)
}

/// Whether a walk enters `path`. Like the `go` command, it follows no links.
fn is_source_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with(['.', '_'])
        && !matches!(&*name, "testdata" | "vendor" | "node_modules")
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
