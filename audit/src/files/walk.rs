//! Finds the manifests under a path, and accounts for everything else there.
//!
//! A folder is listed whole before a file of it is read, since a kustomization may name a patch
//! anywhere in the tree. The walk is our own because the `ignore` crate's does not tell what it
//! leaves out; the patterns are the crate's.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use ahash::AHashSet;
use ignore::gitignore::Gitignore;
use rayon::prelude::*;

use super::cursor::Stamp;
use super::stamp::Stamps;
use super::{Event, Origin, Piece, Reading, SkipReason, layout, tools};

/// The later one overrides the earlier.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// The pieces of a file, of the manifests in a folder, or of standard input for `-`.
pub(super) fn named(
    path: &Path,
    reading: &Reading,
    stamps: &mut Stamps,
) -> impl Iterator<Item = Piece> + use<> {
    let is_stdin = path == Path::new("-");
    let about = fs::metadata(path);
    let is_folder = about.as_ref().is_ok_and(fs::Metadata::is_dir);
    let is_excluded = !is_stdin && reading.exclusions.cover(path, is_folder);
    let mut found = None;
    let own = match about {
        _ if is_excluded => Some(Piece::skipped(path, SkipReason::Excluded)),
        _ if is_stdin => {
            let redirected = Path::new("/dev/stdin");
            Stamp::at(redirected).into_iter().for_each(|it| stamps.add_file(redirected.into(), it));
            Some(Piece::Done(Event::Stream(path.to_owned(), Origin::Named)))
        }
        Err(error) => Some(Piece::Done(Event::failure(path, &error))),
        Ok(about) if about.is_file() => Some(Piece::File(path.to_owned(), Origin::Named)),
        Ok(_) if !is_folder => Some(Piece::Done(Event::Stream(path.to_owned(), Origin::Named))),
        Ok(_) => {
            found = Some(folder(path, reading, stamps));
            None
        }
    };
    let end = (!is_excluded).then(|| Piece::Done(Event::EndOf(path.to_owned())));
    found.into_iter().flatten().chain(own).chain(end)
}

fn folder(
    root: &Path,
    reading: &Reading,
    stamps: &mut Stamps,
) -> impl Iterator<Item = Piece> + use<> {
    let is_backup = root.join(layout::BACKUP_MARKER).is_file();
    let (entries, patches) = Walk::new(root, is_backup, reading, stamps).finish();
    let names = patches.iter().filter_map(|path| path.file_name().map(OsString::from));
    let patch_names: AHashSet<_> = names.collect();
    let is_patch = move |path: &Path| {
        !patches.is_empty()
            && path.file_name().is_some_and(|name| patch_names.contains(name))
            && path.canonicalize().is_ok_and(|real| patches.contains(&real))
    };
    let origin = if is_backup { Origin::Backup } else { Origin::Found };
    entries.into_iter().map(move |entry| match entry {
        Entry::File(path) if is_patch(&path) => Piece::skipped(&path, SkipReason::Kustomize),
        Entry::File(path) => Piece::File(path, origin),
        Entry::Skipped(path, reason) => Piece::skipped(&path, reason),
        Entry::Unreadable(path, error) => Piece::Done(Event::failure(&path, &error)),
    })
}

/// What a folder holds.
struct Listing {
    real_path: PathBuf,
    stamp: Option<Stamp>,
    /// In the order of their names.
    children: Vec<(OsString, FileType)>,
}

impl Listing {
    fn of(folder: &Path) -> io::Result<Self> {
        let (real_path, stamp) = (folder.canonicalize()?, Stamp::at(folder));
        let children =
            fs::read_dir(folder)?.map(|it| it.and_then(|it| Ok((it.file_name(), it.file_type()?))));
        let mut children = children.collect::<io::Result<Vec<_>>>()?;
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { real_path, stamp, children })
    }
}

/// What a name in a folder turns out to be.
enum Child {
    Entry(Entry),
    Folder(PathBuf),
    Link(PathBuf),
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
            let listing = Listing::of(&folder);
            self.enter(folder, listing, false);
        }
        (self.entries, self.patches)
    }

    fn enter(&mut self, folder: PathBuf, listing: io::Result<Listing>, in_templates: bool) {
        let Listing { real_path, stamp, children: listed } = match listing {
            Ok(listing) => listing,
            Err(error) => return self.entries.push(Entry::Unreadable(folder, error)),
        };
        if !self.entered.insert(real_path) {
            return self.entries.push(Entry::Skipped(folder, SkipReason::Duplicate));
        }
        let (in_templates, outer_ignores) =
            (in_templates || is_part_of_chart(&folder), self.ignores.len());
        let present = IGNORE_FILES.iter().filter(|known| listed.iter().any(|it| it.0 == **known));
        // As in git, a line that is no pattern is passed over.
        self.ignores.extend(present.map(|name| Gitignore::new(folder.join(name)).0));
        let child = |(name, own_type): &(OsString, _)| {
            self.child(&folder, name.as_ref(), *own_type, in_templates)
        };
        let children: Vec<_> = listed.iter().map(child).collect();
        let folders = children.iter().filter_map(|child| match child {
            Child::Folder(path) => Some(path),
            _ => None,
        });
        let listings: Vec<_> =
            Vec::from_iter(folders).par_iter().map(|it| Listing::of(it)).collect();
        let mut listings = listings.into_iter();
        for child in children {
            match child {
                Child::Entry(entry) => self.entries.push(entry),
                Child::Link(path) => self.links.push_back(path),
                Child::Folder(path) => {
                    self.enter(path, listings.next().expect("each has been listed"), in_templates);
                }
            }
        }
        self.ignores.truncate(outer_ignores);
        self.stamps.add_folder(&folder, stamp, listed.into_iter().map(|(name, _)| name).collect());
    }

    fn child(
        &mut self,
        folder: &Path,
        name: &Path,
        own_type: FileType,
        in_templates: bool,
    ) -> Child {
        let mut path =
            PathBuf::with_capacity(folder.as_os_str().len() + name.as_os_str().len() + 1);
        path.extend([folder, name]);
        // A link to nowhere keeps its own type, and fails if it is opened.
        let target = own_type.is_symlink().then(|| fs::metadata(&path).ok()).flatten();
        let file_type = target.map_or(own_type, |about| about.file_type());
        let reason =
            self.reason_to_leave_out(&path, name, file_type.is_dir()).or_else(|| match file_type {
                _ if file_type.is_dir() && !(in_templates && own_type.is_symlink()) => None,
                _ if in_templates || is_part_of_chart(&path) => Some(SkipReason::Chart),
                _ if !file_type.is_file() && !file_type.is_symlink() => Some(SkipReason::OtherType),
                _ => layout::reason_in_name(name),
            });
        Child::Entry(match reason {
            Some(SkipReason::Kustomize) => match tools::kustomize_inputs(&path) {
                Ok(inputs) => {
                    self.patches.extend(inputs);
                    Entry::Skipped(path, SkipReason::Kustomize)
                }
                // Without it, its patches could not be told from manifests.
                Err(why) => Entry::Unreadable(path, io::Error::other(why)),
            },
            Some(reason) => Entry::Skipped(path, reason),
            None if !file_type.is_dir() => Entry::File(path),
            None if own_type.is_symlink() => return Child::Link(path),
            None => return Child::Folder(path),
        })
    }

    fn reason_to_leave_out(&self, path: &Path, name: &Path, is_folder: bool) -> Option<SkipReason> {
        let below_root = || path.strip_prefix(self.root).unwrap_or(path);
        let exclusions = &self.reading.exclusions;
        let mut verdicts = self.ignores.iter().rev().map(|it| it.matched(path, is_folder));
        if layout::is_hidden(name.as_os_str()) {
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
