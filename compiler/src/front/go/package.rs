//! A Go package: the parsed files of one folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::constraint;
use super::syntax::{self, ConstDecl, File, TypeDecl};
use crate::Diagnostic;
use crate::front::comment::Comment;
use crate::front::{list_folder, read_text};

pub(super) struct Package {
    /// Its import path.
    pub(super) path: String,
    pub(super) folder: PathBuf,
    pub(super) files: Vec<File>,
    /// The package-level comments of all its files.
    pub(super) header: Comment,
    /// The files that could not be read, and names declared twice.
    pub(super) errors: Vec<Diagnostic>,
    types: HashMap<String, (usize, usize)>,
    constants: HashMap<String, (usize, usize)>,
}

/// The file in which a name is written, which decides what the name means.
#[derive(Clone, Copy)]
pub(super) struct FileScope<'a> {
    pub(super) package: &'a Package,
    pub(super) file: &'a File,
}

impl Package {
    /// Parses the files in `folder`, naming them as if the folder were `shown_as`.
    pub(super) fn read(path: &str, folder: &Path, shown_as: &Path) -> Self {
        let (mut files, mut errors) = (Vec::new(), Vec::new());
        let entries = list_folder(folder).map_err(|error| errors.push(error)).unwrap_or_default();
        let parsed = entries.par_iter().filter_map(|entry| {
            let name = entry.file_name()?.to_str().filter(|n| constraint::name_is_built(n))?;
            let parse = |source: String| {
                let wanted = constraint::source_is_built(&source)
                    && (name == "doc.go" || syntax::may_declare(&source));
                let shown = shown_as.join(name).display().to_string();
                wanted.then(|| syntax::parse(shown, &(source + "\n"))).transpose()
            };
            read_text(entry).and_then(parse).transpose()
        });
        for result in parsed.collect::<Vec<_>>() {
            result.map(|file| files.push(file)).unwrap_or_else(|error| errors.push(error));
        }

        let (mut types, mut constants, mut header) =
            <(HashMap<_, _>, HashMap<_, _>, Comment)>::default();
        for (f, file) in files.iter().enumerate() {
            for (i, decl) in file.types.iter().enumerate().filter(|(_, decl)| decl.name != "_") {
                if types.insert(decl.name.clone(), (f, i)).is_some() {
                    let message = format!("type {} is declared twice", decl.name);
                    errors.push(Diagnostic::error(&file.name, decl.at, message));
                }
            }
            let names = file.constants.iter().map(|constant| constant.name.clone());
            constants.extend(names.enumerate().map(|(i, name)| (name, (f, i))));
            header.markers.extend(file.header.markers.iter().cloned().map(|mut marker| {
                marker.file = Some(file.name.clone());
                marker
            }));
        }
        Self {
            path: path.to_owned(),
            folder: folder.to_owned(),
            files,
            header,
            errors,
            types,
            constants,
        }
    }

    /// The name in its package clauses.
    pub(super) fn name(&self) -> &str {
        self.files.first().map_or("", |file| &file.package)
    }

    pub(super) fn scopes(&self) -> impl Iterator<Item = FileScope<'_>> {
        self.files.iter().map(|file| FileScope { package: self, file })
    }

    pub(super) fn types(&self) -> impl Iterator<Item = (FileScope<'_>, &TypeDecl)> {
        self.scopes().flat_map(|scope| scope.file.types.iter().map(move |decl| (scope, decl)))
    }

    pub(super) fn find_type(&self, name: &str) -> Option<(FileScope<'_>, &TypeDecl)> {
        let &(file, index) = self.types.get(name)?;
        let file = &self.files[file];
        Some((FileScope { package: self, file }, &file.types[index]))
    }

    pub(super) fn find_constant(&self, name: &str) -> Option<(FileScope<'_>, &ConstDecl)> {
        let &(file, index) = self.constants.get(name)?;
        let file = &self.files[file];
        Some((FileScope { package: self, file }, &file.constants[index]))
    }
}
