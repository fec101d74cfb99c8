//! Works out from an op itself when it can have something to report.
//!
//! `hostPort.optional().range(..)` waits for `hostPort` to be set, `image.required()` for `image`
//! to be unset, and `values.required().when(t.is("operator", "In"))` for `operator` to be set. No
//! rule states its own cue, so none can state a wrong one. A function is always due.

use dv_engine::Handle;
use dv_engine::lowering::{Cue, Presence};
use dv_engine::schema::MessageId;

use super::check::{Plain, RowCheck, Test};
use super::op::Op;
use super::scope::NO_MESSAGE;

/// The value that ops run on.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    /// Its type, if it is a struct.
    pub(super) message: MessageId,
    pub(super) is_pointer: bool,
}

impl Subject {
    /// An item, a key, or the struct of a table.
    pub(super) fn plain(message: MessageId) -> Self {
        Self { message, is_pointer: false }
    }

    pub(super) fn of(field: &Handle) -> Self {
        Self { message: field.target().unwrap_or(NO_MESSAGE), is_pointer: field.is_pointer() }
    }
}

/// The cue of an op, given those of the `later` ops on the same value.
pub(super) fn cue(op: &Op, subject: Subject, later: Cue) -> Cue {
    match op {
        Op::Optional | Op::Check(RowCheck { test: Test::Plain(Plain::Set), stops: true, .. }) => {
            Cue::unset(Presence::ITSELF)
        }
        // A stop must run whenever an op is due that it could keep from running.
        op if op.may_stop() => own_cue(op, subject).or(later),
        op => own_cue(op, subject),
    }
}

/// The cues of a field's row: for where the field is set, and for where it is not.
pub(super) fn of_row(field: &Handle, ops: &[Op], from: MessageId) -> [Cue; 2] {
    let (subject, bit) = (Subject::of(field), field.presence());
    let [if_set, if_unset] = [true, false].map(|is_set| View { from, subject, is_set }.below(ops));
    [Cue::set(bit).and(if_set), Cue::unset(bit).and(if_unset)]
}

/// What the subject must be like for an op on it to report something.
fn own_cue(op: &Op, subject: Subject) -> Cue {
    let seen_from = |is_set| View { from: subject.message, subject, is_set };
    match op {
        Op::Field(field, ops) => {
            let [if_set, if_unset] = of_row(field, ops, subject.message);
            if_set.or(if_unset)
        }
        Op::Table(ops) => {
            let inner = Subject::plain(subject.message);
            ops.iter().rev().fold(Cue::NEVER, |later, op| match op {
                Op::Optional => later.and(Cue::set(Presence::ITSELF)),
                Op::OnlyIf(condition) => condition.cue(subject.message).and(later),
                op => later.or(own_cue(op, inner)),
            })
        }
        op => {
            let [if_set, if_unset] = [true, false].map(|is_set| seen_from(is_set).op(op));
            let itself = Presence::ITSELF;
            Cue::set(itself).and(if_set).or(Cue::unset(itself).and(if_unset))
        }
    }
}

/// A value that is known to be set or unset, seen from a struct at or above it.
#[derive(Clone, Copy)]
struct View {
    from: MessageId,
    subject: Subject,
    is_set: bool,
}

impl View {
    /// What the struct must be like for ops on a value below it to report something.
    fn below(self, ops: &[Op]) -> Cue {
        // A condition reads the nearest struct of its type, which would now be this value.
        let from = if self.subject.message == self.from { NO_MESSAGE } else { self.from };
        Self { from, ..self }.ops(ops)
    }

    fn ops(self, ops: &[Op]) -> Cue {
        let (mut cue, mut guard) = (Cue::NEVER, Cue::ALWAYS);
        for op in ops {
            cue = cue.or(guard.and(self.op(op)));
            match op {
                _ if cue == Cue::ALWAYS => break,
                Op::Optional if !self.is_set => break,
                Op::Check(RowCheck { test: Test::Plain(Plain::Set), stops: true, .. })
                    if !self.is_set =>
                {
                    break;
                }
                Op::OnlyIf(condition) => guard = guard.and(condition.cue(self.from)),
                _ => {}
            }
        }
        cue
    }

    fn op(self, op: &Op) -> Cue {
        let is_nil_pointer = self.subject.is_pointer && !self.is_set;
        // An absent struct has nothing that is set. Of one that is there, nothing is known.
        let within =
            |subject, ops: &[Op]| match (Self { subject, is_set: false, ..self }).below(ops) {
                cue if cue == Cue::ALWAYS || !self.is_set => cue,
                cue => cue.or(Self { subject, ..self }.below(ops)),
            };
        match op {
            Op::Optional | Op::OnlyIf(_) | Op::Then => Cue::NEVER,
            Op::Met(is_met, _) => (!is_met).cue(self.from),
            Op::Function(_) => Cue::ALWAYS,
            Op::Check(check) if self.may_fail(&check.test) => check.report.condition.cue(self.from),
            Op::Check(_) => Cue::NEVER,
            Op::Field(..) | Op::Table(_) if is_nil_pointer => Cue::NEVER,
            Op::Each(..) | Op::Keys(_) if !self.is_set => Cue::NEVER,
            Op::Field(field, ops) => within(Subject::of(field), ops),
            Op::Each(message, ops) => within(Subject::plain(*message), ops),
            Op::Keys(ops) => within(Subject::plain(NO_MESSAGE), ops),
            Op::Table(ops) => self.ops(ops),
        }
    }

    fn may_fail(self, test: &Test) -> bool {
        match test {
            Test::Plain(Plain::Set) => !self.is_set,
            Test::Plain(Plain::Unset) => self.is_set,
            Test::Unchanged | Test::Never => true,
            _ if self.is_set => true,
            _ if self.subject.is_pointer => false,
            Test::Plain(test) => !test.admits_zero(),
            Test::Unique(_) | Test::Function(_) => true,
        }
    }
}
