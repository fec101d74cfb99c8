//! Groups findings by cause as they stream by.

mod lineage;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ahash::AHashSet;
use dv_engine::PathStep;
use serde::Serialize;

use self::lineage::Lineage;
pub(crate) use self::lineage::brood_of;
use crate::finding::{Check, Consequence, Finding, Flagged, Problem, Subject};

/// Enough for one cause to fill the text report.
const EXAMPLES_PER_CAUSE: usize = 40;

/// The findings that one rule or reason accounts for in one kind.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// What they have in common.
    #[serde(flatten)]
    pub id: CauseId,
    /// How many objects, or replayed updates, have them.
    pub objects: u64,
    /// How many findings there are.
    pub findings: u64,
    /// How many of those only repeat a fault of the object's controller.
    #[serde(skip_serializing_if = "is_zero")]
    pub inherited: u64,
    /// How many objects have those.
    #[serde(skip)]
    inheriting_objects: u64,
    /// How many objects of each kind repeat this cause's faults.
    #[serde(skip)]
    pub(crate) heirs: BTreeMap<String, u64>,
    /// The first few findings that are not inherited.
    #[serde(skip)]
    pub(crate) examples: Vec<Example>,
    /// The name of the field at fault and that of its holder, if all findings agree on them.
    #[serde(skip)]
    pub(crate) field_names: [Option<String>; 2],
    /// The number of the object that was counted last.
    #[serde(skip)]
    last_object: u64,
}

fn is_zero(n: &u64) -> bool {
    *n == 0
}

/// What tells one [`Cause`] from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CauseId {
    /// What would fail.
    pub consequence: Consequence,
    /// The first release that has the findings, if the baseline is an earlier one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// The objects' kind, if known.
    pub kind: String,
    /// The check, for violations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The rule's text, or the reason for being unchecked. Empty for undecodable objects.
    pub text: String,
    /// Where the rule was written.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub at: String,
    /// The name by which a waiver refers to the rule.
    pub rule_id: String,
    /// The findings come from updates.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub update: bool,
}

/// A finding, which may stand for the same one in other objects of the same controller.
#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub(crate) subject: Subject,
    pub(crate) finding: Finding,
    pub(crate) objects: u64,
}

impl CauseId {
    pub(crate) fn of(subject: &Subject, finding: &Finding) -> Self {
        let (check, text, at) = match &finding.problem {
            Problem::Violation(it) => (Some(it.check), it.rule.text.clone(), it.rule_position()),
            Problem::Undecodable(_) => (None, String::new(), String::new()),
            Problem::Unchecked { reason, .. } => (None, reason.clone(), String::new()),
        };
        Self {
            consequence: finding.consequence,
            since: finding.since.clone(),
            kind: subject.kind.clone(),
            check,
            text,
            at,
            rule_id: finding.rule_id(),
            update: subject.is_update,
        }
    }
}

impl Cause {
    fn new(id: CauseId, first: &Finding) -> Self {
        let field_names = field_names(first).map(|name| name.map(str::to_owned));
        let (objects, findings, inherited, inheriting_objects, heirs, examples, last_object) =
            Default::default();
        Self {
            id,
            objects,
            findings,
            inherited,
            inheriting_objects,
            heirs,
            examples,
            field_names,
            last_object,
        }
    }

    /// How many findings are more than a repeat of a controller's.
    pub fn own_findings(&self) -> u64 {
        self.findings - self.inherited
    }

    /// How many objects have those.
    pub(crate) fn own_objects(&self) -> u64 {
        (self.objects - self.inheriting_objects).max(1)
    }

    fn add_example(&mut self, example: impl FnOnce() -> Example) {
        if self.examples.len() < EXAMPLES_PER_CAUSE {
            self.examples.push(example());
        }
    }
}

impl Example {
    fn of(subject: &Subject, finding: &Finding) -> Self {
        Self { subject: subject.clone(), finding: finding.clone(), objects: 1 }
    }
}

/// `image` and `containers` of `spec.containers[0].image`.
fn field_names(finding: &Finding) -> [Option<&str>; 2] {
    let steps = finding.breach().into_iter().flat_map(|breach| breach.path.steps());
    steps.fold([None, None], |names, step| match step {
        PathStep::Field(name) => [Some(name), names[0]],
        _ => names,
    })
}

#[derive(Default)]
pub(crate) struct Causes {
    positions: BTreeMap<CauseId, usize>,
    causes: Vec<Cause>,
    lineage: Lineage,
    objects: u64,
}

impl Causes {
    pub(crate) fn add(&mut self, Flagged { subject, findings }: &Flagged) {
        self.objects += 1;
        for finding in findings.iter().filter(|finding| finding.waiver().is_none()) {
            let at =
                *self.positions.entry(CauseId::of(subject, finding)).or_insert_with_key(|id| {
                    self.causes.push(Cause::new(id.clone(), finding));
                    self.causes.len() - 1
                });
            let cause = &mut self.causes[at];
            let is_new = std::mem::replace(&mut cause.last_object, self.objects) != self.objects;
            cause.findings += 1;
            cause.objects += u64::from(is_new);
            for (common, own) in cause.field_names.iter_mut().zip(field_names(finding)) {
                common.take_if(|common| Some(&**common) != own);
            }
            if !self.lineage.defers(subject, finding, at, is_new) {
                cause.add_example(|| Example::of(subject, finding));
            }
        }
    }

    /// The causes, worst first and within one consequence the earliest and most widespread first,
    /// and the [broods](brood_of) whose findings are inherited.
    pub(crate) fn finish(mut self) -> (Vec<Cause>, AHashSet<u64>) {
        let inherited = self.lineage.settle(&mut self.causes);
        let rank = |it: &Cause| (it.id.consequence, it.id.since.clone(), Reverse(it.objects));
        self.causes.sort_by_cached_key(|cause| (rank(cause), cause.id.clone()));
        (self.causes, inherited)
    }
}
