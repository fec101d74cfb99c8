//! One evaluation: what it may still cost, and where its temporaries go.
//!
//! Costs are in upstream's units, estimated on the high side. Past one of upstream's limits the
//! server may or may not have given up, so the result is in doubt. Whatever a rule builds is paid
//! for, so the limits bound its memory too.

use std::cell::{Cell, RefCell};
use std::fmt::{Display, Write};

use bumpalo::Bump;
use bumpalo::collections::{String, Vec};
use dv_engine::{Reader, Value};

use super::error::{Error, Evaluated};
use super::patterns::Patterns;
use super::values::{List, Map, Val};

const LIMIT_PER_RULE: usize = 1_000_000;
const LIMIT_PER_OBJECT: usize = 10_000_000;
pub(super) const TOO_COSTLY: &str = "it may cost more than the server allows";
/// cel-go's costs for making a list and a map.
pub(super) const LIST_COST: usize = 10;
pub(super) const MAP_COST: usize = 30;

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

/// What a thread keeps from one run to the next.
#[derive(Default)]
pub(super) struct Workspace {
    /// Unlike the object's arena, it is emptied after each rule.
    arena: Bump,
    /// What the rules of the current object may still spend.
    budget: Cell<usize>,
    patterns: RefCell<Patterns>,
}

/// Gives the rules of the next object their budget.
pub(in crate::crd) fn begin_object() {
    WORKSPACE.with_borrow_mut(|workspace| {
        workspace.budget.set(LIMIT_PER_OBJECT);
        workspace.patterns.get_mut().begin_object();
    });
}

#[inline]
pub(super) fn with_workspace<T>(work: impl FnOnce(&Workspace) -> T) -> T {
    WORKSPACE.with_borrow_mut(|workspace| {
        workspace.arena.reset();
        work(workspace)
    })
}

pub(super) struct Run<'a> {
    pub(super) reader: Reader<'a>,
    /// The release that the run follows.
    pub(super) minor: u32,
    pub(super) arena: &'a Bump,
    pub(super) patterns: &'a RefCell<Patterns>,
    /// `optMap` or `optFlatMap` has bound an empty list or map. Before 1.38, cel-go swaps that for
    /// a fresh one, which counts as zero and which `+` changes in place.
    pub(super) has_bound_empty: Cell<bool>,
    /// A function that rearranges a list got an argument that had failed. cel-go may then panic
    /// while it counts the cost, and the rule fails even where `||` would absorb the error.
    pub(super) may_have_panicked: Cell<bool>,
    /// A value of the object has lost the type of its schema [in an optional](super::older::passed_on).
    /// The overload that upstream has picked for that type may then refuse it.
    pub(super) has_lost_type: Cell<bool>,
    /// A loop has made a list of several items from a map, which Go would give in random order.
    pub(super) has_listed_map: Cell<bool>,
    /// The rule [can see](super::map_order) the order of such a list.
    pub(super) rests_on_map_order: Cell<bool>,
    /// What this run may still spend.
    left: Cell<usize>,
    /// The object's budget, which gets back what is left when the run ends.
    lender: &'a Cell<usize>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.lender.set(self.lender.get() + self.left.get());
    }
}

impl<'a> Run<'a> {
    #[inline]
    pub(super) fn new(workspace: &'a Workspace, reader: Reader<'a>, minor: u32) -> Self {
        let Workspace { arena, budget, patterns } = workspace;
        let left = budget.get().min(LIMIT_PER_RULE);
        budget.set(budget.get() - left);
        Self {
            reader,
            minor,
            arena,
            patterns,
            has_bound_empty: false.into(),
            may_have_panicked: false.into(),
            has_lost_type: false.into(),
            has_listed_map: false.into(),
            rests_on_map_order: false.into(),
            left: left.into(),
            lender: budget,
        }
    }

    #[inline]
    pub(super) fn spend(&self, cost: usize) -> Evaluated<'a, ()> {
        let left = self.left.get().checked_sub(cost);
        self.left.set(left.unwrap_or(0));
        left.map(drop).ok_or(Error::Doubt(TOO_COSTLY))
    }

    /// Pays for going through a function's argument, down to its last string.
    pub(super) fn weigh(&self, value: Val<'a>) -> Evaluated<'a, ()> {
        match value {
            Val::Str(text) => self.spend(2 * traversal(text.len())),
            Val::Bytes(bytes) => self.spend(2 * traversal(bytes.len())),
            Val::List(List::Stored(_, items)) => self.weigh_stored(Value::List(items)),
            Val::Map(Map::Stored(_, entries)) => self.weigh_stored(Value::Map(entries)),
            Val::List(List::Built(items)) => {
                self.spend(2 * items.len())?;
                items.iter().try_for_each(|item| self.weigh(*item))
            }
            Val::Map(Map::Built(entries)) => {
                self.weigh(Val::List(List::Built(entries.as_flattened())))
            }
            Val::Optional(Some(inner)) => self.spend(2).and_then(|()| self.weigh(*inner)),
            _ => Ok(()),
        }
    }

    pub(super) fn weigh_stored(&self, value: Value<'_>) -> Evaluated<'a, ()> {
        self.spend(2 * value.count() + value.as_str().map_or(0, |text| text.len() / 10))?;
        let members = value.entries().iter().flat_map(|entry| [&entry.key, &entry.value]);
        value.items().iter().chain(members).try_for_each(|part| self.weigh_stored(*part))
    }

    /// Pays for putting `value` into another. This keeps what a rule builds shallow enough for the
    /// functions that recurse through it.
    #[inline]
    pub(super) fn nest(&self, value: Val<'a>) -> Evaluated<'a> {
        if let Val::List(List::Built(_)) | Val::Map(Map::Built(_)) | Val::Optional(_) = value {
            self.weigh_built(value)?;
        }
        Ok(value)
    }

    fn weigh_built(&self, value: Val<'a>) -> Evaluated<'a, ()> {
        let parts = match value {
            Val::List(List::Built(items)) => items,
            Val::Map(Map::Built(entries)) => entries.as_flattened(),
            Val::Optional(Some(inner)) => std::slice::from_ref(inner),
            _ => &[],
        };
        self.spend(2 * parts.len())?;
        parts.iter().try_for_each(|part| self.nest(*part).map(drop))
    }

    #[inline]
    pub(super) fn optional(&self, value: Option<Val<'a>>) -> Val<'a> {
        Val::Optional(value.map(|value| &*self.arena.alloc(value)))
    }

    /// Gathers items in the arena, and pays for each.
    pub(super) fn gather<T>(
        &self,
        items: impl IntoIterator<Item = Evaluated<'a, T>>,
    ) -> Evaluated<'a, &'a mut [T]> {
        let mut all = Vec::new_in(self.arena);
        for item in items {
            self.spend(1)?;
            all.push(item?);
        }
        Ok(all.into_bump_slice_mut())
    }

    pub(super) fn list(&self, items: impl IntoIterator<Item = Evaluated<'a>>) -> Evaluated<'a> {
        self.spend(LIST_COST)?;
        Ok(Val::List(List::Built(self.gather(items)?)))
    }

    pub(super) fn strings(&self, items: impl IntoIterator<Item = &'a str>) -> Evaluated<'a> {
        self.list(items.into_iter().map(|text| Ok(Val::Str(text))))
    }

    /// Joins pieces of text in the arena, and pays for them as it goes.
    pub(super) fn concat<'p>(&self, pieces: impl IntoIterator<Item = &'p str>) -> Evaluated<'a> {
        let mut text = String::new_in(self.arena);
        for piece in pieces {
            self.spend(2 * (traversal(text.len() + piece.len()) - traversal(text.len())))?;
            text.push_str(piece);
        }
        Ok(Val::Str(text.into_bump_str()))
    }

    /// Prints what is short, or already paid for.
    pub(super) fn print(&self, value: impl Display) -> &'a str {
        let mut text = String::new_in(self.arena);
        write!(text, "{value}").expect("the arena takes any text");
        text.into_bump_str()
    }

    /// An error that upstream raises too.
    #[cold]
    pub(super) fn failure(&self, message: impl Display) -> Error<'a> {
        Error::Failure(self.print(message))
    }
}

/// The cost of going through a string of `len` bytes.
#[inline]
pub(super) fn traversal(len: usize) -> usize {
    len.div_ceil(10)
}
