//! Which requests a webhook or a policy applies to.

use crate::common::formats::{LABEL_KEY, PATH_SEGMENT};
use crate::common::labels::selector;
use crate::language::{Edits, Literal, Node, Row, Table};

pub(super) const OPERATIONS: &[&str] = &["*", "CREATE", "UPDATE", "DELETE", "CONNECT"];
/// A deletion has no object for a policy to change.
pub(super) const MUTABLE_OPERATIONS: &[&str] = &["*", "CREATE", "UPDATE", "CONNECT"];

pub(super) fn defaults(e: &Edits<'_>) {
    e.default("matchPolicy", "Equivalent");
    e.default("{namespaceSelector,objectSelector}", Literal::Json("{}"));
}

/// A `MatchResources`, whose `resourceRules` may name these operations.
pub(super) fn resources(t: &Table<'_>, operations: &[&'static str]) {
    t.field("matchPolicy").one_of(["Exact", "Equivalent"]);
    t.fields(["namespaceSelector", "objectSelector"], |f| f.rules(selector));
    for (rules, operations) in
        [("resourceRules[]", operations), ("excludeResourceRules[]", OPERATIONS)]
    {
        t.field(rules).rules(|t| {
            t.field("resourceNames[]").format(PATH_SEGMENT).unique();
            rule(t, operations);
        });
    }
}

/// A `RuleWithOperations`.
pub(super) fn rule(t: &Table<'_>, operations: &[&'static str]) {
    t.field("operations").required().wildcard_alone().each().one_of(operations.iter().copied());
    t.field("apiGroups").required().wildcard_alone();
    t.field("apiVersions").required().wildcard_alone().each().required();
    t.field("resources").required().rule("must not overlap", distinct_resources).each().required();
    t.field("scope").one_of(["*", "Cluster", "Namespaced"]);
}

/// The server looks for an overlap in order, and so misses one where the wildcard comes last.
fn distinct_resources(resources: &Node<'_, '_>) {
    let has = |wildcard: &str| resources.each().any(|it| it.text() == wildcard);
    let mut whole =
        resources.each().map(|it| it.text()).filter(|it| !it.is_empty() && !it.contains('/'));
    if resources.count() > 1 && has("*/*") {
        resources.invalid("must have nothing else beside '*/*'");
    } else if has("*") && whole.next_back() != Some("*") {
        resources.invalid("must have only subresources beside '*'");
    }
    let mut wildcards = resources.new_set();
    for item in resources.each() {
        let Some((resource, subresource)) = item.text().split_once('/') else { continue };
        if wildcards.contains(&(resource, "*")) || wildcards.contains(&("*", subresource)) {
            item.invalid("must not be covered by an earlier wildcard");
        }
        wildcards.insert((resource, subresource));
    }
}

/// A list of `MatchCondition`s.
pub(super) fn conditions<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.max_items(64).each().rules(|t| {
        t.field("name").required().format(LABEL_KEY).unique();
        t.field("expression").not_blank().padded_expression();
    })
}
