//! The settings that only a migration reads.

use dv_engine::Lifecycle;

use super::Gates;
use crate::pack::ir::Language;

/// What a [`TypeValidator`](super::TypeValidator) keeps for the sake of migrations.
#[derive(Debug)]
pub(crate) struct MigrationPolicy {
    /// The metrics' label, without its operation.
    pub(crate) identifier: String,
    pub(crate) report_mismatches: bool,
    pub(crate) enforce: Lifecycle,
}

impl MigrationPolicy {
    pub(crate) fn new(
        type_name: &str,
        subresource: &str,
        gates: Gates,
        enforce: Option<Lifecycle>,
    ) -> Self {
        let kind = type_name.rsplit('.').next().unwrap_or(type_name).to_lowercase();
        Self {
            identifier: kind + &subresource.trim_end_matches('/').replace('/', "_"),
            report_mismatches: gates.report_mismatches,
            // Alpha means shadow here, whatever language the type is in.
            enforce: enforce.unwrap_or(gates.least_mature_enforced(Language::Go)),
        }
    }
}
