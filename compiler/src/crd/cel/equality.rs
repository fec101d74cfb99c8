//! `==` and `in` as in upstream, where the left operand decides: the object's sets and map lists
//! ignore their order.

use std::cmp::Ordering;

use dv_engine::{Entry, Value};

use super::error::{Error, Evaluated, INVALID_UTF8, NO_OVERLOAD, Pending, RANDOM_ORDER, UNHANDLED};
use super::fields::{member_schema, needs_escape};
use super::run::Run;
use super::values::{List, Map, Val};
use super::{older, order};
use crate::crd::schema::{ListType, Node, text};

const INVALID_DATA: &str = "it compares a value that does not fit its schema";

type Truth<'a> = Evaluated<'a, bool>;

#[inline]
pub(super) fn equal<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Truth<'a> {
    match (left, right) {
        (Val::Str(a), Val::Str(b)) => run.spend(a.len().min(b.len()) / 10).map(|()| a == b),
        (Val::Int(a), Val::Int(b)) => Ok(a == b),
        (_, Val::Null) => Ok(matches!(left, Val::Null)),
        _ => accepts(run, left, right),
    }
}

/// The same, for where upstream makes something else of an error.
pub(super) fn surely_equal<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Truth<'a> {
    equal(run, left, right).map_err(|error| error.into_doubt(INVALID_DATA))
}

/// `wanted in container`.
pub(super) fn contains<'a>(run: &Run<'a>, container: Val<'a>, wanted: Val<'a>) -> Truth<'a> {
    let list = match container {
        Val::List(list) => list,
        Val::Map(map) => return Ok(map.find(run, wanted)?.is_some()),
        _ => return Err(Error::mismatch(&[wanted, container])),
    };
    run.spend(list.len())?;
    let mut pending = Pending::default();
    for item in list.items(run) {
        let is_equal = match list {
            List::Stored(..) => accepts(run, item?, wanted),
            List::Built(_) => surely_equal(run, wanted, item?),
        };
        if pending.defer(is_equal)? == Some(true) {
            return Ok(true);
        }
    }
    pending.or(false)
}

/// The left value's own test. Unlike `==`, it fails if the object's list or map meets a null.
fn accepts<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Truth<'a> {
    use Val::{Bool, Bytes, Cidr, Duration, Format, Int, Ip, Null, Optional, Preserved};
    use Val::{Quantity, Semver, Str, Timestamp, Type, Url};
    Ok(match (left, right) {
        (Str(_), Str(_)) | (Int(_), Int(_)) => equal(run, left, right)?,
        (Null, Null) | (Optional(None), Optional(None)) => true,
        (Bool(a), Bool(b)) => a == b,
        (Bytes(a), Bytes(b)) => run.spend(a.len().min(b.len()) / 10).map(|()| a == b)?,
        (Duration(a), Duration(b)) => a == b,
        (Timestamp(a), Timestamp(b)) => a == b,
        (Type(a), Type(b)) | (Format(a), Format(b)) => a == b,
        (Ip(a), Ip(b)) => a == b,
        (Cidr(a), Cidr(b)) => a == b,
        (Semver(a), Semver(b)) => a.order(run, b)?.is_eq(),
        (Quantity(a), Quantity(b)) => a.equals(b)?,
        (Optional(Some(a)), Optional(Some(b))) => accepts(run, *a, *b)?,
        (Preserved(a), Preserved(b)) => untyped(run, *a, *b)?,
        (Val::List(a), Val::List(b)) => {
            run.spend(a.len().min(b.len()))?;
            a.len() == b.len() && lists(run, a, b)?
        }
        (Val::Map(a), Val::Map(b)) => {
            run.spend(a.len().min(b.len()))?;
            let is_equal = a.len() == b.len() && maps(run, a, b)?;
            // The server raises a resource's generation for any change, even to the order of a set.
            if let (Map::Stored(node, a), Map::Stored(_, b)) = (a, b)
                && (is_equal && node.is_resource)
                && !untyped(run, Value::Map(a), Value::Map(b))?
            {
                return Err(Error::Doubt("it compares whole resources that differ in their order"));
            }
            is_equal
        }
        (Val::List(List::Stored(..)) | Val::Map(Map::Stored(..)), _) => return Err(NO_OVERLOAD),
        (Url(_), Url(_)) => return Err(Error::Doubt("it compares two URLs")),
        (Int(_), Duration(_)) | (Duration(_), Int(_)) => {
            return Err(Error::Doubt("it compares the sum of no durations"));
        }
        (Preserved(_), Null) => false,
        (Preserved(_) | Ip(_) | Cidr(_) | Semver(_) | Quantity(_) | Url(_) | Format(_), _) => {
            return Err(UNHANDLED);
        }
        _ => order::numbers(left, right) == Some(Some(Ordering::Equal)),
    })
}

fn untyped<'a>(run: &Run<'a>, left: Value<'a>, right: Value<'a>) -> Truth<'a> {
    run.weigh_stored(left).map(|()| run.reader.equal(left, right))
}

/// Whether `test` holds for each item.
fn all<'a, T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Truth<'a>) -> Truth<'a> {
    items.into_iter().map(test).find(|truth| !matches!(truth, Ok(true))).unwrap_or(Ok(true))
}

/// The same where Go stops at the first difference or error, in an order that is random.
fn all_in_any_order<'a, T>(items: &[T], mut test: impl FnMut(&T) -> Truth<'a>) -> Truth<'a> {
    let (mut pending, mut differs) = (Pending::default(), false);
    for item in items {
        differs |= pending.defer(test(item))? == Some(false);
    }
    pending.or(!differs).map_err(|error| if differs { RANDOM_ORDER } else { error })
}

/// Compares two maps of one size.
fn maps<'a>(run: &Run<'a>, left: Map<'a>, right: Map<'a>) -> Truth<'a> {
    let find = |map: Map<'a>, key| map.find(run, key).map_err(|it| it.into_doubt(INVALID_DATA));
    match left {
        Map::Built(entries) => all(entries, |&[key, value]| {
            find(right, key)?.map_or(Ok(false), |other| surely_equal(run, value, other))
        }),
        Map::Stored(node, entries) => all_in_any_order(entries, |&Entry { key, value }| {
            run.spend(text(key).len() / 10)?;
            if member_schema(node, text(key)).is_none() {
                let Map::Stored(_, others) = right else { return Err(NO_OVERLOAD) };
                // Upstream passes over such a member if the other object lacks it.
                let other = Value::Map(others).get(key);
                return other.map_or(Ok(true), |other| untyped(run, value, other));
            }
            let key = Val::Str(str::from_utf8(text(key)).map_err(|_| INVALID_UTF8)?);
            match (find(left, key)?, find(right, key)?) {
                (Some(left), Some(right)) => accepts(run, left, right),
                (left, right) => Ok(left.is_none() && right.is_none()),
            }
        }),
    }
}

/// Compares two lists of one size.
fn lists<'a>(run: &Run<'a>, left: List<'a>, right: List<'a>) -> Truth<'a> {
    let pairs = left.items(run).zip(right.items(run));
    match left {
        List::Built(_) => all(pairs, |(left, right)| surely_equal(run, left?, right?)),
        List::Stored(node, _) if node.list_type == ListType::Set => sets(run, node, left, right),
        List::Stored(node, _) if node.map_keys().is_some() => map_lists(run, node, left, right),
        List::Stored(..) => all(pairs, |(left, right)| accepts(run, left?, right?)),
    }
}

fn sets<'a>(run: &Run<'a>, node: &Node, left: List<'a>, right: List<'a>) -> Truth<'a> {
    let is_same = |a: &Val<'_>, b: &Val<'_>| order::scalars(a, b).is_eq();
    let members = |list: List<'a>| {
        let members = run.gather(list.items(run))?;
        // Upstream refuses to compare sets of lists or objects, and tells times apart by their zones.
        if !members.iter().all(order::is_scalar) {
            return Err(Error::Doubt("it compares sets of objects, lists or times"));
        }
        // Older releases compare Go's values, where 1 and 1.0 differ, and so do a text and its duration.
        let is_plain = |it: &Val<'_>| older::fits(node, it) && !matches!(it, Val::Double(_));
        if run.is_older() && !members.iter().all(is_plain) {
            return Err(Error::Doubt("it compares sets of numbers, formats or nulls before 1.37"));
        }
        if let List::Built(_) = list {
            run.weigh(Val::List(list))?;
        }
        members.sort_unstable_by(order::scalars);
        Ok(members.chunk_by(is_same))
    };
    let (mut left, mut right) = (members(left)?, members(right)?);
    let are_as_many = left.clone().count() == right.clone().count();
    // Where the right list repeats an item, older releases overlook that the left one has more.
    Ok((are_as_many || run.is_older())
        && right.all(|wanted| left.any(|own| is_same(&own[0], &wanted[0]))))
}

fn map_lists<'a>(run: &Run<'a>, node: &'a Node, left: List<'a>, right: List<'a>) -> Truth<'a> {
    // Upstream looks keys up under their escaped names, and so never finds those that have one.
    let names = node.map_keys().into_iter().flat_map(|keys| &keys.names);
    let names = &*run.gather(names.filter(|name| !needs_escape(name)).map(Ok))?;
    let identity = |item| {
        let Val::Map(Map::Stored(_, entries)) = item else { return Err(UNHANDLED) };
        let part = |name| match Value::Map(entries).member(name) {
            Value::Nil | Value::Null => Ok(Val::Null),
            Value::Bool(b) => Ok(Val::Bool(b)),
            Value::Int(n) => Ok(Val::Int(n)),
            Value::Float(x) => Ok(Val::Double(x)),
            Value::Str(text) => run.spend(text.len() / 10).map(|()| Val::Bytes(text)),
            _ => Err(Error::Doubt(INVALID_DATA)),
        };
        run.gather(names.iter().map(|name| part(name))).map(|parts| &*parts)
    };
    let by_identity = |a: &[Val<'_>], b: &[Val<'_>]| {
        let mut orders = a.iter().zip(b).map(|(a, b)| order::scalars(a, b));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let numbered = left.items(run).enumerate();
    let own = run.gather(numbered.map(|(index, item)| Ok((identity(item?)?, index, false))))?;
    own.sort_unstable_by(|a, b| by_identity(a.0, b.0).then(b.1.cmp(&a.1)));
    // Of the items that share their keys only the last counts, which is now the first.
    let is_matched = all(right.items(run), |item| {
        let wanted = identity(item?)?;
        let place = own.partition_point(|it| by_identity(it.0, wanted).is_lt());
        let found = own.get_mut(place).filter(|it| by_identity(it.0, wanted).is_eq());
        let Some((_, index, is_seen)) = found else { return Ok(false) };
        *is_seen = true;
        accepts(run, left.at(run, *index)?, item?)
    })?;
    let mut same_keys = own.chunk_by(|a, b| by_identity(a.0, b.0).is_eq());
    Ok(is_matched && (run.is_older() || same_keys.all(|same| same[0].2)))
}
