//! The tree that a rule is lowered to, and its evaluation.

use std::cmp::Ordering;
use std::sync::Arc;

use bumpalo::collections::Vec;

use super::equality::{contains, equal};
use super::error::{Error, Evaluated, Pending, UNHANDLED};
use super::library::{Function, MAX_ARGUMENTS};
use super::loops::Loop;
use super::older;
use super::order::{self, scalars};
use super::run::Run;
use super::values::{List, Map, Val, member};
use crate::crd::pattern::LazyPattern;
use crate::crd::schema::Node;

pub(super) enum Op {
    Constant(Val<'static>),
    Str(Box<str>),
    Bytes(Box<[u8]>),
    Pattern(Arc<LazyPattern>),
    /// The variable that is this many scopes out.
    Variable(usize),
    /// `a.b`, or `a.?b` if it is optional.
    Select {
        field: Box<Field>,
        is_optional: bool,
    },
    Has(Box<Field>),
    /// `a[b]`, or `a[?b]` if it is optional.
    Index {
        operands: Box<[Op; 2]>,
        is_optional: bool,
    },
    Not(Box<Op>),
    /// `||` if a true term decides it, and `&&` if a false one does.
    Logic {
        terms: Box<[Op]>,
        decisive: bool,
    },
    Conditional(Box<[Op; 3]>),
    Equal(Box<[Op; 2]>),
    Unequal(Box<[Op; 2]>),
    Compare(Box<[Op; 2]>, fn(Ordering) -> bool),
    In(Box<[Op; 2]>),
    /// `in` with a list of literals.
    Among(Box<Op>, Box<[Op]>),
    /// `a.or(b)`, or `a.orValue(b)` if it unwraps. `b` is evaluated only if it is needed.
    Or {
        operands: Box<[Op; 2]>,
        unwraps: bool,
    },
    List(Box<[Element]>),
    Map(Box<[(Op, Element)]>),
    Loop(Box<Loop>),
    Call(Function, Box<[Op]>),
    /// What may give an optional, in a place where [older releases](older::passed_on) alter that.
    PassedOn(Box<Op>),
}

pub(super) struct Field {
    pub(super) operand: Op,
    pub(super) name: Box<str>,
    /// The member's key and schema, if the operand's schema is known.
    pub(super) resolved: Option<(Box<str>, Arc<Node>)>,
}

/// An item of a list or a value of a map, as a rule writes it.
pub(super) struct Element {
    pub(super) value: Op,
    /// It is marked with `?`, and left out if it is `optional.none()`.
    pub(super) is_optional: bool,
}

/// The variables, innermost first.
pub(super) struct Scope<'s, 'a> {
    pub(super) value: Evaluated<'a>,
    pub(super) outer: Option<&'s Scope<'s, 'a>>,
}

impl<'a> Scope<'_, 'a> {
    #[inline]
    pub(super) fn with(&self, value: Evaluated<'a>) -> Scope<'_, 'a> {
        Scope { value, outer: Some(self) }
    }

    #[inline(always)]
    fn variable(&self, depth: usize) -> &Evaluated<'a> {
        &(0..depth).fold(self, |scope, _| scope.outer.expect("lowering has counted them")).value
    }
}

impl Op {
    /// Leaves and fields are most of a rule, so they are evaluated in line.
    #[inline(always)]
    pub(super) fn evaluate<'a>(&'a self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Evaluated<'a> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Str(text) => Ok(Val::Str(text)),
            Self::Variable(depth) => *scope.variable(*depth),
            Self::Select { field, is_optional } => field.select(run, scope, *is_optional),
            _ => self.compute(run, scope),
        }
    }

    fn compute<'a>(&'a self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Evaluated<'a> {
        match self {
            Self::Constant(_) | Self::Str(_) | Self::Variable(_) | Self::Select { .. } => {
                self.evaluate(run, scope)
            }
            Self::Has(_)
            | Self::Not(_)
            | Self::Logic { .. }
            | Self::Equal(_)
            | Self::Unequal(_)
            | Self::Compare(..)
            | Self::In(_)
            | Self::Among(..) => self.test(run, scope).map(Val::Bool),
            Self::Bytes(bytes) => Ok(Val::Bytes(bytes)),
            Self::Pattern(pattern) => Ok(Val::Pattern(pattern)),
            Self::Index { operands, is_optional } => {
                with_both(operands, run, scope, |it, key| index(run, it, key, *is_optional))
            }
            Self::Conditional(parts) => {
                parts[if parts[0].test(run, scope)? { 1 } else { 2 }].evaluate(run, scope)
            }
            Self::Or { operands, unwraps } => match operands[0].evaluate(run, scope)? {
                Val::Optional(None) => operands[1].evaluate(run, scope),
                Val::Optional(Some(value)) if *unwraps => Ok(*value),
                present @ Val::Optional(_) => Ok(present),
                _ => Err(UNHANDLED),
            },
            Self::List(elements) => build_list(elements, run, scope),
            Self::Map(entries) => build_map(entries, run, scope),
            Self::Loop(it) => it.evaluate(run, scope),
            Self::Call(function, operands) => call(function, operands, run, scope),
            Self::PassedOn(operand) => older::passed_on(run, operand.evaluate(run, scope)?),
        }
    }

    /// Evaluates an operation that should give a boolean.
    pub(super) fn test<'a>(&'a self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Evaluated<'a, bool> {
        match self {
            Self::Has(field) => Ok(field.find(run, field.operand.evaluate(run, scope)?)?.is_some()),
            Self::Not(operand) => operand.test(run, scope).map(|truth| !truth),
            Self::Logic { terms, decisive } => {
                let mut pending = Pending::default();
                for term in terms {
                    if pending.defer(term.test(run, scope))? == Some(*decisive) {
                        return Ok(*decisive);
                    }
                }
                pending.or(!decisive)
            }
            Self::Equal(operands) => with_both(operands, run, scope, |a, b| equal(run, a, b)),
            // To cel-go, two values differ if comparing them fails.
            Self::Unequal(operands) => with_both(operands, run, scope, |a, b| {
                Ok(Pending::default().defer(equal(run, a, b))? != Some(true))
            }),
            Self::Compare(operands, test) => {
                with_both(operands, run, scope, |a, b| order::holds(run, a, b, *test))
            }
            Self::In(operands) => with_both(operands, run, scope, |a, b| contains(run, b, a)),
            Self::Among(wanted, literals) => is_among(wanted, literals, run, scope),
            _ => match self.evaluate(run, scope)? {
                Val::Bool(truth) => Ok(truth),
                other => Err(Error::mismatch(&[other])),
            },
        }
    }
}

#[inline(always)]
fn with_both<'a, T>(
    [left, right]: &'a [Op; 2],
    run: &Run<'a>,
    scope: &Scope<'_, 'a>,
    apply: impl FnOnce(Val<'a>, Val<'a>) -> Evaluated<'a, T>,
) -> Evaluated<'a, T> {
    match (left.evaluate(run, scope), right.evaluate(run, scope)) {
        (Ok(left), Ok(right)) => apply(left, right),
        (_, Err(error @ Error::Doubt(_))) | (Err(error), _) | (_, Err(error)) => Err(error),
    }
}

#[inline(never)]
fn is_among<'a>(
    wanted: &'a Op,
    literals: &'a [Op],
    run: &Run<'a>,
    scope: &Scope<'_, 'a>,
) -> Evaluated<'a, bool> {
    let wanted = wanted.evaluate(run, scope)?;
    for literal in literals {
        if equal(run, literal.evaluate(run, scope)?, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline(never)]
fn call<'a>(
    function: &Function,
    operands: &'a [Op],
    run: &Run<'a>,
    scope: &Scope<'_, 'a>,
) -> Evaluated<'a> {
    let (mut args, mut pending) = ([Val::Null; MAX_ARGUMENTS], Pending::default());
    for (arg, operand) in args.iter_mut().zip(operands) {
        if let Some(value) = pending.defer(operand.evaluate(run, scope))? {
            *arg = value;
        }
    }
    let args = &args[..operands.len()];
    match pending.or(()) {
        Ok(()) => function.call(run, args),
        Err(error) => function.pay_in_vain(run, args).and(Err(error)),
    }
}

impl Field {
    fn select<'a>(
        &'a self,
        run: &Run<'a>,
        scope: &Scope<'_, 'a>,
        is_optional: bool,
    ) -> Evaluated<'a> {
        let operand = self.operand.evaluate(run, scope)?;
        match self.find(run, operand)? {
            found if makes_optional(operand, is_optional) => Ok(run.optional(found)),
            found => found.ok_or(Error::NoSuchKey(&self.name)),
        }
    }

    #[inline(always)]
    fn find<'a>(&'a self, run: &Run<'a>, operand: Val<'a>) -> Evaluated<'a, Option<Val<'a>>> {
        match (operand, &self.resolved) {
            (
                Val::Map(Map::Stored(node, entries))
                | Val::Optional(Some(&Val::Map(Map::Stored(node, entries)))),
                Some((key, schema)),
            ) => member(node, entries, key).map(|value| Val::of(run, schema, &value)).transpose(),
            _ => look_up(run, operand, Val::Str(&self.name)),
        }
    }
}

/// Once one step of a path is optional, so are all that follow.
fn makes_optional(operand: Val<'_>, is_optional: bool) -> bool {
    is_optional || matches!(operand, Val::Optional(_))
}

fn index<'a>(run: &Run<'a>, operand: Val<'a>, key: Val<'a>, is_optional: bool) -> Evaluated<'a> {
    let found = look_up(run, operand, key);
    if makes_optional(operand, is_optional) {
        // cel-go wraps the error of a list's item in the optional, where it may never come out.
        let why = "it takes an invalid item of a list as an optional";
        let is_item = matches!(key, Val::Int(_));
        let found = found.map_err(|error| if is_item { error.into_doubt(why) } else { error })?;
        return Ok(run.optional(found));
    }
    found?.ok_or_else(|| match (operand, key) {
        (Val::List(_), Val::Int(n)) => run.failure(format_args!("index out of bounds: {n}")),
        (_, Val::Int(n)) => Error::NoSuchKey(run.print(n)),
        (_, Val::Str(name)) => Error::NoSuchKey(name),
        _ => Error::Failure("no such key"),
    })
}

fn look_up<'a>(run: &Run<'a>, operand: Val<'a>, key: Val<'a>) -> Evaluated<'a, Option<Val<'a>>> {
    match (operand, key) {
        (Val::Optional(Some(inner)), _) => look_up(run, *inner, key),
        (Val::Optional(None), _) => Ok(None),
        (_, Val::Null) => Err(Error::mismatch(&[key])),
        (Val::Map(map), _) => map.find(run, key),
        (Val::List(list), Val::Int(index)) => {
            let index = usize::try_from(index).ok().filter(|&index| index < list.len());
            index.map(|index| list.at(run, index)).transpose()
        }
        (Val::List(_), Val::Str(_)) => Err(Error::Failure("unsupported index")),
        (Val::Null | Val::Int(_) | Val::Str(_), _) => Ok(None),
        _ => Err(UNHANDLED),
    }
}

impl Element {
    fn evaluate<'a>(
        &'a self,
        run: &Run<'a>,
        scope: &Scope<'_, 'a>,
    ) -> Evaluated<'a, Option<Val<'a>>> {
        match run.nest(self.value.evaluate(run, scope)?)? {
            value if !self.is_optional => Ok(Some(value)),
            Val::Optional(value) => Ok(value.copied()),
            _ => Err(UNHANDLED),
        }
    }
}

#[inline(never)]
fn build_list<'a>(elements: &'a [Element], run: &Run<'a>, scope: &Scope<'_, 'a>) -> Evaluated<'a> {
    let mut items = Vec::with_capacity_in(elements.len(), run.arena);
    for element in elements {
        items.extend(element.evaluate(run, scope)?);
    }
    Ok(Val::List(List::Built(items.into_bump_slice())))
}

#[inline(never)]
fn build_map<'a>(
    pairs: &'a [(Op, Element)],
    run: &Run<'a>,
    scope: &Scope<'_, 'a>,
) -> Evaluated<'a> {
    let mut entries = Vec::with_capacity_in(pairs.len(), run.arena);
    for (key, element) in pairs {
        let key = key.evaluate(run, scope)?;
        entries.extend(element.evaluate(run, scope)?.map(|value| [key, value]));
    }
    // Of two entries with one key, the last counts.
    entries.reverse();
    entries.sort_by(|a, b| scalars(&a[0], &b[0]));
    entries.dedup_by(|a, b| scalars(&a[0], &b[0]).is_eq());
    Map::build(entries.into_bump_slice_mut())
}
