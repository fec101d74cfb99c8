//! A table's rules as they are stated: a tree of cells, which `run` lowers and `explain` puts in words.

use dv_engine::Handle;
use dv_engine::schema::MessageId;

use super::check::{RowCheck, Source};
use super::condition::Cond;
use super::node::Node;

/// One cell of a row. The cells that follow a step down are nested in it.
pub(super) enum Op {
    /// It does not run below a nil pointer.
    Field(Handle, Vec<Op>),
    /// The items of a list or the values of a map, and their type if they are structs.
    Each(MessageId, Vec<Op>),
    Keys(Vec<Op>),
    Check(RowCheck),
    /// The rest does not run on an unset value.
    Optional,
    /// The rest runs only where this holds.
    OnlyIf(Cond),
    /// The rest does not run if what came before has found a fault.
    Then,
    /// A table of its own, which its stops do not reach beyond. It does not run on a nil pointer.
    Table(Vec<Op>),
    Function(Function),
    /// A table that is listed as any other, but need not run where this holds: there the kind's edits
    /// have put the object to it already.
    Met(Cond, Vec<Op>),
}

/// A rule that is stated in Rust.
pub(super) struct Function {
    pub(super) run: Box<dyn Fn(&Node<'_, '_>) + Send + Sync>,
    pub(super) words: &'static str,
    pub(super) source: Box<Source>,
}

impl Op {
    /// Whether it can keep the ops after it from running.
    pub(super) fn may_stop(&self) -> bool {
        match self {
            Self::Check(check) => check.stops,
            other => matches!(other, Self::Optional | Self::OnlyIf(_) | Self::Then),
        }
    }
}
