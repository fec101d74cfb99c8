//! Tests of the compiler through its public API.

mod depot;
mod diagnostics;
mod extensions;
mod go;
mod limits;
mod lowering;
mod migration;
mod overlay;
mod packs;
mod proto;
mod sources;
mod validator;
