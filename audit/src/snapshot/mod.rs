//! etcd snapshots, from the file to the rows that hold live objects.
//!
//! [`file`] maps the bytes and verifies their checksum, [`bbolt`] finds the pages of a bucket,
//! [`store`] reads etcd's log of revisions from them, and [`key`] knows how Kubernetes names its rows.

mod bbolt;
mod file;
mod key;
mod prefetch;
mod store;

pub use file::{Checksum, Snapshot};
pub(crate) use key::{Key, Prefixes};
pub(crate) use prefetch::prefetch;
pub use store::{Row, Store};
