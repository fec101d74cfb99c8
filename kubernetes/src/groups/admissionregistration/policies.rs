//! Validating and mutating admission policies, and their bindings.

use super::json_path::is_json_path;
use super::matching::{self, MUTABLE_OPERATIONS, OPERATIONS};
use crate::common::api_names::{API_VERSION, KIND};
use crate::common::expressions::MESSAGE;
use crate::common::formats::{
    C_IDENTIFIER, DNS_1035_LABEL, DNS_SUBDOMAIN, LABEL_KEY, PATH_SEGMENT,
};
use crate::common::labels::selector;
use crate::common::meta::condition;
use crate::language::{Edits, Format, Handle, Invalid, Required, Table, Text};

const RESERVED_WORDS: &str = "as break const continue else false for function if import in let \
                              loop namespace null package return true var void while";

const VARIABLE_NAME: Format = Format::new("a CEL identifier that is no reserved word", |name| {
    C_IDENTIFIER.admits(name) && !RESERVED_WORDS.split(' ').any(|word| word == name)
});

/// The core group may be written as nothing before a slash.
const PARAMETER_VERSION: Format = Format::new(API_VERSION.noun, |text| {
    API_VERSION.admits(text) || text.strip_prefix('/').is_some_and(|it| DNS_1035_LABEL.admits(it))
});

pub(super) fn defaults(e: &Edits<'_>) {
    e.default("failurePolicy", "Fail");
}

pub(super) fn validating_policy(t: &Table<'_>) {
    let name = t.text("metadata.name");
    super::metadata(t);
    t.field("spec").rules(|t| {
        policy(t, OPERATIONS);
        t.field("validations")
            .required()
            .unless(t.has("auditAnnotations"))
            .each()
            .rules(validation);
        t.field("auditAnnotations")
            .required()
            .unless(t.has("validations"))
            .count(0, 20)
            .each()
            .rules(|t| audit_annotation(t, name));
    });
}

pub(super) fn mutating_policy(t: &Table<'_>) {
    super::metadata(t);
    t.field("spec").rules(|t| {
        policy(t, MUTABLE_OPERATIONS);
        t.field("mutations").required().each().rules(mutation);
        t.field("reinvocationPolicy").required().one_of(["Never", "IfNeeded"]);
    });
}

/// What the specs of both sorts of policy share.
fn policy(t: &Table<'_>, operations: &[&'static str]) {
    t.field("failurePolicy").required().one_of(["Fail", "Ignore"]);
    t.field("paramKind").rules(|t| {
        t.field("apiVersion").required().format(PARAMETER_VERSION);
        t.field("kind").required().format(KIND);
    });
    t.field("matchConstraints").required().rules(|t| {
        t.field("resourceRules").required();
        matching::resources(t, operations);
    });
    t.field("matchConditions")
        .only_if(!(t.unchanged("paramKind") & t.unchanged("matchConditions")))
        .with(matching::conditions);
    t.field("variables[]").rules(|t| {
        t.field("name").not_blank().format(VARIABLE_NAME);
        t.field("expression").not_blank().expression();
    });
}

fn validation(t: &Table<'_>) {
    t.field("expression").not_blank().expression();
    t.field("messageExpression").optional().expression();
    t.field("message").optional().format(MESSAGE);
    t.field("reason").one_of(["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn audit_annotation(t: &Table<'_>, policy_name: Handle<Text>) {
    t.field("key").unique().holds(
        "must be a label key when it follows the policy's name and '/'",
        move |key| {
            let (name, arena) = (key.get(policy_name), key.arena());
            LABEL_KEY.admits(&bumpalo::format!(in arena, "{}/{}", name, key.text()))
        },
    );
    t.field("valueExpression")
        .not_blank()
        .holds("must have at most 5 KiB", |it| it.text().trim().len() <= 5 << 10)
        .reported_as(Required)
        .then()
        .padded_expression();
}

fn mutation(t: &Table<'_>) {
    let patches = [("ApplyConfiguration", "applyConfiguration"), ("JSONPatch", "jsonPatch")];
    t.field("patchType").required().one_of(patches.map(|(patch_type, _)| patch_type));
    t.then();
    for (patch_type, field) in patches {
        let is_chosen = t.is("patchType", patch_type);
        t.field(field).forbidden().reported_as(Invalid).unless(&is_chosen);
        t.field(field)
            .only_if(is_chosen)
            .required()
            .field("expression")
            .not_blank()
            .padded_expression();
    }
}

pub(super) fn status(t: &Table<'_>) {
    t.field("status.conditions[]").rules(condition);
    t.field("status.typeChecking.expressionWarnings[]").rules(|t| {
        t.field("warning").required();
        t.field("fieldRef")
            .not_blank()
            .holds("must be a JSONPath", |it| is_json_path(it.text().trim(), it.arena()));
    });
}

pub(super) fn validating_binding(t: &Table<'_>) {
    let has_action = |action: &'static str| t.is("spec.validationActions[]", action);
    // From 1.38 on, only tags ask for the policy's name and for an action.
    binding(t, OPERATIONS, !t.since(38));
    t.field("spec.validationActions")
        .required()
        .unless(t.since(38))
        .refuse(Invalid, "must not have both Deny and Warn")
        .when(has_action("Deny") & has_action("Warn"))
        .each()
        .one_of(["Deny", "Warn", "Audit"])
        .unique();
}

pub(super) fn mutating_binding(t: &Table<'_>) {
    binding(t, MUTABLE_OPERATIONS, true);
}

fn binding(t: &Table<'_>, operations: &[&'static str], needs_name: bool) {
    super::metadata(t);
    t.field("spec.policyName").required().when(needs_name).format(DNS_SUBDOMAIN);
    t.field("spec.matchResources").rules(|t| matching::resources(t, operations));
    t.field("spec.paramRef").rules(|t| {
        t.here()
            .refuse(Required, "must have a name or a selector")
            .unless(t.has("{name,selector}"));
        t.field("name").optional().format(PATH_SEGMENT).forbidden().when(t.has("selector"));
        t.field("selector").rules(selector).forbidden().when(t.has("name"));
        t.field("parameterNotFoundAction")
            .required()
            .holds("must be set", |it| !it.bytes().is_empty())
            .reported_as(Required)
            .then()
            .one_of(["Allow", "Deny"]);
    });
}
