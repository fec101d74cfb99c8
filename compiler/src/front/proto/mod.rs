//! The protobuf front end: `.proto` files and descriptor sets, with no `protoc`.

mod comments;
mod convert;
mod field_behavior;
mod imports;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use prost_reflect::DescriptorPool;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FileDescriptorProto, FileDescriptorSet,
};

use crate::pack::ir::{Pack, Position};
use crate::{Diagnostic, Diagnostics};

/// Files that are ready to be linked.
#[derive(Default)]
struct Files {
    descriptors: Vec<FileDescriptorProto>,
    /// The text of each file that was read as source.
    sources: HashMap<String, String>,
    /// The files that were asked for, as opposed to imported.
    inputs: BTreeSet<String>,
    /// The imports that were not found, each with the file that names it.
    missing: Vec<(String, String)>,
    /// The full names of the fields that are marked `OUTPUT_ONLY`.
    output_only: HashSet<String>,
}

/// Reads `paths` and their imports, which are also looked for among `paths`. Each file that is read
/// is added to `consulted`.
pub(super) fn load_files(
    paths: &[PathBuf],
    consulted: &mut Vec<PathBuf>,
) -> Result<Pack, Diagnostics> {
    let files = imports::parse_all(paths)?;
    consulted.extend(files.sources.keys().map(PathBuf::from));
    link(files)
}

/// Reads a serialized `FileDescriptorSet`.
pub(super) fn load_descriptor_set(path: &Path, bytes: &[u8]) -> Result<Pack, Diagnostics> {
    let set = FileDescriptorSet::decode(bytes).ok().filter(|set| !set.file.is_empty());
    let unrecognised = || {
        Diagnostic::in_file(path, "not a source of rules")
            .help("give Go packages, .proto files, a descriptor set, a pack or a .yaml overlay")
    };
    let mut descriptors = set.ok_or_else(unrecognised)?.file;
    let output_only = field_behavior::output_only_in_set(bytes).ok_or_else(unrecognised)?;
    descriptors.retain(|file| !is_well_known(file.name()));
    if descriptors.iter().all(|file| file.source_code_info.is_none()) {
        let error = Diagnostic::in_file(path, "the descriptor set has no comments, and so no tags");
        return Err(error.help("build it with `protoc --include_source_info`").into());
    }
    // prost-reflect panics on any other syntax.
    if let Some(file) = descriptors.iter().find(|f| !matches!(f.syntax(), "" | "proto2" | "proto3"))
    {
        let message =
            format!("{} is neither proto2 nor proto3, and editions are not supported", file.name());
        return Err(Diagnostic::in_file(path, message).into());
    }
    let inputs: BTreeSet<_> = descriptors.iter().map(|file| file.name().to_owned()).collect();
    let mut missing = Vec::new();
    for file in &mut descriptors {
        let name = file.name().to_owned();
        rewrite_imports(file, |import| {
            let found = inputs.contains(import) || is_well_known(import);
            missing.extend((!found).then(|| (name.clone(), import.to_owned())));
            found.then(|| import.to_owned())
        });
    }
    let output_only = output_only.into_iter().collect();
    link(Files { descriptors, inputs, missing, output_only, sources: HashMap::new() })
}

fn is_well_known(import: &str) -> bool {
    import.starts_with("google/protobuf/")
        && DescriptorPool::global().get_file_by_name(import).is_some()
}

/// Renames each import, or drops it if `rename` gives `None`.
fn rewrite_imports(file: &mut FileDescriptorProto, mut rename: impl FnMut(&str) -> Option<String>) {
    let public = std::mem::take(&mut file.public_dependency);
    file.weak_dependency.clear();
    for (index, import) in (0..).zip(std::mem::take(&mut file.dependency)) {
        let Some(name) = rename(&import) else { continue };
        if public.contains(&index) {
            file.public_dependency.push(file.dependency.len() as i32);
        }
        file.dependency.push(name);
    }
}

fn link(mut files: Files) -> Result<Pack, Diagnostics> {
    let mut pool = DescriptorPool::global();
    files
        .output_only
        .extend(files.descriptors.iter().flat_map(field_behavior::output_only_in_source));
    files.descriptors.iter_mut().for_each(drop_options);
    let names: Vec<_> = files.descriptors.iter().map(|file| file.name().to_owned()).collect();
    pool.add_file_descriptor_protos(std::mem::take(&mut files.descriptors)).map_err(|error| {
        let [line, column] = [error.line(), error.column()].map(|n| n.map_or(0, |n| n as u32 + 1));
        let file = error.file().unwrap_or_default();
        let diagnostic = Diagnostic::error(file, Position(line, column), error.to_string());
        let missing = files.missing.iter().filter(|(importer, _)| importer == file);
        match missing.map(|(_, import)| import.as_str()).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => diagnostic,
            imports => diagnostic.help(format!("these imports were not found: {imports}")),
        }
    })?;
    convert::to_pack(&pool, &names, &files)
}

/// No other option or extension bears on validation. Without them, the files that define custom options,
/// which often live in a registry and not on disk, are not needed.
fn drop_options(file: &mut FileDescriptorProto) {
    fn of_enum(enumeration: &mut EnumDescriptorProto) {
        if let Some(options) = &mut enumeration.options {
            options
                .uninterpreted_option
                .retain(|option| option.name.iter().all(|n| !n.is_extension));
        }
        enumeration.value.iter_mut().for_each(|value| value.options = None);
    }
    fn of_message(message: &mut DescriptorProto) {
        message.options.iter_mut().for_each(|options| options.uninterpreted_option.clear());
        message.extension.clear();
        message.extension_range.iter_mut().for_each(|range| range.options = None);
        message.field.iter_mut().for_each(|field| field.options = None);
        message.oneof_decl.iter_mut().for_each(|oneof| oneof.options = None);
        message.enum_type.iter_mut().for_each(of_enum);
        message.nested_type.iter_mut().for_each(of_message);
    }
    file.options = None;
    file.extension.clear();
    file.enum_type.iter_mut().for_each(of_enum);
    file.message_type.iter_mut().for_each(of_message);
    for service in &mut file.service {
        service.options = None;
        service.method.iter_mut().for_each(|method| method.options = None);
    }
}
