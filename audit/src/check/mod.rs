//! From one object's bytes to its findings.
//!
//! Each worker has a [`Checker`]. It finds the object's type ([`stored`], [`document`]), looks up
//! what the [`servers`] say about that type ([`catalog`], [`crds`]), puts the object to them
//! ([`judge`], [`side`]), keeps what is new ([`baseline`]), and words the result without what must
//! stay hidden ([`disclose`], [`manager`]). An object with no finding costs no allocation.
//! Some objects tell of other things: a [`helm`] release, or the [`skew`] between components.

mod baseline;
mod catalog;
mod crds;
mod disclose;
mod document;
mod helm;
mod judge;
mod kinds;
mod manager;
mod object;
mod servers;
mod side;
mod skew;
mod stored;
mod type_name;

use std::collections::BTreeMap;

pub(crate) use self::catalog::Catalog;
use self::catalog::Targets;
pub(crate) use self::document::Old;
use self::judge::Judge;
use crate::encryption::Sealed;
use crate::finding::{Flagged, Problem};
use crate::summary::{Counts, History, KeyCount, KindCount, Summary};

/// What became of one key or document.
enum Outcome {
    Filtered,
    Foreign,
    Clean,
    Flagged(Box<Flagged>),
}

/// One worker's scratch space and running totals.
pub(crate) struct Checker<'a> {
    catalog: &'a Catalog<'a>,
    targets: Targets,
    judge: Judge<'a>,
    /// For the decrypted object, and for the revision before it.
    plaintext: [Vec<u8>; 2],
    counts: Counts,
    history: History,
    /// How many values there are under each label.
    encrypted: BTreeMap<String, u64>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(catalog: &'a Catalog<'a>) -> Self {
        let (targets, plaintext, counts, history, encrypted) = Default::default();
        let judge = Judge::new(catalog);
        Self { catalog, targets, judge, plaintext, counts, history, encrypted }
    }

    /// Counts an outcome, and gives its findings if it has any.
    fn count(&mut self, outcome: Outcome) -> Option<Box<Flagged>> {
        let counts = &mut self.counts;
        let (count, flagged) = match outcome {
            Outcome::Filtered => (&mut counts.filtered, None),
            Outcome::Foreign => (&mut counts.foreign, None),
            Outcome::Clean => (&mut counts.checked, None),
            Outcome::Flagged(flagged) => {
                let problems = || flagged.findings.iter().map(|finding| &finding.problem);
                let count = if problems().any(|p| matches!(p, Problem::Undecodable(_))) {
                    &mut counts.undecodable
                } else if problems().any(|p| matches!(p, Problem::Unchecked { .. })) {
                    &mut counts.unchecked
                } else {
                    &mut counts.checked
                };
                (count, Some(flagged))
            }
        };
        *count += 1;
        flagged
    }
}

/// Adds up the workers' totals, in an order that does not depend on who did what.
pub(crate) fn total<'a>(checkers: impl Iterator<Item = Checker<'a>>, summary: &mut Summary) {
    let mut kinds: BTreeMap<(String, String), (u64, usize)> = BTreeMap::new();
    let mut encrypted: BTreeMap<String, u64> = BTreeMap::new();
    let mut sightings = skew::Sightings::default();
    for (at, checker) in checkers.enumerate() {
        if at == 0 {
            summary.errors.extend(checker.catalog.filter_errors());
        }
        summary.counts += checker.counts;
        sightings.add(checker.judge.sightings);
        if let Some(history) = &mut summary.history {
            history.replayed += checker.history.replayed;
            history.skipped += checker.history.skipped;
        }
        for seen in checker.targets.into_seen().filter(|seen| seen.objects > 0) {
            let name = (seen.target.kind.clone(), seen.target.api_version.clone());
            let (objects, rules) = kinds.entry(name).or_default();
            *objects += seen.objects;
            *rules = seen.target.current.rule_count();
        }
        for (label, values) in checker.encrypted {
            *encrypted.entry(label).or_default() += values;
        }
    }
    summary.releases = sightings.conclude(summary.kubernetes.as_deref());
    summary.keys = summary.counts.selected() + summary.counts.filtered + summary.counts.foreign;
    for ((kind, api_version), (objects, rules)) in kinds {
        summary.kinds.push(KindCount { kind, api_version, objects, rules });
    }
    for (label, values) in encrypted {
        let (provider, key) = Sealed::split(&label);
        summary.encrypted.push(KeyCount { provider: provider.into(), key: key.into(), values });
    }
}
