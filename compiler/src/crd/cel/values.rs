//! The object as CEL sees it, typed by its schema: upstream's `UnstructuredToVal`.
//!
//! Objects and lists are views. A member or an item is converted when a rule reads it.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use cel::ExecutionError;
use cel::common::traits::{self, Adder, Container, Indexer, Iterable, Sizer};
use cel::common::types::{
    self, CelBool, CelBytes, CelDouble, CelInt, CelList, CelNull, CelString, LIST_TYPE, MAP_TYPE,
};
use cel::common::value::{CowVal, Val};
use dv_engine::{Instant, Value};

use super::equality::{self, Unlisted};
use super::library::{Boxed, boxed, duration, failure, items, timestamp};
use super::meter;
use crate::crd::formats::time;
use crate::crd::schema::{ListType, Node, Type, UNDESCRIBED, text};

/// Upstream reads the format `byte` in the URL alphabet, though it validates it in the standard one.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &URL_SAFE,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
const RESERVED: &str = "true false null in as break const continue else for function if import let \
                        loop package namespace return var void while";
const ESCAPES: [(&str, &str); 4] =
    [("underscores", "__"), ("dot", "."), ("dash", "-"), ("slash", "/")];

/// What rules see of a resource's type and metadata, whatever its schema says.
static RESOURCE: LazyLock<Node> = LazyLock::new(|| {
    let json = r#"{"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"},
        "metadata": {"type": "object",
            "properties": {"name": {"type": "string"}, "generateName": {"type": "string"}}}}}"#;
    serde_json::from_str(json).expect("the schema is a constant")
});

pub(super) fn convert<'a>(node: &'a Node, value: Value<'a>) -> Boxed<'a> {
    match (node.ty, value) {
        (_, Value::Null) if node.nullable => boxed(CelNull),
        (_, Value::Str(text)) if node.int_or_string => string(text),
        (_, Value::Int(n)) if node.int_or_string || node.ty == Type::Integer => {
            boxed(CelInt::from(n))
        }
        (Type::String, Value::Str(text)) => formatted(&node.format, text),
        (Type::Boolean, Value::Bool(b)) => boxed(CelBool::from(b)),
        (Type::Number, Value::Int(n)) => boxed(CelDouble::from(n as f64)),
        (Type::Number, Value::Float(x)) => boxed(CelDouble::from(x)),
        (Type::Object, Value::Map(_)) => boxed(Object::new(node, value)),
        (Type::Array, Value::List(items)) => boxed(List::new(node, items)),
        (Type::Unspecified, _) if node.preserves_unknown && !node.int_or_string => {
            equality::preserved(value)
        }
        _ => Err(failure(format_args!("invalid data, expected {}", node.ty.name()))),
    }
}

fn string(text: &[u8]) -> Boxed<'_> {
    meter::spend(text.len() / 10)?;
    boxed(CelString::from(
        str::from_utf8(text).map_err(|_| meter::doubt("it reads invalid UTF-8"))?,
    ))
}

fn formatted<'a>(format: &str, text: &'a [u8]) -> Boxed<'a> {
    let invalid = || failure(format_args!("Invalid {format} formatted string"));
    match format {
        "duration" => duration(time::duration(text).ok_or_else(invalid)?),
        "date" => timestamp(time::date(text).ok_or_else(invalid)?, b"Z"),
        "date-time" if text.is_empty() => timestamp(Instant { seconds: 0, nanos: 0 }, b"Z"),
        "date-time" => {
            let in_utc = || Instant::from_rfc3339(&[text, b"Z"].concat());
            timestamp(Instant::from_rfc3339(text).or_else(in_utc).ok_or_else(invalid)?, text)
        }
        "byte" => {
            meter::spend(meter::traversal(text.len()))?;
            boxed(CelBytes::from(BASE64.decode(text).map_err(|_| invalid())?))
        }
        _ => string(text),
    }
}

fn member_schema<'n>(node: &'n Node, name: &[u8]) -> Option<&'n Node> {
    // Upstream's `WithTypeAndObjectMeta` leaves alone a schema that already has all four fields.
    let has = |node: &Node, names: [&str; 2]| {
        names.iter().all(|name| node.properties.get(name.as_bytes()).is_some())
    };
    let is_complete = || {
        let metadata = node.properties.get(b"metadata");
        has(node, ["apiVersion", "kind"])
            && metadata.is_some_and(|it| has(it, ["name", "generateName"]))
    };
    let standard = node.is_resource.then(|| RESOURCE.properties.get(name)).flatten();
    standard.filter(|_| !is_complete()).or_else(|| node.member(name))
}

/// The schema of the member that a rule calls `field`.
pub(super) fn field_schema<'n>(node: &'n Node, field: &str) -> Option<&'n Node> {
    member_schema(node, unescape(field).unwrap_or_default().as_bytes())
}

/// The name of the property that a CEL identifier stands for.
fn unescape(mut name: &str) -> Option<Cow<'_, str>> {
    if !name.contains("__") {
        return Some(name.into());
    }
    let (whole, mut plain) = (name.len(), String::new());
    while let Some(start) = name.find("__") {
        let rest = &name[start + 2..];
        let (word, after) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
        if word.is_empty() || !after.starts_with("__") {
            plain.push_str(&name[..=start]);
            name = &name[start + 1..];
            continue;
        }
        let escape = ESCAPES.iter().find(|(escape, _)| *escape == word).map(|(_, text)| *text);
        let reserved = Some(word).filter(|word| word.len() + 4 == whole && is_reserved(word));
        plain.extend([&name[..start], escape.or(reserved)?]);
        name = &after[2..];
    }
    Some((plain + name).into())
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

/// Whether a rule has to spell this property in another way.
pub(super) fn needs_escape(name: &str) -> bool {
    is_reserved(name) || ESCAPES.iter().any(|(_, text)| name.contains(text))
}

/// The values of a view, converted when it is first iterated.
#[derive(Debug, Default)]
struct Converted<'a>(OnceLock<Vec<Box<dyn Val + 'a>>>);

impl<'a> Converted<'a> {
    fn iter<'b, 'v>(
        &'b self,
        values: impl ExactSizeIterator<Item = Boxed<'a>>,
    ) -> Box<dyn traits::Iterator<'b, 'v> + 'b>
    where
        'a: 'v,
    {
        // cel-go would carry such an error along as a value.
        let doubt = |_| meter::doubt("it goes through a list with an invalid item");
        let convert = || {
            let all = meter::spend(values.len()).and_then(|()| values.collect::<Result<_, _>>());
            all.map_err(
                |error| if error == ExecutionError::Interrupted { error } else { doubt(error) },
            )
        };
        Box::new(Cursor(self.0.get_or_init(|| convert().unwrap_or_default()).iter()))
    }
}

struct Cursor<'b, 'a>(std::slice::Iter<'b, Box<dyn Val + 'a>>);

impl<'b, 'v, 'a: 'v> traits::Iterator<'b, 'v> for Cursor<'b, 'a> {
    fn next(&mut self) -> Option<&'b (dyn Val + 'v)> {
        self.0.next().map(|value| &**value as _)
    }
}

/// The parts of `Val` that objects and lists share.
macro_rules! view {
    ($ty:expr) => {
        fn get_type(&self) -> &types::Type {
            Self::cel_type()
        }

        fn cel_type() -> &'static types::Type {
            static TYPE: types::Type = $ty;
            &TYPE
        }

        fn as_container(&self) -> Option<&dyn Container> {
            Some(self)
        }

        fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
        where
            Self: 'v,
        {
            Some(self)
        }

        fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
        where
            Self: 'v,
        {
            Some(self)
        }

        fn as_sizer(&self) -> Option<&dyn Sizer> {
            Some(self)
        }

        fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
        where
            Self: 'v,
        {
            Box::new(Self::new(self.node, self.value))
        }
    };
}

/// An object with properties, or a map.
#[derive(Debug)]
pub(super) struct Object<'a> {
    node: &'a Node,
    pub(super) value: Value<'a>,
    keys: Converted<'a>,
}

impl<'a> Object<'a> {
    fn new(node: &'a Node, value: Value<'a>) -> Self {
        Self { node, value, keys: Converted::default() }
    }

    fn has_properties(&self) -> bool {
        self.node.is_resource || self.node.values().is_none()
    }

    pub(super) fn schema_of(&self, name: &[u8]) -> Option<&'a Node> {
        member_schema(self.node, name)
    }

    /// The member that a rule calls `name`. A property that is null is not there.
    fn find(&self, name: &dyn Val) -> Result<Option<(&'a Node, Value<'a>)>, ExecutionError> {
        let name =
            name.downcast_ref::<CelString>().ok_or_else(|| failure("no such overload"))?.inner();
        let name = if self.has_properties() { unescape(name) } else { Some(name.into()) };
        Ok(name.and_then(|name| {
            let value = self.value.get(Value::Str(name.as_bytes()))?;
            let is_there = !(self.has_properties() && matches!(value, Value::Null));
            Some((self.schema_of(name.as_bytes()).filter(|_| is_there)?, value))
        }))
    }
}

impl Val for Object<'_> {
    view!(MAP_TYPE);

    fn equals(&self, other: &dyn Val) -> bool {
        equality::objects(self, other)
    }
}

impl Indexer for Object<'_> {
    fn get<'b, 'v>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        if let Some(name) = Unlisted::name(key) {
            let value = self.value.get(Value::Str(name));
            return value.map_or(boxed(CelNull), equality::preserved).map(CowVal::Owned);
        }
        let Some((node, value)) = self.find(key)? else {
            let name = key.downcast_ref::<CelString>().map_or("", CelString::inner);
            return Err(ExecutionError::NoSuchKey(name.to_owned().into()));
        };
        Ok(CowVal::Owned(convert(node, value)?))
    }

    fn steal<'v>(self: Box<Self>, key: &dyn Val) -> Boxed<'v>
    where
        Self: 'v,
    {
        self.get(key).map(CowVal::into_owned)
    }
}

impl Container for Object<'_> {
    fn contains(&self, key: &dyn Val) -> Result<bool, ExecutionError> {
        Ok(self.find(key)?.map(|(node, value)| convert(node, value)).transpose()?.is_some())
    }
}

impl Iterable for Object<'_> {
    fn iter<'b, 'v>(&'b self) -> Box<dyn traits::Iterator<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        if self.has_properties() {
            meter::doubt("it goes through the properties of an object");
        }
        let is_invalid =
            |node| self.value.entries().iter().any(|entry| convert(node, entry.value).is_err());
        // The crate ends a loop at such a value, where cel-go hands it to the body.
        if self.node.values().is_some_and(|node| is_invalid(node)) {
            meter::doubt("it goes through a map with an invalid value");
        }
        self.keys.iter(self.value.entries().iter().map(|entry| string(text(entry.key))))
    }
}

impl Sizer for Object<'_> {
    fn size(&self) -> CelInt {
        (self.value.count() as i64).into()
    }
}

#[derive(Debug)]
struct List<'a> {
    node: &'a Node,
    value: &'a [Value<'a>],
    items: Converted<'a>,
}

impl<'a> List<'a> {
    fn new(node: &'a Node, value: &'a [Value<'a>]) -> Self {
        Self { node, value, items: Converted::default() }
    }

    fn item(&self, item: Value<'a>) -> Boxed<'a> {
        convert(self.node.items.as_deref().unwrap_or(&UNDESCRIBED), item)
    }
}

impl Val for List<'_> {
    view!(LIST_TYPE);

    fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        match (self.node.list_type, self.node.map_keys()) {
            (ListType::Set, _) => equality::sets(self, other),
            (_, Some(keys)) => equality::map_lists(self, other, &keys.names),
            _ => equality::lists(self, other),
        }
    }
}

impl Indexer for List<'_> {
    fn get<'b, 'v>(&'b self, index: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let index =
            *index.downcast_ref::<CelInt>().ok_or_else(|| failure("unsupported index"))?.inner();
        let item = usize::try_from(index).ok().and_then(|index| self.value.get(index));
        let item = item.ok_or(ExecutionError::IndexOutOfBounds(index.into()))?;
        Ok(CowVal::Owned(self.item(*item)?))
    }

    fn steal<'v>(self: Box<Self>, index: &dyn Val) -> Boxed<'v>
    where
        Self: 'v,
    {
        self.get(index).map(CowVal::into_owned)
    }
}

impl Container for List<'_> {
    fn contains(&self, wanted: &dyn Val) -> Result<bool, ExecutionError> {
        Ok(items(self).any(|item| equality::equal(item, wanted)))
    }
}

impl Iterable for List<'_> {
    fn iter<'b, 'v>(&'b self) -> Box<dyn traits::Iterator<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        self.items.iter(self.value.iter().map(|&item| self.item(item)))
    }
}

impl Sizer for List<'_> {
    fn size(&self) -> CelInt {
        (self.value.len() as i64).into()
    }
}

impl Adder for List<'_> {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        if self.node.list_type != ListType::Atomic || !equality::is_list(other) {
            return Err(meter::doubt("it adds to a set or a map list"));
        }
        let all = items(self).chain(items(other)).map(Val::clone_as_boxed);
        Ok(CowVal::owned(CelList::from(all.collect::<Vec<_>>())))
    }
}
