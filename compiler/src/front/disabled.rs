//! Stand-ins for the front ends that a build leaves out, so that their sources are refused by name
//! and never passed over.
#![allow(dead_code)]

use std::path::{Path, PathBuf};

use crate::pack::ir::Pack;
use crate::{Diagnostic, Diagnostics};

fn needs<T>(feature: &str, path: &Path) -> Result<T, Diagnostics> {
    let message = format!("this is not a rule pack, and dv-compiler's `{feature}` feature is off");
    Err(Diagnostic::in_file(path, message).into())
}

pub(super) mod go {
    use super::*;

    pub(in crate::front) fn load(
        folder: &Path,
        _: bool,
        _: &mut Vec<PathBuf>,
    ) -> Result<Pack, Diagnostics> {
        needs("go", folder)
    }
}

pub(super) mod overlay {
    use super::*;

    pub(in crate::front) fn apply(_: &mut Pack, path: &Path) -> Result<(), Diagnostics> {
        needs("overlay", path)
    }
}

pub(super) mod proto {
    use super::*;

    pub(in crate::front) fn load_files(
        paths: &[PathBuf],
        _: &mut Vec<PathBuf>,
    ) -> Result<Pack, Diagnostics> {
        needs("proto", &paths[0])
    }

    pub(in crate::front) fn load_descriptor_set(
        path: &Path,
        _: &[u8],
    ) -> Result<Pack, Diagnostics> {
        needs("proto", path)
    }
}
