//! etcd snapshots and k3s databases, from the file to the objects in it.
//!
//! [`file`] maps the bytes and verifies their checksum. [`etcd`], on top of [`bbolt`], or else
//! [`kine`] reads a log of revisions from them, in which [`store`] finds the live rows.
//! [`prefixes`] and [`servers`] work out whose each row is, [`key`] knows how Kubernetes names its
//! rows, and [`value`] opens them.

mod alarm;
mod bbolt;
mod etcd;
mod file;
mod key;
mod kine;
mod map;
mod past;
mod prefetch;
mod prefixes;
mod servers;
mod store;
mod value;

pub(crate) use file::Guard;
pub use file::{Checksum, Snapshot};
pub(crate) use key::{Folder, Key, plural};
#[cfg(feature = "cluster")]
pub(crate) use key::{default_folder, is_named_in_keys};
pub(crate) use past::Past;
pub(crate) use prefetch::{KEYS_AHEAD, prefetch};
pub(crate) use servers::{Servers, Survey};
pub(crate) use store::Holding;
pub use store::{Row, Store};
pub(crate) use value::Opened;
