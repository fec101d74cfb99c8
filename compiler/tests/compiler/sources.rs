//! Source trees in temporary folders.

use std::fs;
use std::path::PathBuf;

use dv_compiler::Diagnostic;
use dv_compiler::ir::{FieldDef, Pack, TagLine};
use tempfile::TempDir;

pub(crate) struct Tree(TempDir);

impl Tree {
    /// A folder called `api` that holds these files.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self(TempDir::new().unwrap());
        for (name, text) in files {
            let path = tree.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        tree
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("api").join(name)
    }

    pub(crate) fn pack(&self) -> Pack {
        Pack::from_source(self.path("")).unwrap()
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        self.briefly(&Pack::from_source(self.path("")).unwrap_err())
    }

    /// Each diagnostic on one line, with paths relative to the tree.
    pub(crate) fn briefly(&self, diagnostics: &[Diagnostic]) -> Vec<String> {
        let root = self.path("").display().to_string();
        diagnostics.iter().map(|found| found.to_string().replace(&root, "")).collect()
    }
}

pub(crate) fn field<'a>(pack: &'a Pack, ty: &str, name: &str) -> &'a FieldDef {
    pack.types[ty].fields.iter().find(|field| field.name == name).unwrap()
}

pub(crate) fn texts(tags: &[TagLine]) -> Vec<&str> {
    tags.iter().map(|tag| tag.text.as_str()).collect()
}

pub(crate) fn roots(pack: &Pack) -> Vec<&str> {
    let own = pack.types.iter().filter(|(_, def)| def.root && !def.imported);
    own.map(|(name, _)| name.as_str()).collect()
}
