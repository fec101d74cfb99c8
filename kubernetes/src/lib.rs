//! What a Kubernetes API server would say about an object, without a cluster.
//!
//! ```
//! use dv_kubernetes::{Object, Server};
//!
//! let server = Server::release("1.37")?;
//! let settings = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "Settings"}}"#;
//! let refusal = server.create(Object::json(settings)).unwrap_err();
//! assert_eq!(refusal.violations()[0].field, "metadata.name");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Server`] takes the real server's steps in the same order. It finds the route, decodes,
//! applies defaults, fills in and clears what a request cannot write, drops the fields whose
//! feature gate is off, and then runs the kind's rules and its `+k8s:` tags. Admission, the
//! allocation of addresses and ports, and the type and cost checks of CEL expressions need a
//! cluster, and are left out.
//!
//! The modules form layers, from the top:
//!
//! - `server` and `dry_run` are the door.
//! - `endpoint`, `custom` and `tags` each judge one kind behind it: a built-in kind, the resources
//!   of a CRD, and a type that has only tags.
//! - `plan` compiles a built-in kind for one sort of request, and runs it.
//! - `groups` states each kind's defaults and rules, with the pieces that `common` has for all.
//! - `language` is what they are stated in.

mod common;
mod custom;
mod dry_run;
mod endpoint;
mod groups;
mod judgement;
mod kind;
mod language;
mod long_quantities;
mod lost_fields;
mod plan;
mod refusal;
mod replay;
mod request;
mod route;
mod server;
mod settings;
mod tags;
mod unknown_fields;

pub use dv_compiler::status::Status;
pub use dv_compiler::{Object, Violation, ViolationKind};

pub use self::custom::{CustomKind, CustomOptions};
pub use self::dry_run::KindOf;
pub use self::endpoint::Endpoint;
pub use self::judgement::MAX_VIOLATIONS;
pub use self::judgement::{Consequence, Judgement, Objection, Unreadable};
pub use self::language::Statement;
pub use self::refusal::{Invalid, Refusal};
pub use self::request::{Request, Submission};
pub use self::route::{Route, VersionWarning, group_of};
pub use self::server::Server;
pub use self::settings::SetupError;
pub use self::tags::TaggedType;
