//! Lowers a table's ops to closures, and runs them on an object.
//!
//! The ops on one value become an [`Agenda`], so an object pays only for the rows that concern it.
//! Those run in the order in which they were stated. A row that only tests a value is screened
//! first, so a node is made only on the way to a function, a condition or a fault.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::LazyLock;

use dv_engine::lowering::{Agenda, Cue, Due, Presence};
use dv_engine::schema::MessageId;
use dv_engine::{Handle, Value};

use super::check::{RowCheck, Test};
use super::cue::{self, Subject};
use super::node::Node;
use super::op::{Function, Op};
use super::rewrite::{rewritten, take_precondition};
use super::scope::NO_MESSAGE;
use super::shortcut::{Screen, Shortcut};
use super::unique::{CheckId, Seen};

/// A table that has been built.
#[derive(Default)]
pub(crate) struct Rows(Block);

/// What runs on one value.
#[derive(Default)]
struct Block {
    /// Where its field is set, a row that has a screen is due only if the value fails that.
    tasks: Agenda<Task>,
    screens: Box<[Screen]>,
    /// What a value must meet for a task or a screen to apply.
    cue: Cue,
}

/// An op that is ready to run. It also gets the number of faults that there were before its block.
type Task =
    Box<dyn for<'a> Fn(&Node<'_, 'a>, &mut Seen<'a>, usize) -> ControlFlow<()> + Send + Sync>;

/// A block that is lowered when it first runs. Most are about what few objects have.
type LazyBlock = LazyLock<Block, Box<dyn FnOnce() -> Block + Send>>;

impl Rows {
    pub(super) fn new(ops: Vec<Op>, message: MessageId) -> Self {
        Self(Block::new(ops, Subject::plain(message)))
    }

    /// Runs the rows on a struct of the type that they were built for.
    #[inline(always)]
    pub(crate) fn run(&self, node: &Node<'_, '_>) {
        if self.0.cue.is_met(node.value.presence()) && !node.is_nil_pointer() {
            self.0.run(node, &mut { Seen::NOTHING });
        }
    }

    /// The same for a struct that is a field of the one at `parent`.
    #[inline(always)]
    pub(crate) fn run_at(&self, parent: &Node<'_, '_>, field: &Handle) {
        if self.0.cue.is_met(field.scanned(parent.value).presence()) {
            self.run(&parent.at(*field));
        }
    }
}

impl Block {
    fn lazy(ops: Vec<Op>, subject: Subject) -> LazyBlock {
        LazyLock::new(Box::new(move || Self::new(ops, subject)))
    }

    fn new(ops: Vec<Op>, subject: Subject) -> Self {
        let (mut later, mut tasks, mut screens) = (Cue::NEVER, Vec::new(), Vec::new());
        for (position, op) in rewritten(ops, subject).into_iter().enumerate().rev() {
            let cue = match &op {
                Op::Field(field, ops) => {
                    let [if_set, if_unset] = cue::of_row(field, ops, subject.message);
                    later = later.or(if_set);
                    let is_fit = if_set == Cue::set(field.presence())
                        && position < Due::<Task>::WITHIN_REACH;
                    match is_fit.then(|| Screen::of(*field, ops, position as u8)).flatten() {
                        Some(screen) => {
                            screens.push(screen);
                            if_unset
                        }
                        None => if_set.or(if_unset),
                    }
                }
                other => cue::cue(other, subject, later),
            };
            later = later.or(cue);
            tasks.push((cue, lower(op, subject)));
        }
        Self { tasks: tasks.into_iter().rev().collect(), screens: screens.into(), cue: later }
    }

    /// The tasks that may have something to report on a value.
    #[inline(always)]
    fn due<'a>(&self, near: &Node<'_, 'a>, value: &Value<'a>, presence: Presence) -> Due<'_, Task> {
        let mut due = self.tasks.due(presence);
        for screen in &self.screens {
            if presence.meets(screen.bit) && !screen.passes(&near.cx.reader, value) {
                due.add(screen.position);
            }
        }
        due
    }

    #[inline(never)]
    fn run<'a>(&self, node: &Node<'_, 'a>, seen: &mut Seen<'a>) {
        run(self.due(node, node.value, node.presence()), node, seen);
    }

    #[inline(never)]
    fn run_on_field<'a>(&self, field: &Handle, node: &Node<'_, 'a>, seen: &mut Seen<'a>) {
        let value = field.scanned(node.value);
        let due = self.due(node, value, Presence::of(value, field.is_pointer()));
        if !due.is_empty() && !node.is_nil_pointer() {
            run(due, &node.child(field, value, field.scanned(node.old_value)), seen);
        }
    }

    #[inline(always)]
    fn run_on_each(&self, list: &Node<'_, '_>, message: MessageId) {
        let mut seen = Seen::for_items(list);
        let Value::List(items) = list.value else { return self.run_on_entries(list, &mut seen) };
        for (index, item) in items.iter().enumerate() {
            let due = self.due(list, item, Presence::of(item, false));
            if !due.is_empty() {
                run(due, &list.list_item(index, item, message), &mut seen);
            }
        }
    }

    #[inline(never)]
    fn run_on_entries<'a>(&self, map: &Node<'_, 'a>, seen: &mut Seen<'a>) {
        map.each().for_each(|entry| self.run(&entry, seen));
    }
}

#[inline(always)]
fn run<'a>(tasks: Due<'_, Task>, node: &Node<'_, 'a>, seen: &mut Seen<'a>) {
    let start = node.cx.faults.get();
    for task in tasks {
        if task(node, seen, start).is_break() {
            return;
        }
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
            let block = Block::lazy(ops, Subject::plain(message));
            task(move |node, _| {
                block.run_on_each(&if node.is_item() { node.below() } else { *node }, message)
            })
        }
        Op::Keys(ops) => {
            let block = Block::new(ops, Subject::plain(NO_MESSAGE));
            task(move |node, _| {
                node.keys().for_each(|key| block.run(&key, &mut { Seen::NOTHING }));
            })
        }
        Op::Check(check) => lower_check(check),
        Op::Met(is_met, mut ops) => {
            ops.insert(0, Op::OnlyIf(!is_met));
            lower(Op::Table(ops), subject)
        }
        Op::Optional => stop(|node, _| node.is_set()),
        Op::OnlyIf(condition) => stop(move |node, _| condition.holds(node)),
        Op::Then => stop(|node, start| node.cx.faults.get() == start),
        Op::Table(mut ops) => {
            let condition = match &ops[..] {
                [Op::OnlyIf(condition), ..] => condition.clone(),
                _ => true.into(),
            };
            ops.drain(..usize::from(matches!(ops.first(), Some(Op::OnlyIf(_)))));
            let block = Block::lazy(ops, Subject::plain(subject.message));
            task(move |node, seen| {
                if !node.is_nil_pointer() && condition.holds(node) {
                    block.run(node, seen);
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
    if let [Op::Check(RowCheck { test: Test::Unchanged, .. })] = &ops[..] {
        let block = Block::lazy(ops, Subject::of(&field));
        return task(move |node, seen| {
            if node.changed(field) {
                block.run_on_field(&field, node, seen);
            }
        });
    }
    if let Some(condition) = take_precondition(&field, &mut ops) {
        let block = Block::lazy(ops, Subject::of(&field));
        return task(move |node, seen| {
            if condition.holds(node) {
                block.run_on_field(&field, node, seen);
            }
        });
    }
    let Some(shortcut) = Shortcut::of(&ops) else {
        if let [Op::Each(message, inner)] | [Op::Optional, Op::Each(message, inner)] = &mut ops[..]
        {
            let (block, message) =
                (Block::lazy(std::mem::take(inner), Subject::plain(*message)), *message);
            return task(move |node, _| {
                block.run_on_each(
                    &node.child(&field, field.scanned(node.value), field.scanned(node.old_value)),
                    message,
                );
            });
        }
        let block = Block::lazy(ops, Subject::of(&field));
        return match (field.is_direct(), field.target()) {
            (true, Some(_)) => on_own_field::<true>(block, field),
            (true, None) => on_own_field::<false>(block, field),
            _ => task(move |node, seen| block.run_on_field(&field, node, seen)),
        };
    };
    let block = Block::lazy(ops, Subject::of(&field));
    task(move |node, seen| {
        let value = field.scanned(node.value);
        if !value.is_set(field.is_pointer()) || !shortcut.passes(node.cx.reader, value, seen) {
            block.run_on_field(&field, node, seen);
        }
    })
}

/// The commonest task, compiled once for structs and once for the rest: to go down to a field.
fn on_own_field<const IS_STRUCT: bool>(block: LazyBlock, field: Handle) -> Task {
    let index = usize::from(field.first_index());
    task(move |node, seen| {
        let value = node.value.slot(index);
        let presence = match value {
            Value::Struct(_) if IS_STRUCT => value.presence(),
            _ if !IS_STRUCT && value.is_set(field.is_pointer()) => Presence::ITSELF,
            _ => return block.run_on_field(&field, node, seen),
        };
        // Only a struct has fields to screen.
        let due =
            if IS_STRUCT { block.due(node, value, presence) } else { block.tasks.due(presence) };
        if !due.is_empty() {
            run(due, &node.child(&field, value, node.old_value.slot(index)), seen);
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
