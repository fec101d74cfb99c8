//! What is deprecated in a Pod or a template, or will not stay valid.

use super::annotations::{self, APP_ARMOR, Annotation, POD_SECCOMP, SECCOMP};
use super::each_container;
use super::placement::{PREFERRED, REQUIRED};
use crate::common::formats::LABEL_VALUE;
use crate::groups::core::volumes;
use crate::language::{Handle, Node, Row, Table, UNIT};

pub(crate) fn deprecations(t: &Table<'_>) {
    let all = t.handle("metadata.annotations");
    let has_alpha = annotations::has_key(t, "an annotation is alpha", |key| {
        key.starts_with(b"scheduler.alpha.") || key.starts_with(b"security.alpha.")
    });
    t.when(has_alpha, |t| {
        t.deprecated_annotation(
            "scheduler.alpha.kubernetes.io/critical-pod",
            "has no effect; use priorityClassName",
        );
        for key in
            ["security.alpha.kubernetes.io/sysctls", "security.alpha.kubernetes.io/unsafe-sysctls"]
        {
            t.deprecated_annotation(key, "has no effect; use securityContext.sysctls");
        }
    });
    t.field("spec").only_if(annotations::names_profiles(t)).rules(|t| profiles(t, all));
    t.field("spec").rules(|t| {
        volumes::warnings(t);
        node_labels(t);
        t.field("overhead[]").with(whole_bytes);
        each_container(t, |t| {
            t.fields(["resources.limits[]", "resources.requests[]"], whole_bytes)
        });
        t.fields(["dnsConfig.nameservers[]", "hostAliases[].ip"], |f| f.standard_ip());
        t.field("terminationGracePeriodSeconds").min(0).because("is negative, which counts as 1");
        t.field("imagePullSecrets[].name").required().because("is empty, which names no Secret");
    });
}

fn profiles(t: &Table<'_>, all: Handle) {
    let (seccomp, app_armor) =
        ("securityContext.seccompProfile", "securityContext.appArmorProfile");
    let warn = |annotation: Node<'_, '_>, detail| {
        if annotation.is_set() {
            annotation.forbidden(detail);
        }
    };
    let (words, no_effect) = (
        "seccomp profiles are named by fields",
        "has no effect; use securityContext.seccompProfile",
    );
    t.here()
        .only_if(!t.has(seccomp))
        .rule(words, move |spec| warn(spec.at(all).entry(POD_SECCOMP), no_effect));
    let inherits = t.has(app_armor);
    each_container(t, |t| {
        let [of_seccomp, of_app_armor] =
            [SECCOMP, APP_ARMOR].map(|prefix| Annotation { all, prefix, name: t.text("name") });
        t.here().only_if(!t.has(seccomp)).rule(words, move |it| warn(of_seccomp.of(it), no_effect));
        t.here().only_if(!t.has(app_armor) & !&inherits).rule(
            "AppArmor profiles are named by fields",
            move |it| {
                warn(of_app_armor.of(it), "is deprecated; use securityContext.appArmorProfile");
            },
        );
    });
}

fn node_labels(t: &Table<'_>) {
    t.field("nodeSelector").keys().current_node_label();
    t.field("topologySpreadConstraints[].topologyKey").current_node_label();
    t.field("affinity.nodeAffinity").rules(|t| {
        t.field(REQUIRED).field("nodeSelectorTerms[].matchExpressions[].key").current_node_label();
        t.field(PREFERRED).each().field("preference.matchExpressions[]").rules(|t| {
            t.field("key").current_node_label();
            t.field("values[]").format(LABEL_VALUE).because("is no valid value of a label");
        });
    });
}

fn whole_bytes<'t, 'b>(entry: Row<'t, 'b>) -> Row<'t, 'b> {
    entry.holds("has a fraction of a byte; is 'm' meant to be 'M'?", |it| {
        !(it.has_key("memory") || it.has_key("ephemeral-storage")) || it.nanos() % UNIT == 0
    })
}
