//! The steps that every front end lowers to: each is an operation, as data, and its closure.
//!
//! The closure decides. The operation only tells when the closure is sure to report nothing, which
//! lets a proof pass an object without decoding it.

use std::ops::RangeInclusive;

use crate::schema::Slot;
use crate::{At, BlockId, Constraint, Cue, Cx, Flow, Identity};

pub(crate) type Closure = Box<dyn for<'a> Fn(&mut Cx<'a>, &At<'_, 'a>) -> Flow + Send + Sync>;

/// One step of a graph.
pub struct Step {
    pub(crate) op: Op,
    pub(crate) closure: Closure,
    pub(crate) cue: Cue,
}

/// What a step does when there is no old value.
pub(crate) enum Op {
    /// Only its closure knows.
    Opaque,
    /// Nothing, if the value satisfies this.
    Require(Box<Constraint>),
    /// It runs blocks on the fields of a struct.
    Fields(Box<[(Slot, Branches)]>),
    /// It runs this block on each item of a list, or each value of a map.
    Elements(BlockId),
    /// It runs this block on each key of a map.
    Keys(BlockId),
    /// Its closure reports nothing unless this is the case.
    Only(FailsOnlyIf),
}

/// The blocks for a field that is unset, and for one that is set.
pub(crate) type Branches = [Option<BlockId>; 2];

/// What must be the case for a step to report anything.
#[derive(Clone)]
pub enum FailsOnlyIf {
    /// Nothing can make it report. At most it stops its block.
    Never,
    /// This block reports something on the value.
    BlockFails(BlockId),
    /// This block reports something on this field of the struct.
    FieldFails(Slot, BlockId),
    /// Too few or too many fields of the struct are set.
    CountIsWrong(CountOfSet),
    /// Two items of the list have one identity.
    ItemRepeats(Identity),
    /// An item of the list is nil.
    ItemIsNil,
}

/// The number of `members` that are set is not `allowed`.
#[derive(Clone, Debug)]
pub struct CountOfSet {
    /// It counts only while this field is set.
    pub given: Option<Slot>,
    /// The fields to count.
    pub members: Box<[Slot]>,
    /// How many of them may be set.
    pub allowed: RangeInclusive<u32>,
}

/// A step that runs `closure`, which must answer the same whenever it is asked the same. If it may
/// not, tell [`GraphBuilder::expect_side_effects`](crate::GraphBuilder::expect_side_effects).
pub fn step(
    closure: impl for<'a> Fn(&mut Cx<'a>, &At<'_, 'a>) -> Flow + Send + Sync + 'static,
) -> Step {
    Step { op: Op::Opaque, closure: Box::new(closure), cue: Cue::ALWAYS }
}

/// A step that passes the values which satisfy `constraint`, and leaves the others to `otherwise`.
pub fn require(
    constraint: Constraint,
    otherwise: impl for<'a> Fn(&mut Cx<'a>, &At<'_, 'a>) -> Flow + Send + Sync + 'static,
) -> Step {
    let op = Op::Require(Box::new(constraint.clone()));
    step(move |cx, at| if constraint.holds(&at.new) { Flow::Continue } else { otherwise(cx, at) })
        .doing(op)
}

/// A step that runs another block on the same value.
pub fn call(block: BlockId) -> Step {
    step(move |cx, at| cx.run(block, at)).fails_only_if(FailsOnlyIf::BlockFails(block))
}

impl Step {
    /// Promises that the step reports nothing without `cause`, if there is one.
    #[must_use]
    pub fn fails_only_if(self, cause: impl Into<Option<FailsOnlyIf>>) -> Self {
        self.doing(cause.into().map_or(Op::Opaque, Op::Only))
    }

    /// Promises that the step does nothing unless the presence of the new value meets `cue`.
    #[must_use]
    pub fn waiting_for(self, cue: Cue) -> Self {
        Self { cue, ..self }
    }

    pub(crate) fn doing(self, op: Op) -> Self {
        Self { op, ..self }
    }
}
