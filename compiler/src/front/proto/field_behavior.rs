//! Finds the fields that are marked `(google.api.field_behavior) = OUTPUT_ONLY`.
//!
//! The file that defines the option is seldom on disk, so the option is recognised by its name in
//! source, and by its number in a descriptor set.

use prost_reflect::prost::Message;
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorProto, UninterpretedOption};

/// The value of `google.api.FieldBehavior.OUTPUT_ONLY`.
const OUTPUT_ONLY: i32 = 3;

/// The full names of the output-only fields of a parsed file.
pub(super) fn output_only_in_source(file: &FileDescriptorProto) -> Vec<String> {
    fn is_output_only(option: &UninterpretedOption) -> bool {
        matches!(&option.name[..], [name] if name.is_extension
            && name.name_part.trim_start_matches('.') == "google.api.field_behavior")
            && option.identifier_value() == "OUTPUT_ONLY"
    }
    fn outline(message: &DescriptorProto) -> MessageOutline {
        let fields = message.field.iter().map(|field| {
            let mut options = field.options.iter().flat_map(|all| &all.uninterpreted_option);
            let behaviors = options.any(is_output_only).then(|| vec![OUTPUT_ONLY]);
            let options = behaviors.map(|behaviors| FieldOptions { behaviors });
            FieldOutline { name: field.name().to_owned(), options }
        });
        MessageOutline {
            name: message.name().to_owned(),
            fields: fields.collect(),
            nested: message.nested_type.iter().map(outline).collect(),
        }
    }
    output_only(file.package(), &file.message_type.iter().map(outline).collect::<Vec<_>>())
}

/// The full names of the output-only fields of a serialized `FileDescriptorSet`, if it is one.
pub(super) fn output_only_in_set(bytes: &[u8]) -> Option<Vec<String>> {
    let files = SetOutline::decode(bytes).ok()?.files;
    Some(files.iter().flat_map(|file| output_only(&file.package, &file.messages)).collect())
}

fn output_only(scope: &str, messages: &[MessageOutline]) -> Vec<String> {
    let mut names = Vec::new();
    for message in messages {
        let scope = format!("{scope}.{}", message.name).trim_start_matches('.').to_owned();
        for FieldOutline { name, options } in &message.fields {
            if options.as_ref().is_some_and(|options| options.behaviors.contains(&OUTPUT_ONLY)) {
                names.push(format!("{scope}.{name}"));
            }
        }
        names.extend(output_only(&scope, &message.nested));
    }
    names
}

// `prost_types` drops extensions when it decodes, so these messages repeat the parts of
// `descriptor.proto` that lead to the option.

#[derive(Message)]
#[prost(prost_path = "::prost_reflect::prost")]
struct SetOutline {
    #[prost(message, repeated, tag = "1")]
    files: Vec<FileOutline>,
}

#[derive(Message)]
#[prost(prost_path = "::prost_reflect::prost")]
struct FileOutline {
    #[prost(string, tag = "2")]
    package: String,
    #[prost(message, repeated, tag = "4")]
    messages: Vec<MessageOutline>,
}

#[derive(Message)]
#[prost(prost_path = "::prost_reflect::prost")]
struct MessageOutline {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "2")]
    fields: Vec<FieldOutline>,
    #[prost(message, repeated, tag = "3")]
    nested: Vec<MessageOutline>,
}

#[derive(Message)]
#[prost(prost_path = "::prost_reflect::prost")]
struct FieldOutline {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "8")]
    options: Option<FieldOptions>,
}

#[derive(Message)]
#[prost(prost_path = "::prost_reflect::prost")]
struct FieldOptions {
    #[prost(int32, repeated, tag = "1052")]
    behaviors: Vec<i32>,
}
