//! Finds the lists whose order a rule cannot see.
//!
//! Go goes through a map in random order, so `map`, `filter` and `transformList` make a list from
//! one whose order differs from request to request. Only a rule that is blind to it has one answer.

use super::library::OrderUse;
use super::loops::Fold;
use super::operations::Op;

/// Marks the loops among the operands of `op` to whose order it is blind.
pub(super) fn mark_operands(op: &mut Op) {
    let is_short_list = |op: &Op| matches!(op, Op::List(items) if items.len() < 2);
    let is_test = |fold| matches!(fold, Fold::All | Fold::Exists | Fold::ExistsOne);
    match op {
        Op::Call(function, args) if function.order_use == OrderUse::Ignores => {
            args.iter_mut().for_each(mark);
        }
        Op::Equal(pair) | Op::Unequal(pair) if pair.iter().any(is_short_list) => {
            pair.iter_mut().for_each(mark);
        }
        Op::In(pair) => mark(&mut pair[1]),
        // The first of two variables is an index, which shows the order.
        Op::Loop(it) if is_test(it.fold) && !it.has_two_variables => mark(&mut it.range),
        _ => {}
    }
}

/// Marks the loops that decide the order of the list that `op` gives.
fn mark(op: &mut Op) {
    match op {
        Op::Loop(it) if it.fold == Fold::List => {
            it.is_order_ignored = true;
            if !it.has_two_variables {
                mark(&mut it.range);
            }
        }
        Op::Call(function, args) if function.order_use == OrderUse::PassesOn => {
            args.iter_mut().for_each(mark);
        }
        Op::Conditional(parts) => parts[1..].iter_mut().for_each(mark),
        Op::PassedOn(inner) => mark(inner),
        _ => {}
    }
}
