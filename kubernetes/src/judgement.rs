//! All that there is to say about one object, for tools that report more than yes or no.

use ahash::AHashMap;
use dv_engine::{DecodeError, Validated, Violation};
use serde::Serialize;

/// What would fail because of a finding, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Consequence {
    /// Getting the object, and listing its resource.
    Reads,
    /// Every update of the object, even one that only adds a label.
    Updates,
    /// Creating the object, and edits to the field. Other updates go through.
    Edits,
    /// Server-side apply.
    Apply,
    /// Nothing.
    None,
    /// Not known, since the object was not checked.
    Unknown,
}

impl Consequence {
    /// Whether the server refuses something.
    pub fn blocks(self) -> bool {
        self <= Self::Edits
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
            let Violation { kind, field, .. } = &objection.violation;
            if !is_tag(objection) && objection.consequence.blocks() {
                twins.entry((*kind, &**field)).or_default().push(at);
            }
        }
        let tags = self.objections.iter().enumerate().filter(|(_, it)| is_tag(it));
        let pairs: Vec<_> = tags
            .filter_map(|(at, tag)| {
                Some((at, twins.get_mut(&(tag.violation.kind, &*tag.violation.field))?.pop()?))
            })
            .collect();
        let mut is_kept = vec![true; self.objections.len()];
        for (tag, twin) in pairs {
            let worse = self.objections[tag].consequence.min(self.objections[twin].consequence);
            (self.objections[tag].consequence, is_kept[twin]) = (worse, false);
        }
        let mut is_kept = is_kept.into_iter();
        self.objections.retain(|_| is_kept.next().unwrap_or(true));
    }
}
