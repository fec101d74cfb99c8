//! Front ends: each turns one kind of source into a [`Pack`], and each is behind a Cargo feature.

#[cfg(feature = "builtin")]
pub mod builtin;
#[cfg_attr(not(feature = "go"), allow(dead_code))]
mod comment;
mod disabled;
pub(crate) mod embed;
#[cfg(feature = "go")]
mod go;
#[cfg(feature = "overlay")]
mod overlay;
#[cfg(feature = "proto")]
mod proto;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

#[cfg(not(feature = "go"))]
use self::disabled::go;
#[cfg(not(feature = "overlay"))]
use self::disabled::overlay;
#[cfg(not(feature = "proto"))]
use self::disabled::proto;
use crate::pack::ir::Pack;
use crate::{Diagnostic, Diagnostics};

/// The largest source file that is read. Kubernetes' largest has 1.7 MB.
const MAX_FILE: u64 = 64 << 20;

impl Pack {
    /// Reads rules from a Go package or tree, a `.proto` file or folder, a descriptor set or a pack.
    pub fn from_source(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let mut pack = Self::default();
        pack.add_source(path).map(|()| pack)
    }

    /// [Merges](Self::merge) in what [`from_source`](Self::from_source) reads, or applies a `.yaml`
    /// overlay to the types that are already here.
    pub fn add_source(&mut self, path: impl AsRef<Path>) -> Result<(), Diagnostics> {
        self.add_source_noting(path.as_ref(), &mut Vec::new())
    }

    /// Does what [`add_source`](Self::add_source) does, and adds to `consulted` the other files and
    /// folders that the rules depend on.
    pub(crate) fn add_source_noting(
        &mut self,
        path: &Path,
        consulted: &mut Vec<PathBuf>,
    ) -> Result<(), Diagnostics> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut added = match &*extension {
            _ if path.is_dir() => read_folder(path, consulted)?,
            "go" if path.is_file() => {
                let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty());
                go::load(folder.unwrap_or(Path::new(".")), false, consulted)?
            }
            "proto" => proto::load_files(&[path.to_owned()], consulted)?,
            "yaml" | "yml" => {
                return overlay::apply(self, path);
            }
            _ => read_built(path)?,
        };
        if added.types.is_empty() {
            return Err(Diagnostic::in_file(path, "found no type to validate").into());
        }
        added.respell_tags_of(self.release.as_deref());
        self.merge(added);
        Ok(())
    }

    /// Rewrites the tags that 1.36 spells differently, if that is the release.
    fn respell_tags_of(&mut self, release: Option<&str>) {
        if release != Some("1.36") {
            return;
        }
        let fields = self.types.values_mut().flat_map(|def| &mut def.fields);
        for tag in fields.flat_map(|field| &mut field.tags) {
            tag.text = tag.text.replace("+k8s:discriminator", "+k8s:modeDiscriminator");
            tag.text = tag.text.replace("+k8s:member(", "+k8s:ifMode(");
        }
    }
}

/// Reads a pack or a descriptor set. Neither has a settled file extension.
fn read_built(path: &Path) -> Result<Pack, Diagnostics> {
    let bytes = read_bytes(path)?;
    let text = str::from_utf8(&bytes).unwrap_or_default().trim_start_matches('\u{feff}');
    if text.starts_with('{') {
        let file = path.display().to_string();
        return Pack::from_json(text).map_err(|error| Diagnostic { file, ..error }.into());
    }
    proto::load_descriptor_set(path, &bytes)
}

/// Reads the Go and `.proto` files in and below `folder`, except those generated from the others.
fn read_folder(folder: &Path, consulted: &mut Vec<PathBuf>) -> Result<Pack, Diagnostics> {
    let (mut folders, mut go_files, mut proto_files) =
        (vec![folder.to_owned()], Vec::new(), Vec::new());
    while let Some(folder) = folders.pop() {
        for path in list_folder(&folder)? {
            match path.extension().and_then(|extension| extension.to_str()) {
                _ if is_source_folder(&path) => folders.push(path),
                Some("go") => go_files.push(path),
                Some("proto") if !path.ends_with("generated.proto") => proto_files.push(path),
                _ => {}
            }
        }
    }
    let mut pack = Pack::default();
    if go_files.iter().any(|path| proto_files.is_empty() || has_tags_of_its_own(path)) {
        pack = go::load(folder, true, consulted)?;
    }
    if !proto_files.is_empty() {
        pack.merge(proto::load_files(&proto_files, consulted)?);
    }
    Ok(pack)
}

/// Whether a Go file has validation tags that were not copied there from a `.proto` file.
fn has_tags_of_its_own(path: &Path) -> bool {
    let is_tag = |line: &str| comment::is_validation_tag(line.trim_start_matches([' ', '\t', '/']));
    !path.to_string_lossy().ends_with(".pb.go")
        && read_text(path).is_ok_and(|source| source.lines().any(is_tag))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    let read =
        fs::File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    match read.map_err(|error| Diagnostic::in_file(path, error))? as u64 {
        ..=MAX_FILE => Ok(bytes),
        _ => Err(Diagnostic::in_file(path, format!("larger than {} MiB", MAX_FILE >> 20))),
    }
}

fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let text = String::from_utf8(read_bytes(path)?)
        .map_err(|_| Diagnostic::in_file(path, "not UTF-8 text").help("save it as UTF-8"))?;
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
