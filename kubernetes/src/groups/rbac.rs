//! Roles, ClusterRoles and their bindings.

use crate::common::formats::{DNS_SUBDOMAIN, PATH_SEGMENT};
use crate::common::labels::{Matcher, lenient_selector};
use crate::common::meta::Names;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Invalid, NotSupported, Table};

const RBAC: &str = "rbac.authorization.k8s.io";
const FORMER: &[&str] = &["v1beta1"];

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced(RBAC, "Role", "roles").rules(role).former_versions(FORMER),
        Kind::cluster_wide(RBAC, "ClusterRole", "clusterroles")
            .rules(cluster_role)
            .former_versions(FORMER),
        Kind::namespaced(RBAC, "RoleBinding", "rolebindings")
            .rules(role_binding)
            .former_versions(FORMER),
        Kind::cluster_wide(RBAC, "ClusterRoleBinding", "clusterrolebindings")
            .rules(cluster_role_binding)
            .former_versions(FORMER),
    ],
    defaults: &[("rbac.Subject", subject_defaults)],
};

const NAMES: Names = Names { name: PATH_SEGMENT, prefix: PATH_SEGMENT, fit_in_paths: true };

fn role(t: &Table<'_>) {
    t.metadata(NAMES);
    t.field("rules[]").rules(|t| {
        policy_rule(t);
        t.field("nonResourceURLs").forbidden().reported_as(Invalid).because("needs a ClusterRole");
    });
}

fn cluster_role(t: &Table<'_>) {
    t.metadata(NAMES);
    t.field("rules[]").rules(|t| {
        policy_rule(t);
        let names_resources = t.has("{apiGroups,resources,resourceNames}");
        t.field("nonResourceURLs").forbidden().when(names_resources).reported_as(Invalid);
    });
    t.field("aggregationRule").rules(aggregation_rule);
}

fn policy_rule(t: &Table<'_>) {
    t.field("verbs").required().unless(t.since(38));
    t.fields(["apiGroups", "resources"], |f| f.required().unless(t.has("nonResourceURLs")));
}

fn aggregation_rule(t: &Table<'_>) {
    let matcher = Matcher::new(t.scope("clusterRoleSelectors[]"));
    let was_malformed =
        t.any_old("clusterRoleSelectors[]", "is malformed", move |it| !matcher.is_usable(it));
    t.field("clusterRoleSelectors")
        .required()
        .each()
        .rules(|t| lenient_selector(t, &was_malformed))
        .holds("must be a well-formed selector", move |it| matcher.is_usable(it));
}

fn role_binding(t: &Table<'_>) {
    binding(t, &["Role", "ClusterRole"]);
}

fn cluster_role_binding(t: &Table<'_>) {
    binding(t, &["ClusterRole"]);
    t.field("subjects[]").rules(|t| {
        t.field("namespace").required().when(t.is("kind", "ServiceAccount"));
    });
}

fn binding(t: &Table<'_>, role_kinds: &[&'static str]) {
    t.metadata(NAMES);
    t.field("roleRef").immutable().rules(|t| {
        t.field("apiGroup").one_of([RBAC]);
        t.field("kind").one_of(role_kinds.iter().copied());
        t.field("name").required().format(PATH_SEGMENT);
    });
    t.field("subjects[]").rules(subject);
}

fn subject(t: &Table<'_>) {
    let is_account = t.is("kind", "ServiceAccount");
    t.field("kind").one_of(["ServiceAccount", "User", "Group"]);
    t.field("name").required().only_if(&is_account).format(DNS_SUBDOMAIN);
    t.field("apiGroup").forbidden().when(is_account).reported_as(NotSupported);
    t.field("apiGroup").one_of([RBAC]).when(t.is_one_of("kind", ["User", "Group"]));
}

fn subject_defaults(e: &Edits<'_>) {
    e.when(e.is_one_of("kind", ["User", "Group"]), |e| e.default("apiGroup", RBAC));
}
