//! The engine by itself, with a schema and steps that are written out here and no compiler.

mod depot;
mod proofs;
mod running;
mod scanning;
mod trails;
