//! CustomResourceDefinitions, compiled to the same closure graph as tags.
//!
//! A program does what `k8s.io/apiextensions-apiserver` does, in the same order. It prunes and
//! defaults the object, and then makes one pass each for metadata, the schema's keywords, embedded
//! resources, list types and CEL rules. A pass visits only the parts that it has rules for.
//!
//! ```
//! use dv_compiler::crd::{Crd, CrdConfig};
//! use dv_engine::{Input, Scratch};
//!
//! let crd = Crd::from_json(br#"{
//!   "metadata": {"name": "depots.example.com"},
//!   "spec": {"group": "example.com", "names": {"kind": "Depot"}, "versions": [{
//!     "name": "v1",
//!     "schema": {"openAPIV3Schema": {"properties": {"bays": {"type": "integer", "minimum": 1}}}}
//!   }]}
//! }"#)?;
//! let program = crd.compile("v1", &CrdConfig::default())?;
//! let depot = Input::Json(br#"{"metadata": {"name": "north"}, "bays": 0}"#);
//! let mut scratch = Scratch::default();
//! let verdict = program.validate(&mut scratch, depot, None)?;
//! assert_eq!(
//!     verdict.violations[0].to_string(),
//!     "bays: Invalid value: 0: bays in body should be greater than or equal to 1"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "cel")]
mod cel;
mod coercion;
mod defaults;
mod definition;
mod edit;
mod enums;
mod formats;
mod junctors;
mod keywords;
mod list_types;
mod lowering;
mod numbers;
mod object_meta;
mod passes;
mod pattern;
mod prepare;
mod ratchet;
mod releases;
mod scale;
mod schema;
mod stored;
pub mod syntax;
mod validations;

use std::borrow::Cow;

use dv_engine::{Operation, Program};

pub use self::defaults::{DefaultFindings, Standing, check_default};
pub use self::definition::{Crd, CrdVersion};
pub use self::validations::RuleSupport;

/// The origin of the violations that name a field which pruning drops.
pub const PRUNED: &str = "pruned";

/// What a CRD's program is specialised to.
#[derive(Clone, Debug)]
pub struct CrdConfig {
    /// Create or update.
    pub operation: Operation,
    /// How the object reaches the server.
    pub arrival: Arrival,
    /// Also check metadata. As in the server, some errors there keep CEL rules from running.
    pub metadata: bool,
    /// Report each field that pruning drops, as an alpha violation of origin [`PRUNED`].
    pub report_pruned: bool,
    /// The release to follow, such as 36 for Kubernetes 1.36. Releases differ on numbers and in CEL.
    pub minor: u32,
    /// How many violations of each lifecycle to keep for one object.
    pub max_violations: usize,
}

impl Default for CrdConfig {
    fn default() -> Self {
        Self {
            operation: Operation::Create,
            arrival: Arrival::Request,
            metadata: true,
            report_pruned: false,
            minor: releases::DEFAULT,
            max_violations: Program::DEFAULT_LIMIT,
        }
    }
}

/// How an object reaches the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// From etcd. All of it is checked, and malformed metadata is dropped.
    Storage,
    /// In a request. Its `status` is ignored if that is a subresource.
    Request,
    /// In a request to `/status`. All else is ignored.
    StatusRequest,
}

/// Why a CRD cannot be read, or one of its versions cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CrdError(String);

/// Text of a schema for a message. Every finding holds a copy, so a long one is cut.
fn abridged(text: &str) -> Cow<'_, str> {
    const MAX_BYTES: usize = 2 << 10;
    match text.split_at(text.floor_char_boundary(MAX_BYTES)) {
        (all, "") => all.into(),
        (start, rest) => format!("{start}... and {} more bytes", rest.len()).into(),
    }
}
