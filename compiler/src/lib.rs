//! Kubernetes declarative validation, the `+k8s:` tags of Go types and `.proto` files, without
//! generated code.
//!
//! Rules are read into a [`Pack`]: from source at start-up, or in a build script with [`build_pack`].
//! A [`Validator`] checks them, and gives a [`TypeValidator`] for each type that a server accepts.
//!
//! ```
//! # #[cfg(feature = "proto")] {
//! use dv_compiler::{Object, Pack, Validator};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("depot.proto");
//! std::fs::write(&path, r#"
//!     syntax = "proto3";
//!     message Depot {
//!       // +k8s:required
//!       // +k8s:immutable
//!       // +k8s:customValidation
//!       string name = 1;
//!       // +k8s:optional
//!       // +k8s:maximum=100
//!       int32 bays = 2;
//!     }"#)?;
//!
//! let depots = Validator::builder(Pack::from_source(&path)?)
//!     .custom_field("Depot", "name", |call| {
//!         if call.new.as_bytes() == Some(b"admin") {
//!             call.invalid("is reserved");
//!         }
//!     })
//!     .build()?
//!     .for_type("Depot")?;
//!
//! let large = Object::json(r#"{"name": "north", "bays": 120}"#);
//! assert_eq!(
//!     depots.create(large).unwrap_err().to_string(),
//!     "bays: Invalid value: 120: must be less than or equal to 100",
//! );
//!
//! // An update is judged on what it changes.
//! let renamed = Object::json(r#"{"name": "south", "bays": 120}"#);
//! assert_eq!(
//!     depots.update(renamed, large).unwrap_err().to_string(),
//!     "name: Invalid value: null: field is immutable",
//! );
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Tools that need every violation, shadow ones included, or the decoded object, compile a
//! [`Program`](dv_engine::Program) from [`Rules`] instead.

// The crate has four parts, over the types in `pack` that all of them share.
mod compile;
#[cfg(feature = "crd")]
pub mod crd;
mod front;
mod pack;
mod serve;

pub use compile::custom::{Call, Cursor, Customs, Fields, Hop, NestedRules};
#[doc(hidden)]
pub use compile::images;
pub use compile::lint::Profile;
pub use compile::rules::{Compiled, Config, Families, Rules};
pub use compile::{formats, outline, tags};
pub use dv_engine::{
    BadValue, DecodeError, Fault, Handle, Lifecycle, Operation, View, Violation, ViolationKind,
    handle,
};
#[cfg(feature = "builtin")]
pub use front::builtin;
pub use front::embed::build_pack;
pub use pack::diagnostic::{Diagnostic, Diagnostics, Severity, printable};
pub use pack::ir::{self, Pack};
pub use pack::suggest::closest;
pub use pack::syntax;
#[cfg(feature = "grpc")]
pub use serve::grpc;
#[cfg(feature = "migration")]
pub use serve::migration;
#[cfg(feature = "status")]
pub use serve::status;
pub use serve::validator::{
    Error, Gates, Object, TypeValidator, Validator, ValidatorBuilder, Violations,
};
