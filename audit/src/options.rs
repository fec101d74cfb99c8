//! What an audit is asked to do.

use std::path::PathBuf;

use dv_compiler::Rules;
use dv_engine::Lifecycle;

use crate::finding::Check;
use crate::policy::Policy;

/// The rules to audit against, and how.
pub struct Audit<'a> {
    /// The rules.
    pub rules: &'a Rules,
    /// Earlier rules and their name. Only violations that are new since them are reported.
    pub baseline: Option<(&'a str, &'a Rules)>,
    /// What to check and to show.
    pub options: Options,
}

/// What to check and to show. The default is every check on every object, with values hidden.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The checks to run. Empty means all.
    pub checks: Vec<Check>,
    /// The kinds to check, by any name that kubectl takes. Empty means all.
    pub kinds: Vec<String>,
    /// The namespaces to check. Empty means all, and the objects outside any.
    pub namespaces: Vec<String>,
    /// The API server's feature gates, which are also the options of `ifEnabled` and `ifDisabled`.
    pub feature_gates: Vec<(String, bool)>,
    /// The entries of the API server's `--runtime-config`.
    pub runtime_config: Vec<String>,
    /// Let an unknown field in a file pass, as the server does for a client that is not strict.
    pub allow_unknown_fields: bool,
    /// Files and folders of CRDs, which take the place of those in the input.
    pub crds: Vec<PathBuf>,
    /// The least mature rules that block. By default, what the objects' server enforces.
    pub enforce: Option<Lifecycle>,
    /// Show offending text and structures, except those of a Secret.
    pub show_values: bool,
    /// Which findings fail the run.
    pub policy: Policy,
}

impl Options {
    pub(crate) fn runs(&self, check: Check) -> bool {
        self.checks.is_empty() || self.checks.contains(&check)
    }

    pub(crate) fn selects_namespace(&self, namespace: &[u8]) -> bool {
        self.namespaces.iter().any(|wanted| wanted.as_bytes() == namespace)
    }
}
