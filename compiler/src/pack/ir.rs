//! The tag IR: types, their fields and the tags written on them.
//!
//! Every front end produces a [`Pack`], and a rule pack file is one written out. Types have Go's
//! shapes, because validation-gen defines every tag in those terms. Tags stay text until a type is
//! compiled, so that loading a pack costs little. Members left at their default are not written.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A type's full name: `k8s.io/api/core/v1.Pod` from Go, `pkg.v1.Depot` from `.proto`.
pub type TypeName = String;

/// A set of types and the kinds that they serve.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pack {
    /// The Kubernetes release, such as `1.37`, of a built-in pack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub release: Option<String>,
    /// Default values for the options of `ifEnabled` and `ifDisabled`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BTreeMap<String, bool>,
    /// The feature gates among the options that a server refuses to change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub locked: BTreeSet<String>,
    /// The types that documents select with `apiVersion` and `kind`.
    pub kinds: Vec<Kind>,
    /// Every type that a kind or another type names.
    pub types: BTreeMap<TypeName, TypeDef>,
    /// The request type of each gRPC method, by its path: `/pkg.v1.Depots/Create`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub methods: BTreeMap<String, TypeName>,
    /// What the front end found suspicious in the sources. Pack files leave it out.
    #[serde(skip)]
    pub warnings: Vec<crate::Diagnostic>,
}

/// A type's registration under an `apiVersion` and `kind`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    /// `apps/v1`, or `v1` for the core group.
    pub api_version: String,
    /// `Deployment`.
    pub kind: String,
    /// The type of such objects.
    #[serde(rename = "type")]
    pub ty: TypeName,
    /// The release can decode this version but no longer serves it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed: bool,
    /// The release serves this version only if `--runtime-config` says so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub off_by_default: bool,
    /// The release serves it only while these feature gates are on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gates: Vec<String>,
    /// The release serves it with a warning.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecation: Option<Deprecation>,
}

/// What a release says of a kind in a version that it has deprecated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deprecation {
    /// The first release that warns of it, such as `1.33`.
    pub since: String,
    /// The first release that is not to serve it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removal: Option<String>,
    /// The `apiVersion` and `kind` that take its place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replacement: Option<(String, String)>,
}

/// A named type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TypeDef {
    /// The file that declares the type, named so that it means the same on any machine.
    pub file: String,
    /// Where it is declared.
    pub at: Position,
    /// The name of its Go package, if that is not the end of the import path.
    #[serde(skip_serializing_if = "is_default")]
    pub package: Option<String>,
    /// The language it comes from, which decides how it is decoded.
    #[serde(skip_serializing_if = "is_default")]
    pub language: Language,
    /// It is outside validation's inputs: decoded and compared, but no rule of its own runs, and a
    /// field of this type needs `opaqueType`.
    #[serde(skip_serializing_if = "is_default")]
    pub foreign: bool,
    /// It was read only because the sources import it, so it replaces no other definition.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// Its package picks it for validation. A kind that is not a root is only decoded.
    #[serde(skip_serializing_if = "is_default")]
    pub root: bool,
    /// The paths it serves, such as `/` and `/status`. Empty means `/` alone.
    #[serde(skip_serializing_if = "is_default")]
    pub subresources: Vec<String>,
    /// It or its package carries `validation-gen-nolint`.
    #[serde(skip_serializing_if = "is_default")]
    pub nolint: bool,
    /// The tags on the type itself.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<TagLine>,
    /// What a typedef stands for, never itself a [`Type::Named`]. `None` for a struct.
    #[serde(skip_serializing_if = "is_default")]
    pub underlying: Option<Type>,
    /// A struct's exported fields, in declaration order.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<FieldDef>,
    /// The constants of a string typedef, or the values of a proto enum.
    #[serde(skip_serializing_if = "is_default")]
    pub constants: Vec<Constant>,
}

/// Where a type was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Language {
    /// Go, decoded as the API server does.
    #[default]
    Go,
    /// `.proto`, decoded as protobuf-go does.
    Proto,
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldDef {
    /// The Go name. For an embedded field, its type's name.
    pub name: String,
    /// The name in its JSON tag, or as written in `.proto`. Empty if none is given; `-` if skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub json: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Its protobuf field number, or 0 if it has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub number: u32,
    /// Where it is declared.
    #[serde(default)]
    pub at: Position,
    /// A second spelling that JSON may use: proto JSON's lowerCamel name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub json_alias: String,
    /// It is embedded. Without a JSON name, JSON inlines its fields.
    #[serde(default, skip_serializing_if = "is_default")]
    pub embedded: bool,
    /// Its JSON tag has `omitempty`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omit_empty: bool,
    /// Its JSON tag has `omitzero`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omit_zero: bool,
    /// The `oneof` it belongs to. Validation never enters such a field.
    #[serde(default, skip_serializing_if = "is_default")]
    pub oneof: String,
    /// The server sets it and ignores what a client sends, so its rules do not apply to requests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_only: bool,
    /// Its comment has prose beside the tags. Only lint asks, so packs leave it out.
    #[serde(skip)]
    pub documented: bool,
    /// Its tags.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<TagLine>,
    /// What the server fills in when it is unset: `+default`, or a hand-written default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<FieldDefault>,
}

/// The value that an unset field gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldDefault {
    /// The value, with `ref(Const)` resolved.
    pub value: serde_json::Value,
    /// The default applies only while the sibling with this JSON name, once defaulted, has this value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<(String, serde_json::Value)>,
    /// The default applies only while the sibling with this JSON name is set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Option<String>,
}

/// A constant of a named type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    /// Its name.
    pub name: String,
    /// The string it holds, or an enum value's number in decimal.
    pub value: String,
    /// Its tags.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<TagLine>,
}

/// A comment line that is a `+k8s:` tag, a `+default`, or a `+listType` or `+listMapKey` marker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TagLine {
    /// The line from its `+` on, trimmed.
    pub text: String,
    /// Where the `+` is.
    #[serde(default)]
    pub at: Position,
    /// Its file, if not the one that declares the type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// An overlay added it, so it also runs where the type's own tags do not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overlay: bool,
}

/// A line and a byte column, both from 1. Line 0 means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(pub u32, pub u32);

/// A type as a field or typedef spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Type {
    /// `bool`.
    Bool,
    /// `string`.
    String,
    /// `int8`.
    Int8,
    /// `int16`.
    Int16,
    /// `int32`.
    Int32,
    /// `int64` and `int`.
    Int64,
    /// `uint8` and `byte`. A list of them is `[]byte`.
    Uint8,
    /// `uint16`.
    Uint16,
    /// `uint32`.
    Uint32,
    /// `uint64` and `uint`.
    Uint64,
    /// An `int32` in zigzag encoding.
    Sint32,
    /// An `int64` in zigzag encoding.
    Sint64,
    /// A `uint32` in four bytes.
    Fixed32,
    /// A `uint64` in eight bytes.
    Fixed64,
    /// An `int32` in four bytes.
    Sfixed32,
    /// An `int64` in eight bytes.
    Sfixed64,
    /// `float32`.
    Float32,
    /// `float64`.
    Float64,
    /// An interface: any JSON, never entered.
    Any,
    /// A type in [`Pack::types`].
    Named(TypeName),
    /// `*T`.
    Pointer(Box<Type>),
    /// `[]T`.
    List(Box<Type>),
    /// `map[K]V`.
    Map(Box<Type>, Box<Type>),
    /// A Go shape that validation refuses once it is reachable, described: `fixed-size array`.
    Unsupported(String),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
