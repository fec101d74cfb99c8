//! Finds the folder of an import path as the `go` command would, without running it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::front::read_text;

/// Where the modules that some `go.mod` files name are on this machine.
#[derive(Default)]
pub(super) struct Modules {
    folders: BTreeMap<String, PathBuf>,
    vendors: Vec<PathBuf>,
    /// The modules whose `go.mod` was read.
    own: Vec<String>,
}

impl Modules {
    /// Reads `folder/go.mod` and returns the module's path. Earlier files take precedence.
    pub(super) fn add(&mut self, folder: &Path) -> Result<String, Diagnostic> {
        let path = folder.join("go.mod");
        let text = read_text(&path)?;
        let (mut module, mut required, mut replaced) = (None, Vec::new(), BTreeMap::new());
        for directive in directives(&text) {
            match directive[..] {
                ["module", name] => module = Some(name.to_owned()),
                ["require", name, version] => required.push((name, version)),
                ["replace", name, ref rest @ ..] => {
                    let (version, target) = match *rest {
                        ["=>", ref target @ ..] => (None, target),
                        [version, "=>", ref target @ ..] => (Some(version), target),
                        _ => continue,
                    };
                    match *target {
                        [local] => replaced.insert((name, version), folder.join(local)),
                        [other, at] => replaced.insert((name, version), cached(other, at)),
                        _ => continue,
                    };
                }
                _ => {}
            }
        }
        let module = module.ok_or_else(|| Diagnostic::in_file(&path, "no `module` directive"))?;
        self.folders.insert(module.clone(), folder.to_owned());
        for (name, version) in required {
            let replacement = replaced.get(&(name, Some(version))).or(replaced.get(&(name, None)));
            let folder = replacement.cloned().unwrap_or_else(|| cached(name, version));
            self.folders.entry(name.to_owned()).or_insert(folder);
        }
        self.vendors.push(folder.join("vendor"));
        self.own.push(module.clone());
        Ok(module)
    }

    pub(super) fn find(&self, import: &str) -> Option<PathBuf> {
        let vendored = self.vendors.iter().map(|vendor| vendor.join(import));
        let in_module = Path::new(import).ancestors().filter_map(|module| {
            let folder = self.folders.get(module.to_str()?)?;
            Some(folder.join(Path::new(import).strip_prefix(module).ok()?))
        });
        vendored.chain(in_module).find(|folder| folder.is_dir())
    }

    /// Whether the package is part of a module whose `go.mod` was read.
    pub(super) fn owns(&self, import: &str) -> bool {
        self.own.iter().any(|module| Path::new(import).starts_with(module))
    }
}

/// The words of each directive, with blocks unfolded.
fn directives(text: &str) -> Vec<Vec<&str>> {
    let (mut all, mut block) = (Vec::new(), None);
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default().trim();
        if let Some(verb) = code.strip_suffix('(') {
            block = Some(verb.trim());
        } else if code == ")" {
            block = None;
        } else {
            let words = code.split_whitespace().map(|word| word.trim_matches('"'));
            all.push(block.into_iter().chain(words).collect());
        }
    }
    all
}

fn cached(module: &str, version: &str) -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let cache = variable("GOMODCACHE").map(PathBuf::from).unwrap_or_else(|| {
        let gopath = variable("GOPATH").and_then(|paths| env::split_paths(&paths).next());
        gopath.unwrap_or_else(|| env::home_dir().unwrap_or_default().join("go")).join("pkg/mod")
    });
    // The cache spells a capital as `!` and the small letter, for file systems that ignore case.
    let mut escaped = String::new();
    for c in format!("{module}@{version}").chars() {
        escaped.extend(c.is_ascii_uppercase().then_some('!'));
        escaped.push(c.to_ascii_lowercase());
    }
    cache.join(escaped)
}
