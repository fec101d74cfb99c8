//! What the workloads that roll out new templates have in common.

use crate::common::formats::PERCENT;
use crate::language::{Cond, Edits, IntOrText, Invalid, Node, Row, Scope, Table};

impl Row<'_, '_> {
    /// The value is a number of Pods, or a percentage of them.
    #[track_caller]
    pub(crate) fn pods(self) -> Self {
        self.holds("must be 0 or more, or a percentage such as '25%'", |it| {
            match it.int_or_text() {
                IntOrText::Int(count) => count >= 0,
                IntOrText::Text(text) => PERCENT.admits(text),
            }
        })
    }

    #[track_caller]
    pub(crate) fn at_most_all(self) -> Self {
        self.holds("must not be more than 100%", |it| match it.int_or_text() {
            IntOrText::Text(text) if PERCENT.admits(text) => {
                text.trim_end_matches('%').parse().is_ok_and(|it: u8| it <= 100)
            }
            _ => true,
        })
    }
}

/// The server reads text that is neither a percentage nor a number as 0.
pub(super) fn is_some(pods: &Node<'_, '_>) -> bool {
    match pods.int_or_text() {
        IntOrText::Int(count) => count != 0,
        IntOrText::Text(text) => {
            let digits = text.strip_suffix('%').or(text.strip_prefix(['+', '-'])).unwrap_or(text);
            digits.bytes().all(|it| it.is_ascii_digit()) && digits.bytes().any(|it| it != b'0')
        }
    }
}

pub(super) fn allows_some(t: &Scope<'_>, field: &'static str) -> Cond {
    t.any(field, "is more than 0", is_some)
}

/// In a status, the count of revisions whose hashes have collided.
pub(super) fn collision_count(t: &Table<'_>) {
    t.field("collisionCount")
        .min(0)
        .holds("must not decrease", |it| it.old_value.is_nil() || it.int() >= it.old().int())
        .required()
        .when(t.had("collisionCount"))
        .reported_as(Invalid);
}

/// The annotation holds a field that the version lacks, and the server cannot decode a bad one.
pub(super) fn numeric_annotation(e: &Edits<'_>, key: &'static str, may_be_empty: bool) {
    let annotations = e.handle("metadata.annotations");
    e.edit(move |it| {
        let text = it.lookup(annotations, key).filter(|text| !(may_be_empty && text.is_empty()));
        if text.is_some_and(|text| text.parse::<i64>().is_err()) {
            it.at(annotations).entry(key).invalid("must be an integer");
        }
    });
}
