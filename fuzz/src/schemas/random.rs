//! Go packages of random types. `tags.rs` decides what is written on them.

use std::fmt::{self, Write};
use std::rc::Rc;

use super::tags::Tagger;
use crate::Choices;

#[derive(Clone)]
pub(super) enum Type {
    String,
    Integer(&'static str),
    Bool,
    Bytes,
    Pointer(Box<Type>),
    List(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Named(Rc<Definition>),
}

pub(super) struct Definition {
    name: String,
    /// `None` for a struct.
    underlying: Option<Type>,
    pub(super) fields: Vec<Field>,
    /// It says what kind of list it is, so its fields may not.
    pub(super) has_list_tags: bool,
}

pub(super) struct Field {
    /// Its JSON name; empty if it is embedded.
    pub(super) name: String,
    pub(super) ty: Type,
    pub(super) tags: Vec<String>,
}

impl Type {
    /// The type behind pointers and typedefs.
    pub(super) fn resolved(&self) -> &Self {
        match self {
            Self::Pointer(target) => target.resolved(),
            Self::Named(definition) => definition.underlying.as_ref().map_or(self, Self::resolved),
            _ => self,
        }
    }

    pub(super) fn is_primitive(&self) -> bool {
        matches!(self.resolved(), Self::String | Self::Integer(_) | Self::Bool)
    }

    /// Go cannot infer the types of upstream's generic rules for one of these inside a wrapper.
    pub(super) fn is_named_collection(&self) -> bool {
        matches!((self, self.resolved()), (Self::Named(_), Self::List(_) | Self::Map(..)))
    }

    /// Everything but a struct that is held by value can be unset.
    pub(super) fn can_be_unset(&self) -> bool {
        !matches!(self, Self::Named(definition) if definition.underlying.is_none())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String => f.write_str("string"),
            Self::Integer(name) => f.write_str(name),
            Self::Bool => f.write_str("bool"),
            Self::Bytes => f.write_str("[]byte"),
            Self::Pointer(target) => write!(f, "*{target}"),
            Self::List(element) => write!(f, "[]{element}"),
            Self::Map(key, value) => write!(f, "map[{key}]{value}"),
            Self::Named(definition) => f.write_str(&definition.name),
        }
    }
}

/// The source of a package of `types` types, all of them roots, that validation-gen accepts.
pub(crate) fn random_schema(package: &str, types: usize, choices: &mut Choices<'_>) -> String {
    let source = format!("// +k8s:validation-gen=*\npackage {package}\n");
    let mut author = Author { choices, source, defined: Vec::new() };
    for number in 0..types {
        let definition = match author.choices.below(3) {
            0 => author.typedef(format!("Def{number}")),
            _ => author.structure(format!("Struct{number}")),
        };
        author.defined.push(Rc::new(definition.expect("a string takes any text")));
    }
    author.source
}

struct Author<'c, 'b> {
    choices: &'c mut Choices<'b>,
    source: String,
    defined: Vec<Rc<Definition>>,
}

impl Author<'_, '_> {
    fn comment(&mut self, indent: &str, tags: &[String]) -> fmt::Result {
        tags.iter().try_for_each(|tag| writeln!(self.source, "{indent}// {tag}"))
    }

    /// One of the latest few definitions that fit, so that errors stay near the root.
    fn named(&mut self, fits: impl Fn(&Type) -> bool) -> Option<Type> {
        let latest = self.defined.iter().rev().cloned().map(Type::Named).filter(fits);
        self.choices.any(&latest.take(6).collect::<Vec<_>>()).cloned()
    }

    fn primitive(&mut self) -> Type {
        match self.choices.below(8) {
            0..=4 => Type::String,
            5 | 6 => Type::Integer(
                self.choices.pick(&["int32", "int32", "int64", "uint32", "uint64", "int16"]),
            ),
            _ => Type::Bool,
        }
    }

    fn element(&mut self) -> Type {
        let named = match self.choices.below(5) {
            0 | 1 => self.named(|ty| !ty.can_be_unset()),
            2 => self.named(Type::is_primitive),
            _ => None,
        };
        named.unwrap_or_else(|| self.primitive())
    }

    fn collection(&mut self) -> Type {
        let element = Box::new(self.element());
        if !self.choices.one_in(3) {
            return Type::List(if self.choices.one_in(10) {
                Box::new(Type::Pointer(element))
            } else {
                element
            });
        }
        let named_key = self
            .named(|ty| matches!(ty.resolved(), Type::String))
            .filter(|_| self.choices.one_in(3));
        Type::Map(Box::new(named_key.unwrap_or(Type::String)), element)
    }

    fn typedef(&mut self, name: String) -> Result<Definition, fmt::Error> {
        let underlying = if self.choices.one_in(3) { self.collection() } else { self.primitive() };
        let is_enum = matches!(underlying, Type::String) && self.choices.one_in(2);
        let tags = Tagger(self.choices).for_type(&underlying, is_enum);
        self.source.push('\n');
        self.comment("", &tags)?;
        writeln!(self.source, "type {name} {underlying}")?;
        for value in ["b", "a", "C"].iter().filter(|_| is_enum) {
            let tags = Tagger(self.choices).for_constant();
            self.source.push('\n');
            self.comment("", &tags)?;
            writeln!(self.source, "const {name}{value} {name} = \"{value}\"")?;
        }
        let has_list_tags = tags.iter().any(|tag| tag.contains("listType"));
        Ok(Definition { name, underlying: Some(underlying), fields: Vec::new(), has_list_tags })
    }

    fn field(&mut self, name: String) -> Field {
        let ty = match self.choices.below(16) {
            0..=5 => self.element(),
            6..=9 => Type::Pointer(Box::new(self.element())),
            10 => self.named(|ty| !ty.is_primitive()).unwrap_or(Type::Bytes),
            11 if self.choices.one_in(2) => Type::Bytes,
            _ => self.collection(),
        };
        Field { name, tags: Tagger(self.choices).for_field(&ty), ty }
    }

    fn structure(&mut self, name: String) -> Result<Definition, fmt::Error> {
        let prefix = name.to_lowercase().replace("struct", "s");
        let letters = &['k', 'b', 'z', 'a', 'm'][..=self.choices.below(5)];
        let mut fields: Vec<_> =
            letters.iter().map(|letter| self.field(format!("{prefix}{letter}"))).collect();
        Tagger(self.choices).relate(&mut fields);
        let is_flat = |ty: &Type| matches!(ty, Type::Named(other) if other.underlying.is_none() && other.fields.iter().all(|field| !field.name.is_empty()));
        if let Some(ty) = self.named(is_flat).filter(|_| self.choices.one_in(8)) {
            fields.push(Field {
                name: String::new(),
                tags: Tagger(self.choices).for_field(&ty),
                ty,
            });
        }
        let definition = Definition { name, underlying: None, fields, has_list_tags: false };
        let tags = Tagger(self.choices).for_struct(&definition.fields);
        self.source.push('\n');
        self.comment("", &tags)?;
        writeln!(self.source, "type {} struct {{", definition.name)?;
        for (number, Field { name, ty, tags }) in (1..).zip(&definition.fields) {
            self.comment("\t", tags)?;
            let flag =
                if name.is_empty() { ",inline" } else { self.choices.pick(&["", ",omitempty"]) };
            let go_name = name.to_uppercase();
            writeln!(
                self.source,
                "\t{go_name} {ty} `json:\"{name}{flag}\" protobuf:\"bytes,{number},opt,name=f{number}\"`\n"
            )?;
        }
        if self.choices.one_in(6) {
            // No other tag can name such a field, so it stays out of the definition.
            let Field { ty, tags, .. } = self.field(String::new());
            self.comment("\t", &tags)?;
            let json = self.choices.pick(&["", "json:\",omitempty\" ", "json:\"-\" "]);
            let number = if json.contains('-') { "" } else { "protobuf:\"bytes,9\"" };
            writeln!(self.source, "\tUnnamed{prefix} {ty} `{json}{number}`")?;
        }
        writeln!(self.source, "}}")?;
        Ok(definition)
    }
}
