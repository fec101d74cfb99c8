//! Tests of the real binary.

mod allocations;
mod archives;
mod crds;
mod damage;
mod encryption;
mod files;
mod folders;
mod migrations;
mod reports;
mod rules;
mod servers;
mod snapshots;
mod store;
mod support;
