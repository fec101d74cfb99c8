//! Audits stored Kubernetes objects.

mod error;
mod finding;
pub mod limits;
mod snapshot;
mod unpack;

pub use error::Error;
pub use finding::Check;
pub use snapshot::{Row, Snapshot, Store};
mod wire;
