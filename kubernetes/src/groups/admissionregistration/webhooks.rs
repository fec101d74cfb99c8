//! MutatingWebhookConfigurations and ValidatingWebhookConfigurations.

use super::matching::{self, OPERATIONS};
use crate::common::api_names::has_wildcard;
use crate::common::formats::FULLY_QUALIFIED_NAME;
use crate::common::labels::{lenient_selector, selector};
use crate::common::webhooks::{client_config, has_only_unknown_versions};
use crate::language::{Cond, Edits, Literal, Node, Table};

const HARMLESS: [&str; 2] = ["None", "NoneOnDryRun"];

/// The resources, by group, that only ask a question and that no webhook is told of.
const REVIEWS: [(&str, &[&str]); 2] = [
    ("authentication.k8s.io", &["selfsubjectreviews", "tokenreviews"]),
    (
        "authorization.k8s.io",
        &[
            "localsubjectaccessreviews",
            "selfsubjectaccessreviews",
            "selfsubjectrulesreviews",
            "subjectaccessreviews",
        ],
    ),
];

pub(super) fn defaults(e: &Edits<'_>) {
    if e.version() == "v1beta1" {
        e.default("failurePolicy", "Ignore");
        e.default("matchPolicy", "Exact");
        e.default("sideEffects", "Unknown");
        e.default("timeoutSeconds", 30);
        e.default("admissionReviewVersions", Literal::Json(r#"["v1beta1"]"#));
    }
    matching::defaults(e);
    e.default("failurePolicy", "Fail");
    e.default("timeoutSeconds", 10);
    e.default("reinvocationPolicy", "Never");
}

pub(super) fn configuration(t: &Table<'_>) {
    let (name, effects) = (t.text("webhooks[].name"), t.text("webhooks[].sideEffects"));
    let strict = t.scope("webhooks[]").scope("objectSelector").table(selector);
    let had_faulty_selector =
        t.any_old("webhooks[].{namespaceSelector,objectSelector}", "is invalid", move |it| {
            it.would_fail(|it| strict.run(it))
        });
    let had_effects =
        t.any_old("webhooks[]", "has side effects", move |it| !HARMLESS.contains(&it.get(effects)));
    let had_unknown_versions =
        t.any_old("webhooks[].admissionReviewVersions", "are unknown", has_only_unknown_versions);
    let had_repeats = t.any_old("webhooks", "repeat a name", move |webhooks| {
        let mut names = webhooks.new_set();
        !webhooks.each().all(|it| names.insert(it.get(name)))
    });

    super::metadata(t);
    t.field("webhooks[]").rules(|t| {
        t.field("name").required().format(FULLY_QUALIFIED_NAME);
        t.field("clientConfig").rules(client_config);
        t.field("rules[]").rules(|t| matching::rule(t, OPERATIONS));
        t.fields(["namespaceSelector", "objectSelector"], |f| {
            f.rules(|t| lenient_selector(t, &had_faulty_selector))
        });
        t.field("failurePolicy").one_of(["Fail", "Ignore"]);
        t.field("matchPolicy").one_of(["Exact", "Equivalent"]);
        t.field("reinvocationPolicy").one_of(["Never", "IfNeeded"]);
        t.field("timeoutSeconds").range(1, 30);
        t.field("sideEffects")
            .required()
            .one_of(HARMLESS)
            .unless(&had_effects & t.is_one_of("sideEffects", ["Some", "Unknown"]))
            .because("must be None or NoneOnDryRun");
        t.field("admissionReviewVersions").review_versions(&had_unknown_versions);
    });
    t.field("webhooks").only_if(!had_repeats).each().field("name").optional().unique();
    t.stop_if(keeps_conditions(t));
    t.field("webhooks[].matchConditions").with(matching::conditions);
}

/// An update leaves every webhook's conditions as they were. Here an empty list is not an absent one.
fn keeps_conditions(t: &Table<'_>) -> Cond {
    let conditions = t.handle("webhooks[].matchConditions");
    let is_kept = |it: Node<'_, '_>| !it.is_changed() && it.value.is_nil() == it.old_value.is_nil();
    Cond::from(t.is_update())
        & t.any("webhooks", "keep their matchConditions", move |webhooks| {
            webhooks.count() == webhooks.old().count()
                && webhooks.each().all(|webhook| is_kept(webhook.at(conditions)))
        })
}

pub(super) fn warnings(t: &Table<'_>) {
    super::name_warning(t);
    t.stop_if(!t.enabled("ExcludeAdmissionWebhookVirtualResources"));
    let rules = t.scope("webhooks[].rules[]");
    let (groups, resources) = (rules.handle("apiGroups"), rules.handle("resources"));
    t.field("webhooks[].rules[]").holds(
        "names an authentication or authorization review, which no longer reaches webhooks",
        move |rule| {
            let names_review = |(group, reviews): &(&str, &[&str])| {
                rule.items(groups).any(|it| it.text() == *group)
                    && rule.items(resources).any(|it| reviews.contains(&it.text()))
            };
            !REVIEWS.iter().any(names_review)
                || [groups, resources].iter().any(|list| has_wildcard(&rule.at(*list)))
        },
    );
}
