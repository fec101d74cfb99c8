//! CEL's values, and the object as CEL sees it: upstream's `UnstructuredToVal`.
//!
//! The object's lists and maps are views. An item or a member is converted when a rule reads it.

use std::mem::discriminant;

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use dv_engine::{Entry, Instant, Value};

use super::error::{Error, Evaluated, INVALID_UTF8, NO_OVERLOAD, UNHANDLED};
use super::library::{Amount, Cidr, Time, Version, timestamp};
use super::run::{Run, traversal};
use super::{fields, order};
use crate::crd::formats::time;
use crate::crd::pattern::LazyPattern;
use crate::crd::schema::{Node, Type, UNDESCRIBED, text};

const LENIENT: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
static BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, LENIENT);
static BASE64_URL: GeneralPurpose = GeneralPurpose::new(&URL_SAFE, LENIENT);

/// A value. It borrows from the object, the schema, the rule and the run's arena.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(super) enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Time),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<&'a Val<'a>>),
    Type(&'static str),
    /// A value that no schema gives a type. Rules can only compare it.
    Preserved(&'a Value<'a>),
    /// A literal string that a function takes as a regular expression.
    Pattern(&'a LazyPattern),
    Ip(std::net::IpAddr),
    Cidr(Cidr),
    Quantity(&'a Amount),
    Semver(&'a Version<'a>),
    /// The text of a URL, without its fragment.
    Url(&'a [u8]),
    /// The name of one of Kubernetes' named formats.
    Format(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum List<'a> {
    /// A list of the object, with its schema.
    Stored(&'a Node, &'a [Value<'a>]),
    Built(&'a [Val<'a>]),
}

#[derive(Clone, Copy)]
pub(super) enum Map<'a> {
    /// An object with properties or a map of the object, with its schema.
    Stored(&'a Node, &'a [Entry<'a>]),
    /// Keys and values, in the order of [`order::scalars`].
    Built(&'a [[Val<'a>; 2]]),
}

impl<'a> Val<'a> {
    /// Types a value of the object by its schema.
    #[inline]
    pub(super) fn of(run: &Run<'a>, node: &'a Node, value: &Value<'a>) -> Evaluated<'a> {
        Ok(match (node.ty, *value) {
            (Type::Object, Value::Map(entries)) => Self::Map(Map::Stored(node, entries)),
            (Type::Array, Value::List(items)) => Self::List(List::Stored(node, items)),
            (Type::String, Value::Str(text)) if node.format.is_empty() => Self::string(run, text)?,
            (Type::Integer, Value::Int(n)) => Self::Int(n),
            (Type::Boolean, Value::Bool(b)) => Self::Bool(b),
            _ => return Self::of_rarer(run, node, *value),
        })
    }

    #[inline(never)]
    fn of_rarer(run: &Run<'a>, node: &'a Node, value: Value<'a>) -> Evaluated<'a> {
        Ok(match (node.ty, value) {
            (_, Value::Null) if node.nullable => Self::Null,
            (_, Value::Str(text)) if node.int_or_string => Self::string(run, text)?,
            (_, Value::Int(n)) if node.int_or_string => Self::Int(n),
            (Type::String, Value::Str(text)) if node.is_parsed_string() => {
                Self::formatted(run, &node.format, text)?
            }
            (Type::String, Value::Str(text)) => Self::string(run, text)?,
            (Type::Number, Value::Int(n)) => Self::Double(n as f64),
            (Type::Number, Value::Float(x)) => Self::Double(x),
            (Type::Unspecified, _) if node.preserves_unknown && !node.int_or_string => {
                Self::Preserved(run.arena.alloc(value))
            }
            _ => return Err(run.failure(format_args!("invalid data, expected {}", node.ty.name()))),
        })
    }

    #[inline]
    pub(super) fn string(run: &Run<'a>, text: &'a [u8]) -> Evaluated<'a> {
        run.spend(text.len() / 10)?;
        str::from_utf8(text).map(Self::Str).map_err(|_| INVALID_UTF8)
    }

    fn formatted(run: &Run<'a>, format: &str, text: &'a [u8]) -> Evaluated<'a> {
        let invalid = || run.failure(format_args!("Invalid {format} formatted string"));
        run.spend(traversal(text.len()))?;
        match format {
            "duration" => time::duration(text).map(Self::Duration).ok_or_else(invalid),
            "date" => timestamp(time::date(text).ok_or_else(invalid)?, b"Z"),
            "date-time" if text.is_empty() => timestamp(Instant { seconds: 0, nanos: 0 }, b"Z"),
            "date-time" => {
                let in_utc = || Instant::from_rfc3339(&[text, b"Z"].concat());
                timestamp(Instant::from_rfc3339(text).or_else(in_utc).ok_or_else(invalid)?, text)
            }
            _ => {
                let bytes = run.arena.alloc_slice_fill_copy(text.len(), 0);
                // Before 1.38, rules read another alphabet than the format allows.
                let base64 = if run.minor >= 38 { &BASE64 } else { &BASE64_URL };
                let len = base64.decode_slice(text, bytes).map_err(|_| invalid())?;
                Ok(Self::Bytes(&bytes[..len]))
            }
        }
    }

    pub(super) fn is_empty_collection(self) -> bool {
        match self {
            Self::List(list) => list.len() == 0,
            Self::Map(map) => map.len() == 0,
            _ => false,
        }
    }

    pub(super) fn is_of_same_type(self, other: Self) -> bool {
        discriminant(&self) == discriminant(&other)
    }
}

impl Node {
    /// Whether rules see a string of this format as a duration, a time or bytes.
    pub(super) fn is_parsed_string(&self) -> bool {
        matches!(&*self.format, "duration" | "date" | "date-time" | "byte")
    }
}

impl<'a> List<'a> {
    #[inline]
    pub(super) fn len(self) -> usize {
        match self {
            Self::Stored(_, items) => items.len(),
            Self::Built(items) => items.len(),
        }
    }

    /// The item at an index that is in range.
    #[inline]
    pub(super) fn at(self, run: &Run<'a>, index: usize) -> Evaluated<'a> {
        match self {
            Self::Stored(node, items) => {
                Val::of(run, node.items.as_deref().unwrap_or_else(|| &UNDESCRIBED), &items[index])
            }
            Self::Built(items) => Ok(items[index]),
        }
    }

    /// The same for a loop or a function, where cel-go would carry an error along as a value.
    #[inline]
    pub(super) fn item(self, run: &Run<'a>, index: usize) -> Evaluated<'a> {
        self.at(run, index)
            .map_err(|it| it.into_doubt("it goes through a list with an invalid item"))
    }

    /// From 1.38, cel-go looks at the first item of each list that a function gets.
    pub(super) fn vetted(self, run: &Run<'a>) -> Evaluated<'a, Self> {
        self.items(run).next().transpose().and(Ok(self))
    }

    #[inline]
    pub(super) fn items(self, run: &Run<'a>) -> impl DoubleEndedIterator<Item = Evaluated<'a>> {
        (0..self.len()).map(move |index| self.item(run, index))
    }
}

impl<'a> Map<'a> {
    /// Fails if two keys are the same.
    pub(super) fn build(entries: &'a mut [[Val<'a>; 2]]) -> Evaluated<'a> {
        let is_key = |key| matches!(key, Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::Str(_));
        if !entries.iter().all(|&[key, _]| is_key(key)) {
            return Err(Error::Doubt("it builds a map with an unusual key"));
        }
        entries.sort_unstable_by(|left, right| order::scalars(&left[0], &right[0]));
        let is_distinct = entries.is_sorted_by(|a, b| order::scalars(&a[0], &b[0]).is_lt());
        let repeated = Error::Failure("insert failed: key already exists");
        if is_distinct { Ok(Val::Map(Self::Built(entries))) } else { Err(repeated) }
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        match self {
            Self::Stored(_, entries) => entries.len(),
            Self::Built(entries) => entries.len(),
        }
    }

    /// The key at an index that is in range.
    pub(super) fn key(self, run: &Run<'a>, index: usize) -> Evaluated<'a> {
        match self {
            Self::Stored(node, _) if fields::has_properties(node) => {
                Err(Error::Doubt("it goes through the properties of an object"))
            }
            Self::Stored(_, entries) => Val::string(run, text(entries[index].key)),
            Self::Built(entries) => Ok(entries[index][0]),
        }
    }

    /// The key and the value at an index that is in range.
    pub(super) fn entry(self, run: &Run<'a>, index: usize) -> Evaluated<'a, [Val<'a>; 2]> {
        let key = self.key(run, index)?;
        let value = match self {
            Self::Stored(node, entries) => {
                Val::of(run, node.values().unwrap_or(&UNDESCRIBED), &entries[index].value)
            }
            Self::Built(entries) => Ok(entries[index][1]),
        };
        let why = "it goes through a map with an invalid value";
        Ok([key, value.map_err(|error| error.into_doubt(why))?])
    }

    pub(super) fn find(self, run: &Run<'a>, key: Val<'a>) -> Evaluated<'a, Option<Val<'a>>> {
        match (self, key) {
            (Self::Stored(node, entries), Val::Str(name)) => {
                let Some(key) = fields::key(node, name) else { return Ok(None) };
                let Some(schema) = fields::member_schema(node, key.as_bytes()) else {
                    return Ok(None);
                };
                let value = member(node, entries, &key);
                value.map(|value| Val::of(run, schema, &value)).transpose()
            }
            (Self::Stored(..), _) => Err(NO_OVERLOAD),
            (Self::Built(entries), _) => {
                // cel-go would try a number as each of the other types of number.
                let mut ends = entries.first().into_iter().chain(entries.last());
                if !matches!(key, Val::Str(_) | Val::Null)
                    && !ends.all(|[end, _]| end.is_of_same_type(key))
                {
                    return Err(UNHANDLED);
                }
                let found = entries.binary_search_by(|[own, _]| order::scalars(own, &key));
                Ok(found.ok().map(|index| entries[index][1]))
            }
        }
    }
}

/// The member of an object under `key`. A property that is null is not there.
#[inline(always)]
pub(super) fn member<'a>(node: &Node, entries: &'a [Entry<'a>], key: &str) -> Option<Value<'a>> {
    match Value::Map(entries).member(key) {
        Value::Nil => None,
        Value::Null if fields::has_properties(node) => None,
        value => Some(value),
    }
}
