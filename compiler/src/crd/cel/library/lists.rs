//! Kubernetes' list functions, and those of cel-go's optional library that the crate lacks.

use std::cmp::Ordering;

use cel::ExecutionError;
use cel::common::types::{CelInt, CelList, CelNull, CelOptional, DYN_TYPE, LIST_TYPE};
use cel::common::value::Val;

use super::{Args, Boxed, Library, boolean, boxed, equal, failure, integer, is_list, items, meter};

pub(super) fn add(library: &mut Library) {
    library.method(
        "isSorted",
        [LIST_TYPE],
        overload!(|args| {
            check_first(&*args[0])?;
            for (earlier, later) in items(&*args[0]).zip(items(&*args[0]).skip(1)) {
                if compare(earlier, later)?.is_gt() {
                    return boolean(false);
                }
            }
            boolean(true)
        }),
    );
    library.method("min", [LIST_TYPE], overload!(|args| extreme(args, "min", Ordering::Less)));
    library.method("max", [LIST_TYPE], overload!(|args| extreme(args, "max", Ordering::Greater)));
    library.method("sum", [LIST_TYPE], overload!(sum));
    library.method(
        "indexOf",
        [LIST_TYPE, DYN_TYPE],
        overload!(|args| integer(places(args).next().unwrap_or(-1))),
    );
    library.method(
        "lastIndexOf",
        [LIST_TYPE, DYN_TYPE],
        overload!(|args| { integer(places(args).last().unwrap_or(-1)) }),
    );
    library.method(
        "includes",
        [DYN_TYPE, DYN_TYPE],
        overload!(|args| match is_list(&*args[0]) {
            true => boolean(places(args).next().is_some()),
            false => boolean(equal(&*args[0], &*args[1])),
        }),
    );
    library.method("first", [LIST_TYPE], overload!(|args| optional(items(&*args[0]).next())));
    library.method("last", [LIST_TYPE], overload!(|args| optional(items(&*args[0]).last())));
    library.method("unwrapOpt", [LIST_TYPE], overload!(present));
    library.function("optional.unwrap", [LIST_TYPE], overload!(present));
}

fn compare(left: &dyn Val, right: &dyn Val) -> Result<Ordering, ExecutionError> {
    let order = left.as_comparer().and_then(|left| left.compare(right).ok());
    order.ok_or_else(|| meter::doubt("it orders values that have no order"))
}

/// Upstream picks the overload by the first item, so even a list of one null finds none.
fn check_first(list: &dyn Val) -> Result<(), ExecutionError> {
    match items(list).next() {
        Some(first) if first.downcast_ref::<CelNull>().is_some() => {
            Err(meter::doubt("it orders or adds a list that starts with null"))
        }
        _ => Ok(()),
    }
}

fn extreme<'v>(args: Args<'_, '_, 'v>, name: &str, side: Ordering) -> Boxed<'v> {
    check_first(&*args[0])?;
    let mut items = items(&*args[0]);
    let first = items.next().ok_or_else(|| failure(format_args!("{name} called on empty list")))?;
    let pick =
        |best, item| compare(item, best).map(|order| if order == side { item } else { best });
    Ok(items.try_fold(first, pick)?.clone_as_boxed())
}

/// With no type checker to pick the overload, the sum of no items is the integer 0. It compares with
/// any number, and anything else makes the rule unchecked.
fn sum<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    check_first(&*args[0])?;
    let mut items = items(&*args[0]);
    let Some(first) = items.next() else { return boxed(CelInt::from(0)) };
    items.try_fold(first.clone_as_boxed(), |sum, item| {
        let sum = sum.as_adder().ok_or_else(|| failure("no such overload"))?.add(item)?;
        Ok(sum.into_owned())
    })
}

/// Where the list `args[0]` holds `args[1]`.
fn places<'s>(args: Args<'s, '_, '_>) -> impl Iterator<Item = i64> + 's {
    let (list, wanted): (&dyn Val, &dyn Val) = (&*args[0], &*args[1]);
    (0..).zip(items(list)).filter(move |(_, item)| equal(*item, wanted)).map(|(at, _)| at)
}

fn optional<'v>(item: Option<&(dyn Val + 'v)>) -> Boxed<'v> {
    boxed(CelOptional::from(item.map(Val::clone_as_boxed)))
}

/// The values in a list of optionals.
fn present<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    let values = items(&*args[0]).filter_map(|item| item.downcast_ref::<CelOptional>()?.inner());
    boxed(CelList::from(values.map(Val::clone_as_boxed).collect::<Vec<_>>()))
}
