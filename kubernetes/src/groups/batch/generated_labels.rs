//! The labels and the selector that the server makes for a Job, unless `manualSelector` is set.

use dv_engine::Entry;

use crate::common::labels::Matcher;
use crate::language::{Edits, Table, Value};

/// The keys of the Job's name and of its UID: as they once were, and with a domain.
const NAME: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
const UID: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

/// Stands for the UID that the server gives a new Job, which no request can know.
const NEW_UID: &str = "00000000-0000-4000-8000-000000000000";

pub(super) fn is_generated(key: &str) -> bool {
    NAME.contains(&key) || UID.contains(&key)
}

/// Adds them to a new Job. A stored one keeps the UID that its labels have.
pub(super) fn generate(e: &Edits<'_>) {
    let (name, uid, is_restore) = (e.text("metadata.name"), e.text("metadata.uid"), e.is_restore());
    let (own, labels) = (e.handle("metadata.labels"), e.handle("spec.template.metadata.labels"));
    let selected = e.handle("spec.selector.matchLabels");
    e.edit(move |job| {
        let given = **job;
        let stored = UID.iter().find_map(|key| given.lookup(labels, key)).filter(|_| is_restore);
        let (name, new_uid) = (given.get(name), stored.unwrap_or(NEW_UID));
        job.set_text(uid, new_uid);
        let all = [(NAME[0], name), (NAME[1], name), (UID[0], new_uid), (UID[1], new_uid)];
        for (map, entries) in [(labels, &all[..]), (selected, &all[3..])] {
            let missing = entries.iter().filter(|(key, _)| given.lookup(map, key).is_none());
            if missing.clone().next().is_some() {
                job.cx.may_hide_faults.set(true);
                job.put(
                    map,
                    missing.map(|(key, value)| (key.as_bytes(), Value::Str(value.as_bytes()))),
                );
            }
        }
        // Labels that the Job took from its template are the very same map in the server.
        if let (Value::Map(a), Value::Map(b)) = (given.get(own), given.get(labels))
            && std::ptr::eq(a, b)
        {
            job.set(own, job.get(labels));
        }
    });
}

pub(super) fn rules(t: &Table<'_>) {
    let (name, uid) = (t.text("metadata.name"), t.text("metadata.uid"));
    let (labels, selector) = (t.handle("spec.template.metadata.labels"), t.handle("spec.selector"));
    let (matcher, is_create) = (Matcher::new(t.scope("spec.selector")), t.is_create());
    t.field("metadata.uid").required();
    t.rule("the labels and the selector are those that the server makes", move |job| {
        let (name, uid, labels) = (job.get(name), job.get(uid), job.at(labels));
        let has_domains =
            is_create || [NAME[1], UID[1]].iter().all(|key| labels.old().entry(key).is_set());
        // In the order of their keys.
        let all = [(UID[1], uid), (NAME[1], name), (UID[0], uid), (NAME[0], name)];
        let expected = &all[if has_domains { 0 } else { 2 }..];
        for (key, value) in expected {
            match labels.entry(key) {
                label if !label.is_set() => label.required("must be set"),
                label if label.text() != *value => {
                    label.invalid("must be left for the server to set")
                }
                _ => {}
            }
        }
        let entries = job.arena().alloc_slice_fill_iter(expected.iter().map(|(key, value)| {
            Entry { key: Value::Str(key.as_bytes()), value: Value::Str(value.as_bytes()) }
        }));
        let selector = job.at(selector);
        if !matcher.matches(&selector, &labels.holding(Value::Map(entries)))
            && matcher.is_usable(&selector)
        {
            selector.invalid("must be left for the server to make, unless manualSelector is true");
        }
    });
}
