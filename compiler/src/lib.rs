//! The dv compiler.

#[cfg(feature = "builtin")]
pub mod builtin;
mod diagnostic;
#[cfg(feature = "go")]
mod front;
pub mod ir;
mod pack;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
