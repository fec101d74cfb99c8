//! Tests of the real binary.

mod damage;
mod files;
mod migrations;
mod reports;
mod servers;
mod snapshots;
mod store;
mod support;
