//! One row of a table: a field, and from left to right what is asked of it.

use dv_engine::schema::{MessageId, Shape};
use dv_engine::{Handle, ViolationKind};

use super::check::{Elsewhere, Format, Plain, Report, RowCheck, Source, Test};
use super::condition::Cond;
use super::node::{Node, UNIT};
use super::op::{Function, Op};
use super::scope::{NO_MESSAGE, Scope, parts};
use super::table::Table;

/// A row under construction. It joins its table when it is dropped, at the end of its statement.
///
/// Each check runs whether or not the one before it failed, unless [`then`](Self::then) stands
/// between them. A nil pointer passes every check of a value. Any other unset field is checked as
/// its zero value, unless the row starts with [`required`](Self::required) or [`optional`](Self::optional).
pub(crate) struct Row<'t, 'b> {
    table: &'t Table<'b>,
    /// The shape of the value reached so far, or `None` if this version lacks the field.
    shape: Option<Shape>,
    /// The name of the last field.
    subject: &'static str,
    cells: Vec<Cell>,
}

enum Cell {
    Field(Handle),
    Each(MessageId),
    Keys,
    Op(Op),
}

/// Going down.
impl<'t, 'b> Row<'t, 'b> {
    pub(super) fn new(table: &'t Table<'b>, shape: Shape) -> Self {
        Self { table, shape: Some(shape), subject: "", cells: Vec::with_capacity(6) }
    }

    /// The scope of the struct reached so far, for handles and conditions on it.
    pub(crate) fn scope(&self) -> Scope<'b> {
        Scope::new(
            self.table.build,
            self.shape.as_ref().and_then(Shape::message).unwrap_or(NO_MESSAGE),
        )
    }

    /// Goes on with a field of the struct reached so far.
    #[track_caller]
    pub(crate) fn field(mut self, path: &'static str) -> Self {
        for step in parts(path, b'.') {
            let name = step.strip_suffix("[]").unwrap_or(step);
            let field = self.table.build.try_bind(self.scope().message, name);
            self.table.build.note(name, field.is_bound());
            (self.shape, self.subject) = (self.table.build.shape(&field), name);
            self.cells.push(Cell::Field(field));
            if name.len() < step.len() {
                self = self.each();
            }
        }
        self
    }

    /// Goes on with each item of a list, or each value of a map.
    pub(crate) fn each(mut self) -> Self {
        let message = self.table.build.item_type(self.shape.as_ref());
        self.shape = self.shape.as_ref().and_then(Shape::element).cloned();
        self.cells.push(Cell::Each(message));
        self
    }

    /// Goes on with each key of a map. Faults are reported at the map.
    pub(crate) fn keys(mut self) -> Self {
        self.shape = self.shape.take().map(|_| Shape::String);
        self.cells.push(Cell::Keys);
        self
    }

    /// Runs a table on the struct.
    pub(crate) fn rules(self, rules: impl FnOnce(&Table<'b>)) -> Self {
        let ops = self.scope().ops(rules);
        if ops.is_empty() { self } else { self.op(Op::Table(ops)) }
    }

    /// Runs a function on the value, whether it is set or not. See [`Table::rule`].
    #[track_caller]
    pub(crate) fn rule(
        self,
        words: &'static str,
        function: impl Fn(&Node<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        let source = Box::new(Source::new(self.table.build.check.get(), ""));
        self.op(Op::Function(Function { run: Box::new(function), words, source }))
    }

    /// Adds the cells that `cells` states, so that a run of them can have a name.
    pub(crate) fn with(self, cells: impl FnOnce(Self) -> Self) -> Self {
        cells(self)
    }

    fn op(mut self, op: Op) -> Self {
        self.cells.push(Cell::Op(op));
        self
    }
}

/// Deciding whether the rest of the row runs.
impl Row<'_, '_> {
    /// The rest runs only if the value is set.
    pub(crate) fn optional(self) -> Self {
        self.op(Op::Optional)
    }

    /// The rest runs only where a condition holds.
    pub(crate) fn only_if(mut self, condition: impl Into<Cond>) -> Self {
        let condition = condition.into();
        match condition.constant() {
            Some(true) => self,
            // Without a shape, the cells that follow are left out.
            Some(false) => {
                self.shape = None;
                self.cells.push(Cell::Field(Handle::unbound(NO_MESSAGE, "")));
                self
            }
            None => self.op(Op::OnlyIf(condition)),
        }
    }

    /// The rest runs only if nothing since the last step down has found a fault.
    pub(crate) fn then(self) -> Self {
        self.op(Op::Then)
    }
}

/// Checks.
impl Row<'_, '_> {
    /// The value is set. If it is not, the rest does not run.
    #[track_caller]
    pub(crate) fn required(self) -> Self {
        self.check(Test::Plain(Plain::Set), ViolationKind::Required).stopping()
    }

    /// The value is not set.
    #[track_caller]
    pub(crate) fn forbidden(self) -> Self {
        self.check(Test::Plain(Plain::Unset), ViolationKind::Forbidden)
    }

    /// An integer or a quantity is within inclusive bounds.
    #[track_caller]
    pub(crate) fn range(self, min: i64, max: i64) -> Self {
        let nanos = |bound| match bound {
            i64::MIN => i128::MIN,
            i64::MAX => i128::MAX,
            _ => i128::from(bound) * UNIT,
        };
        let test = if self.is_quantity() {
            Plain::Amount(Box::new(nanos(min)..=nanos(max)))
        } else {
            Plain::Range(min, max)
        };
        self.expecting(|shape| matches!(shape, Shape::Int(_) | Shape::Quantity))
            .check(Test::Plain(test), ViolationKind::Invalid)
    }

    #[track_caller]
    pub(crate) fn min(self, min: i64) -> Self {
        self.range(min, i64::MAX)
    }

    #[track_caller]
    pub(crate) fn max(self, max: i64) -> Self {
        self.range(i64::MIN, max)
    }

    /// An integer or a quantity is more than 0.
    #[track_caller]
    pub(crate) fn positive(self) -> Self {
        match self.is_quantity() {
            true => self
                .check(Test::Plain(Plain::Amount(Box::new(1..=i128::MAX))), ViolationKind::Invalid),
            false => self.min(1),
        }
    }

    #[track_caller]
    pub(crate) fn one_of(self, choices: impl IntoIterator<Item = &'static str>) -> Self {
        self.expecting(|shape| *shape == Shape::String).check(
            Test::Plain(Plain::OneOf(choices.into_iter().collect())),
            ViolationKind::NotSupported,
        )
    }

    #[track_caller]
    pub(crate) fn format(self, format: Format) -> Self {
        self.expecting(|shape| *shape == Shape::String)
            .check(Test::Plain(Plain::Format(format)), ViolationKind::Invalid)
    }

    #[track_caller]
    pub(crate) fn max_bytes(self, max: usize) -> Self {
        self.expecting(|shape| matches!(shape, Shape::String | Shape::Bytes))
            .check(Test::Plain(Plain::MaxBytes(max)), ViolationKind::TooLong)
    }

    #[track_caller]
    pub(crate) fn max_items(self, max: usize) -> Self {
        self.count(0, max).reported_as(ViolationKind::TooMany)
    }

    /// A list or a map has a size within inclusive bounds.
    #[track_caller]
    pub(crate) fn count(self, min: usize, max: usize) -> Self {
        self.expecting(|shape| shape.element().is_some())
            .check(Test::Plain(Plain::Count(min, max)), ViolationKind::Invalid)
    }

    /// An update leaves the value as it was. It is no rule of a create.
    #[track_caller]
    pub(crate) fn immutable(self) -> Self {
        let is_update = self.table.is_update();
        self.check(Test::Unchanged, ViolationKind::Invalid).when(is_update)
    }

    /// No earlier item of the nearest list around this scalar got as far with the same value.
    #[track_caller]
    pub(crate) fn unique(self) -> Self {
        self.expecting(|shape| matches!(shape, Shape::String | Shape::Int(_)))
            .check(Test::Unique(Box::default()), ViolationKind::Duplicate)
    }

    /// The same for a struct, which is told apart by these scalar fields together.
    #[track_caller]
    pub(crate) fn unique_by(self, fields: impl IntoIterator<Item = &'static str>) -> Self {
        let mut keys = Vec::new();
        for path in fields {
            keys.push(self.scope().handle(path));
        }
        self.check(Test::Unique(keys.into()), ViolationKind::Duplicate)
    }

    /// The value passes a test. `detail` follows the field's name: "must end in a slash".
    #[track_caller]
    pub(crate) fn holds(
        self,
        detail: &'static str,
        test: impl Fn(&Node<'_, '_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.check(Test::Function(Box::new(test)), ViolationKind::Invalid).because(detail)
    }

    /// Any value is a fault, set or not. It is meant to be followed by [`when`](Self::when).
    #[track_caller]
    pub(crate) fn refuse(self, kind: ViolationKind, detail: &'static str) -> Self {
        self.check(Test::Never, kind).because(detail)
    }

    #[track_caller]
    fn check(self, test: Test, kind: ViolationKind) -> Self {
        let source = Source::new(self.table.build.check.get(), self.subject);
        let report = Report { kind, detail: None, condition: true.into(), elsewhere: None, source };
        self.op(Op::Check(RowCheck { test, stops: false, report: Box::new(report) }))
    }

    fn is_quantity(&self) -> bool {
        self.shape.as_ref().is_some_and(|shape| *shape.pointee() == Shape::Quantity)
    }

    /// A check of the wrong type would read every value as zero, so it counts as a wrong name.
    #[track_caller]
    fn expecting(self, fits: impl Fn(&Shape) -> bool) -> Self {
        let Some(fits) = self.shape.as_ref().map(|shape| fits(shape.pointee())) else {
            return self;
        };
        self.table.build.note("the type of the value", fits);
        self.only_if(fits)
    }
}

/// Qualifying the check just before. A condition is asked only once that check has failed.
impl Row<'_, '_> {
    /// The check counts only where a condition holds.
    pub(crate) fn when(self, condition: impl Into<Cond>) -> Self {
        self.qualify(|check| check.report.condition = &check.report.condition & condition)
    }

    /// The check is excused where a condition holds.
    pub(crate) fn unless(self, condition: impl Into<Cond>) -> Self {
        self.when(!condition.into())
    }

    /// The type of error, where the server gives another than the usual one.
    pub(crate) fn reported_as(self, kind: ViolationKind) -> Self {
        self.qualify(|check| check.report.kind = kind)
    }

    /// The fault is reported at another field of the table's struct.
    #[track_caller]
    pub(crate) fn reported_at(self, path: &'static str) -> Self {
        let field = self.table.handle(path);
        self.qualify(|check| check.report.elsewhere = Some(Elsewhere::Field(field)))
    }

    /// The fault is reported at the struct that holds the field.
    pub(crate) fn reported_at_parent(self) -> Self {
        self.qualify(|check| check.report.elsewhere = Some(Elsewhere::Parent))
    }

    /// The fault is reported at the nearest list or map around the value, without an index or key.
    pub(crate) fn reported_at_list(self) -> Self {
        self.qualify(|check| check.report.elsewhere = Some(Elsewhere::Collection))
    }

    /// Replaces the check's own words, and those of its condition.
    pub(crate) fn because(self, detail: &'static str) -> Self {
        self.qualify(|check| check.report.detail = Some(detail))
    }

    fn stopping(self) -> Self {
        self.qualify(|check| check.stops = true)
    }

    fn qualify(mut self, change: impl FnOnce(&mut RowCheck)) -> Self {
        match self.cells.last_mut() {
            Some(Cell::Op(Op::Check(check))) => change(check),
            _ => debug_assert!(false, "only a check can be qualified; use `only_if`"),
        }
        self
    }
}

impl Drop for Row<'_, '_> {
    fn drop(&mut self) {
        // From the right, so that each step down takes in the cells after it.
        let mut reversed = Vec::new();
        let below = |reversed: &mut Vec<Op>| reversed.drain(..).rev().collect::<Vec<_>>();
        for cell in self.cells.drain(..).rev() {
            let op = match cell {
                Cell::Field(field) if !field.is_bound() => {
                    reversed.clear();
                    continue;
                }
                Cell::Op(Op::Check(check)) if check.report.condition.constant() == Some(false) => {
                    if !check.stops || reversed.is_empty() {
                        continue;
                    }
                    Op::Optional
                }
                Cell::Op(op @ (Op::Check(_) | Op::Table(_) | Op::Function(_))) => op,
                _ if reversed.is_empty() => continue,
                Cell::Field(field) => Op::Field(field, below(&mut reversed)),
                Cell::Each(message) => Op::Each(message, below(&mut reversed)),
                Cell::Keys => Op::Keys(below(&mut reversed)),
                Cell::Op(op) => op,
            };
            reversed.push(op);
        }
        // The stops of a row about the struct itself must not end the table.
        let is_open = reversed.iter().any(Op::may_stop);
        let mut ops = self.table.ops.borrow_mut();
        match is_open {
            true => ops.push(Op::Table(below(&mut reversed))),
            false => ops.extend(reversed.into_iter().rev()),
        }
    }
}
