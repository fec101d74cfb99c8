//! Rearranges the ops on one value so that they report the same in fewer steps.

use dv_engine::Handle;

use super::check::Test;
use super::condition::Cond;
use super::cue::Subject;
use super::op::Op;
use super::shortcut::Shortcut;

pub(super) fn rewritten(mut ops: Vec<Op>, subject: Subject) -> Vec<Op> {
    open_last_table(&mut ops, subject);
    ops.dedup_by(|later, earlier| join_rows(earlier, later));
    ops.into_iter().map(ask_first).collect()
}

/// A row's [`precondition`], which the row then need not ask again.
pub(super) fn take_precondition(field: &Handle, ops: &mut Vec<Op>) -> Option<Cond> {
    let condition = precondition(field, ops)?;
    if let Some(position) = ops.iter().position(|op| matches!(op, Op::OnlyIf(_))) {
        ops.remove(position);
    }
    Some(condition)
}

/// A quick condition without which a row reports nothing, and that can be asked at its struct.
fn precondition(field: &Handle, ops: &[Op]) -> Option<Cond> {
    let condition = match ops {
        [Op::OnlyIf(condition), ..] | [Op::Optional, Op::OnlyIf(condition), ..] => condition,
        [Op::Check(check)] | [Op::Optional, Op::Check(check)] => match check.test {
            Test::Unique(_) => return None,
            _ => &check.report.condition,
        },
        _ => return None,
    };
    (condition.is_quick() && condition.ignores(Subject::of(field).message))
        .then(|| condition.clone())
}

/// Has a row that starts with a condition ask that before it goes down to its field, unless a
/// screen or a [`precondition`] is quicker.
fn ask_first(op: Op) -> Op {
    match op {
        Op::Field(field, mut ops)
            if matches!(&ops[..], [Op::OnlyIf(it), ..] if it.ignores(Subject::of(&field).message))
                && Shortcut::of(&ops)
                    .map_or(precondition(&field, &ops).is_none(), |it| it.loops()) =>
        {
            Op::Table(vec![ops.remove(0), Op::Field(field, ops)])
        }
        other => other,
    }
}

/// Lets the rows about one struct that follow each other share the way down to it, if neither can stop.
fn join_rows(first: &mut Op, second: &mut Op) -> bool {
    let (Op::Field(field, ops), Op::Field(other, more)) = (first, second) else { return false };
    let is_same = field.name() == other.name() && field.target().is_some() && !field.is_pointer();
    let never_stops = |ops: &[Op]| !ops.iter().any(Op::may_stop);
    if !is_same || !never_stops(ops) || !never_stops(more) {
        return false;
    }
    if let Some(Op::Table(inner)) = ops.pop_if(|op| matches!(op, Op::Table(it) if never_stops(it)))
    {
        ops.extend(inner);
    }
    ops.append(more);
    true
}

/// Spares a row that ends in a table the call that the table would cost.
fn open_last_table(ops: &mut Vec<Op>, subject: Subject) {
    let [before @ .., Op::Table(inner)] = &ops[..] else { return };
    // A `then` in the table means the same in the row only if the row has no fault by then.
    let is_clean = before.iter().all(Op::may_stop) || matches!(before.last(), Some(Op::Then));
    if (is_clean || !inner.iter().any(|op| matches!(op, Op::Then)))
        && let Some(Op::Table(inner)) = ops.pop_if(|op| matches!(op, Op::Table(_)))
    {
        ops.extend(subject.is_pointer.then_some(Op::Optional).into_iter().chain(inner));
    }
}
