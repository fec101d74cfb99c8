//! etcd snapshots, from the file to the objects in it.
//!
//! [`file`] maps the bytes and verifies their checksum, [`bbolt`] finds the pages of a bucket, and
//! [`store`] reads etcd's log of revisions from them. [`prefixes`] and [`servers`] work out whose
//! each row is, [`key`] knows how Kubernetes names its rows, and [`value`] opens them.

mod alarm;
mod bbolt;
mod file;
mod key;
mod map;
mod past;
mod prefetch;
mod prefixes;
mod servers;
mod store;
mod value;

pub(crate) use file::Guard;
pub use file::{Checksum, Snapshot};
pub(crate) use key::Key;
pub(crate) use past::Past;
pub(crate) use prefetch::prefetch;
pub(crate) use servers::{Servers, Survey};
pub use store::{Row, Store};
pub(crate) use value::CBOR_MAGIC;
