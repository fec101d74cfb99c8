//! The API server's counters for declarative validation, under its names.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

/// One event, counted in total and by `validation_identifier`.
#[derive(Clone, Debug, Default)]
struct Counters {
    total: Counter,
    by_identifier: Family<[(&'static str, String); 1], Counter>,
}

impl Counters {
    fn count(&self, identifier: &str) {
        self.total.inc();
        self.by_identifier.get_or_create(&[("validation_identifier", identifier.to_owned())]).inc();
    }
}

/// Counts mismatches, panics and repeated errors. Clones share the counts.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    mismatches: Counters,
    panics: Counters,
    duplicates: Counter,
}

impl Metrics {
    /// Counters that `registry` exposes as `apiserver_validation_*_total`.
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        let registry = registry.sub_registry_with_prefix("apiserver_validation");
        let help = "Errors that an update was answered with more than once";
        registry.register("duplicate_validation_error", help, metrics.duplicates.clone());
        let registry = registry.sub_registry_with_prefix("declarative_validation");
        for (counters, total, labelled, help) in [
            (
                &metrics.mismatches,
                "mismatch",
                "parity_discrepancies",
                "Errors that only one validator found",
            ),
            (&metrics.panics, "panic", "panics", "Validations that panicked"),
        ] {
            registry.register(total, help, counters.total.clone());
            registry.register(labelled, help, counters.by_identifier.clone());
        }
        metrics
    }

    pub(super) fn count_mismatch(&self, identifier: &str) {
        self.mismatches.count(identifier);
    }

    pub(super) fn count_duplicates(&self, count: usize) {
        self.duplicates.inc_by(count as u64);
    }

    pub(super) fn count_panic(&self, identifier: &str) {
        self.panics.count(identifier);
    }
}
