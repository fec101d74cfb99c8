//! The macros that bind variables: `all`, `map` and their kin.

use std::cmp::Ordering;

use bumpalo::collections::Vec;

use super::error::{Error, Evaluated, Pending, UNHANDLED};
use super::operations::{Op, Scope};
use super::order;
use super::run::Run;
use super::values::{List, Map, Val};

/// Go sorts a longer list in a way that may reorder items with equal keys.
const LONGEST_STABLE_SORT: usize = 12;

/// What a loop makes of the values of its body.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fold {
    All,
    Exists,
    ExistsOne,
    /// A list of them.
    List,
    /// A map from the first variable to them.
    Map,
    /// One map of all their entries.
    Entries,
    /// The range, sorted by them.
    Sorted,
    /// The range is an optional, and its value is replaced.
    OptMap,
    /// The same, by a body that gives an optional.
    OptFlatMap,
}

pub(super) struct Loop {
    pub(super) fold: Fold,
    pub(super) range: Op,
    /// It binds an index or a key, and then a value.
    pub(super) has_two_variables: bool,
    /// The rule [cannot see](super::map_order) the order of the list that this loop makes.
    pub(super) is_order_ignored: bool,
    pub(super) filter: Option<Op>,
    pub(super) body: Op,
    /// The cost of one turn, without that of the loops within it.
    pub(super) cost_per_turn: usize,
}

impl Loop {
    #[inline(never)]
    pub(super) fn evaluate<'a>(&'a self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Evaluated<'a> {
        let note_failure = |_: &Error<'a>| {
            run.may_have_panicked.update(|so_far| so_far || self.fold == Fold::Sorted);
        };
        let range = self.range.evaluate(run, scope).inspect_err(note_failure)?;
        match self.fold {
            Fold::All | Fold::Exists => {
                let decisive = self.fold == Fold::Exists;
                let turn = |_, scope: &Scope<'_, 'a>| Ok(self.body.test(run, scope)? == decisive);
                Ok(Val::Bool(self.until(range, run, scope, turn)? == decisive))
            }
            Fold::ExistsOne => {
                let mut count = 0;
                self.until(range, run, scope, |_, scope| {
                    count += usize::from(self.body.test(run, scope)?);
                    Ok(false)
                })?;
                Ok(Val::Bool(count == 1))
            }
            Fold::List => {
                let items = self.collect(range, run, scope, |_, value| value)?;
                if matches!(range, Val::Map(_)) && items.len() > 1 {
                    run.has_listed_map.set(true);
                    run.rests_on_map_order.update(|so_far| so_far || !self.is_order_ignored);
                }
                Ok(Val::List(List::Built(items)))
            }
            Fold::Map => Map::build(self.collect(range, run, scope, |key, value| [key, value])?),
            Fold::Entries => {
                let mut entries = Vec::new_in(run.arena);
                for &mut value in self.collect(range, run, scope, |_, value| value)? {
                    let Val::Map(map) = value else { return Err(Error::mismatch(&[value])) };
                    run.spend(map.len())?;
                    for index in 0..map.len() {
                        entries.push(map.entry(run, index)?);
                    }
                }
                Map::build(entries.into_bump_slice_mut())
            }
            // Earlier releases swap an empty list for a fresh one when they bind it.
            Fold::Sorted if run.minor >= 38 && range.is_empty_collection() => Ok(range),
            Fold::Sorted => {
                let keyed = self.collect(range, run, scope, |item, key| (item, key));
                let keyed = keyed.inspect_err(note_failure)?;
                order::sort(run, keyed, |&(_, key)| key)?;
                let is_tie = |pair: &[(_, Val<'a>)]| {
                    order::compare(run, pair[0].1, pair[1].1).is_ok_and(Ordering::is_eq)
                };
                if keyed.len() > LONGEST_STABLE_SORT && keyed.windows(2).any(is_tie) {
                    return Err(Error::Doubt("it sorts a long list by keys that are not distinct"));
                }
                run.list(keyed.iter().map(|&(item, _)| Ok(item)))
            }
            Fold::OptMap | Fold::OptFlatMap => {
                let Val::Optional(value) = range else { return Err(UNHANDLED) };
                let Some(&value) = value else { return Ok(range) };
                run.spend(self.cost_per_turn)?;
                let is_swapped = run.minor < 38 && value.is_empty_collection();
                run.has_bound_empty.update(|so_far| so_far || is_swapped);
                let value = run.nest(self.body.evaluate(run, &scope.with(Ok(value)))?)?;
                Ok(if self.fold == Fold::OptMap { run.optional(Some(value)) } else { value })
            }
        }
    }

    /// Gathers what `make` makes of the first variable and the body, where the filter passes.
    fn collect<'a, T>(
        &'a self,
        range: Val<'a>,
        run: &Run<'a>,
        scope: &Scope<'_, 'a>,
        make: impl Fn(Val<'a>, Val<'a>) -> T,
    ) -> Evaluated<'a, &'a mut [T]> {
        let mut all = Vec::new_in(run.arena);
        self.until(range, run, scope, |first, scope| {
            if self.filter.as_ref().map_or(Ok(true), |filter| filter.test(run, scope))? {
                all.push(make(first, run.nest(self.body.evaluate(run, scope)?)?));
            }
            Ok(false)
        })?;
        Ok(all.into_bump_slice_mut())
    }

    /// Takes turns until one gives true, which absorbs the errors of the others.
    #[inline]
    fn until<'a>(
        &self,
        range: Val<'a>,
        run: &Run<'a>,
        scope: &Scope<'_, 'a>,
        mut turn: impl FnMut(Val<'a>, &Scope<'_, 'a>) -> Evaluated<'a, bool>,
    ) -> Evaluated<'a, bool> {
        let len = match range {
            Val::List(list) => list.len(),
            Val::Map(map) => map.len(),
            _ => return Err(Error::mismatch(&[range])),
        };
        let mut pending = Pending::default();
        for index in 0..len {
            run.spend(self.cost_per_turn)?;
            let (first, second) = match (range, self.has_two_variables) {
                (Val::List(list), false) => (list.item(run, index)?, None),
                (Val::List(list), true) => (Val::Int(index as i64), Some(list.item(run, index)?)),
                (Val::Map(map), false) => (map.key(run, index)?, None),
                (Val::Map(map), true) => map.entry(run, index).map(|[key, it]| (key, Some(it)))?,
                _ => break,
            };
            let scope = scope.with(Ok(first));
            let result = match second {
                Some(second) => turn(first, &scope.with(Ok(second))),
                None => turn(first, &scope),
            };
            if pending.defer(result)? == Some(true) {
                return Ok(true);
            }
        }
        pending.or(false)
    }
}
