//! Counts cases, and shows the mismatches worth reading.

use std::collections::BTreeSet;
use std::fmt;

use crate::{Answer, Case, Mismatch};

const MISMATCHES_SHOWN: usize = 10;

/// What a run has covered and found.
#[derive(Debug, Default)]
pub struct Tally {
    /// Inputs that were tried.
    pub cases: u64,
    /// Those that were updates.
    pub updates: u64,
    /// Those with at least one error.
    pub invalid: u64,
    /// Those that could not be decoded, parsed or compiled.
    pub refused: u64,
    /// Inputs that dv left unchecked or that no server could be asked. They are not among `cases`.
    pub unjudged: u64,
    /// Those on which dv was wrong.
    pub mismatches: Vec<Mismatch>,
}

impl Tally {
    pub(crate) fn count(&mut self, is_refused: bool) {
        self.cases += 1;
        self.refused += u64::from(is_refused);
    }

    pub(super) fn compare(&mut self, case: Case, expected: &Answer, actual: Answer) {
        let is_right = actual.agrees_with(expected);
        self.record(case, expected, actual, is_right);
    }

    pub(crate) fn record(&mut self, case: Case, expected: &Answer, actual: Answer, is_right: bool) {
        self.count(matches!(expected, Answer::Undecodable(_)));
        self.updates += u64::from(case.old.is_some());
        self.invalid += u64::from(!expected.errors().is_empty());
        if !is_right {
            self.mismatches.push(Mismatch { case, expected: expected.clone(), actual });
        }
    }
}

impl fmt::Display for Tally {
    /// The smallest mismatch of each sort, which is as good as shrinking when cases are this cheap.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cases, updates, invalid, refused, unjudged, mismatches } = self;
        let mut examples: Vec<_> =
            mismatches.iter().map(|one| (one.to_string(), sort_of(one))).collect();
        examples.sort_by_key(|(text, _)| text.len());
        let mut sorts = BTreeSet::new();
        for (text, _) in
            examples.iter().filter(|(_, sort)| sorts.insert(sort)).take(MISMATCHES_SHOWN)
        {
            writeln!(f, "{text}")?;
        }
        write!(f, "{} mismatches in {cases} cases ", mismatches.len())?;
        write!(f, "({updates} updates, {invalid} invalid, {refused} refused)")?;
        if *unjudged > 0 {
            write!(f, ", besides {unjudged} that could not be compared")?;
        }
        Ok(())
    }
}

/// What mismatches with one cause tend to share: a decoder's complaint, or else their type.
fn sort_of(mismatch: &Mismatch) -> String {
    let text = match (&mismatch.expected, &mismatch.actual) {
        (Answer::Undecodable(reason), _) | (_, Answer::Undecodable(reason)) => reason,
        _ => return mismatch.case.ty.clone(),
    };
    text.chars().filter(char::is_ascii_alphabetic).collect()
}
