//! The functions of lists and sets: cel-go's extensions, and Kubernetes' own.

use std::cmp::Ordering;

use bumpalo::collections::Vec;

use super::arithmetic::add;
use super::{count, place};
use crate::crd::cel::equality::{contains, surely_equal};
use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::order;
use crate::crd::cel::run::Run;
use crate::crd::cel::values::Val::{Bool, Int};
use crate::crd::cel::values::{List, Val};

overloads! { |run|
    "size" | ".size"(Val::List(list)) => count(list.len()),
    "size" | ".size"(Val::Map(map)) => count(map.len()),
    ".isSorted"(Val::List(list)) => Bool(is_sorted(run, list)?),
    ".min"(Val::List(list)) => extreme(run, list, "min", Ordering::Less)?,
    ".max"(Val::List(list)) => extreme(run, list, "max", Ordering::Greater)?,
    ".sum"(Val::List(list)) => sum(run, list)?,
    ".indexOf"(Val::List(list), wanted) => place(find(run, list, 0..list.len(), wanted)?),
    ".lastIndexOf"(Val::List(list), wanted) => {
        place(find(run, list.vetted(run)?, (0..list.len()).rev(), wanted)?)
    },
    ".includes"(value, wanted) => Bool(match value {
        _ if run.is_older() => Err(Error::Doubt("`includes` is new in 1.37"))?,
        Val::List(list) => find(run, list, 0..list.len(), wanted)?.is_some(),
        _ => surely_equal(run, value, wanted)?,
    }),
    ".reverse"(Val::List(list)) => run.list(list.items(run).rev())?,
    ".slice"(Val::List(list), Int(start), Int(end)) => {
        if !(0 <= start && start <= end && end <= list.len() as i64) {
            let len = list.len();
            Err(run.failure(format_args!("cannot slice({start}, {end}), list is length {len}")))?;
        }
        let list = list.vetted(run)?;
        run.list((start..end).map(|index| list.item(run, index as usize)))?
    },
    ".flatten"(Val::List(list)) => flatten(run, list, 1)?,
    ".flatten"(Val::List(list), Int(depth)) => flatten(run, list, depth)?,
    // cel-go gives an empty list back as it is, so one of the object stays a set, and is not zero.
    ".distinct" | ".sort"(list @ Val::List(List::Stored(_, []))) => list,
    ".distinct"(Val::List(list)) => distinct(run, list)?,
    ".sort"(Val::List(list)) => {
        let items = run.gather(list.items(run))?;
        order::sort(run, items, |item| *item)?;
        run.list(items.iter().copied().map(Ok))?
    },
    "lists.range"(Int(len)) => match len < 0 && !run.is_older() {
        true => Err(Error::Failure("size must be non-negative"))?,
        false => run.list((0..len).map(|n| Ok(Int(n))))?,
    },
    "sets.contains"(Val::List(all), Val::List(some)) => Bool(!has_any(run, all, some, false)?),
    "sets.intersects"(Val::List(a), Val::List(b)) => Bool(has_any(run, b, a, true)?),
    "sets.equivalent"(Val::List(a), Val::List(b)) => {
        let (lacks, exceeds) = (has_any(run, a, b, false)?, has_any(run, b, a, false)?);
        Bool(!lacks && !exceeds)
    },
}

fn compare<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Evaluated<'a, Ordering> {
    let order = order::compare(run, left, right);
    order.map_err(|error| error.into_doubt("it orders values that have no order"))
}

fn reduce<'a>(
    run: &Run<'a>,
    list: List<'a>,
    mut combine: impl FnMut(Val<'a>, Val<'a>) -> Evaluated<'a>,
) -> Evaluated<'a, Option<Val<'a>>> {
    let mut items = list.items(run);
    match items.next().transpose()? {
        None => Ok(None),
        // Upstream picks the overload by the first item, so even a list of one null finds none.
        Some(Val::Null) => Err(Error::Doubt("it orders or adds a list that starts with null")),
        Some(first) => items.try_fold(first, |so_far, item| combine(so_far, item?)).map(Some),
    }
}

fn sum<'a>(run: &Run<'a>, list: List<'a>) -> Evaluated<'a> {
    if run.has_listed_map.get() && !adds_up_in_any_order(list) {
        run.rests_on_map_order.set(true);
    }
    Ok(match reduce(run, list, |a, b| add(run, a, b))? {
        // With no type checker to pick the overload, the sum of no items is the integer 0. It
        // compares with any number, and anything else makes the rule unchecked.
        None => Int(0),
        // Upstream starts from zero, which makes a negative zero positive.
        Some(Val::Double(x)) => Val::Double(x + 0.0),
        Some(sum) => sum,
    })
}

/// From three items on, rounding and overflow can depend on which are added first.
fn adds_up_in_any_order(list: List<'_>) -> bool {
    let List::Built(items @ [_, _, _, ..]) = list else { return true };
    let add_size = |total: i64, item: &Val<'_>| match *item {
        Int(n) | Val::Duration(n) => total.checked_add(n.checked_abs()?),
        Val::Double(_) => None,
        _ => Some(total),
    };
    items.iter().try_fold(0, add_size).is_some()
}

fn is_sorted<'a>(run: &Run<'a>, list: List<'a>) -> Evaluated<'a, bool> {
    let mut is_sorted = true;
    reduce(run, list, |earlier, later| {
        is_sorted = is_sorted && compare(run, earlier, later)?.is_le();
        Ok(later)
    })?;
    Ok(is_sorted)
}

fn extreme<'a>(run: &Run<'a>, list: List<'a>, name: &str, side: Ordering) -> Evaluated<'a> {
    let pick = |best, item| Ok(if compare(run, item, best)? == side { item } else { best });
    reduce(run, list, pick)?.ok_or_else(|| run.failure(format_args!("{name} called on empty list")))
}

/// The first of `indices` at which the list holds `wanted`.
fn find<'a>(
    run: &Run<'a>,
    list: List<'a>,
    indices: impl Iterator<Item = usize>,
    wanted: Val<'a>,
) -> Evaluated<'a, Option<usize>> {
    for index in indices {
        if surely_equal(run, list.item(run, index)?, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Whether one of `items` is in `set`, or else whether one is missing from it.
fn has_any<'a>(run: &Run<'a>, set: List<'a>, items: List<'a>, is_in: bool) -> Evaluated<'a, bool> {
    // Upstream charges for every pair, however soon it finds the answer.
    let mut is_found = false;
    for item in items.items(run) {
        let is_member = contains(run, Val::List(set), item?);
        is_found |=
            is_member.map_err(|it| it.into_doubt("it searches a list with a null"))? == is_in;
    }
    Ok(is_found)
}

fn flatten<'a>(run: &Run<'a>, list: List<'a>, depth: i64) -> Evaluated<'a> {
    fn pour<'a>(
        run: &Run<'a>,
        list: List<'a>,
        depth: usize,
        flat: &mut Vec<'a, Val<'a>>,
    ) -> Evaluated<'a, ()> {
        list.items(run).try_for_each(|item| match item? {
            Val::List(inner) if depth > 0 => pour(run, inner, depth - 1, flat),
            item => run.spend(1).map(|()| flat.push(item)),
        })
    }
    // Upstream fails too, but charges a negative cost, which may wrap around.
    let negative = Error::Doubt("it flattens to a negative depth");
    let depth = usize::try_from(depth).map_err(|_| negative)?;
    run.spend(list.len().saturating_mul(depth))?;
    let mut flat = Vec::new_in(run.arena);
    pour(run, list, depth, &mut flat)?;
    run.list(flat.into_iter().map(Ok))
}

fn distinct<'a>(run: &Run<'a>, list: List<'a>) -> Evaluated<'a> {
    run.spend(order::pairs(list.len()))?;
    let mut kept = Vec::new_in(run.arena);
    'items: for item in list.items(run) {
        for &earlier in &kept {
            if surely_equal(run, item?, earlier)? {
                continue 'items;
            }
        }
        kept.push(item?);
    }
    run.list(kept.into_iter().map(Ok))
}
