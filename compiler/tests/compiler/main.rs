//! Tests of the compiler through its public API.

mod custom;
mod depot;
mod diagnostics;
mod embed;
mod extensions;
mod go;
mod limits;
mod lint;
mod lowering;
mod migration;
mod overlay;
mod packs;
mod proto;
mod requests;
mod sources;
mod validator;
