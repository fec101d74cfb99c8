//! The rules of one struct, as they are being stated.

use std::cell::RefCell;
use std::ops::Deref;

use dv_engine::schema::Shape;

use super::check::Source;
use super::condition::Cond;
use super::node::Node;
use super::op::{Function, Op};
use super::row::Row;
use super::run::Rows;
use super::scope::{NO_MESSAGE, Scope};

/// The rules of one struct. They run in the order in which they are stated.
///
/// A table does not run on a nil pointer. It does run on an absent struct that is no pointer,
/// since Go would see that as a struct of zero values.
pub(crate) struct Table<'b> {
    scope: Scope<'b>,
    pub(super) ops: RefCell<Vec<Op>>,
}

impl<'b> Deref for Table<'b> {
    type Target = Scope<'b>;

    fn deref(&self) -> &Scope<'b> {
        &self.scope
    }
}

impl<'b> Scope<'b> {
    /// Builds a table for this struct that a function can [run](Rows::run) where it chooses.
    pub(crate) fn table(&self, rules: impl FnOnce(&Table<'b>)) -> Rows {
        Rows::new(self.ops(rules), self.message)
    }

    pub(super) fn ops(&self, rules: impl FnOnce(&Table<'b>)) -> Vec<Op> {
        let table = Table { scope: *self, ops: RefCell::default() };
        if self.message != NO_MESSAGE {
            rules(&table);
        }
        table.ops.into_inner()
    }
}

impl<'b> Table<'b> {
    /// Starts the row of a field. The path may go down through structs and, with `[]`, through the
    /// items of lists. Where it meets a nil pointer on the way, the row does not run.
    #[track_caller]
    pub(crate) fn field(&self, path: &'static str) -> Row<'_, 'b> {
        self.here().field(path)
    }

    /// States the same row for several fields.
    #[track_caller]
    pub(crate) fn fields<'t>(
        &'t self,
        paths: impl IntoIterator<Item = &'static str>,
        row: impl Fn(Row<'t, 'b>) -> Row<'t, 'b>,
    ) {
        for path in paths {
            row(self.field(path));
        }
    }

    /// Starts a row about the struct itself.
    pub(crate) fn here(&self) -> Row<'_, 'b> {
        Row::new(self, Shape::Message(self.message))
    }

    /// States rules that apply only where a condition holds.
    pub(crate) fn when(&self, condition: impl Into<Cond>, rules: impl FnOnce(&Table<'b>)) {
        let condition = condition.into();
        if condition.constant() != Some(false) {
            self.group(|t| {
                t.stop_if(!condition);
                rules(t);
            });
        }
    }

    /// States rules whose [`then`](Self::then) and [`stop_if`](Self::stop_if) concern only them.
    pub(crate) fn group(&self, rules: impl FnOnce(&Table<'b>)) {
        let ops = self.scope.ops(rules);
        if ops.iter().any(|op| matches!(op, Op::Then | Op::OnlyIf(_))) {
            self.ops.borrow_mut().push(Op::Table(ops));
        } else {
            self.ops.borrow_mut().extend(ops);
        }
    }

    /// States rules that an object is known to have passed in the kind's edits, where a condition holds.
    pub(crate) fn already_met(&self, condition: Cond, rules: impl FnOnce(&Table<'b>)) {
        let ops = self.scope.ops(rules);
        self.ops.borrow_mut().push(Op::Met(condition, ops));
    }

    /// The rest of this table runs only if the rows above have found no fault.
    pub(crate) fn then(&self) {
        self.ops.borrow_mut().push(Op::Then);
    }

    /// The rest of this table does not run where a condition holds.
    pub(crate) fn stop_if(&self, condition: impl Into<Cond>) {
        let condition = condition.into();
        if condition.constant() != Some(false) {
            self.ops.borrow_mut().push(Op::OnlyIf(!condition));
        }
    }

    /// States a rule as a function, which reports through the nodes that it reaches. `words` is the
    /// rule as a whole clause: "a mount names one of the Pod's volumes".
    #[track_caller]
    pub(crate) fn rule(
        &self,
        words: &'static str,
        function: impl Fn(&Node<'_, '_>) + Send + Sync + 'static,
    ) {
        let source = Box::new(Source::new(self.build.check.get(), ""));
        let function = Function { run: Box::new(function), words, source };
        self.ops.borrow_mut().push(Op::Function(function));
    }
}
