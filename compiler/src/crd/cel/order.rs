//! The order of values.

use std::cmp::Ordering;

use super::error::{Error, Evaluated};
use super::run::Run;
use super::values::Val;

/// `<` or one of its kin, which `test` tells apart.
#[inline]
pub(super) fn holds<'a>(
    run: &Run<'a>,
    left: Val<'a>,
    right: Val<'a>,
    test: fn(Ordering) -> bool,
) -> Evaluated<'a, bool> {
    let is_nan = |value| matches!(value, Val::Double(x) if x.is_nan());
    compare(run, left, right).map(test).or_else(|error| match left {
        Val::Null => Err(error),
        _ if run.minor >= 38 && (is_nan(left) || is_nan(right)) => Ok(false),
        _ => Err(error),
    })
}

/// The order behind `<`, in which the three types of number mix.
#[inline]
pub(super) fn compare<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Evaluated<'a, Ordering> {
    use Val::{Bool, Bytes, Duration, Int, Str, Timestamp};
    let bytes = |a: &[u8], b: &[u8]| run.spend(a.len().min(b.len()) / 10).map(|()| a.cmp(b));
    match (left, right) {
        (Int(a), Int(b)) | (Duration(a), Duration(b)) => Ok(a.cmp(&b)),
        (Str(a), Str(b)) => bytes(a.as_bytes(), b.as_bytes()),
        (Bytes(a), Bytes(b)) => bytes(a, b),
        (Bool(a), Bool(b)) => Ok(a.cmp(&b)),
        (Timestamp(a), Timestamp(b)) => Ok(a.cmp(&b)),
        _ => numbers(left, right)
            .ok_or_else(|| Error::mismatch(&[left, right]))?
            .ok_or(Error::Failure("NaN values cannot be ordered")),
    }
}

/// If both are numbers, their order, which a NaN has not.
pub(super) fn numbers(left: Val<'_>, right: Val<'_>) -> Option<Option<Ordering>> {
    let whole = |value| match value {
        Val::Int(n) => Some(i128::from(n)),
        Val::Uint(n) => Some(i128::from(n)),
        _ => None,
    };
    let double = |value| match value {
        Val::Double(x) => Some(x),
        _ => whole(value).map(|n| n as f64),
    };
    Some(match (whole(left), whole(right)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => double(left)?.partial_cmp(&double(right)?),
    })
}

/// A total order for the keys of maps and the members of sets, in which types do not mix.
pub(super) fn scalars(left: &Val<'_>, right: &Val<'_>) -> Ordering {
    fn key<'a>(value: &Val<'a>) -> (u8, i128, &'a [u8]) {
        match *value {
            Val::Null => (0, 0, &[]),
            Val::Bool(b) => (1, b.into(), &[]),
            Val::Int(n) => (2, n.into(), &[]),
            Val::Uint(n) => (3, n.into(), &[]),
            // Adding zero makes a negative zero positive.
            Val::Double(x) => (4, (x + 0.0).to_bits().into(), &[]),
            Val::Duration(n) => (5, n.into(), &[]),
            Val::Str(text) => (6, 0, text.as_bytes()),
            Val::Bytes(bytes) => (7, 0, bytes),
            _ => (8, 0, &[]),
        }
    }
    key(left).cmp(&key(right))
}

/// Whether [`scalars`] tells this value from all others.
pub(super) fn is_scalar(value: &Val<'_>) -> bool {
    use Val::{Bool, Bytes, Double, Duration, Int, Null, Str, Uint};
    matches!(value, Null | Bool(_) | Int(_) | Uint(_) | Double(_) | Duration(_) | Str(_) | Bytes(_))
}

/// Sorts items by their keys, and keeps the order of those with equal ones.
pub(super) fn sort<'a, T>(
    run: &Run<'a>,
    items: &mut [T],
    key: impl Fn(&T) -> Val<'a>,
) -> Evaluated<'a, ()> {
    run.spend(pairs(items.len()))?;
    for item in &*items {
        let (first, own) = (key(&items[0]), key(item));
        if !own.is_of_same_type(first) {
            return Err(Error::Failure("list elements must have the same type"));
        }
        compare(run, own, own)
            .map_err(|it| it.into_doubt("it orders values that have no order"))?;
    }
    items.sort_by(|a, b| match (key(a), key(b)) {
        (Val::Timestamp(a), Val::Timestamp(b)) => a.cmp(&b),
        (a, b) => numbers(a, b).flatten().unwrap_or_else(|| scalars(&a, &b)),
    });
    Ok(())
}

/// What cel-go charges for comparing each of `len` strings with each.
pub(super) fn pairs(len: usize) -> usize {
    len.saturating_mul(len).saturating_mul(21).div_ceil(10)
}
