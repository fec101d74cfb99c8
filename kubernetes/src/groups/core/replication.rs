//! ReplicationControllers.

use super::{pod, workloads};
use crate::common::meta::{ANY_NAMES, Names, SUBDOMAIN_NAMES};
use crate::kind::Kind;
use crate::language::{Edits, NotFound, Table};

pub(super) const KIND: Kind =
    Kind::namespaced("", "ReplicationController", "replicationcontrollers")
        .prepare(workloads::prepare)
        .rules(rules)
        .status(workloads::prepare_status, status)
        .warnings(workloads::warnings);

pub(super) fn defaults(e: &Edits<'_>) {
    workloads::inherit_labels(e, "metadata.labels");
    workloads::inherit_labels(e, "spec.selector");
}

fn rules(t: &Table<'_>) {
    match t.since(35) {
        true => workloads::metadata(t, Names { prefix: ANY_NAMES.prefix, ..SUBDOMAIN_NAMES }),
        false => t.metadata(SUBDOMAIN_NAMES),
    }
    t.field("spec").rules(|t| {
        let (selector, tolerates_values) = (t.handle("selector"), pod::had_unusable_affinity(t));
        // From 1.38 only their tags check these.
        t.fields(["replicas", "minReadySeconds"], |f| f.min(0).unless(t.since(38)));
        t.field("selector").required();
        t.field("template").required().rules(|t| pod::template(t, &tolerates_values));
        t.field("template.metadata.labels").holds("must match selector", move |labels| {
            labels.items(selector).all(|it| labels.entry(it.key()).equals(it.value))
        });
        workloads::lasting_pods(t);
    });
    t.when(t.had("metadata.annotations"), unconvertible_fields);
}

/// An object that was once a ReplicaSet has annotations for the fields that could not be converted.
fn unconvertible_fields(t: &Table<'_>) {
    let (annotations, selector) = (t.handle("metadata.annotations"), t.handle("spec.selector"));
    t.rule("a field that could not be converted does not change", move |it| {
        for old in it
            .at(annotations)
            .old()
            .each()
            .filter(|it| it.key().starts_with("non-convertible.kubernetes.io"))
        {
            match old.key().split_once('/').map(|(_, field)| field).filter(|it| !it.contains('/')) {
                Some(field) if !field.contains("selector") => {
                    old.report(NotFound, "must be about the selector")
                }
                Some(_) if it.changed(selector) => {
                    it.at(selector).invalid("must not change, since it could not be converted")
                }
                _ => {}
            }
        }
    });
}

fn status(t: &Table<'_>) {
    workloads::status_metadata(t);
    t.field("status").rules(|t| workloads::replica_counts(t, &["fullyLabeledReplicas"]));
}
