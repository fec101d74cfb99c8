//! What a file is, as far as its name and its place tell.

use std::ffi::OsStr;
use std::path::{Component, Path};

use super::SkipReason;

const TEXT_EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "jsonl", "ndjson"];
const PROTOBUF_EXTENSIONS: [&str; 2] = ["pb", "binpb"];
const PACKED_EXTENSIONS: [&str; 2] = ["gz", "zst"];
const ARCHIVE_EXTENSIONS: [&str; 4] = ["tar", "tgz", "tzst", "zip"];

/// The file that makes a folder a Helm chart.
pub(super) const CHART_MARKER: &str = "Chart.yaml";
/// The file that makes a folder or an archive a Velero backup.
pub(super) const BACKUP_MARKER: &str = "metadata/version";

/// The last name of a path. `Path::file_name` parses more of it, and is asked of every file.
fn last_name(path: &Path) -> &[u8] {
    let is_separator = |byte: &u8| byte.is_ascii() && std::path::is_separator(char::from(*byte));
    path.as_os_str().as_encoded_bytes().rsplit(is_separator).next().unwrap_or_default()
}

/// A name without its extension, if that is one of these.
fn stem<'n>(name: &'n [u8], extensions: &[&str]) -> Option<&'n [u8]> {
    let dot = name.iter().rposition(|&byte| byte == b'.').filter(|&at| at > 0)?;
    let is_its = |one: &&str| name[dot + 1..].eq_ignore_ascii_case(one.as_bytes());
    extensions.iter().any(is_its).then_some(&name[..dot])
}

/// Whether the extension, not counting that of a compressor, is one of these.
pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = last_name(path);
    stem(stem(name, &PACKED_EXTENSIONS).unwrap_or(name), extensions).is_some()
}

pub(super) fn has_text_name(path: &Path) -> bool {
    has_extension(path, &TEXT_EXTENSIONS)
}

pub(super) fn has_protobuf_name(path: &Path) -> bool {
    has_extension(path, &PROTOBUF_EXTENSIONS)
}

pub(super) fn has_manifest_name(path: &Path) -> bool {
    has_text_name(path) || has_protobuf_name(path)
}

/// Hidden folders hold a repository's history, or a second copy of a mounted volume.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub(super) fn is_kustomization(path: &Path) -> bool {
    let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    names.map(str::as_bytes).contains(&last_name(path))
}

/// Whether `path` is a chart's folder of templates, its description or its values.
pub(super) fn is_part_of_chart(path: &Path, is_chart: impl FnOnce(&Path) -> bool) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_values = name.as_encoded_bytes().starts_with(b"values") && has_text_name(path);
    (name == "templates" || name == CHART_MARKER || is_values)
        && path.parent().is_some_and(is_chart)
}

/// Why a file of this name holds no manifests.
pub(super) fn reason_in_name(path: &Path) -> Option<SkipReason> {
    if is_kustomization(path) {
        Some(SkipReason::Kustomize)
    } else if has_manifest_name(path) {
        None
    } else if has_extension(path, &ARCHIVE_EXTENSIONS) {
        Some(SkipReason::Archive)
    } else {
        Some(SkipReason::OtherType)
    }
}

/// Velero writes each object as `resources/RESOURCE/{cluster,namespaces/NS}/NAME.json`, and again
/// under a folder for each version, just below `RESOURCE`. `path` starts at the backup's root.
pub(super) fn is_second_copy(path: &Path) -> bool {
    let parts: Vec<_> = names(path).filter_map(OsStr::to_str).collect();
    matches!(
        parts[..],
        ["resources", _, version, "cluster", _] | ["resources", _, version, "namespaces", _, _]
            if matches!(version.as_bytes(), [b'v', b'0'..=b'9', ..])
    )
}

/// The names in a path, without its root and its dots.
pub(super) fn names(path: &Path) -> impl Iterator<Item = &OsStr> {
    path.components().filter(|part| matches!(part, Component::Normal(_))).map(Component::as_os_str)
}
