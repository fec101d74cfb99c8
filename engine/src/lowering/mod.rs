//! What a compiler needs in order to turn rules into a [`Program`](crate::Program).
//!
//! A program that only validates objects needs nothing from here. A compiler makes a [`Step`] of each
//! rule, gathers steps into the blocks of a [`GraphBuilder`], and joins blocks with the steps in [`walk`].

pub use crate::agenda::{Agenda, Cue, Due};
pub use crate::constraint::{Constraint, Kinds};
pub use crate::context::{Cx, Trial};
pub use crate::graph::{BlockId, Flow, Graph, GraphBuilder, Rule, RuleId};
pub use crate::index::{Identity, Index};
pub use crate::marks::{Marking, Marks};
pub use crate::names::{Names, is_among, is_same_name};
pub use crate::path::{At, Segment};
pub use crate::presence::Presence;
pub use crate::render::{Float, shortest_float};
pub use crate::scalar::shorten;
pub use crate::step::{CountOfSet, FailsOnlyIf, Step, call, require, step};
pub use crate::view::Misuse;

pub mod walk;
