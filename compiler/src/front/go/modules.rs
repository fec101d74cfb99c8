//! Finds the folder of an import path as the `go` command would, without running it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::environment;
use crate::Diagnostic;
use crate::front::read_text;

/// Where the modules that some `go.mod` files name are on this machine.
pub(super) struct Modules {
    cache: PathBuf,
    folders: BTreeMap<String, PathBuf>,
    vendors: Vec<PathBuf>,
    /// The modules whose `go.mod` was read.
    own: Vec<String>,
    /// The `go.mod` and `go.work` files that were read.
    pub(super) manifests: Vec<PathBuf>,
}

/// What a `go.mod` or a `go.work` file says.
#[derive(Default)]
struct Manifest {
    module: Option<String>,
    /// The folders of a workspace's modules.
    uses: Vec<PathBuf>,
    /// The version of each module.
    required: Vec<(String, String)>,
    /// By module and, if only one is replaced, version.
    replaced: BTreeMap<(String, Option<String>), PathBuf>,
}

impl Manifest {
    fn replacement(&self, module: &str, version: &str) -> Option<&PathBuf> {
        let find = |version| self.replaced.get(&(module.to_owned(), version));
        find(Some(version.to_owned())).or(find(None))
    }
}

impl Modules {
    pub(super) fn new() -> Self {
        let (folders, vendors, own, manifests) = Default::default();
        Self { cache: environment::module_cache(), folders, vendors, own, manifests }
    }

    /// Reads `folder/go.mod` and returns the module's path. Earlier files take precedence.
    pub(super) fn add(&mut self, folder: &Path) -> Result<String, Diagnostic> {
        let (module, manifest) = self.add_own(folder)?;
        self.require(&[manifest]);
        Ok(module)
    }

    /// Reads the workspace that governs `folder`, which must be absolute, provided that one of its
    /// modules holds `folder` or lies within it.
    pub(super) fn add_workspace(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let Some(path) = environment::workspace_file(folder) else { return Ok(()) };
        let workspace = self.read(&path)?;
        let is_related =
            |member: PathBuf| folder.starts_with(&member) || member.starts_with(folder);
        if !workspace.uses.iter().filter_map(|member| member.canonicalize().ok()).any(is_related) {
            return Ok(());
        }
        self.vendors.push(path.with_file_name("vendor"));
        // A published module keeps its `go.work`, but not the other modules that it names.
        let present = workspace.uses.iter().filter(|member| member.join("go.mod").is_file());
        let members = present.map(|member| Ok(self.add_own(member)?.1));
        let mut manifests = members.collect::<Result<Vec<_>, Diagnostic>>()?;
        manifests.insert(0, workspace);
        self.require(&manifests);
        Ok(())
    }

    fn add_own(&mut self, folder: &Path) -> Result<(String, Manifest), Diagnostic> {
        let path = folder.join("go.mod");
        let mut manifest = self.read(&path)?;
        let module = manifest.module.take();
        let module = module.ok_or_else(|| Diagnostic::in_file(&path, "no `module` directive"))?;
        self.folders.insert(module.clone(), folder.to_owned());
        self.vendors.push(folder.join("vendor"));
        self.own.push(module.clone());
        Ok((module, manifest))
    }

    /// Finds the modules that `manifests` require. As in one build, the highest version of each is
    /// taken, and the first replacement.
    fn require(&mut self, manifests: &[Manifest]) {
        let mut required: Vec<_> = manifests.iter().flat_map(|all| &all.required).collect();
        required.sort_by_cached_key(|(_, version)| std::cmp::Reverse(precedence(version)));
        for (module, version) in required {
            let replacement = manifests.iter().find_map(|all| all.replacement(module, version));
            let folder = replacement.cloned().unwrap_or_else(|| self.cached(module, version));
            self.folders.entry(module.clone()).or_insert(folder);
        }
    }

    fn read(&mut self, path: &Path) -> Result<Manifest, Diagnostic> {
        let (text, mut manifest) = (read_text(path)?, Manifest::default());
        self.manifests.push(path.to_owned());
        let beside = |relative: &str| path.parent().unwrap_or(path).join(relative);
        for directive in directives(&text) {
            match directive[..] {
                ["module", name] => manifest.module = Some(name.to_owned()),
                ["use", folder] => manifest.uses.push(beside(folder)),
                ["require", name, version] => manifest.required.push((name.into(), version.into())),
                ["replace", name, ref rest @ ..] => {
                    let (version, target) = match *rest {
                        ["=>", ref target @ ..] => (None, target),
                        [version, "=>", ref target @ ..] => (Some(version.to_owned()), target),
                        _ => continue,
                    };
                    let folder = match *target {
                        [local] => beside(local),
                        [other, at] => self.cached(other, at),
                        _ => continue,
                    };
                    manifest.replaced.insert((name.to_owned(), version), folder);
                }
                _ => {}
            }
        }
        Ok(manifest)
    }

    fn cached(&self, module: &str, version: &str) -> PathBuf {
        // The cache spells a capital as `!` and the small letter, for file systems that ignore case.
        let mut escaped = String::new();
        for c in format!("{module}@{version}").chars() {
            escaped.extend(c.is_ascii_uppercase().then_some('!'));
            escaped.push(c.to_ascii_lowercase());
        }
        self.cache.join(escaped)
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

/// Orders versions such as `v1.10.0` and `v1.10.0-rc.1`: by number, and a release after its previews.
fn precedence(version: &str) -> (Vec<u64>, bool, String) {
    let version = version.trim_start_matches('v').trim_end_matches("+incompatible");
    let (release, preview) = version.split_once('-').unwrap_or((version, ""));
    let numbers = release.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.collect(), preview.is_empty(), preview.to_owned())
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
