//! The group `admissionregistration.k8s.io`: webhooks, and policies with their bindings.

mod json_path;
mod matching;
mod policies;
mod webhooks;

use crate::common::meta::SUBDOMAIN_NAMES;
use crate::common::webhooks::default_port;
use crate::kind::{Group, Kind};
use crate::language::Table;

pub(crate) const GROUP: Group = Group {
    kinds: &[
        webhook_kind("MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
        webhook_kind("ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
        policy_kind("ValidatingAdmissionPolicy", "validatingadmissionpolicies")
            .prepare(|e| e.spec_and_status())
            .rules(policies::validating_policy)
            .status(|e| e.status_only(), policies::status),
        policy_kind("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings")
            .rules(policies::validating_binding),
        policy_kind("MutatingAdmissionPolicy", "mutatingadmissionpolicies")
            .rules(policies::mutating_policy),
        policy_kind("MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings")
            .rules(policies::mutating_binding),
    ],
    defaults: &[
        ("admissionregistration.MutatingWebhook", webhooks::defaults),
        ("admissionregistration.ValidatingWebhook", webhooks::defaults),
        ("admissionregistration.ServiceReference", default_port),
        ("admissionregistration.Rule", |e| e.default("scope", "*")),
        ("admissionregistration.MatchResources", matching::defaults),
        ("admissionregistration.MutatingAdmissionPolicySpec", policies::defaults),
        ("admissionregistration.ValidatingAdmissionPolicySpec", policies::defaults),
        ("admissionregistration.ParamRef", |e| {
            e.when(e.version() == "v1alpha1", |e| e.default("parameterNotFoundAction", "Deny"));
        }),
    ],
};

const NAME: &str = "admissionregistration.k8s.io";

/// Names with this ending belong to the configuration that a server reads from its own disk.
const STATIC_SUFFIX: &str = ".static.k8s.io";

const fn webhook_kind(name: &'static str, plural: &'static str) -> Kind {
    Kind::cluster_wide(NAME, name, plural)
        .prepare(|e| e.touchy_generation("webhooks"))
        .rules(webhooks::configuration)
        .warnings(webhooks::warnings)
        .former_versions(&["v1beta1"])
}

const fn policy_kind(name: &'static str, plural: &'static str) -> Kind {
    Kind::cluster_wide(NAME, name, plural)
        .prepare(|e| e.generation(e.changed("spec")))
        .warnings(name_warning)
        .former_versions(&["v1alpha1", "v1beta1"])
}

fn metadata(t: &Table<'_>) {
    t.generic_metadata(SUBDOMAIN_NAMES);
    t.when(t.enabled("ManifestBasedAdmissionControlConfig") && t.is_create(), unreserved_name);
}

fn name_warning(t: &Table<'_>) {
    let is_refused = t.enabled("ManifestBasedAdmissionControlConfig") && t.is_create();
    t.when(t.since(36) && !is_refused, unreserved_name);
}

fn unreserved_name(t: &Table<'_>) {
    t.field("metadata.name").holds(
        "must not end in .static.k8s.io, which is kept for the server's own manifests",
        |name| !name.text().ends_with(STATIC_SUFFIX),
    );
}
