//! `==` as in upstream, where the left operand decides: sets and map lists ignore their order.
//!
//! The crate's own lists and maps equal only their own kind, so they are compared here too.

use ahash::{AHashMap, AHashSet};
use bumpalo::Bump;
use cel::ExecutionError;
use cel::common::types::{CelDouble, CelList, CelMap, CelOptional, CelString, Kind, Type};
use cel::common::value::{CowVal, Val};
use dv_engine::schema::{Dialect, Schema};
use dv_engine::{Reader, Value};

use super::library::{Boxed, Class, Opaque, boxed, items, size};
use super::meter;
use super::values::{Object, needs_escape};
use crate::crd::schema::text;

const INVALID_DATA: &str = "it compares a value that does not fit its schema";

pub(super) fn equal(left: &dyn Val, right: &dyn Val) -> bool {
    let len = left.downcast_ref::<CelString>().map_or(0, |text| text.inner().len());
    if !meter::charge(1 + len / 10) {
        return false;
    }
    if left.downcast_ref::<CelList>().is_some() {
        return lists(left, right);
    }
    if let Some(map) = left.downcast_ref::<CelMap>() {
        return is_map(right)
            && size(left) == size(right)
            && map.inner().iter().all(|(key, value)| {
                member(right, key.inner()).is_some_and(|other| equal(&**value, &*other))
            });
    }
    if let [Kind::Int, Kind::Duration] | [Kind::Duration, Kind::Int] =
        [left, right].map(|side| side.get_type().kind())
    {
        meter::doubt("it compares the sum of no durations");
    }
    match [left, right].map(|side| side.downcast_ref::<CelOptional>()?.inner()) {
        [Some(left), Some(right)] => equal(left, right),
        _ => left.equals(right),
    }
}

pub(super) fn is_list(value: &dyn Val) -> bool {
    value.get_type().kind() == Kind::List
}

fn is_map(value: &dyn Val) -> bool {
    value.get_type().kind() == Kind::Map
}

fn member<'b, 'v>(map: &'b (dyn Val + 'v), key: &dyn Val) -> Option<CowVal<'b, 'v>> {
    let found = map.as_indexer()?.get(key);
    if !matches!(found, Ok(_) | Err(ExecutionError::NoSuchKey(_) | ExecutionError::Interrupted)) {
        meter::doubt(INVALID_DATA);
    }
    found.ok()
}

pub(super) fn objects(left: &Object<'_>, right: &dyn Val) -> bool {
    let is_shared = |name: &[u8]| {
        if left.schema_of(name).is_none() {
            let key = Opaque(Unlisted(name.into()));
            let [left, right] = [left, right].map(|side| member(side, &key));
            // Upstream passes over such a member if the other object lacks it.
            return right.is_none_or(|right| {
                right.get_type().kind() == Kind::NullType || left == Some(right)
            });
        }
        let key = CelString::from(String::from_utf8_lossy(name));
        match [left, right].map(|side| member(side, &key)) {
            [Some(left), Some(right)] => equal(&*left, &*right),
            [left, right] => left.is_none() && right.is_none(),
        }
    };
    let mut names = left.value.entries().iter().map(|entry| text(entry.key));
    is_map(right) && size(left) == size(right) && names.all(is_shared)
}

pub(super) fn lists(left: &dyn Val, right: &dyn Val) -> bool {
    is_list(right)
        && size(left) == size(right)
        && items(left).zip(items(right)).all(|(left, right)| equal(left, right))
}

pub(super) fn sets(left: &dyn Val, right: &dyn Val) -> bool {
    let members = |list| items(list).map(fingerprint).collect::<AHashSet<_>>();
    let is_same = |(left, right): (&dyn Val, &dyn Val)| {
        is_plain(left) && left.get_type().kind() == right.get_type().kind() && equal(left, right)
    };
    is_list(right)
        && size(left) == size(right)
        && (items(left).zip(items(right)).all(is_same) || members(left) == members(right))
}

pub(super) fn map_lists(left: &dyn Val, right: &dyn Val, keys: &[Box<str>]) -> bool {
    // Upstream looks keys up under their escaped names, and so never finds those that have one.
    let keys: Vec<_> = keys.iter().filter(|key| !needs_escape(key)).collect();
    let identity = |item: &dyn Val| -> Vec<_> {
        let part = |key: &str| member(item, &CelString::from(key)).map(|part| fingerprint(&*part));
        keys.iter().map(|key| part(key)).collect()
    };
    if !is_list(right) || size(left) != size(right) {
        return false;
    }
    let by_key: AHashMap<_, _> = items(left).map(|item| (identity(item), item)).collect();
    let mut seen = AHashSet::new();
    let is_matched = |item| {
        let key = identity(item);
        let is_matched = by_key.get(&key).is_some_and(|&own| equal(own, item));
        seen.insert(key);
        is_matched
    };
    items(right).all(is_matched) && seen.len() == by_key.len()
}

/// Upstream refuses to compare sets of lists or objects, and tells times apart by their zones.
fn is_plain(member: &dyn Val) -> bool {
    !matches!(member.get_type().kind(), Kind::List | Kind::Map | Kind::Timestamp)
}

/// Text that two scalars share if they are equal.
fn fingerprint(scalar: &dyn Val) -> String {
    if !is_plain(scalar) {
        meter::doubt("it compares sets of objects, lists or times");
        return String::new();
    }
    match scalar.downcast_ref::<CelDouble>() {
        // Adding zero makes a negative zero positive.
        Some(number) => format!("{:?}", number.inner() + 0.0),
        None => format!("{scalar:?}"),
    }
}

/// The key under which an object gives a member that its schema does not list, or else null.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Unlisted(Box<[u8]>);

impl Class for Unlisted {
    const TYPE: Type = Type::simple_type(Kind::Opaque, "unlisted");
}

impl Unlisted {
    pub(super) fn name(key: &dyn Val) -> Option<&[u8]> {
        key.downcast_ref::<Opaque<Self>>().map(|key| &*key.0.0)
    }
}

/// The JSON of a value that no schema gives a type. Rules can only compare it.
#[derive(Clone, Debug, PartialEq)]
struct Preserved(String);

impl Class for Preserved {
    const TYPE: Type = Type::simple_type(Kind::Opaque, "preserved");
}

pub(super) fn preserved(value: Value<'_>) -> Boxed<'static> {
    let (schema, arena) = (Schema::new(Vec::new(), Dialect::Kubernetes), Bump::new());
    let json = Reader::new(&schema, &arena).view(value).to_json();
    meter::spend(json.len() / 10)?;
    boxed(Opaque(Preserved(json)))
}
