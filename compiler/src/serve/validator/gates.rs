//! The feature gates that decide which rules reject a request.

use dv_engine::Lifecycle;

use crate::pack::ir::Language;

/// The API server's `DeclarativeValidation*` feature gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gates {
    /// `DeclarativeValidation`: mismatches with hand-written validation are logged and counted.
    /// Validation runs either way.
    pub report_mismatches: bool,
    /// `DeclarativeValidationBeta`: beta rules are enforced.
    pub enforce_beta: bool,
}

impl Default for Gates {
    fn default() -> Self {
        Self { report_mismatches: true, enforce_beta: true }
    }
}

impl Gates {
    /// Sets a gate by name, and tells whether it is one of these. `DeclarativeValidationTakeover` is,
    /// and has no effect.
    pub fn set(&mut self, name: &str, value: bool) -> bool {
        match name {
            "DeclarativeValidation" => self.report_mismatches = value,
            "DeclarativeValidationBeta" => self.enforce_beta = value,
            "DeclarativeValidationTakeover" => {}
            _ => return false,
        }
        true
    }

    /// The least mature rules that reject an object of a type written in `language`.
    ///
    /// In `.proto` files, `alpha` and `beta` acknowledge an unstable tag rather than stage a
    /// migration, and servers enforce such rules like any other.
    pub fn least_mature_enforced(self, language: Language) -> Lifecycle {
        match language {
            _ if !self.enforce_beta => Lifecycle::Stable,
            Language::Go => Lifecycle::Beta,
            Language::Proto => Lifecycle::Alpha,
        }
    }
}
