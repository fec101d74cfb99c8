//! The dv compiler.

mod analysis;
#[cfg(feature = "builtin")]
pub mod builtin;
mod custom;
mod diagnostic;
mod families;
mod formats;
mod front;
pub mod ir;
mod lint;
mod lower;
pub mod outline;
mod pack;
mod rules;
mod suggest;
pub mod syntax;
pub mod tags;

pub use custom::{Call, Customs};
pub use diagnostic::{Diagnostic, Diagnostics, Severity, printable};
pub use lint::Profile;
pub use rules::{Compiled, Config, Families, Rules};
