//! Node selectors, which Pods, volumes and devices use to say where they can be.

use crate::common::formats::{DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE};
use crate::language::{Cond, Invalid, Required, Table};

/// A `NodeSelector`, whose label values may be malformed where `tolerates_values` holds.
pub(crate) fn node_selector(t: &Table<'_>, tolerates_values: &Cond) {
    t.field("nodeSelectorTerms").required().each().rules(|t| term(t, tolerates_values));
}

/// A `NodeSelectorTerm`.
pub(crate) fn term(t: &Table<'_>, tolerates_values: &Cond) {
    t.field("matchExpressions[]").rules(|t| label_requirement(t, tolerates_values));
    t.field("matchFields[]").rules(field_requirement);
}

/// A `NodeSelectorRequirement` on a label.
pub(crate) fn label_requirement(t: &Table<'_>, tolerates_values: &Cond) {
    let operator = |names: [&'static str; 2]| t.is_one_of("operator", names);
    let operators = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
    t.field("key").format(LABEL_KEY);
    t.field("operator").one_of(operators).reported_as(Invalid);
    t.field("values").required().when(operator(["In", "NotIn"]));
    t.field("values").forbidden().when(operator(["Exists", "DoesNotExist"]));
    t.field("values").count(1, 1).reported_as(Required).when(operator(["Gt", "Lt"]));
    t.field("values[]").format(LABEL_VALUE).unless(tolerates_values);
}

/// A `NodeSelectorRequirement` on a field.
pub(crate) fn field_requirement(t: &Table<'_>) {
    t.field("key").one_of(["metadata.name"]).reported_as(Invalid);
    t.field("operator").one_of(["In", "NotIn"]).reported_as(Invalid);
    t.field("values").count(1, 1).reported_as(Required).when(t.clean("operator"));
    t.field("values[]").format(DNS_SUBDOMAIN).when(t.is("key", "metadata.name"));
}
