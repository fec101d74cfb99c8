//! All that there is to say about one object, for tools that report more than yes or no.

use ahash::{AHashMap, AHashSet};
use dv_engine::{DecodeError, Validated, Verdict, Violation, ViolationKind};
use serde::Serialize;

/// How many violations of each sort are kept for one object.
pub const MAX_VIOLATIONS: usize = 10_000;

/// The origin of the violation for an unknown field.
pub(crate) const UNKNOWN_FIELD: &str = "unknown-field";

/// What would fail because of a finding, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Consequence {
    /// Getting the object, and listing its resource.
    Reads,
    /// Keeping a field: the release no longer has it, and drops it without a word.
    Data,
    /// Every update of the object, even one that only adds a label.
    Updates,
    /// Creating the object, and edits to the field. Other updates go through.
    Edits,
    /// Making Pods from the object's template, though the object itself is accepted.
    Pods,
    /// Server-side apply.
    Apply,
    /// Nothing.
    None,
    /// Not known, since the object was not checked.
    Unknown,
}

impl Consequence {
    /// Whether the server refuses or loses something.
    pub fn blocks(self) -> bool {
        self <= Self::Pods
    }
}

/// A rule that an object breaks, and what follows from that.
#[derive(Clone, Debug)]
pub struct Objection {
    /// The broken rule.
    pub violation: Violation,
    /// What the server refuses because of it.
    pub consequence: Consequence,
}

/// What was found in an object that could be read.
#[derive(Debug)]
pub struct Judgement<'a> {
    /// Each broken rule. A tag and its hand-written twin are both here until they are [merged](Self::merge_twins).
    pub objections: Vec<Objection>,
    /// Why some rules could not be evaluated. The object is not known to be valid unless this is empty.
    pub unchecked: Vec<String>,
    /// There were more violations than the limit.
    pub truncated: bool,
    /// The object, with its defaults.
    pub object: Validated<'a>,
}

/// Why the server cannot read an object.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// Its bytes are not an object of its kind, or are past a limit.
    #[error(transparent)]
    Undecodable(#[from] DecodeError),
    /// It decodes, but the server cannot convert this field to the form that it works with.
    #[error("{} {}", .0.field, .0.detail)]
    Unconvertible(Box<Violation>),
}

impl Judgement<'_> {
    /// Makes one objection of a tag and a hand-written rule that found the same fault. It keeps the
    /// tag's words and the worse consequence.
    pub fn merge_twins(&mut self) {
        let is_tag = |objection: &Objection| objection.violation.rule.check == "tag";
        if !self.objections.iter().any(is_tag) {
            return;
        }
        let mut twins: AHashMap<_, Vec<usize>> = AHashMap::new();
        for (at, objection) in self.objections.iter().enumerate().rev() {
            if !is_tag(objection) && objection.consequence.blocks() {
                twins.entry(objection.place()).or_default().push(at);
            }
        }
        let tags = self.objections.iter().enumerate().filter(|(_, it)| is_tag(it));
        let pairs: Vec<_> =
            tags.filter_map(|(at, tag)| Some((at, twins.get_mut(&tag.place())?.pop()?))).collect();
        let mut is_kept = vec![true; self.objections.len()];
        for (tag, twin) in pairs {
            let worse = self.objections[tag].consequence.min(self.objections[twin].consequence);
            (self.objections[tag].consequence, is_kept[twin]) = (worse, false);
        }
        let mut is_kept = is_kept.into_iter();
        self.objections.retain(|_| is_kept.next().unwrap_or(true));
    }
}

impl Objection {
    /// What makes two objections the same fault.
    fn place(&self) -> (ViolationKind, &str) {
        (self.violation.kind, &self.violation.field)
    }
    /// Whether it is about something other than the request itself, which the server accepts.
    pub(crate) fn is_advice(&self) -> bool {
        matches!(self.violation.rule.check, "pods" | "deprecation" | "list-key")
            || self.consequence == Consequence::Data
    }
}

impl<'a> Judgement<'a> {
    #[inline]
    pub(crate) fn of_valid(object: Validated<'a>) -> Self {
        Self { objections: Vec::new(), unchecked: Vec::new(), truncated: false, object }
    }
    #[inline]
    pub(crate) fn of(
        verdict: Verdict<'a>,
        consequence: impl Fn(&Violation) -> Consequence,
    ) -> Self {
        let Verdict { violations, unchecked, truncated, object, .. } = verdict;
        let weigh = |violation| Objection { consequence: consequence(&violation), violation };
        // A dual-stack Node has two addresses of each type, although the type is its list's key.
        let is_ordinary = |it: &Violation| {
            it.rule.check == "list-key" && it.field.starts_with("status.addresses[")
        };
        let objections = match violations.is_empty() {
            true => Vec::new(),
            false => violations.into_iter().filter(|it| !is_ordinary(it)).map(weigh).collect(),
        };
        Self { objections, unchecked, truncated, object }
    }

    /// Whether the server would refuse something.
    #[inline]
    pub fn is_refused(&self) -> bool {
        self.objections.iter().any(|it| it.consequence.blocks() && !it.is_advice())
    }

    /// Takes in what the server said to an update that changed nothing. The faults that refused it
    /// block every update. Those that only that update found are added if the object is stored.
    pub(crate) fn learn_from_relabel(&mut self, mut relabel: Judgement<'_>, is_stored: bool) {
        relabel.objections.retain(|it| it.consequence.blocks() && !it.is_advice());
        relabel.objections.retain(|it| it.violation.origin != UNKNOWN_FIELD);
        relabel.objections.iter_mut().for_each(|it| it.consequence = Consequence::Updates);
        let refusing: AHashSet<_> = relabel.objections.iter().map(Objection::place).collect();
        for objection in
            self.objections.iter_mut().filter(|it| it.consequence.blocks() && !it.is_advice())
        {
            if refusing.contains(&objection.place()) {
                objection.consequence = Consequence::Updates;
            }
        }
        if is_stored {
            self.add_new(relabel);
        }
    }

    /// Adds what another request found, apart from the faults that are already known to be as bad.
    pub(crate) fn add_new(&mut self, other: Judgement<'_>) {
        let mut known = AHashMap::new();
        for objection in &self.objections {
            let worst = known.entry(objection.place()).or_insert(objection.consequence);
            *worst = objection.consequence.min(*worst);
        }
        let is_new =
            |it: &Objection| known.get(&it.place()).is_none_or(|&worst| worst > it.consequence);
        let new: Vec<_> = other.objections.into_iter().filter(is_new).collect();
        self.objections.extend(new);
        let reasons: Vec<_> =
            other.unchecked.into_iter().filter(|it| !self.unchecked.contains(it)).collect();
        self.unchecked.extend(reasons);
    }
}
