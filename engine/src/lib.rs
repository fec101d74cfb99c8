//! The dv engine: scans serialized objects and runs a flat graph of closures over them.
//!
//! Validation has two phases. A table-driven scanner checks that the whole object is well formed
//! and records the fields that rules need as [`Value`]s, which borrow from the input and an arena.
//! A [`Graph`] of closures then runs over those values and never sees the encoding. A [`Program`]
//! is both together, for one type and one operation.
//!
//! The engine knows no tag: `dv-compiler` describes types as [`schema`] messages and supplies the
//! closures. Once a [`Scratch`] is warm, a valid object causes no heap allocation.

mod batch;
mod context;
mod ends;
mod equality;
mod graph;
mod index;
mod path;
mod program;
mod reader;
mod render;
mod scalar;
mod scan;
pub mod schema;
mod value;
mod view;
mod violation;

pub use batch::map_batch;
pub use context::{Cx, Trial};
pub use ends::Ends;
pub use graph::{BlockId, Flow, Graph, GraphBuilder, Rule, RuleId, Step, step};
pub use index::{Identity, Index};
pub use path::{At, Segment};
pub use program::{Operation, Program, Scratch, Verdict};
pub use reader::Reader;
pub use render::{Float, is_printable, quote, shortest_float};
pub use scalar::{Instant, Quantity, parse_duration};
pub use scan::{DecodeError, DecodeErrorKind, Envelope, Input, MAX_DEPTH, TypeMeta};
pub use value::{Entry, Record, Value};
pub use view::View;
pub use violation::{BadValue, Fault, Lifecycle, RuleSource, Violation, ViolationKind};
