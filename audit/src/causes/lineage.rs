//! Traces a fault from Pods and ReplicaSets back to the workload whose template has it.
//!
//! A controller may come before or after its objects, so nothing is decided until the end. Until
//! then a workload's fault is kept as a hash, and the objects of one controller as one example.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use ahash::{AHashMap, AHashSet};

use super::{Cause, Example};
use crate::finding::{Breach, Consequence, Finding, Subject};

/// The kinds that make other objects from a template.
const WORKLOADS: [&str; 7] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
];

/// These bound the memory. Past them, a fault is listed for each object that has it.
const MAX_BROODS: usize = 20_000;
const MAX_WORKLOAD_FAULTS: usize = 100_000;

/// From a Pod to its Deployment or CronJob. Owners may form a circle, so the climb must end.
const MAX_GENERATIONS: usize = 2;

#[derive(Default)]
pub(super) struct Lineage {
    /// By [`fault_in`] the workload.
    workload_faults: AHashMap<u64, WorkloadFault>,
    broods: Vec<Brood>,
    /// By [`brood_of`].
    positions: AHashMap<u64, usize>,
}

#[derive(Clone, Copy)]
struct WorkloadFault {
    cause: usize,
    /// The same fault in the workload's own controller, whether or not that has it.
    above: Option<u64>,
}

/// The objects of one controller that have the same finding.
struct Brood {
    id: u64,
    cause: usize,
    /// The same fault in the controller, whether or not that has it.
    above: u64,
    /// How many of the cause's objects were counted for this finding.
    counted: u64,
    example: Example,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Names a fault in the object `Kind/name`, in the same way at every depth of template.
fn fault_in(namespace: &str, object: &str, breach: &Breach) -> u64 {
    let field = breach.field.trim_start_matches("spec.jobTemplate.");
    let field = field.trim_start_matches("spec.template.");
    hash((namespace, object, field, breach.kind.name(), &breach.detail, &breach.value))
}

fn fault_above(subject: &Subject, finding: &Finding) -> Option<u64> {
    let breach = finding.breach().filter(|_| !subject.owner.is_empty() && !subject.is_update)?;
    Some(fault_in(&subject.namespace, &subject.owner, breach))
}

/// Names the objects of one controller that have this finding.
pub(crate) fn brood_of(subject: &Subject, finding: &Finding) -> Option<u64> {
    let (above, rule) = (fault_above(subject, finding)?, &finding.breach()?.rule);
    Some(hash((above, &subject.kind, finding.consequence, &finding.since, rule)))
}

/// Whether to report a controller's fault says all that there is to say of its object's.
fn implies(controller: Consequence, object: Consequence) -> bool {
    controller <= object || (controller, object) == (Consequence::Pods, Consequence::Edits)
}

impl Lineage {
    /// Notes a finding of the cause at this position. Gives true if its object has a controller,
    /// and [`settle`](Self::settle) will decide whether it is an example.
    pub(super) fn defers(
        &mut self,
        subject: &Subject,
        finding: &Finding,
        cause: usize,
        is_counted: bool,
    ) -> bool {
        let Some(breach) = finding.breach().filter(|_| !subject.is_update) else { return false };
        let above = fault_above(subject, finding);
        if WORKLOADS.contains(&&*subject.kind) && self.workload_faults.len() < MAX_WORKLOAD_FAULTS {
            let object = [&*subject.kind, &subject.name].join("/");
            let fault = fault_in(&subject.namespace, &object, breach);
            self.workload_faults.entry(fault).or_insert(WorkloadFault { cause, above });
        }
        let Some((above, id)) = above.zip(brood_of(subject, finding)) else { return false };
        let counted = u64::from(is_counted);
        match self.positions.entry(id) {
            Entry::Occupied(at) => {
                let brood = &mut self.broods[*at.get()];
                brood.counted += counted;
                brood.example.objects += 1;
            }
            Entry::Vacant(_) if self.broods.len() >= MAX_BROODS => return false,
            Entry::Vacant(at) => {
                at.insert(self.broods.len());
                let example = Example::of(subject, finding);
                self.broods.push(Brood { id, cause, above, counted, example });
            }
        }
        true
    }

    /// Folds each brood into the cause of its topmost workload that has the fault, or else makes
    /// it an example. Gives those that were folded.
    pub(super) fn settle(self, causes: &mut [Cause]) -> AHashSet<u64> {
        let mut inherited = AHashSet::new();
        for Brood { id, cause, above, counted, example } in self.broods {
            let fault = |fault: u64| self.workload_faults.get(&fault).copied();
            let ancestors = std::iter::successors(fault(above), |it| fault(it.above?));
            let ancestors: Vec<_> = ancestors.take(MAX_GENERATIONS + 1).collect();
            let source = ancestors
                .iter()
                .rev()
                .find(|it| implies(causes[it.cause].id.consequence, example.finding.consequence));
            match source.filter(|_| ancestors.len() <= MAX_GENERATIONS) {
                Some(source) => {
                    *causes[source.cause].heirs.entry(example.subject.kind).or_default() += counted;
                    causes[cause].inherited += example.objects;
                    causes[cause].inheriting_objects += counted;
                    inherited.insert(id);
                }
                None => causes[cause].add_example(|| example),
            }
        }
        inherited
    }
}
