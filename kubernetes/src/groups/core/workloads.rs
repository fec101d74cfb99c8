//! What the kinds that make Pods from a template have in common.

use super::pod;
use crate::common::labels::{self, Matcher};
use crate::common::meta::Names;
use crate::language::{Cond, Edits, Invalid, Table};

/// Only a new object's name is held to the kind's own format.
pub(crate) fn metadata(t: &Table<'_>, names: Names) {
    if t.is_create() { t.metadata(names) } else { t.finalizer_names() }
}

/// The metadata in a write to `/status`. That of a stored object has been judged already.
pub(crate) fn status_metadata(t: &Table<'_>) {
    t.when(!t.build.is_stored, Table::finalizer_names);
}

pub(crate) fn prepare(e: &Edits<'_>) {
    e.within("spec.template", pod::prepare_template);
    e.spec_and_status();
}

pub(crate) fn prepare_status(e: &Edits<'_>) {
    e.keep("spec");
}

pub(crate) fn warnings(t: &Table<'_>) {
    t.field("spec.template").rules(pod::refusals_of_pods).rules(pod::deprecations);
}

/// An object without labels gets those of its template.
pub(crate) fn inherit_labels(e: &Edits<'_>, path: &'static str) {
    let (own, labels) = (e.handle(path), e.handle("spec.template.metadata.labels"));
    e.when(!e.has(path), |e| e.edit(move |it| it.set(own, it.get(labels))));
}

/// The `selector` of a spec, which picks the Pods of its `template`. It gives the condition that
/// the server can use the selector, without which it does not compare the two.
pub(crate) fn selector(t: &Table<'_>, tolerates_values: &Cond) -> Cond {
    let matcher = Matcher::new(t.scope("selector"));
    let selector = t.handle("selector");
    t.field("selector").rules(|t| labels::lenient_selector(t, tolerates_values));
    let is_usable = t.clean("selector") & tolerates_values.constant().is_some_and(|it| !it)
        | t.test("selector is well formed", move |it| matcher.is_usable(&it.at(selector)));
    t.field("template.metadata.labels")
        .holds("must match selector", move |labels| matcher.matches(&labels.at(selector), labels))
        .when(&is_usable);
    is_usable
}

/// The selector does not pick every Pod.
pub(crate) fn narrow_selector(t: &Table<'_>) {
    let matcher = Matcher::new(t.scope("selector"));
    t.field("selector").holds("must not be empty", move |it| !matcher.is_empty(it));
}

/// The selector of a Deployment, a ReplicaSet or a StatefulSet.
pub(crate) fn strict_selector(t: &Table<'_>) -> Cond {
    let is_usable = selector(t, &false.into());
    narrow_selector(t);
    t.field("selector").required().only_if(!&is_usable).refuse(Invalid, "must be well formed");
    is_usable
}

/// The Pods of the spec's `template` run until they are replaced.
pub(crate) fn lasting_pods(t: &Table<'_>) {
    t.field("template.spec").rules(|t| {
        t.field("restartPolicy").one_of(["Always"]);
        t.field("activeDeadlineSeconds").forbidden();
    });
}

/// The counts in a status: `replicas`, the ready and available ones, and `others` among them.
pub(crate) fn replica_counts(t: &Table<'_>, others: &[&'static str]) {
    let (all, ready) = (t.int("replicas"), t.int("readyReplicas"));
    t.fields(["replicas", "observedGeneration"], |f| f.min(0));
    t.fields(["readyReplicas", "availableReplicas"].iter().chain(others).copied(), |f| {
        f.min(0).holds("must not be more than replicas", move |it| it.int() <= it.get(all))
    });
    t.field("availableReplicas")
        .holds("must not be more than readyReplicas", move |it| it.int() <= it.get(ready));
}
