//! The `server` target: dv's whole verdict against upstream's storages.
//!
//! The [`Generator`] takes valid seeds and gives each a few slips. The [`Oracle`] and dv, the
//! [`Subject`], each give a [`Verdict`], and a [`Comparison`] lists their differences.

mod case;
pub mod changes;
mod command;
mod compare;
mod coverage;
mod generator;
mod manifests;
mod oracle;
mod paths;
mod real;
pub mod recorded;
mod rehearsal;
mod replay;
mod scripts;
mod seeds;
mod sites;
mod slips;
mod subject;
mod tally;
mod target;
mod words;

pub use case::{Batch, Case, Fault, Gates, Operation, Verdict};
pub use command::command;
pub use compare::{Comparison, Difference};
pub use generator::{Generator, Selection};
pub use oracle::{Oracle, Reply};
pub use seeds::complaints;
pub use subject::Subject;
pub use tally::Tally;
pub use target::{Sides, fuzz};
