//! Lowers a table's ops to closures, and runs them on an object.
//!
//! The ops on one value become an [`Agenda`], so an object pays only for the rows that concern it.
//! Those run in the order in which they were stated. A row that only tests a value is decided where
//! the field is read, so a node is made only for a struct that is there, a function, or a fault.

use std::ops::ControlFlow::{self, Break, Continue};

use dv_engine::lowering::{Agenda, Cue, Presence};
use dv_engine::schema::MessageId;
use dv_engine::{Handle, Reader, Value};

use super::check::{Plain, RowCheck, Test};
use super::cue::{Subject, cue};
use super::node::Node;
use super::op::{Function, Op};
use super::scope::NO_MESSAGE;
use super::shortcut::Shortcut;
use super::unique::{CheckId, Seen};

/// A table that has been built.
#[derive(Default)]
pub(crate) struct Rows(Block);

/// What runs on one value.
#[derive(Default)]
struct Block(Agenda<Task>);

/// An op that is ready to run. It also gets the number of faults that there were before its block.
type Task =
    Box<dyn for<'a> Fn(&Node<'_, 'a>, &mut Seen<'a>, usize) -> ControlFlow<()> + Send + Sync>;

impl Rows {
    pub(super) fn new(ops: Vec<Op>, message: MessageId) -> Self {
        Self(Block::new(ops, Subject::plain(message)))
    }

    /// Runs the rows on a struct of the type that they were built for.
    #[inline(always)]
    pub(crate) fn run(&self, node: &Node<'_, '_>) {
        #[inline(never)]
        fn run(block: &Block, node: &Node<'_, '_>) {
            if !node.is_nil_pointer() {
                block.run(node, node.presence(), &mut { Seen::NOTHING });
            }
        }
        if self.0.is_due(node.value.presence()) {
            run(&self.0, node);
        }
    }
}

impl Block {
    fn new(mut ops: Vec<Op>, subject: Subject) -> Self {
        open_last_table(&mut ops, subject);
        let (mut later, mut tasks) = (Cue::NEVER, Vec::with_capacity(ops.len()));
        for op in ops.into_iter().rev() {
            let cue = cue(&op, subject, later);
            later = later.or(cue);
            tasks.push((cue, lower(op, subject)));
        }
        Self(tasks.into_iter().rev().collect())
    }

    #[inline(always)]
    fn is_due(&self, presence: Presence) -> bool {
        self.0.cue().is_met(presence)
    }

    #[inline(always)]
    fn run<'a>(&self, node: &Node<'_, 'a>, presence: Presence, seen: &mut Seen<'a>) {
        let start = node.cx.faults.get();
        for task in self.0.due(presence) {
            if task(node, seen, start).is_break() {
                return;
            }
        }
    }

    #[inline(always)]
    fn run_on_field<'a>(&self, field: &Handle, node: &Node<'_, 'a>, seen: &mut Seen<'a>) {
        let value = field.scanned(node.value);
        let presence = Presence::of(value, field.is_pointer());
        if self.is_due(presence) && !node.is_nil_pointer() {
            self.run(&node.child(field, value, field.scanned(node.old_value)), presence, seen);
        }
    }

    #[inline(always)]
    fn run_on_each(&self, list: &Node<'_, '_>, message: MessageId) {
        let mut seen = Seen::for_items(list);
        let Value::List(items) = list.value else { return self.run_on_entries(list, &mut seen) };
        for (index, item) in items.iter().enumerate() {
            let presence = Presence::of(item, false);
            if self.is_due(presence) {
                self.run(&list.list_item(index, item, message), presence, &mut seen);
            }
        }
    }

    #[inline(never)]
    fn run_on_entries<'a>(&self, map: &Node<'_, 'a>, seen: &mut Seen<'a>) {
        map.each().for_each(|entry| self.run(&entry, entry.presence(), seen));
    }
}

/// Spares a row that ends in a table the call that the table would cost.
fn open_last_table(ops: &mut Vec<Op>, subject: Subject) {
    // After stops alone there is no fault yet, so a `then` in the table means the same in the row.
    if ops.iter().rev().skip(1).all(Op::may_stop)
        && let Some(Op::Table(inner)) = ops.pop_if(|op| matches!(op, Op::Table(_)))
    {
        ops.extend(subject.is_pointer.then_some(Op::Optional).into_iter().chain(inner));
    }
}

fn task(run: impl for<'a> Fn(&Node<'_, 'a>, &mut Seen<'a>) + Send + Sync + 'static) -> Task {
    Box::new(move |node, seen, _| {
        run(node, seen);
        Continue(())
    })
}

/// A task that ends its block unless `goes_on` holds.
fn stop(goes_on: impl Fn(&Node<'_, '_>, usize) -> bool + Send + Sync + 'static) -> Task {
    Box::new(move |node, _, start| if goes_on(node, start) { Continue(()) } else { Break(()) })
}

fn lower(op: Op, subject: Subject) -> Task {
    match op {
        Op::Field(field, ops) => lower_field(field, ops),
        Op::Each(message, ops) => {
            let block = Block::new(ops, Subject::plain(message));
            task(move |node, _| {
                block.run_on_each(&if node.is_item() { node.below() } else { *node }, message)
            })
        }
        Op::Keys(ops) => {
            let block = Block::new(ops, Subject::plain(NO_MESSAGE));
            task(move |node, _| {
                node.keys().for_each(|key| block.run(&key, key.presence(), &mut { Seen::NOTHING }));
            })
        }
        Op::Check(check) => lower_check(check),
        Op::Optional => stop(|node, _| node.is_set()),
        Op::OnlyIf(condition) => stop(move |node, _| condition.holds(node)),
        Op::Then => stop(|node, start| node.cx.faults.get() == start),
        Op::Table(mut ops) => {
            let condition = match &ops[..] {
                [Op::OnlyIf(condition), ..] => condition.clone(),
                _ => true.into(),
            };
            ops.drain(..usize::from(matches!(ops.first(), Some(Op::OnlyIf(_)))));
            let block = Block::new(ops, Subject::plain(subject.message));
            task(move |node, seen| {
                if !node.is_nil_pointer() && condition.holds(node) {
                    block.run(node, node.presence(), seen);
                }
            })
        }
        Op::Function(Function { run, words, source }) => task(move |node, _| {
            let before = node.cx.faults.get();
            run(node);
            if node.cx.faults.get() > before {
                node.cx.attribute(before, &source.get(words).0);
            }
        }),
    }
}

fn lower_field(field: Handle, mut ops: Vec<Op>) -> Task {
    let Some(shortcut) = Shortcut::of(&ops) else {
        if let [Op::Each(message, inner)] | [Op::Optional, Op::Each(message, inner)] = &mut ops[..]
        {
            let (block, message) =
                (Block::new(std::mem::take(inner), Subject::plain(*message)), *message);
            return task(move |node, _| {
                block.run_on_each(
                    &node.child(&field, field.scanned(node.value), field.scanned(node.old_value)),
                    message,
                );
            });
        }
        let block = Block::new(ops, Subject::of(&field));
        return task(move |node, seen| block.run_on_field(&field, node, seen));
    };
    let row = (field, Block::new(ops, Subject::of(&field)));
    // The commonest shortcuts get closures of their own, in which nothing is left to dispatch on.
    match shortcut.only_test() {
        Some(&Plain::Format(format)) if let Some(admits) = format.of_bytes_alone() => {
            unless_it_passes(
                row,
                move |_, value, _| matches!(value, Value::Str(text @ [_, ..]) if admits(text)),
            )
        }
        Some(Plain::OneOf(choices)) => {
            let choices = choices.clone();
            unless_it_passes(
                row,
                move |_, value, _| matches!(value, Value::Str(text @ [_, ..]) if choices.contain(text)),
            )
        }
        Some(&Plain::Range(min, max)) => unless_it_passes(
            row,
            move |_, value, _| matches!(*value, Value::Int(n) if (min..=max).contains(&n) && (n != 0 || field.is_pointer())),
        ),
        _ => unless_it_passes(row, move |reader, value, seen| {
            value.is_set(field.is_pointer()) && shortcut.passes(reader, value, seen)
        }),
    }
}

/// A task that runs a row only if its field does not pass a quicker test.
fn unless_it_passes(
    (field, block): (Handle, Block),
    passes: impl for<'a> Fn(Reader<'a>, &Value<'a>, &mut Seen<'a>) -> bool + Send + Sync + 'static,
) -> Task {
    #[inline(never)]
    fn run_whole<'a>(block: &Block, field: &Handle, node: &Node<'_, 'a>, seen: &mut Seen<'a>) {
        block.run_on_field(field, node, seen);
    }
    task(move |node, seen| {
        if !passes(node.cx.reader, field.scanned(node.value), seen) {
            run_whole(&block, &field, node, seen);
        }
    })
}

fn lower_check(check: RowCheck) -> Task {
    fn with(
        check: RowCheck,
        admits: impl for<'a> Fn(&Test, &Node<'_, 'a>, &mut Seen<'a>) -> bool + Send + Sync + 'static,
    ) -> Task {
        Box::new(move |node, seen, _| {
            if admits(&check.test, node, seen) {
                return Continue(());
            }
            check.fail(node);
            if check.stops { Break(()) } else { Continue(()) }
        })
    }
    let id = CheckId::of(&check);
    match check.test {
        Test::Never => with(check, |_, _, _| false),
        Test::Unchanged => with(check, |_, node, _| !node.is_changed()),
        Test::Function(_) => with(check, |test, node, _| {
            node.is_nil_pointer() || matches!(test, Test::Function(test) if test(node))
        }),
        Test::Unique(_) => with(check, move |test, node, seen| {
            node.is_nil_pointer()
                || matches!(test, Test::Unique(keys) if seen.is_first(id, node, keys))
        }),
        Test::Plain(_) => with(
            check,
            |test, node, _| matches!(test, Test::Plain(test) if test.admits(node.cx.reader, node.value, node.is_pointer())),
        ),
    }
}
