//! Gives messages the shapes that `protoc-gen-go` would, since the tags are defined on those.

use std::collections::HashSet;

use prost_reflect::{DescriptorPool, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use super::Files;
use super::comments::Comments;
use crate::front::comment::Comment;
use crate::pack::ir::{Constant, FieldDef, Language, Pack, Type, TypeDef};
use crate::{Diagnostic, Diagnostics};

/// Converts the files called `names`, and the well-known types that they use.
pub(super) fn to_pack(
    pool: &DescriptorPool,
    names: &[String],
    files: &Files,
) -> Result<Pack, Diagnostics> {
    let names: HashSet<_> = names.iter().map(String::as_str).collect();
    let (mut pack, mut errors) = (Pack::default(), Vec::new());
    for file in pool.files() {
        let (name, is_input) = (file.name(), files.inputs.contains(file.name()));
        let comments = Comments::new(&file, files.sources.get(name).map_or("", String::as_str));
        let (header, output_only) = (comments.header(), &files.output_only);
        let mut converter = Converter { file: name, header, comments, is_input, output_only };
        let (mut messages, mut enums): (Vec<_>, Vec<_>) =
            (file.messages().collect(), file.enums().collect());
        while let Some(message) = messages.pop() {
            messages.extend(message.child_messages().filter(|child| !child.is_map_entry()));
            enums.extend(message.child_enums());
            match converter.message(&message) {
                Ok(def) => {
                    let def = TypeDef { root: names.contains(name), ..def };
                    pack.types.insert(message.full_name().to_owned(), def);
                }
                Err(error) => errors.push(error),
            }
        }
        pack.types
            .extend(enums.iter().map(|e| (e.full_name().to_owned(), converter.enumeration(e))));
        if is_input {
            pack.warnings.extend(converter.comments.misplaced(name));
            for method in file.services().flat_map(|service| service.methods().collect::<Vec<_>>())
            {
                let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
                pack.methods.insert(path, method.input().full_name().to_owned());
            }
        }
    }
    Diagnostics::from(errors).into_result()?;

    let own = pack.types.iter().filter(|(_, def)| !def.imported).map(|(name, _)| name);
    let used = pack.reachable(own.chain(pack.methods.values()).map(String::as_str));
    let types = used.into_iter().map(|(name, def)| (name.to_owned(), def.clone())).collect();
    Ok(Pack { types, ..pack })
}

struct Converter<'a> {
    file: &'a str,
    header: Comment,
    comments: Comments<'a>,
    is_input: bool,
    output_only: &'a HashSet<String>,
}

impl Converter<'_> {
    fn definition(&mut self, path: &[i32]) -> (TypeDef, Comment) {
        let (at, comment) = self.comments.claim(path);
        let def = TypeDef {
            file: self.file.to_owned(),
            at,
            language: Language::Proto,
            imported: !self.is_input,
            nolint: [&comment, &self.header].iter().any(|c| c.has("k8s:validation-gen-nolint")),
            tags: comment.tags().into_iter().chain(self.header.allowances()).collect(),
            ..TypeDef::default()
        };
        (def, comment)
    }

    fn message(&mut self, message: &MessageDescriptor) -> Result<TypeDef, Diagnostic> {
        let (mut def, comment) = self.definition(message.path());
        def.subresources = comment.subresources(&self.header, self.file)?;
        let mut fields: Vec<_> = message.fields().collect();
        fields.sort_by_key(|field| field.path().last().copied());
        let mut names = GoNames::default();
        def.fields =
            fields.iter().map(|field| self.field(field, names.add(field.name()))).collect();
        Ok(def)
    }

    fn field(&mut self, field: &FieldDescriptor, name: String) -> FieldDef {
        let oneof = field.containing_oneof().filter(|oneof| !oneof.is_synthetic());
        let (at, comment) = self.comments.claim(field.path());
        let alias = Some(field.json_name()).filter(|alias| *alias != field.name());
        FieldDef {
            name,
            json: field.name().to_owned(),
            ty: field_type(field, oneof.is_some()),
            number: field.number(),
            at,
            json_alias: alias.unwrap_or_default().to_owned(),
            embedded: false,
            omit_empty: true,
            omit_zero: false,
            oneof: oneof.map(|oneof| oneof.name().to_owned()).unwrap_or_default(),
            output_only: self.output_only.contains(field.full_name()),
            documented: comment.prose,
            tags: comment.tags(),
            default: comment.json_default(),
        }
    }

    fn enumeration(&mut self, enumeration: &EnumDescriptor) -> TypeDef {
        let (def, _) = self.definition(enumeration.path());
        let constants = enumeration.values().map(|value| Constant {
            name: value.name().to_owned(),
            value: value.number().to_string(),
            tags: Vec::new(),
        });
        TypeDef { underlying: Some(Type::Int32), constants: constants.collect(), ..def }
    }
}

fn field_type(field: &FieldDescriptor, in_oneof: bool) -> Type {
    match field.kind() {
        _ if field.is_group() => Type::Unsupported("proto2 group".to_owned()),
        Kind::Message(entry) if field.is_map() => {
            let [key, value] =
                [1, 2].map(|number| entry.get_field(number).map(|f| value_type(f.kind())));
            let malformed = || Type::Unsupported("malformed map entry".to_owned());
            key.zip(value).map_or_else(malformed, |(k, v)| Type::Map(Box::new(k), Box::new(v)))
        }
        kind if field.is_list() => Type::List(Box::new(value_type(kind))),
        kind @ Kind::Message(_) => value_type(kind),
        Kind::Bytes if !in_oneof => value_type(Kind::Bytes),
        kind if field.supports_presence() => Type::Pointer(Box::new(value_type(kind))),
        kind => value_type(kind),
    }
}

fn value_type(kind: Kind) -> Type {
    match kind {
        Kind::Double => Type::Float64,
        Kind::Float => Type::Float32,
        Kind::Int32 => Type::Int32,
        Kind::Int64 => Type::Int64,
        Kind::Uint32 => Type::Uint32,
        Kind::Uint64 => Type::Uint64,
        Kind::Sint32 => Type::Sint32,
        Kind::Sint64 => Type::Sint64,
        Kind::Fixed32 => Type::Fixed32,
        Kind::Fixed64 => Type::Fixed64,
        Kind::Sfixed32 => Type::Sfixed32,
        Kind::Sfixed64 => Type::Sfixed64,
        Kind::Bool => Type::Bool,
        Kind::String => Type::String,
        Kind::Bytes => Type::List(Box::new(Type::Uint8)),
        Kind::Message(message) => {
            Type::Pointer(Box::new(Type::Named(message.full_name().to_owned())))
        }
        Kind::Enum(enumeration) => Type::Named(enumeration.full_name().to_owned()),
    }
}

/// The names of a generated struct's fields and methods.
struct GoNames(HashSet<String>);

impl Default for GoNames {
    fn default() -> Self {
        let methods = "Reset String ProtoMessage Marshal Unmarshal ExtensionRangeArray ExtensionMap Descriptor";
        Self(methods.split(' ').map(str::to_owned).collect())
    }
}

impl GoNames {
    /// The Go name of the next field. It shows as a union member's default `memberName`.
    fn add(&mut self, proto_name: &str) -> String {
        let mut name = String::new();
        let (mut chars, mut in_word) = (proto_name.chars().peekable(), false);
        while let Some(c) = chars.next() {
            match c {
                '_' if name.is_empty() => name.push('X'),
                '_' if chars.peek().is_some_and(char::is_ascii_lowercase) => {}
                _ if in_word => name.push(c),
                _ => name.push(c.to_ascii_uppercase()),
            }
            in_word = c.is_ascii_alphabetic();
        }
        while self.0.contains(&name) || self.0.contains(&format!("Get{name}")) {
            name.push('_');
        }
        self.0.extend([format!("Get{name}"), name.clone()]);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::GoNames;

    #[test]
    fn go_names_are_those_of_protoc_gen_go() {
        let mut names = GoNames::default();
        let proto = ["worker_pod_ip", "_my_field_name_2", "ipv4addr", "SNAKE_CASE", "string"];
        let go = ["WorkerPodIp", "XMyFieldName_2", "Ipv4Addr", "SNAKE_CASE", "String_"];
        assert_eq!(proto.map(|name| names.add(name)), go);
    }
}
