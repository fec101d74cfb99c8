//! Counts cases, and groups the mismatches by what they have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Write;

use anyhow::Result;

use super::replay::Example;
use super::{Case, Comparison, Difference, Gates, Verdict};
use crate::reference;

/// What a run has covered and found.
#[derive(Default)]
pub struct Tally {
    /// Cases by [`Operation`](super::Operation).
    operations: [u64; 3],
    /// Cases that upstream refuses.
    pub refused: u64,
    /// Cases that no server could be asked. They count for nothing else.
    impossible: u64,
    /// Cases that one side accepts and the other refuses.
    pub wrong_verdicts: u64,
    /// Cases that both refuse, for different fields or types of fault.
    pub wrong_faults: u64,
    groups: BTreeMap<String, Group>,
}

struct Group {
    cases: u64,
    wrong_verdicts: u64,
    /// The fewer differences, slips and bytes, the easier an example is to read.
    cost: (usize, usize, usize),
    difference: Difference,
    gates: Gates,
    case: Case,
}

impl Tally {
    /// Counts a case, and its differences if it has any.
    pub fn compare(
        &mut self,
        comparison: &Comparison,
        gates: &Gates,
        case: &Case,
        expected: &Verdict,
        actual: &Verdict,
    ) {
        if matches!(expected, Verdict::None(_)) {
            self.impossible += 1;
            return;
        }
        self.operations[case.operation as usize] += 1;
        self.refused += u64::from(expected.is_refusal());
        let differences = comparison.differences(&case.kind, expected, actual);
        let is_verdict_wrong = Comparison::is_verdict_wrong(expected, actual);
        self.wrong_verdicts += u64::from(is_verdict_wrong);
        self.wrong_faults += u64::from(!is_verdict_wrong && !differences.is_empty());
        let cost = (
            differences.len(),
            case.slips.len(),
            case.object.0.len() + case.old.0.len() + 8 * gates.len(),
        );
        let mut counted = BTreeSet::new();
        for difference in differences {
            let signature =
                format!("{} {:?} {}", case.kind, case.operation, difference.signature());
            if !counted.insert(signature.clone()) {
                continue;
            }
            let example = |cases, wrong_verdicts| {
                let (difference, gates, case) = (difference.clone(), gates.clone(), case.clone());
                Group { cases, wrong_verdicts, cost, difference, gates, case }
            };
            let group = self.groups.entry(signature).or_insert_with(|| example(0, 0));
            if cost < group.cost {
                *group = example(group.cases, group.wrong_verdicts);
            }
            group.cases += 1;
            group.wrong_verdicts += u64::from(is_verdict_wrong);
        }
    }

    /// Whether the two sides agreed on everything.
    pub fn is_clean(&self) -> bool {
        self.groups.is_empty()
    }

    /// Panics with the report unless the two sides agreed on everything.
    pub fn assert_clean(&self) {
        let mut report = Vec::new();
        self.report(10, "", &mut report).expect("the examples can be saved");
        assert!(self.is_clean(), "{}", String::from_utf8_lossy(&report));
    }

    /// The number of cases that were compared.
    pub fn cases(&self) -> u64 {
        self.operations.iter().sum()
    }

    /// Shows the most frequent groups whose signature holds `filter`, and saves an example of each.
    pub fn report(&self, top: usize, filter: &str, out: &mut impl Write) -> Result<()> {
        let mut groups: Vec<_> =
            self.groups.iter().filter(|(signature, _)| signature.contains(filter)).collect();
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.cases));
        let folder = reference::scratch()?.join("mismatches");
        std::fs::create_dir_all(&folder)?;
        for (number, (signature, group)) in (1..).zip(groups.into_iter().take(top)) {
            let Group { cases, wrong_verdicts, difference, gates, case, .. } = group;
            let file = folder.join(format!("{number}.json"));
            Example::new(gates, case, &difference.signature())?.save(&file)?;
            writeln!(out, "#{number} {signature}: {cases} cases, {wrong_verdicts} wrong verdicts")?;
            writeln!(out, "    {}", super::case::abridged(&difference.fault.message))?;
            let encoding = if case.protobuf { "; protobuf" } else { "" };
            let gates = if gates.is_empty() { "" } else { "; gates" };
            writeln!(out, "    {}{encoding}{gates}", case.slips.join("; "))?;
        }
        if !self.is_clean() {
            writeln!(
                out,
                "Examples are in {}. To shrink and show one: server replay NUMBER",
                folder.display()
            )?;
        }
        Ok(writeln!(out, "{self}")?)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operations, refused, impossible, wrong_verdicts, wrong_faults, groups } = self;
        let ([creates, updates, statuses], cases) = (operations, self.cases());
        write!(f, "{wrong_verdicts} wrong verdicts and {wrong_faults} other mismatches, ")?;
        write!(f, "of {} signatures, in {cases} cases ({creates} creates, ", groups.len())?;
        write!(f, "{updates} updates, {statuses} status updates; {refused} refused; ")?;
        write!(f, "{impossible} more that no server could be asked)")
    }
}
