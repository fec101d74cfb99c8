//! Parses `.proto` files and follows their imports, with no include path to go by.
//!
//! An import is looked for in the importing file's folder and each folder above it, and then
//! among the files that were asked for. Every file is known by its path, however it is imported.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Files, is_well_known, rewrite_imports};
use crate::front::read_text;
use crate::pack::ir::Position;
use crate::{Diagnostic, Diagnostics};

/// The files met so far.
#[derive(Default)]
struct ImportQueue {
    /// The name of each, by its canonical path.
    names: HashMap<PathBuf, String>,
    pending: Vec<PathBuf>,
}

impl ImportQueue {
    fn name(&mut self, path: &Path) -> String {
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let enqueue = || {
            self.pending.push(path.to_owned());
            path.display().to_string()
        };
        self.names.entry(canonical).or_insert_with(enqueue).clone()
    }
}

pub(super) fn parse_all(inputs: &[PathBuf]) -> Result<Files, Diagnostics> {
    let (mut queue, mut errors) = (ImportQueue::default(), Vec::new());
    let names = inputs.iter().map(|path| queue.name(path)).collect();
    let mut files = Files { inputs: names, ..Files::default() };
    while let Some(path) = queue.pending.pop() {
        let name = path.display().to_string();
        let source = read_text(&path)?.replace("\r\n", "\n");
        let mut file = match protox_parse::parse(&name, &source) {
            Ok(file) => file,
            Err(error) => {
                let span = error.span().unwrap_or(source.trim_end().len()..0);
                let before = &source[..source.floor_char_boundary(span.start)];
                let column = before.rsplit('\n').next().unwrap_or_default().len();
                let at = Position(before.split('\n').count() as u32, column as u32 + 1);
                let error = match source.get(span.clone()) {
                    Some("edition") => Diagnostic::error(&name, at, "editions are not supported")
                        .help(
                            "write `syntax = \"proto3\";`, and `optional` on fields with presence",
                        ),
                    _ => Diagnostic::error(&name, at, error.to_string()),
                };
                errors.push(error.spanning(span.len()));
                continue;
            }
        };
        rewrite_imports(&mut file, |import| {
            if is_well_known(import) {
                return Some(import.to_owned());
            }
            let found = find(import, &path, inputs).map(|path| queue.name(&path));
            files.missing.extend(found.is_none().then(|| (name.clone(), import.to_owned())));
            found
        });
        files.descriptors.push(file);
        files.sources.insert(name, source);
    }
    Diagnostics::from(errors).into_result().map(|_| files)
}

fn find(import: &str, importer: &Path, inputs: &[PathBuf]) -> Option<PathBuf> {
    // Folders as the user spelled them come first, to keep machine paths out of packs.
    let mut folders: Vec<_> = importer.ancestors().skip(1).map(Path::to_owned).collect();
    if importer.is_relative() {
        let depth = importer.canonicalize().map_or(0, |absolute| absolute.components().count());
        folders.extend((1..depth).map(|steps| std::iter::repeat_n("..", steps).collect()));
    }
    let itself = importer.canonicalize().ok();
    let above = folders.into_iter().map(|folder| folder.join(import));
    let among_inputs = inputs.iter().filter(|input| input.ends_with(import)).cloned();
    above.chain(among_inputs).find(|path| path.is_file() && path.canonicalize().ok() != itself)
}
