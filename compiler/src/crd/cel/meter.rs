//! The cost of the evaluation under way on this thread, and any doubt about its result.
//!
//! Costs are in upstream's units, estimated on the high side. Past one of upstream's limits the
//! server may or may not have given up, so the result is in doubt too. The state is per thread
//! because the `cel` crate passes no context to values and overloads.

use std::cell::Cell;

use cel::ExecutionError;

const LIMIT_PER_RULE: usize = 1_000_000;
const LIMIT_PER_OBJECT: usize = 10_000_000;
const TOO_COSTLY: &str = "it may cost more than the server allows";

thread_local! {
    /// What the current rule, and what the current object, may still spend.
    static FOR_RULE: Cell<usize> = const { Cell::new(0) };
    static FOR_OBJECT: Cell<usize> = const { Cell::new(0) };
    static OBJECT: Cell<u64> = const { Cell::new(1) };
    static DOUBT: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Gives the rules of the next object their budget.
pub(in crate::crd) fn begin_object() {
    FOR_OBJECT.set(LIMIT_PER_OBJECT);
    OBJECT.set(OBJECT.get() + 1);
}

/// The number of the current object, which is never 0.
pub(super) fn object() -> u64 {
    OBJECT.get()
}

/// Runs one evaluation, which costs `cost` besides what it charges. An error is the doubt it raised.
pub(super) fn measure<T>(cost: usize, evaluate: impl FnOnce() -> T) -> Result<T, &'static str> {
    let budget = FOR_OBJECT.get().min(LIMIT_PER_RULE);
    FOR_RULE.set(budget);
    DOUBT.set(None);
    let result = charge(cost).then(evaluate);
    FOR_OBJECT.set(FOR_OBJECT.get() - (budget - FOR_RULE.get()));
    DOUBT.get().map_or(result.ok_or(TOO_COSTLY), Err)
}

/// Spends `cost`, and tells whether the budget held it.
#[inline]
pub(super) fn charge(cost: usize) -> bool {
    let left = FOR_RULE.get().checked_sub(cost);
    FOR_RULE.set(left.unwrap_or(0));
    if left.is_none() {
        DOUBT.set(Some(TOO_COSTLY));
    }
    left.is_some()
}

/// The same, for an operation that should not start without the budget.
pub(super) fn spend(cost: usize) -> Result<(), ExecutionError> {
    if charge(cost) { Ok(()) } else { Err(ExecutionError::Interrupted) }
}

/// The cost of going through a string of `len` bytes.
pub(super) fn traversal(len: usize) -> usize {
    len.div_ceil(10)
}

/// Notes that upstream's answer cannot be told, and gives the error that ends the evaluation.
#[cold]
pub(super) fn doubt(why: &'static str) -> ExecutionError {
    DOUBT.set(Some(why));
    ExecutionError::Interrupted
}
