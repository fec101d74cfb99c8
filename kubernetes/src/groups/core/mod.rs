//! The core group, `v1`.

pub(super) mod claims;
pub(super) mod config;
mod downward;
pub(super) mod gangs;
mod images;
pub(super) mod namespaces;
mod node_labels;
pub(super) mod node_selectors;
pub(super) mod nodes;
pub(super) mod persistent_volumes;
pub(super) mod pod;
pub(super) mod quotas;
mod replication;
pub(super) mod resource_names;
pub(super) mod services;
pub(super) mod tolerations;
pub(super) mod volumes;
pub(super) mod workloads;
