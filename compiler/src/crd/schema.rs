//! A structural schema, as a tree of the keywords that a CRD may use.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use dv_engine::lowering::{Identity, Kinds, Names};
use dv_engine::schema::Shape;
use dv_engine::{Input, Reader, Value};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::CrdError;
use super::validations::Validation;

/// The schema of what no schema describes.
pub(super) static UNDESCRIBED: LazyLock<Arc<Node>> =
    LazyLock::new(|| Arc::new(Node { nullable: true, ..Node::default() }));

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Node {
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub(super) ty: Type,
    #[serde(deserialize_with = "or_default")]
    pub(super) format: String,
    /// The format counts even if the server does not know it for the type, as it does for a default.
    #[serde(skip)]
    pub(super) keeps_format: bool,
    #[serde(deserialize_with = "or_default")]
    pub(super) nullable: bool,
    pub(super) default: Option<Literal>,
    #[serde(rename = "enum", deserialize_with = "or_default")]
    pub(super) allowed: Vec<Literal>,

    pub(super) minimum: Option<f64>,
    pub(super) maximum: Option<f64>,
    #[serde(deserialize_with = "or_default")]
    pub(super) exclusive_minimum: bool,
    #[serde(deserialize_with = "or_default")]
    pub(super) exclusive_maximum: bool,
    pub(super) multiple_of: Option<f64>,

    #[serde(deserialize_with = "least_size")]
    pub(super) min_length: Option<usize>,
    pub(super) max_length: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub(super) pattern: String,

    pub(super) items: Option<Arc<Node>>,
    #[serde(deserialize_with = "least_size")]
    pub(super) min_items: Option<usize>,
    pub(super) max_items: Option<i64>,

    #[serde(deserialize_with = "or_default")]
    pub(super) properties: Properties,
    pub(super) additional_properties: Option<Additional>,
    #[serde(deserialize_with = "or_default")]
    pub(super) required: Vec<String>,
    #[serde(deserialize_with = "least_size")]
    pub(super) min_properties: Option<usize>,
    pub(super) max_properties: Option<i64>,

    #[serde(deserialize_with = "or_default")]
    pub(super) all_of: Vec<Arc<Node>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) any_of: Vec<Arc<Node>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) one_of: Vec<Arc<Node>>,
    pub(super) not: Option<Arc<Node>>,

    #[serde(rename = "x-kubernetes-preserve-unknown-fields", deserialize_with = "or_default")]
    pub(super) preserves_unknown: bool,
    /// An embedded resource, or the root.
    #[serde(rename = "x-kubernetes-embedded-resource", deserialize_with = "or_default")]
    pub(super) is_resource: bool,
    #[serde(rename = "x-kubernetes-int-or-string", deserialize_with = "or_default")]
    pub(super) int_or_string: bool,
    #[serde(rename = "x-kubernetes-list-type", deserialize_with = "or_default")]
    pub(super) list_type: ListType,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub(super) list_keys: Option<Arc<ListKeys>>,
    #[serde(rename = "x-kubernetes-validations", deserialize_with = "or_default")]
    pub(super) validations: Vec<Validation>,

    // No server accepts a CRD with these, so nothing says what they would mean.
    #[serde(deserialize_with = "or_default")]
    pub(super) unique_items: bool,
    #[serde(rename = "$ref")]
    pub(super) reference: Option<IgnoredAny>,
    pub(super) pattern_properties: Option<IgnoredAny>,
    pub(super) dependencies: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Type {
    #[default]
    #[serde(rename = "")]
    Unspecified,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
    /// No value is of this type.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ListType {
    #[default]
    Atomic,
    Set,
    Map,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<Arc<str>, Arc<Node>>")]
pub(super) struct Properties {
    /// In the order of an object's entries.
    pub(super) sorted: Vec<(Arc<str>, Arc<Node>)>,
    /// The positions of those with a default.
    pub(super) defaulted: Vec<usize>,
    positions: Names,
}

/// The members that identify the items of a map list.
#[derive(Debug, Deserialize)]
#[serde(from = "Box<[Box<str>]>")]
pub(super) struct ListKeys {
    pub(super) names: Box<[Box<str>]>,
    pub(super) identity: Identity,
}

#[derive(Debug)]
pub(super) enum Additional {
    Allowed(bool),
    Schema(Arc<Node>),
}

/// A JSON value in a schema.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Literal(Box<RawValue>);

impl Node {
    /// The schema of `additionalProperties`.
    pub(super) fn values(&self) -> Option<&Arc<Node>> {
        match &self.additional_properties {
            Some(Additional::Schema(node)) => Some(node),
            _ => None,
        }
    }

    /// The schema of an object's member.
    #[inline]
    pub(super) fn member(&self, key: &[u8]) -> Option<&Node> {
        self.properties.get(key).or_else(|| self.values().map(Arc::as_ref))
    }

    /// The keys, if this is a map list.
    pub(super) fn map_keys(&self) -> Option<&Arc<ListKeys>> {
        self.list_keys.as_ref().filter(|_| self.list_type == ListType::Map)
    }

    /// The schemas of its members and items.
    pub(super) fn children(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.properties.sorted.iter().map(|(_, node)| node).chain(self.values()).chain(&self.items)
    }

    /// Refuses what no server would accept and dv could only pass over.
    pub(super) fn verify(&self, is_in_junctor: bool) -> Result<(), CrdError> {
        let forbidden = [
            ("an unknown type", self.ty == Type::Unknown),
            ("an unknown x-kubernetes-list-type", self.list_type == ListType::Unknown),
            ("uniqueItems", self.unique_items),
            ("$ref", self.reference.is_some()),
            ("patternProperties", self.pattern_properties.is_some()),
            ("dependencies", self.dependencies.is_some()),
            ("CEL rules within a junctor", is_in_junctor && !self.validations.is_empty()),
        ];
        if let Some((what, _)) = forbidden.iter().find(|(_, is_used)| *is_used) {
            return Err(CrdError(format!("its schema uses {what}, which no server accepts")));
        }
        let junctors = [&self.all_of, &self.any_of, &self.one_of].into_iter().flatten();
        junctors.chain(&self.not).try_for_each(|node| node.verify(true))?;
        self.children().try_for_each(|node| node.verify(is_in_junctor))
    }
}

impl Type {
    /// The type of a value that is not null.
    #[inline]
    pub(super) fn of(value: Value<'_>) -> Self {
        match value {
            Value::Bool(_) => Self::Boolean,
            Value::Int(_) => Self::Integer,
            Value::Float(_) => Self::Number,
            Value::Str(_) => Self::String,
            Value::List(_) => Self::Array,
            Value::Map(_) => Self::Object,
            _ => Self::Unspecified,
        }
    }

    /// The values that are plainly of this type.
    pub(super) fn kinds(self) -> Kinds {
        match self {
            Self::Unspecified | Self::Unknown => Kinds::NONE,
            Self::Boolean => Kinds::BOOL,
            Self::Integer => Kinds::INT,
            Self::Number => Kinds::INT | Kinds::FLOAT,
            Self::String => Kinds::STRING,
            Self::Array => Kinds::LIST,
            Self::Object => Kinds::MAP,
        }
    }

    pub(super) fn name(self) -> &'static str {
        ["", "boolean", "integer", "number", "string", "array", "object", "unknown"][self as usize]
    }
}

impl Properties {
    #[inline]
    pub(super) fn position(&self, key: &[u8]) -> Option<usize> {
        self.positions.position(key)
    }

    #[inline]
    pub(super) fn get(&self, key: &[u8]) -> Option<&Node> {
        self.position(key).map(|position| &*self.sorted[position].1)
    }
}

impl From<BTreeMap<Arc<str>, Arc<Node>>> for Properties {
    fn from(by_name: BTreeMap<Arc<str>, Arc<Node>>) -> Self {
        let sorted: Vec<_> = by_name.into_iter().collect();
        Self {
            defaulted: (0..sorted.len()).filter(|&at| sorted[at].1.default.is_some()).collect(),
            positions: sorted.iter().map(|(name, _)| name.as_bytes()).collect(),
            sorted,
        }
    }
}

impl From<Box<[Box<str>]>> for ListKeys {
    fn from(names: Box<[Box<str>]>) -> Self {
        Self { identity: Identity::Members(names.clone()), names }
    }
}

impl Literal {
    pub(super) fn json(&self) -> &str {
        self.0.get()
    }

    /// The value, made anew in the reader's arena.
    pub(super) fn read<'a>(&self, reader: Reader<'a>) -> Value<'a> {
        let json = reader.arena().alloc_slice_copy(self.json().as_bytes());
        let value = reader.scan(&Shape::Any, Input::Json(json)).ok();
        value.filter(|value| !value.is_nil()).unwrap_or(Value::Null)
    }
}

// `#[serde(untagged)]` would copy the subtree at each level, and cannot hold raw JSON.
impl<'de> Deserialize<'de> for Additional {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct BoolOrSchema;
        impl<'de> Visitor<'de> for BoolOrSchema {
            type Value = Additional;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a boolean or a schema")
            }

            fn visit_bool<E: de::Error>(self, allowed: bool) -> Result<Additional, E> {
                Ok(Additional::Allowed(allowed))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Additional, A::Error> {
                Arc::deserialize(MapAccessDeserializer::new(map)).map(Additional::Schema)
            }
        }
        deserializer.deserialize_any(BoolOrSchema)
    }
}

/// Reads `null` as Go does: as if the field were not there.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The server takes a negative lower bound on a size, which every value meets.
fn least_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    Ok(Option::<i64>::deserialize(deserializer)?.and_then(|bound| bound.try_into().ok()))
}

/// The bytes of a string or a key, and none for anything else.
#[inline]
pub(super) fn text(value: Value<'_>) -> &[u8] {
    value.as_str().unwrap_or_default()
}
