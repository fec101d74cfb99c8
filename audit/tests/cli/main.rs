//! Tests of the real binary.

mod archives;
mod clusters;
mod crds;
mod damage;
mod encryption;
mod files;
mod folders;
mod incidents;
mod k3s;
#[cfg(unix)]
mod live;
#[cfg(unix)]
mod manual;
mod migrations;
mod reports;
mod rules;
mod servers;
mod short_paths;
mod snapshots;
mod store;
mod support;
mod upgrades;
mod verdict;
mod waivers;
mod wording;
