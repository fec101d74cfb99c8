//! Reads a Velero backup, or any other tar archive of manifests, to its very end.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ahash::AHashSet;

use super::{Document, Emit, Event, Origin, Piece, Reading, SkipReason, layout, split};
use crate::finding::Finding;
use crate::unpack::{self, Reader};

const DAMAGED: &str = "the tar archive is damaged or cut short";

pub(super) fn read(
    path: &Path,
    reader: Reader<'_>,
    reading: &Reading,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let mut archive = tar::Archive::new(reader);
    // The crate's own messages quote the header, which in a damaged archive may be any content.
    let damaged = |error: io::Error| match error.kind() {
        io::ErrorKind::Other => io::Error::other(DAMAGED),
        _ => error,
    };
    let (mut seen, mut links) = (Seen::default(), Vec::new());
    for entry in archive.entries()? {
        let entry = entry.map_err(damaged)?;
        let (name, kind) = (normal(&entry.path()?), entry.header().entry_type());
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let source = PathBuf::from(format!("{}:{}", path.display(), name.display()));
        if let Some(reason) = seen.reason_to_skip(&name, reading) {
            emit(Piece::skipped(&source, reason))?;
        } else if kind.is_hard_link() || kind.is_symlink() {
            let start = name.parent().filter(|_| kind.is_symlink()).unwrap_or(Path::new(""));
            links.push((source, normal(&start.join(entry.link_name()?.unwrap_or_default()))));
        } else if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
            let origin = if seen.is_backup { Origin::Backup } else { Origin::Found };
            let (start, reader) = unpack::peek_unpacked(Box::new(entry))?;
            split::content(&source, origin, &start, reader, reading, emit)?;
            // Names would take too much memory in a backup, which has no links.
            seen.read.extend((!seen.is_backup).then_some(name));
        } else {
            emit(Piece::skipped(&source, SkipReason::OtherType))?;
        }
    }
    check_end(archive.into_inner())?;
    for (source, target) in links {
        emit(match seen.read.contains(&target) {
            true => Piece::skipped(&source, SkipReason::Duplicate),
            false => {
                let reason =
                    "it is a link to something that the archive does not hold as a manifest";
                let fault = Finding::unchecked(reason, Some("unpack the archive"));
                Piece::Done(Event::Document(Document::faulty(
                    &source.to_string_lossy().into(),
                    fault,
                )))
            }
        })?;
    }
    Ok(())
}

/// What the entries so far have shown. Velero and Helm both write their marker first.
#[derive(Default)]
struct Seen {
    is_backup: bool,
    charts: AHashSet<PathBuf>,
    read: AHashSet<PathBuf>,
}

impl Seen {
    fn reason_to_skip(&mut self, name: &Path, reading: &Reading) -> Option<SkipReason> {
        self.is_backup |= name == Path::new(layout::BACKUP_MARKER);
        if name.ends_with(layout::CHART_MARKER) {
            self.charts.extend(name.parent().map(Path::to_owned));
        }
        let is_chart = |folder: &Path| self.charts.contains(folder);
        if reading.exclusions.cover(name, false) {
            Some(SkipReason::Excluded)
        } else if self.is_backup && name.starts_with("resources") && layout::has_text_name(name) {
            // These names are those of objects, which may start with a dot.
            let is_resource_fork =
                layout::names(name).any(|it| it.as_encoded_bytes().starts_with(b"._"));
            let copy = layout::is_second_copy(name).then_some(SkipReason::Duplicate);
            copy.or(is_resource_fork.then_some(SkipReason::Hidden))
        } else if layout::names(name).any(layout::is_hidden) {
            Some(SkipReason::Hidden)
        } else if name.ancestors().any(|it| layout::is_part_of_chart(it, is_chart)) {
            Some(SkipReason::Chart)
        } else {
            layout::reason_in_name(name)
        }
    }
}

/// An entry's path without a root and without dots.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::Normal(name) => normal.push(name),
            std::path::Component::ParentDir => _ = normal.pop(),
            _ => {}
        }
    }
    normal
}

/// An archive ends with two blocks of zeros. The crate stops at the first, or at the end of the
/// input, so it takes a lost header or a lost tail for the end. Reading on also reaches the checksum
/// of a compressed stream.
fn check_end(mut rest: impl Read) -> io::Result<()> {
    match unpack::count_zeros(&mut io::BufReader::new(&mut rest))? {
        Some(unpack::TAR_HEADER_BYTES..) => Ok(()),
        Some(_) => Err(io::Error::other(DAMAGED)),
        None => Err(io::Error::other(
            "more follows the end of the tar archive: a header is lost, or two archives were joined",
        )),
    }
}
