//! Puts batches to both sides, from a seed or from libFuzzer.

use std::cell::RefCell;

use anyhow::Result;

use super::{Batch, Comparison, Generator, Oracle, Selection, Subject, Tally};
use crate::{Choices, seeded_bytes};

/// A few hundred cases.
const BATCH_BYTES: usize = 1 << 14;

impl Generator {
    /// Batches from `seed` that hold `cases` cases in all.
    pub fn batches(&self, cases: u64, seed: u64) -> impl Iterator<Item = Batch> {
        let (mut left, mut seeds) = (cases as usize, fastrand::Rng::with_seed(seed));
        std::iter::from_fn(move || {
            let mut batch = (left > 0).then(|| {
                self.batch(&mut Choices::new(&seeded_bytes(seeds.u64(..), BATCH_BYTES)))
            })?;
            batch.cases.truncate(left);
            left -= batch.cases.len();
            Some(batch)
        })
    }
}

/// The oracle and dv, for one release.
pub struct Sides {
    /// Upstream.
    pub oracle: Oracle,
    pub(super) subject: Subject,
    pub(super) comparison: Comparison,
}

impl Sides {
    /// Sets dv beside an oracle.
    pub fn new(oracle: Oracle) -> Result<Self> {
        Ok(Self {
            subject: Subject::new(oracle.release())?,
            oracle,
            comparison: Comparison::new()?,
        })
    }

    /// Compares the two on every case.
    pub fn run(&mut self, batches: impl IntoIterator<Item = Batch>) -> Result<Tally> {
        let mut tally = Tally::default();
        for batch in batches {
            for (case, reply) in batch.cases.iter().zip(self.oracle.ask(&batch)?) {
                let actual =
                    self.subject.judge(&batch.gates, reply.transcoded.as_ref().unwrap_or(case))?;
                tally.compare(
                    &self.comparison,
                    &batch.gates,
                    case,
                    &reply.verdict.within_reach(),
                    &actual,
                );
            }
        }
        Ok(tally)
    }
}

/// libFuzzer's way in: prepares both sides once, and panics on a mismatch.
pub fn fuzz(bytes: &[u8]) {
    fn prepare() -> Result<(Generator, Sides)> {
        let mut oracle = Oracle::new()?;
        Ok((Generator::new(&mut oracle, Selection::default())?, Sides::new(oracle)?))
    }
    thread_local!(static PREPARED: RefCell<(Generator, Sides)> = prepare().expect("the target can be prepared").into());
    PREPARED.with_borrow_mut(|(generator, sides)| {
        sides
            .run([generator.batch(&mut Choices::new(bytes))])
            .expect("the harness works")
            .assert_clean();
    });
}
