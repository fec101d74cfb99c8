//! The dv compiler.

mod diagnostic;
pub mod ir;

pub use diagnostic::{Diagnostic, Severity};
