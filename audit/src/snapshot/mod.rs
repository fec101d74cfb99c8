//! etcd snapshots, from the file to the rows that hold live objects.
//!
//! [`file`] maps the bytes and verifies their checksum, [`bbolt`] finds the pages of a bucket, and
//! [`store`] reads etcd's log of revisions from them.

mod bbolt;
mod file;
mod store;

pub use file::Snapshot;
pub use store::{Row, Store};
