//! A pack's types as a table that is quick to walk, with the values that their tags make interesting.

use std::collections::HashMap;

use dv_compiler::ir::{FieldDef, Language, Pack, TagLine, Type, TypeDef};

use super::special::Special;

pub(crate) type ShapeId = usize;

/// The shapes of a pack's types.
pub(crate) struct Shapes {
    pub(crate) table: Vec<Shape>,
    pub(crate) named: HashMap<String, ShapeId>,
}

#[derive(Debug, Default)]
pub(crate) struct Shape {
    pub(crate) form: Form,
    pub(crate) hints: Hints,
    /// A tag sits on it or below it.
    tagged: bool,
}

#[derive(Debug, Default)]
pub(crate) enum Form {
    /// Nothing can be written for it.
    #[default]
    Nothing,
    Bool,
    Integer {
        min: i128,
        max: i128,
        wire: Wire,
    },
    Float(Wire),
    Text,
    Bytes,
    Pointer(ShapeId),
    List(ShapeId),
    Map(ShapeId, ShapeId),
    Struct {
        fields: Vec<Field>,
        tagged: Vec<usize>,
    },
    Special(Special),
}

/// How protobuf writes a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wire {
    Varint,
    Zigzag,
    Fixed32,
    Fixed64,
}

#[derive(Debug)]
pub(crate) struct Field {
    /// Empty if JSON inlines the field.
    pub(crate) json: String,
    /// For a field from `.proto`, the other name that JSON may use.
    pub(crate) proto_alias: Option<String>,
    pub(crate) number: u32,
    pub(crate) shape: ShapeId,
    pub(crate) hints: Hints,
    tagged: bool,
}

/// The words and numbers that tags mention: modes, keys, constants, bounds and sizes.
#[derive(Debug, Default)]
pub(crate) struct Hints {
    pub(crate) words: Vec<String>,
    pub(crate) numbers: Vec<i64>,
    pub(crate) has_format: bool,
}

impl Hints {
    pub(crate) fn is_empty(&self) -> bool {
        self.words.is_empty() && self.numbers.is_empty() && !self.has_format
    }

    fn of<'t>(tags: impl IntoIterator<Item = &'t TagLine>) -> Self {
        let mut hints = Self::default();
        for link in links(tags) {
            let (name, operands) = link.split_at(link.find(['(', '=']).unwrap_or(link.len()));
            hints.has_format |= name == "format";
            let is_limit = name.starts_with("min") || name.starts_with("max");
            if is_limit || matches!(name, "neq" | "item" | "ifMode" | "unionMember" | "default") {
                let tokens = operands.split(['(', ')', '=', ',', ' ', '"', '`']);
                for token in tokens.filter(|token| !token.is_empty() && !token.ends_with(':')) {
                    match token.parse() {
                        Ok(number) => hints.numbers.push(number),
                        Err(_) => hints.words.push(token.to_owned()),
                    }
                }
            }
        }
        hints
    }
}

/// Each tag of each chain, without its `+k8s:`.
fn links<'t>(tags: impl IntoIterator<Item = &'t TagLine>) -> impl Iterator<Item = &'t str> {
    tags.into_iter().flat_map(|tag| tag.text.split('+')).map(|link| link.trim_start_matches("k8s:"))
}

/// The options that a type's tags name.
pub(crate) fn options(def: &TypeDef) -> impl Iterator<Item = &str> {
    let on_fields = def.fields.iter().flat_map(|field| &field.tags);
    let on_constants = def.constants.iter().flat_map(|constant| &constant.tags);
    let guards = links(def.tags.iter().chain(on_fields).chain(on_constants))
        .filter_map(|link| link.strip_prefix("ifEnabled(").or(link.strip_prefix("ifDisabled(")));
    guards.filter_map(|guard| Some(guard.split_once(')')?.0.trim_matches('"')))
}

fn has_rule(tags: &[TagLine]) -> bool {
    tags.iter().any(|tag| tag.text.starts_with("+k8s:"))
}

impl Shapes {
    pub(crate) fn new(pack: &Pack) -> Self {
        let mut shapes =
            Self { table: Vec::new(), named: pack.types.keys().cloned().zip(0..).collect() };
        shapes.table.resize_with(pack.types.len(), Shape::default);
        for (id, (name, def)) in pack.types.iter().enumerate() {
            shapes.table[id] = shapes.define(name, def);
        }
        while shapes.spread_tagged() {}
        shapes
    }

    fn define(&mut self, name: &str, def: &TypeDef) -> Shape {
        let form = match (Special::named(name), &def.underlying) {
            (Some(special), _) => Form::Special(special),
            (None, Some(underlying)) => self.form(underlying),
            (None, None) => {
                // The encoders write the kind themselves.
                let is_kind = |field: &FieldDef| matches!(&field.ty, Type::Named(ty) if ty.ends_with("meta/v1.TypeMeta"));
                let written =
                    def.fields.iter().filter(|field| field.json != "-" && !is_kind(field));
                Form::Struct {
                    fields: written.map(|field| self.field(def, field)).collect(),
                    tagged: Vec::new(),
                }
            }
        };
        let mut hints = Hints::of(&def.tags);
        hints.words.extend(def.constants.iter().map(|constant| constant.value.clone()));
        Shape { form, hints, tagged: has_rule(&def.tags) }
    }

    fn field(&mut self, parent: &TypeDef, def: &FieldDef) -> Field {
        let mut hints = Hints::of(&def.tags);
        if def.tags.iter().any(|tag| tag.text.contains("Discriminator")) {
            hints.words = Hints::of(parent.fields.iter().flat_map(|field| &field.tags)).words;
            let members = parent
                .fields
                .iter()
                .filter(|field| links(&field.tags).any(|link| link.starts_with("unionMember")));
            hints.words.extend(members.map(|field| field.name.clone()));
        }
        let json = if def.json.is_empty() && !def.embedded { &def.name } else { &def.json };
        Field {
            json: json.clone(),
            proto_alias: (parent.language == Language::Proto)
                .then(|| if def.json_alias.is_empty() { json } else { &def.json_alias }.clone()),
            number: def.number,
            shape: self.shape(&def.ty),
            hints,
            tagged: has_rule(&def.tags),
        }
    }

    fn shape(&mut self, ty: &Type) -> ShapeId {
        if let Type::Named(name) = ty
            && let Some(&id) = self.named.get(name)
        {
            return id;
        }
        let form = self.form(ty);
        self.table.push(Shape { form, ..Shape::default() });
        self.table.len() - 1
    }

    fn form(&mut self, ty: &Type) -> Form {
        let signed = |bits: u32, wire| Form::Integer {
            min: -(1 << (bits - 1)),
            max: (1 << (bits - 1)) - 1,
            wire,
        };
        let unsigned = |bits: u32, wire| Form::Integer { min: 0, max: (1 << bits) - 1, wire };
        match ty {
            Type::Bool => Form::Bool,
            Type::String => Form::Text,
            Type::Int8 => signed(8, Wire::Varint),
            Type::Int16 => signed(16, Wire::Varint),
            Type::Int32 => signed(32, Wire::Varint),
            Type::Int64 => signed(64, Wire::Varint),
            Type::Uint8 => unsigned(8, Wire::Varint),
            Type::Uint16 => unsigned(16, Wire::Varint),
            Type::Uint32 => unsigned(32, Wire::Varint),
            Type::Uint64 => unsigned(64, Wire::Varint),
            Type::Sint32 => signed(32, Wire::Zigzag),
            Type::Sint64 => signed(64, Wire::Zigzag),
            Type::Fixed32 => unsigned(32, Wire::Fixed32),
            Type::Fixed64 => unsigned(64, Wire::Fixed64),
            Type::Sfixed32 => signed(32, Wire::Fixed32),
            Type::Sfixed64 => signed(64, Wire::Fixed64),
            Type::Float32 => Form::Float(Wire::Fixed32),
            Type::Float64 => Form::Float(Wire::Fixed64),
            Type::Any => Form::Special(Special::Json),
            Type::Pointer(target) => Form::Pointer(self.shape(target)),
            Type::List(element) if **element == Type::Uint8 => Form::Bytes,
            Type::List(element) => Form::List(self.shape(element)),
            Type::Map(key, value) => Form::Map(self.shape(key), self.shape(value)),
            Type::Named(name) => Special::named(name).map_or(Form::Nothing, Form::Special),
            Type::Unsupported(_) => Form::Nothing,
        }
    }

    /// Marks the holders of tagged shapes as tagged, and says whether it found any more.
    fn spread_tagged(&mut self) -> bool {
        let known: Vec<bool> = self.table.iter().map(|shape| shape.tagged).collect();
        for shape in &mut self.table {
            shape.tagged |= match &mut shape.form {
                Form::Pointer(inner) | Form::List(inner) => known[*inner],
                Form::Map(key, value) => known[*key] || known[*value],
                Form::Struct { fields, tagged } => {
                    *tagged = (0..fields.len())
                        .filter(|&at| fields[at].tagged || known[fields[at].shape])
                        .collect();
                    !tagged.is_empty()
                }
                _ => false,
            };
        }
        self.table.iter().zip(known).any(|(shape, known)| shape.tagged != known)
    }
}
