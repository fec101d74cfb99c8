//! What all parts of the compiler share: types with their tags, and diagnostics about them.

pub(crate) mod diagnostic;
pub(crate) mod file;
pub mod ir;
pub(crate) mod resolve;
pub(crate) mod suggest;
pub mod syntax;
