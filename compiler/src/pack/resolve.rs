//! Answers questions about IR types: what is behind a pointer or a typedef, which field has a name.

use std::fmt;

use dv_engine::schema::{Int, IntEncoding};
use smallvec::SmallVec;

use crate::pack::ir::{FieldDef, Language, Pack, TagLine, Type, TypeDef};

/// How many embedded structs a name is looked for through.
const MAX_EMBEDDING: usize = 8;

/// A type with a name.
#[derive(Clone, Copy)]
pub(crate) struct Named<'p> {
    pub(crate) name: &'p str,
    pub(crate) def: &'p TypeDef,
}

impl<'p> Named<'p> {
    pub(crate) fn find(pack: &'p Pack, name: &str) -> Option<Self> {
        pack.types.get_key_value(name).map(|(name, def)| Self { name, def })
    }

    /// The package's path and the name within it.
    pub(crate) fn split(self) -> (&'p str, &'p str) {
        self.name.rsplit_once('.').unwrap_or(("", self.name))
    }

    /// The name as Go code in another package writes it: `v1.Pod`.
    pub(crate) fn qualified(self) -> String {
        match &self.def.package {
            Some(package) => format!("{package}.{}", self.split().1),
            None => self.name.rsplit('/').next().unwrap_or(self.name).to_owned(),
        }
    }

    /// Whether it is one of Kubernetes' own types, whose rules the author of an API only inherits.
    pub(crate) fn is_kubernetes(self) -> bool {
        self.name.starts_with("k8s.io/")
    }

    /// The tags on the type and on its fields.
    pub(crate) fn lines(self) -> impl Iterator<Item = &'p TagLine> {
        self.def.tags.iter().chain(self.def.fields.iter().flat_map(|field| &field.tags))
    }

    pub(crate) fn members(self) -> impl Iterator<Item = Member<'p>> {
        self.def.fields.iter().enumerate().map(move |(index, def)| Member {
            owner: self,
            index,
            def,
        })
    }
}

/// A field of a struct.
#[derive(Clone, Copy)]
pub(crate) struct Member<'p> {
    pub(crate) owner: Named<'p>,
    pub(crate) index: usize,
    pub(crate) def: &'p FieldDef,
}

impl<'p> Member<'p> {
    /// Its JSON name, or `""` if JSON skips or inlines it. gengo's `LookupJSON` falls back on the
    /// Go name.
    pub(crate) fn json(self) -> &'p str {
        match self.def.json.as_str() {
            "-" => "",
            "" if !self.def.embedded => &self.def.name,
            given => given,
        }
    }

    /// The name that its source gives it: the Go name, or the one in the `.proto` file.
    pub(crate) fn declared_name(self) -> &'p str {
        match self.owner.def.language {
            Language::Go => &self.def.name,
            Language::Proto => &self.def.json,
        }
    }

    /// It has tags, or is more than one of the commonest scalars. Half of all fields are not.
    pub(crate) fn may_lead_to_rules(self) -> bool {
        let ty = if let Type::Pointer(inner) = &self.def.ty { inner } else { &self.def.ty };
        !self.def.tags.is_empty()
            || !matches!(ty, Type::Bool | Type::String | Type::Int32 | Type::Int64)
    }

    /// JSON holds its members in the enclosing object, provided that it is a struct.
    pub(crate) fn is_inline(self) -> bool {
        self.def.embedded && self.def.json.is_empty()
    }
}

/// The way to a field: through any embedded structs, then the field itself.
#[derive(Clone)]
pub(crate) struct Route<'p> {
    pub(crate) through: SmallVec<[Member<'p>; 1]>,
    pub(crate) member: Member<'p>,
}

impl<'p> From<Member<'p>> for Route<'p> {
    fn from(member: Member<'p>) -> Self {
        Self { through: SmallVec::new(), member }
    }
}

/// What a type is, once a pointer and a typedef are seen through.
#[derive(Clone, Copy)]
pub(crate) enum Class<'p> {
    Bool,
    String,
    Int(Int),
    Float {
        bits: u8,
    },
    Any,
    Struct(Named<'p>),
    List(&'p Type),
    Map(&'p Type, &'p Type),
    /// Something that cannot be validated, described.
    Unsupported(&'p str),
    /// A name that the pack does not define.
    Missing(&'p str),
}

/// A type with its pointer and its name looked up, so that a tag can ask what kind of value it has.
#[derive(Clone, Copy)]
pub(crate) struct Ty<'p> {
    pub(crate) pack: &'p Pack,
    pub(crate) pointer: bool,
    pub(crate) named: Option<Named<'p>>,
    pub(crate) class: Class<'p>,
    /// The language in which diagnostics spell it.
    pub(crate) language: Language,
}

impl<'p> Ty<'p> {
    pub(crate) fn of(pack: &'p Pack, ty: &'p Type) -> Self {
        let (pointer, ty) = match ty {
            Type::Pointer(inner) => (true, &**inner),
            other => (false, other),
        };
        match ty {
            Type::Named(name) if let Some(named) = Named::find(pack, name) => {
                Self { pointer, ..Self::named(pack, named) }
            }
            _ => Self {
                pack,
                pointer,
                named: None,
                class: class_of(pack, ty),
                language: Language::Go,
            },
        }
    }

    pub(crate) fn named(pack: &'p Pack, named: Named<'p>) -> Self {
        let class = match &named.def.underlying {
            None => Class::Struct(named),
            Some(Type::Pointer(_)) => Class::Unsupported("typedef of a pointer"),
            Some(underlying) => class_of(pack, underlying),
        };
        Self { pack, pointer: false, named: Some(named), class, language: named.def.language }
    }

    /// Another type of the same pack and language, such as that of a field.
    pub(crate) fn resolve(self, ty: &'p Type) -> Self {
        Self { language: self.language, ..Self::of(self.pack, ty) }
    }

    /// The type of a list's items or a map's values.
    pub(crate) fn element(self) -> Option<Self> {
        match self.class {
            Class::List(element) | Class::Map(_, element) => Some(self.resolve(element)),
            _ => None,
        }
    }

    /// The type of a map's keys.
    pub(crate) fn key(self) -> Option<Self> {
        if let Class::Map(key, _) = self.class { Some(self.resolve(key)) } else { None }
    }

    pub(crate) fn is_list(self) -> bool {
        matches!(self.class, Class::List(_))
    }

    pub(crate) fn is_bytes(self) -> bool {
        self.is_list()
            && self.element().is_some_and(|e| matches!(e.class, Class::Int(Int::U8)) && !e.pointer)
    }

    pub(crate) fn is_collection(self) -> bool {
        matches!(self.class, Class::List(_) | Class::Map(..))
    }

    pub(crate) fn is_struct(self) -> bool {
        matches!(self.class, Class::Struct(_))
    }

    /// A struct held by value, which is always set.
    pub(crate) fn is_bare_struct(self) -> bool {
        self.is_struct() && !self.pointer
    }

    pub(crate) fn is_primitive(self) -> bool {
        matches!(self.class, Class::Bool | Class::String | Class::Int(_) | Class::Float { .. })
    }

    /// Being set means being non-nil, rather than non-zero.
    pub(crate) fn is_set_by_presence(self) -> bool {
        self.pointer || matches!(self.class, Class::Any)
    }

    /// The field of a struct with this JSON name. Upstream looks no further than its own fields.
    pub(crate) fn field(self, json: &str) -> Option<Route<'p>> {
        self.field_within(json, MAX_EMBEDDING)
    }

    fn field_within(self, json: &str, levels: usize) -> Option<Route<'p>> {
        let Class::Struct(named) = self.class else { return None };
        let own = named.members().find(|member| member.json() == json && !json.is_empty());
        own.map(Route::from).or_else(|| {
            named.members().filter(|member| member.is_inline()).find_map(|embedded| {
                let mut route =
                    self.resolve(&embedded.def.ty).field_within(json, levels.checked_sub(1)?)?;
                route.through.insert(0, embedded);
                Some(route)
            })
        })
    }

    /// The JSON names of a struct's own fields.
    pub(crate) fn field_names(self) -> impl Iterator<Item = &'p str> {
        let named = if let Class::Struct(named) = self.class { Some(named) } else { None };
        named.into_iter().flat_map(Named::members).map(Member::json).filter(|name| !name.is_empty())
    }
}

/// Whether the scanners can read a map with keys of this type. Go also takes any that parses text.
fn is_key(pack: &Pack, ty: &Type) -> bool {
    let underlying = match ty {
        Type::Named(name) => pack.types.get(name).and_then(|def| def.underlying.as_ref()),
        basic => Some(basic),
    };
    let plain = underlying.filter(|ty| !matches!(ty, Type::Map(..)));
    plain
        .is_some_and(|ty| matches!(class_of(pack, ty), Class::String | Class::Int(_) | Class::Bool))
}

fn class_of<'p>(pack: &Pack, ty: &'p Type) -> Class<'p> {
    use IntEncoding::{Fixed, Varint, Zigzag};
    let int = |bits, signed, encoding| Class::Int(Int { bits, signed, encoding });
    match ty {
        Type::Bool => Class::Bool,
        Type::String => Class::String,
        Type::Int8 => int(8, true, Varint),
        Type::Int16 => int(16, true, Varint),
        Type::Int32 => int(32, true, Varint),
        Type::Int64 => int(64, true, Varint),
        Type::Uint8 => int(8, false, Varint),
        Type::Uint16 => int(16, false, Varint),
        Type::Uint32 => int(32, false, Varint),
        Type::Uint64 => int(64, false, Varint),
        Type::Sint32 => int(32, true, Zigzag),
        Type::Sint64 => int(64, true, Zigzag),
        Type::Fixed32 => int(32, false, Fixed),
        Type::Fixed64 => int(64, false, Fixed),
        Type::Sfixed32 => int(32, true, Fixed),
        Type::Sfixed64 => int(64, true, Fixed),
        Type::Float32 => Class::Float { bits: 32 },
        Type::Float64 => Class::Float { bits: 64 },
        Type::Any => Class::Any,
        Type::List(item) => Class::List(item),
        Type::Map(key, value) if is_key(pack, key) => Class::Map(key, value),
        Type::Map(..) => Class::Unsupported("map with such keys"),
        Type::Named(name) => Class::Missing(name),
        Type::Pointer(_) => Class::Unsupported("pointer to a pointer"),
        Type::Unsupported(what) => Class::Unsupported(what),
    }
}

/// The type as its language spells it, without package paths.
impl fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.language {
            Language::Go => self.write_go(f),
            Language::Proto => self.write_proto(f),
        }
    }
}

impl Ty<'_> {
    fn write_proto(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A message is always behind a pointer, and no keyword says so.
        f.write_str(if self.pointer && !self.is_struct() { "optional " } else { "" })?;
        match (self.named, self.class) {
            (None, _) if self.is_bytes() => f.write_str("bytes"),
            (None, Class::List(item)) => write!(f, "repeated {}", self.resolve(item)),
            (None, Class::Map(key, value)) => {
                write!(f, "map<{}, {}>", self.resolve(key), self.resolve(value))
            }
            (None, Class::Float { bits }) => {
                f.write_str(if bits == 32 { "float" } else { "double" })
            }
            (None, Class::Int(Int { bits, signed, encoding: IntEncoding::Fixed })) => {
                write!(f, "{}fixed{bits}", if signed { "s" } else { "" })
            }
            (None, Class::Int(Int { bits, encoding: IntEncoding::Zigzag, .. })) => {
                write!(f, "sint{bits}")
            }
            _ => Self { pointer: false, ..self }.write_go(f),
        }
    }

    /// How a diagnostic asks for a scalar that cannot be absent.
    pub(crate) fn never_absent(self) -> &'static str {
        match self.language {
            Language::Go => "that is no pointer",
            Language::Proto => "without the `optional` keyword",
        }
    }

    fn write_go(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.pointer { "*" } else { "" })?;
        match (self.named, self.class) {
            (Some(named), _) | (_, Class::Struct(named)) => f.write_str(named.split().1),
            (_, Class::Bool) => f.write_str("bool"),
            (_, Class::String) => f.write_str("string"),
            (_, Class::Int(Int::U8)) => f.write_str("byte"),
            (_, Class::Int(int)) => {
                write!(f, "{}int{}", if int.signed { "" } else { "u" }, int.bits)
            }
            (_, Class::Float { bits }) => write!(f, "float{bits}"),
            (_, Class::Any) => f.write_str("any"),
            (_, Class::List(item)) => write!(f, "[]{}", self.resolve(item)),
            (_, Class::Map(key, value)) => {
                write!(f, "map[{}]{}", self.resolve(key), self.resolve(value))
            }
            (_, Class::Unsupported(text) | Class::Missing(text)) => f.write_str(text),
        }
    }
}
