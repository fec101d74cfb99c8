//! The dv engine: scans serialized objects and runs a flat graph of closures over them.
//!
//! Validation has two phases. A table-driven scanner checks that the whole object is well formed
//! and records the fields that rules need as [`Value`]s, which borrow from the input and an arena.
//! A graph of closures then runs over those values and never sees the encoding. A [`Program`]
//! is both together, for one type and one operation.
//!
//! Most new objects are valid, and a *proof* finds that out from their protobuf alone. It never reports:
//! whatever it cannot pass takes both phases.
//!
//! The engine knows no tag: `dv-compiler` describes types as [`schema`] messages and supplies the
//! steps, by way of [`lowering`]. Once a [`Scratch`] is warm, a valid object causes no heap allocation.

mod agenda;
mod batch;
mod constraint;
mod context;
mod equality;
mod graph;
pub mod handle;
mod index;
pub mod lowering;
mod marks;
mod names;
mod path;
mod presence;
mod program;
mod proof;
mod render;
mod scalar;
mod scan;
pub mod schema;
mod step;
mod trail;
mod value;
mod verdict;
mod view;
mod violation;
pub mod wire;

use self::lowering::*;
pub use batch::map_batch;
pub use handle::Handle;
pub use path::{Path, PathStep};
pub use program::{Operation, Program, Scratch};
pub use scalar::{Instant, Quantity, Size, parse_duration, quote};
pub use scan::{
    DecodeError, DecodeErrorKind, Envelope, Input, MAX_DEPTH, Reader, Schema, TypeMeta,
};
pub use value::{Entry, Record, Value};
pub use verdict::{Validated, Verdict};
pub use view::View;
pub use violation::{BadValue, Fault, Lifecycle, RuleSource, Violation, ViolationKind};
