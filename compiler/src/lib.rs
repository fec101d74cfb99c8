//! The dv compiler.

#[cfg(feature = "builtin")]
pub mod builtin;
mod diagnostic;
mod front;
pub mod ir;
mod pack;
mod suggest;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
