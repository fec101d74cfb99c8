//! Labels, annotations and label selectors, wherever they stand apart from an object's own metadata.

use super::formats::{LABEL_KEY, LABEL_VALUE};
use super::lowercase::admits_lowercased;
use crate::language::{Bytes, Cond, Format, Handle, Invalid, Node, Scope, Table};

const ANNOTATION_KEY: Format = Format::of_bytes(LABEL_KEY.noun, |key| {
    LABEL_KEY.admits_bytes(key)
        || str::from_utf8(key).is_ok_and(|key| admits_lowercased(LABEL_KEY, key))
});

impl Table<'_> {
    /// The field is a map of labels.
    #[track_caller]
    pub(crate) fn labels(&self, path: &'static str) {
        self.field(path).keys().format(LABEL_KEY);
        self.field(path).each().format(LABEL_VALUE).reported_at_list();
    }

    /// The field is a map of annotations.
    #[track_caller]
    pub(crate) fn annotations(&self, path: &'static str) {
        self.field(path).keys().format(ANNOTATION_KEY);
        self.field(path).optional().within_256_kib();
    }
}

/// A `LabelSelector`.
pub(crate) fn selector(t: &Table<'_>) {
    lenient_selector(t, &false.into());
}

/// A `LabelSelector` whose expressions may have malformed values where `tolerates_values` holds.
pub(crate) fn lenient_selector(t: &Table<'_>, tolerates_values: &Cond) {
    t.labels("matchLabels");
    t.field("matchExpressions[]").rules(|t| requirement(t, tolerates_values));
}

/// A `LabelSelectorRequirement`.
pub(crate) fn requirement(t: &Table<'_>, tolerates_values: &Cond) {
    t.field("key").format(LABEL_KEY);
    t.field("operator").one_of(["In", "NotIn", "Exists", "DoesNotExist"]).reported_as(Invalid);
    t.field("values").required().when(t.is_one_of("operator", ["In", "NotIn"]));
    t.field("values").forbidden().when(t.is_one_of("operator", ["Exists", "DoesNotExist"]));
    t.field("values[]").format(LABEL_VALUE).unless(tolerates_values);
}

impl Scope<'_> {
    /// One of the old object's selectors had a malformed value, which an update may therefore keep.
    /// The path ends in `.matchExpressions[].values[]`.
    #[track_caller]
    pub(crate) fn had_malformed_value(&self, path: &'static str) -> Cond {
        self.any_old(path, "is malformed", |value| !LABEL_VALUE.fits(value))
    }
}

/// Reads `LabelSelector`s, for the rules that match one against labels.
#[derive(Clone, Copy)]
pub(crate) struct Matcher {
    labels: Handle,
    expressions: Handle,
    key: Handle<Bytes>,
    operator: Handle<Bytes>,
    values: Handle,
}

impl Matcher {
    /// `selector` is the [scope](Scope::scope) of any `LabelSelector` of the kind.
    pub(crate) fn new(selector: Scope<'_>) -> Self {
        Self {
            labels: selector.handle("matchLabels"),
            expressions: selector.handle("matchExpressions"),
            key: selector.bytes("matchExpressions[].key"),
            operator: selector.bytes("matchExpressions[].operator"),
            values: selector.handle("matchExpressions[].values"),
        }
    }

    /// Whether the selector has no terms, and so matches everything unless it is nil.
    pub(crate) fn is_empty(&self, selector: &Node<'_, '_>) -> bool {
        !selector.has(self.labels) && !selector.has(self.expressions)
    }

    /// Whether every term is well formed, so that the server can use the selector at all.
    pub(crate) fn is_usable(&self, selector: &Node<'_, '_>) -> bool {
        let has = |format: Format, value| format.admits_value(selector.cx.reader, value);
        let labels = selector.get(self.labels).entries();
        labels.iter().all(|label| has(LABEL_KEY, &label.key) && has(LABEL_VALUE, &label.value))
            && selector.items(self.expressions).all(|term| {
                let takes_values = match term.get(self.operator) {
                    b"In" | b"NotIn" => true,
                    b"Exists" | b"DoesNotExist" => false,
                    _ => return false,
                };
                LABEL_KEY.admits_bytes(term.get(self.key))
                    && takes_values == term.has(self.values)
                    && term.get(self.values).items().iter().all(|it| has(LABEL_VALUE, it))
            })
    }

    /// Whether a usable selector matches a map of labels. A nil selector matches nothing.
    pub(crate) fn matches<'a>(&self, selector: &Node<'_, 'a>, labels: &Node<'_, 'a>) -> bool {
        let label = |key| labels.value.get(key).map(|value| value.as_str().unwrap_or_default());
        selector.is_set()
            && selector
                .get(self.labels)
                .entries()
                .iter()
                .all(|it| label(it.key) == it.value.as_str())
            && selector.items(self.expressions).all(|term| {
                let value = label(term.get(self.key.any()));
                let is_listed =
                    || term.items(self.values).any(|listed| Some(listed.bytes()) == value);
                match term.get(self.operator) {
                    b"In" => is_listed(),
                    b"NotIn" => !is_listed(),
                    operator => value.is_some() == (operator == b"Exists"),
                }
            })
    }
}
