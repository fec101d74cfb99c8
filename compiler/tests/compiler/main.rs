//! Tests of the compiler through its public API.

mod go;
mod lowering;
mod overlay;
mod packs;
mod proto;
mod sources;
