//! The Go front end: reads packages as validation-gen does, without running Go.

mod comments;
mod constraint;
mod convert;
mod environment;
mod lifecycle;
mod literal;
mod modules;
mod package;
mod release;
mod roots;
mod syntax;
mod universe;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use typed_arena::Arena;

use self::convert::Converter;
use self::modules::Modules;
use self::package::Package;
use self::roots::Selection;
use self::universe::Universe;
use super::list_folder;
use crate::pack::ir::{Kind, Pack};
use crate::{Diagnostic, Diagnostics};

/// Reads the package in `folder` and, if `recursive`, those below it. The files and folders that
/// the result depends on are added to `consulted`.
pub(super) fn load(
    folder: &Path,
    recursive: bool,
    consulted: &mut Vec<PathBuf>,
) -> Result<Pack, Diagnostics> {
    let mut modules = Modules::new();
    let import_path = import_path(folder, &mut modules)?;
    let mut folders = vec![(import_path, folder.to_owned())];
    if recursive {
        add_subfolders(&mut folders, &mut modules)?;
    }
    let read = folders.par_iter().map(|(path, folder)| Package::read(path, folder, folder));
    let packages: Vec<_> = read.collect();

    let arena = Arena::new();
    let mut universe = Universe::new(modules, &arena);
    let packages: Vec<_> = packages.into_iter().map(|package| universe.insert(package)).collect();
    let mut selections = tagged_selections(&universe, &packages)?;

    // A repository's other code, with its channels and functions, is no API and is left alone.
    let spoken_for: BTreeSet<_> =
        selections.iter().flat_map(|s| [&s.types.path, &s.requester.path]).collect();
    let silent: Vec<_> =
        packages.iter().copied().filter(|p| !spoken_for.contains(&p.path)).collect();
    let is_api = |package| roots::has_tags(package) || !roots::kinds(&universe, package).is_empty();
    let any_api = !selections.is_empty() || silent.iter().any(|package| is_api(package));
    selections
        .extend(silent.into_iter().filter(|p| !any_api || is_api(p)).map(Selection::untagged));

    let mut inputs: BTreeSet<_> = packages.iter().map(|package| package.path.as_str()).collect();
    inputs.extend(selections.iter().map(|selection| selection.types.path.as_str()));
    let mut kinds: Vec<_> =
        selections.iter().flat_map(|s| roots::kinds(&universe, s.types)).collect();
    kinds.sort_by(|a, b| (&a.api_version, &a.kind).cmp(&(&b.api_version, &b.kind)));
    kinds.dedup();
    let mut pack = build(&universe, &inputs, &selections, kinds, &[])?;
    let files = packages.iter().flat_map(|package| &package.files);
    pack.warnings = files.flat_map(|file| file.warnings.clone()).collect();
    consulted.extend(universe.consulted());
    Ok(pack)
}

/// The import path of `folder`, from the nearest `go.mod`. With none, the folder's own name.
fn import_path(folder: &Path, modules: &mut Modules) -> Result<String, Diagnostic> {
    let absolute = folder.canonicalize().map_err(|error| Diagnostic::in_file(folder, error))?;
    modules.add_workspace(&absolute)?;
    let Some(root) = absolute.ancestors().find(|root| root.join("go.mod").is_file()) else {
        return Ok(absolute.file_name().unwrap_or_default().to_string_lossy().into_owned());
    };
    let below = absolute.strip_prefix(root).into_iter().flatten();
    Ok(below.fold(modules.add(root)?, |path, name| format!("{path}/{}", name.display())))
}

/// Extends `folders`, pairs of import path and folder, as the pattern `./...` would.
fn add_subfolders(
    folders: &mut Vec<(String, PathBuf)>,
    modules: &mut Modules,
) -> Result<(), Diagnostic> {
    let mut next = 0;
    while let Some((parent, folder)) = folders.get(next).cloned() {
        next += 1;
        for child in
            list_folder(&folder)?.into_iter().filter(|child| super::is_source_folder(child))
        {
            let path = match child.join("go.mod").is_file() {
                true => modules.add(&child)?,
                false => format!("{parent}/{}", child.file_name().unwrap_or_default().display()),
            };
            folders.push((path, child));
        }
    }
    Ok(())
}

fn tagged_selections<'a>(
    universe: &Universe<'a>,
    packages: &[&'a Package],
) -> Result<Vec<Selection<'a>>, Diagnostic> {
    let inputs =
        packages.iter().flat_map(|package| package.header.values("k8s:validation-gen-input"));
    universe.preload(&inputs.map(|(_, path)| path).collect::<Vec<_>>());
    packages.iter().filter_map(|package| Selection::tagged(universe, package).transpose()).collect()
}

/// Converts the selected roots, the types of `kinds`, and the `extra` types.
fn build<'a>(
    universe: &Universe<'a>,
    inputs: &BTreeSet<&'a str>,
    selections: &[Selection<'a>],
    kinds: Vec<Kind>,
    extra: &[String],
) -> Result<Pack, Diagnostics> {
    let mut converter = Converter::new(universe, inputs);
    for selection in selections {
        for (scope, decl) in selection.types.types() {
            if selection.picks(universe, scope, decl) {
                let def = converter.convert(scope, decl);
                def.root = true;
                def.nolint |= selection.requester.header.has("k8s:validation-gen-nolint");
            }
        }
    }
    for ty in kinds.iter().map(|kind| &kind.ty).chain(extra) {
        let found =
            ty.rsplit_once('.').and_then(|(path, name)| universe.package(path)?.find_type(name));
        match found {
            Some((scope, decl)) => _ = converter.convert(scope, decl),
            None => {
                converter.errors.push(Diagnostic::general(format!("cannot find the Go type {ty}")))
            }
        }
    }
    converter.attach_constants();

    // A file that did not parse leaves names undefined, which would only bury the cause.
    Diagnostics::from(universe.errors()).into_result()?;
    Diagnostics::from(converter.errors).into_result()?;
    Ok(Pack { kinds, types: converter.types, ..Pack::default() })
}
