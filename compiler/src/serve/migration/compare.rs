//! Compares hand-written errors with those of alpha and beta rules, as upstream's
//! `gatherDeclarativeValidationMismatches` does.

use std::collections::HashSet;

use dv_engine::{Lifecycle, Violation, ViolationKind};

use super::{Handwritten, Normalize};

/// What two errors must share in order to match: type, path and origin.
type Key = (ViolationKind, String, String);

/// An Invalid error with no origin is too vague to match anything.
pub(super) fn key(violation: &Violation) -> Option<Key> {
    let Violation { kind, field, origin, .. } = violation;
    (*kind != ViolationKind::Invalid || !origin.is_empty())
        .then(|| (*kind, field.clone(), origin.to_string()))
}

pub(super) enum Mismatch<'v> {
    /// A covered hand-written error that no rule found.
    Unmatched(&'v Violation),
    /// An alpha or beta rule's error that no covered one matches.
    Extra(&'v Violation),
}

impl Mismatch<'_> {
    pub(super) fn describe(&self, beta_is_enforced: bool) -> String {
        let (finder, Violation { kind, field, origin, lifecycle, .. }) = match self {
            Self::Unmatched(violation) => ("hand-written", violation),
            Self::Extra(violation) => ("declarative", violation),
        };
        let advice = match beta_is_enforced && *lifecycle != Lifecycle::Alpha {
            true => "turn DeclarativeValidationBeta off to let hand-written validation decide",
            false => "hand-written validation decides, so requests are not affected",
        };
        format!(
            "only {finder} validation found {} at {field:?} with origin {origin:?}; {advice}",
            kind.name()
        )
    }
}

pub(super) struct Comparison<'m> {
    pub(super) normalize: Option<&'m Normalize>,
    /// A short-circuiting error matches any error beneath its path.
    pub(super) beneath: bool,
}

impl Comparison<'_> {
    fn paths(&self, violation: &Violation) -> impl Iterator<Item = String> + use<> {
        let normalized = self.normalize.and_then(|normalize| normalize(&violation.field));
        [violation.field.clone()].into_iter().chain(normalized)
    }

    /// The keys of the errors that `violation` matches.
    pub(super) fn keys(&self, violation: &Violation) -> impl Iterator<Item = Key> + use<> {
        let key = key(violation);
        self.paths(violation)
            .filter_map(move |path| key.clone().map(|(kind, _, origin)| (kind, path, origin)))
    }

    pub(super) fn mismatches<'v>(
        &self,
        handwritten: &'v [Handwritten],
        declarative: &'v [Violation],
    ) -> Vec<Mismatch<'v>> {
        let staged =
            declarative.iter().filter(|violation| violation.lifecycle != Lifecycle::Stable);
        let found: HashSet<_> = staged.clone().flat_map(|violation| self.keys(violation)).collect();
        let gates = staged.clone().filter(|violation| self.beneath && violation.short_circuit);
        let gates: HashSet<_> = gates.flat_map(|violation| self.paths(violation)).collect();
        let (mut seen, mut covered, mut mismatches) = (HashSet::new(), HashSet::new(), Vec::new());
        for error in handwritten {
            let Handwritten { violation, .. } = error;
            if self.keys(violation).any(|key| seen.contains(&key)) {
                continue;
            }
            seen.extend(key(violation));
            let mut ancestors =
                violation.field.match_indices(['.', '[']).map(|(end, _)| &violation.field[..end]);
            let is_found = key(violation).is_some_and(|key| found.contains(&key))
                || ancestors.any(|ancestor| gates.contains(ancestor));
            if error.covered {
                covered.extend(key(violation));
                mismatches.extend((!is_found).then_some(Mismatch::Unmatched(violation)));
            }
        }
        let extra =
            staged.filter(|violation| !self.keys(violation).any(|key| covered.contains(&key)));
        mismatches.extend(extra.map(Mismatch::Extra));
        mismatches
    }
}
