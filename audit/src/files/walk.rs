//! Finds the manifests under a path, and accounts for everything else there.
//!
//! A folder is listed whole before a file of it is read, since a kustomization may name a patch
//! anywhere in the tree. The walk is our own because the `ignore` crate's does not tell what it
//! leaves out; the patterns are the crate's.

use std::collections::VecDeque;
use std::fs::{self, File, FileType};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use ahash::AHashSet;
use ignore::gitignore::Gitignore;

use super::stamp::{Stamp, Stamps};
use super::{Emit, Event, Origin, Piece, Reading, SkipReason, layout, split, tools};
use crate::unpack::Reader;

/// Larger files are cut into parts here, so that several workers can share them.
const SMALL_FILE_BYTES: u64 = 256 << 10;
const READ_BYTES: usize = 128 << 10;
/// The later one overrides the earlier.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// Emits the pieces of a file, of the manifests in a folder, or of standard input for `-`.
/// Only `emit` can make this fail.
pub(super) fn named(
    path: &Path,
    reading: &Reading,
    stamps: &mut Stamps,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let is_folder = path.is_dir();
    if path == Path::new("-") {
        let redirected = Path::new("/dev/stdin");
        fs::metadata(redirected).iter().for_each(|about| stamps.add_file(redirected, about));
        stream(path, Origin::Named, reading, emit)?;
    } else if reading.exclusions.cover(path, is_folder) {
        return emit(Piece::skipped(path, SkipReason::Excluded));
    } else if is_folder {
        folder(path, reading, stamps, emit)?;
    } else {
        file(path.to_owned(), Origin::Named, None, reading, stamps, emit)?;
    }
    emit(Piece::Done(Event::EndOf(path.to_owned())))
}

fn folder(
    root: &Path,
    reading: &Reading,
    stamps: &mut Stamps,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let is_backup = root.join(layout::BACKUP_MARKER).is_file();
    let (entries, patches) = Walk::new(root, is_backup, reading, stamps).finish();
    let patch_names: AHashSet<_> = patches.iter().filter_map(|path| path.file_name()).collect();
    let is_patch = |path: &Path| {
        !patches.is_empty()
            && path.file_name().is_some_and(|name| patch_names.contains(name))
            && path.canonicalize().is_ok_and(|real| patches.contains(&real))
    };
    let origin = if is_backup { Origin::Backup } else { Origin::Found };
    let report = Stamp::at(Path::new("/dev/stdout"));
    for entry in entries {
        match entry {
            Entry::File(path) if is_patch(&path) => {
                emit(Piece::skipped(&path, SkipReason::Kustomize))
            }
            Entry::File(path) => file(path, origin, report.as_ref(), reading, stamps, emit),
            Entry::Skipped(path, reason) => emit(Piece::skipped(&path, reason)),
            Entry::Unreadable(path, error) => emit(Piece::Done(Event::failure(&path, &error))),
        }?;
    }
    Ok(())
}

/// `report` is where standard output goes, which may be a file in the folder under audit.
fn file(
    path: PathBuf,
    origin: Origin,
    report: Option<&Stamp>,
    reading: &Reading,
    stamps: &mut Stamps,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let about = match fs::metadata(&path) {
        Ok(about) => about,
        Err(error) => return emit(Piece::Done(Event::failure(&path, &error))),
    };
    if report.is_some_and(|report| report.is_same_file(&Stamp::of(&about))) {
        return emit(Piece::skipped(&path, SkipReason::OtherTool));
    }
    stamps.add_file(&path, &about);
    if about.is_file() && about.len() <= SMALL_FILE_BYTES && !layout::has_packed_name(&path) {
        emit(Piece::SmallFile(path, origin, about.len() as usize))
    } else {
        stream(&path, origin, reading, emit)
    }
}

/// Cuts a file of any size into pieces. Only `emit` can make this fail.
pub(super) fn stream(
    path: &Path,
    origin: Origin,
    reading: &Reading,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let mut read = || {
        let reader: Reader<'_> = match path == Path::new("-") {
            true => Box::new(io::stdin().lock()),
            false => Box::new(File::open(path)?),
        };
        split::stream(
            path,
            origin,
            Box::new(BufReader::with_capacity(READ_BYTES, reader)),
            reading,
            emit,
        )
    };
    match read() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            emit(Piece::Done(Event::failure(path, &error)))
        }
        done => done,
    }
}

enum Entry {
    File(PathBuf),
    Skipped(PathBuf, SkipReason),
    Unreadable(PathBuf, io::Error),
}

struct Walk<'a> {
    root: &'a Path,
    is_backup: bool,
    reading: &'a Reading,
    stamps: &'a mut Stamps,
    entries: Vec<Entry>,
    /// The real paths of the files that kustomizations name as their inputs.
    patches: AHashSet<PathBuf>,
    /// The real paths of the folders that have been entered.
    entered: AHashSet<PathBuf>,
    /// Links to folders wait until the end, so that a folder is reported under its own name.
    links: VecDeque<PathBuf>,
    /// The ignore files of the folders that are open, outermost first.
    ignores: Vec<Gitignore>,
}

impl<'a> Walk<'a> {
    fn new(root: &'a Path, is_backup: bool, reading: &'a Reading, stamps: &'a mut Stamps) -> Self {
        let (entries, patches, entered, ignores) = Default::default();
        let links = [root.to_owned()].into();
        Self { root, is_backup, reading, stamps, entries, patches, entered, links, ignores }
    }

    fn finish(mut self) -> (Vec<Entry>, AHashSet<PathBuf>) {
        while let Some(folder) = self.links.pop_front() {
            self.enter(folder, false);
        }
        (self.entries, self.patches)
    }

    fn enter(&mut self, folder: PathBuf, in_templates: bool) {
        if let Err(error) = self.list(&folder, in_templates || is_part_of_chart(&folder)) {
            self.entries.push(Entry::Unreadable(folder, error));
        }
    }

    fn list(&mut self, folder: &Path, in_templates: bool) -> io::Result<()> {
        if !self.entered.insert(folder.canonicalize()?) {
            self.entries.push(Entry::Skipped(folder.to_owned(), SkipReason::Duplicate));
            return Ok(());
        }
        let stamp = Stamp::at(folder);
        let listed =
            fs::read_dir(folder)?.map(|it| it.and_then(|it| Ok((it.file_name(), it.file_type()?))));
        let mut listed = listed.collect::<io::Result<Vec<_>>>()?;
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));

        let outer_ignores = self.ignores.len();
        let present = IGNORE_FILES.iter().filter(|known| listed.iter().any(|it| it.0 == **known));
        // As in git, a line that is no pattern is passed over.
        self.ignores.extend(present.map(|name| Gitignore::new(folder.join(name)).0));
        for (name, file_type) in &listed {
            self.add(folder, name.as_ref(), *file_type, in_templates);
        }
        self.ignores.truncate(outer_ignores);
        self.stamps.add_folder(folder, stamp, listed.into_iter().map(|(name, _)| name).collect());
        Ok(())
    }

    fn add(&mut self, folder: &Path, name: &Path, own_type: FileType, in_templates: bool) {
        let mut path =
            PathBuf::with_capacity(folder.as_os_str().len() + name.as_os_str().len() + 1);
        path.extend([folder, name]);
        // A link to nowhere keeps its own type, and fails if it is opened.
        let target = own_type.is_symlink().then(|| fs::metadata(&path).ok()).flatten();
        let file_type = target.map_or(own_type, |about| about.file_type());
        let reason =
            self.reason_to_leave_out(&path, file_type.is_dir()).or_else(|| match file_type {
                _ if file_type.is_dir() && !(in_templates && own_type.is_symlink()) => None,
                _ if in_templates || is_part_of_chart(&path) => Some(SkipReason::Chart),
                _ if !file_type.is_file() && !file_type.is_symlink() => Some(SkipReason::OtherType),
                _ => layout::reason_in_name(name),
            });
        match reason {
            Some(SkipReason::Kustomize) => match tools::kustomize_inputs(&path) {
                Ok(inputs) => {
                    self.patches.extend(inputs);
                    self.entries.push(Entry::Skipped(path, SkipReason::Kustomize));
                }
                // Without it, its patches could not be told from manifests.
                Err(why) => self.entries.push(Entry::Unreadable(path, io::Error::other(why))),
            },
            Some(reason) => self.entries.push(Entry::Skipped(path, reason)),
            None if !file_type.is_dir() => self.entries.push(Entry::File(path)),
            None if own_type.is_symlink() => self.links.push_back(path),
            None => self.enter(path, in_templates),
        }
    }

    fn reason_to_leave_out(&self, path: &Path, is_folder: bool) -> Option<SkipReason> {
        let below_root = || path.strip_prefix(self.root).unwrap_or(path);
        let exclusions = &self.reading.exclusions;
        let mut verdicts = self.ignores.iter().rev().map(|it| it.matched(path, is_folder));
        if path.file_name().is_some_and(layout::is_hidden) {
            Some(SkipReason::Hidden)
        } else if !exclusions.is_empty()
            && [path, below_root()].iter().any(|it| exclusions.cover(it, is_folder))
        {
            Some(SkipReason::Excluded)
        } else if verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore()) {
            Some(SkipReason::Ignored)
        } else {
            (self.is_backup && layout::is_second_copy(below_root()))
                .then_some(SkipReason::Duplicate)
        }
    }
}

fn is_part_of_chart(path: &Path) -> bool {
    layout::is_part_of_chart(path, |folder| folder.join(layout::CHART_MARKER).is_file())
}
