//! dv's side of the comparison.

use anyhow::Result;

use super::{Case, Gates, Verdict};

/// dv, as one release of the server.
pub struct Subject;

impl Subject {
    /// Stands for a release such as `1.37`, with every version served.
    pub fn new(_release: &str) -> Self {
        Self
    }

    /// dv's verdict on a case.
    pub fn judge(&mut self, _gates: &Gates, _case: &Case) -> Result<Verdict> {
        Ok(Verdict::None("dv-kubernetes is not linked".into()))
    }
}
