//! Runs a table's rows on an object.
//!
//! Most rows are about a field that is unset, or hold only tests of the value. Both are decided
//! where the field is read, so a node is made only for a struct that is there, or for a fault.

use std::ops::ControlFlow;

use bumpalo::collections::Vec as BumpVec;
use dv_engine::{Handle, Reader, Value};

use super::check::{Check, Plain, Source, Test};
use super::condition::Cond;
use super::node::{Node, Set, is_set};

pub(super) type Function = Box<dyn Fn(&Node<'_, '_>) + Send + Sync>;

/// A table that has been built.
#[derive(Default)]
pub(crate) struct Rows(pub(super) Box<[Op]>);

/// One cell of a row. The cells that follow a step down are nested in it.
pub(super) enum Op {
    Field(FieldOp),
    Each(Box<[Op]>),
    Keys(Box<[Op]>),
    Check(Check),
    /// The rest does not run on an unset value.
    Optional,
    /// The rest runs only where this holds.
    OnlyIf(Cond),
    /// The rest does not run if what came before has found a fault.
    Then,
    /// A table of its own, which its stops do not reach beyond. It does not run on a nil pointer.
    Table(Box<[Op]>),
    Function(Function, &'static str, Box<Source>),
}

pub(super) struct FieldOp {
    pub(super) field: Handle,
    pub(super) ops: Box<[Op]>,
    /// Nothing can be reported if the field is unset.
    is_idle_when_unset: bool,
    /// Every op can be judged by [`passes`].
    is_plain: bool,
}

impl FieldOp {
    pub(super) fn new(field: Handle, ops: Box<[Op]>) -> Self {
        let is_idle_when_unset = is_idle(&ops, field.is_pointer());
        let ops = unwrapped(ops, field.is_pointer());
        Self { field, is_idle_when_unset, is_plain: ops.iter().all(Op::is_plain), ops }
    }
}

/// The ops of a row that only runs a table, without the call that the table would cost.
pub(super) fn unwrapped(ops: Box<[Op]>, is_pointer: bool) -> Box<[Op]> {
    match <Box<[Op; 1]>>::try_from(ops).map(|only| *only) {
        Ok([Op::Table(inner)]) => {
            is_pointer.then_some(Op::Optional).into_iter().chain(inner).collect()
        }
        Ok(other) => other.into(),
        Err(ops) => ops,
    }
}

impl Op {
    fn is_plain(&self) -> bool {
        match self {
            Self::Optional | Self::Then | Self::Check(Check { test: Test::Plain(_), .. }) => true,
            Self::Each(ops) | Self::Keys(ops) => ops.iter().all(Self::is_plain),
            _ => false,
        }
    }
}

/// Whether `ops` are sure to report nothing on an unset value.
fn is_idle(ops: &[Op], is_pointer: bool) -> bool {
    let reached = ops.iter().take_while(|op| !matches!(op, Op::Optional));
    reached.into_iter().all(|op| match op {
        Op::Each(_) | Op::Keys(_) | Op::Then | Op::OnlyIf(_) | Op::Optional => true,
        Op::Check(check) => match &check.test {
            Test::Plain(Plain::Unset | Plain::MaxBytes(_) | Plain::Count(0, _)) => true,
            Test::Plain(Plain::Set) | Test::Unchanged | Test::Never => false,
            Test::Plain(_) | Test::Unique(_) | Test::Function(_) => is_pointer,
        },
        Op::Field(inner) => is_pointer || inner.is_idle_when_unset,
        Op::Table(ops) => is_pointer || is_idle(ops, false),
        Op::Function(..) => false,
    })
}

/// Whether plain `ops` find no fault in a value.
#[inline(always)]
fn passes<'a>(ops: &[Op], reader: Reader<'a>, value: &Value<'a>, is_pointer: bool) -> bool {
    for op in ops {
        let passes = match op {
            Op::Check(Check { test: Test::Plain(test), .. }) => {
                test.admits(reader, value, is_pointer)
            }
            Op::Each(_) | Op::Keys(_) => elements_pass(op, reader, value),
            _ => true,
        };
        if !passes {
            return false;
        }
    }
    true
}

fn elements_pass<'a>(op: &Op, reader: Reader<'a>, value: &Value<'a>) -> bool {
    let pass = |ops, value| passes(ops, reader, value, false);
    match op {
        Op::Keys(ops) => value.entries().iter().all(|entry| pass(ops, &entry.key)),
        Op::Each(ops) => {
            value.items().iter().all(|item| pass(ops, item))
                && value.entries().iter().all(|entry| pass(ops, &entry.value))
        }
        _ => true,
    }
}

/// The values that the `unique` checks have met among the items of one list, by check.
type Seen<'a> = Option<Set<'a, (usize, &'a [u8])>>;

impl Rows {
    /// Runs the rows on a struct of the type that they were built for.
    #[inline]
    pub(crate) fn run(&self, node: &Node<'_, '_>) {
        if !node.is_nil_pointer() {
            run(&self.0, node, &mut None);
        }
    }
}

fn run<'a>(ops: &[Op], node: &Node<'_, 'a>, seen: &mut Seen<'a>) {
    let (cx, start) = (node.cx, node.cx.faults.get());
    for op in ops {
        // By far the commonest op is told apart first, which spares it an indirect jump.
        if let Op::Field(FieldOp { field, ops, is_idle_when_unset, is_plain }) = op {
            let (value, is_pointer) = (field.scanned(node.value), field.is_pointer());
            let is_settled = *is_idle_when_unset && !is_set(value, is_pointer)
                || *is_plain && passes(ops, cx.reader, value, is_pointer);
            if !is_settled && !node.is_nil_pointer() {
                run(ops, &node.child(field, value, field.scanned(node.old_value)), seen);
            }
        } else if run_other(op, node, seen, start).is_break() {
            return;
        }
    }
}

/// Runs an op that does not step into a field. `start` counts the faults before its table or row.
#[inline(never)]
fn run_other<'a>(
    op: &Op,
    node: &Node<'_, 'a>,
    seen: &mut Seen<'a>,
    start: usize,
) -> ControlFlow<()> {
    let cx = node.cx;
    match op {
        Op::Each(ops) => {
            let mut seen = (node.count() > 1).then(|| node.new_set());
            let list = if node.is_item() { node.below() } else { *node };
            list.each().for_each(|item| run(ops, &item, &mut seen));
        }
        Op::Keys(ops) => node.keys().for_each(|key| run(ops, &key, &mut None)),
        Op::Check(check) => {
            if !admits(check, node, seen) {
                check.fail(node);
                if check.stops {
                    return ControlFlow::Break(());
                }
            }
        }
        Op::Optional if !node.is_set() => return ControlFlow::Break(()),
        Op::OnlyIf(condition) if !condition.holds(node) => return ControlFlow::Break(()),
        Op::Then if cx.faults.get() > start => return ControlFlow::Break(()),
        Op::Field(_) | Op::Optional | Op::OnlyIf(_) | Op::Then => {}
        Op::Table(_) if node.is_nil_pointer() => {}
        Op::Table(ops) => run(ops, node, seen),
        Op::Function(function, words, source) => {
            let before = cx.faults.get();
            function(node);
            if cx.faults.get() > before {
                cx.attribute(before, &source.get(words).0);
            }
        }
    }
    ControlFlow::Continue(())
}

#[inline(always)]
fn admits<'a>(check: &Check, node: &Node<'_, 'a>, seen: &mut Seen<'a>) -> bool {
    match &check.test {
        Test::Plain(test) => test.admits(node.cx.reader, node.value, node.is_pointer()),
        Test::Unchanged => !node.is_changed(),
        Test::Never => false,
        _ if node.is_nil_pointer() => true,
        Test::Function(test) => test(node),
        Test::Unique(keys) => seen.as_mut().is_none_or(|seen| {
            seen.insert((std::ptr::from_ref(check).addr(), identity(node, keys)))
        }),
    }
}

/// Bytes that are the same for two items exactly if their scalar keys are.
fn identity<'a>(node: &Node<'_, 'a>, keys: &[Handle]) -> &'a [u8] {
    match (keys, *node.value) {
        ([], Value::Str(text)) => return text,
        ([], Value::Nil | Value::Int(0)) => return &[],
        _ => {}
    }
    let mut bytes = BumpVec::with_capacity_in(32, node.arena());
    let mut add = |value: Value<'_>| {
        let (number, text) = match value {
            Value::Str(text) | Value::Bytes(text) => (text.len() as i64, text),
            Value::Int(n) => (n, &[][..]),
            other => (matches!(other, Value::Bool(true)).into(), &[][..]),
        };
        bytes.extend_from_slice_copy(&number.to_le_bytes());
        bytes.extend_from_slice_copy(text);
    };
    match keys {
        [] => add(*node.value),
        _ => keys.iter().for_each(|&key| add(node.get(key))),
    }
    bytes.into_bump_slice()
}
