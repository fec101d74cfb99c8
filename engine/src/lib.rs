//! The dv engine: scans serialized objects and runs a flat graph of closures over them.
//!
//! Validation has two phases. A table-driven scanner checks that the whole object is well formed
//! and records the fields that rules need as [`Value`]s, which borrow from the input and an arena.
//! A [`Graph`] of closures then runs over those values and never sees the encoding. A [`Program`]
//! is both together, for one type and one operation.
//!
//! Most new objects are valid. For those a sieve, planned from what the steps say they do, reaches
//! that verdict within the scan. It never reports: whatever it cannot pass takes both phases.
//!
//! The engine knows no tag: `dv-compiler` describes types as [`schema`] messages and supplies the
//! [`Step`]s. Once a [`Scratch`] is warm, a valid object causes no heap allocation.

mod agenda;
mod batch;
mod constraint;
mod context;
mod demands;
mod equality;
mod graph;
pub mod handle;
mod index;
mod names;
mod path;
mod preparation;
mod presence;
mod prints;
mod program;
mod reader;
mod render;
mod scalar;
mod scan;
pub mod schema;
mod step;
mod value;
mod verdict;
mod view;
mod violation;
pub mod walk;

pub use agenda::{Agenda, Cue, Due};
pub use batch::map_batch;
pub use constraint::{Constraint, Kinds};
pub use context::{Cx, Trial};
pub use graph::{BlockId, Flow, Graph, GraphBuilder, Rule, RuleId};
pub use handle::Handle;
pub use index::{Identity, Index};
pub use names::{Names, is_same_name};
pub use path::{At, Path, PathStep, Segment};
pub use preparation::{Member, Others, Preparation};
pub use presence::Presence;
pub use program::{Operation, Program, Scratch};
pub use reader::Reader;
pub use render::{Float, quote, shortest_float};
pub use scalar::{Instant, Quantity, parse_duration};
pub use scan::{DecodeError, DecodeErrorKind, Envelope, Input, MAX_DEPTH, TypeMeta};
pub use step::{Members, Miscount, Step, Trigger, call, require, step};
pub use value::{Entry, Record, Value};
pub use verdict::{Validated, Verdict};
pub use view::{Misuse, View};
pub use violation::{BadValue, Fault, Lifecycle, RuleSource, Violation, ViolationKind};
