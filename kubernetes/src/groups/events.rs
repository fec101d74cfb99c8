//! Events, in the core group and in `events.k8s.io`, which renames some fields and asks for more.

use crate::common::formats::{DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Cond, Invalid, Node, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced("", "Event", "events")
            .rules(|t| any_event(t, "involvedObject.namespace", "reportingComponent", "message")),
        Kind::namespaced("events.k8s.io", "Event", "events").rules(event),
    ],
    defaults: &[],
};

const FORMER_TIMES: [&str; 2] = ["deprecatedFirstTimestamp", "deprecatedLastTimestamp"];

/// The first instant of the year 1 is how protobuf says "no time", but is a time in JSON. Only in
/// JSON does the object itself say its kind.
fn time_test(t: &Table<'_>, path: &'static str) -> impl Fn(&Node<'_, '_>) -> bool + use<> {
    let (time, kind) = (t.handle(path), t.handle("kind"));
    move |it| it.has(time) || it.has(kind) && !it.get(time).is_nil()
}

#[track_caller]
fn has_time(t: &Table<'_>, path: &'static str) -> Cond {
    t.test("the time is set", time_test(t, path))
}

/// The arguments name the fields that the two groups call differently.
fn any_event(
    t: &Table<'_>,
    subject_namespace: &'static str,
    reporter: &'static str,
    note: &'static str,
) {
    let (own, is_modern) = (t.bytes("metadata.namespace"), has_time(t, "eventTime"));
    let is_in = |namespace| t.is("metadata.namespace", namespace);
    t.field(subject_namespace)
        .required()
        .unless(is_in("default") | &is_modern & is_in("kube-system"))
        .reported_as(Invalid)
        .because("must be set, unless the Event is in the namespace default")
        .holds("must be the Event's own namespace", move |it| it.bytes() == it.get(own))
        .unless(&is_modern);
    t.field("metadata.namespace").only_if(!t.since(37)).format(DNS_SUBDOMAIN);
    t.stop_if(!is_modern);
    t.field(reporter).required();
    t.field(reporter).format(LABEL_KEY);
    t.fields(["reportingInstance", "action", "reason"], |f| {
        f.required().max_bytes(128).reported_as(Invalid)
    });
    t.field(note).max_bytes(1024).reported_as(Invalid);
}

fn event(t: &Table<'_>) {
    t.group(|t| any_event(t, "regarding.namespace", "reportingController", "note"));
    let is_timed = time_test(t, "series.lastObservedTime");
    let is_retimed =
        t.test("its time comes or goes", move |it| is_timed(it) != is_timed(&it.old()));
    t.when(!t.unchanged("series") | is_retimed, |t| {
        t.field("series.count").min(2);
        t.field("series.lastObservedTime")
            .required()
            .unless(has_time(t, "series.lastObservedTime"))
            .because("must be set");
    });
    if t.is_create() {
        t.metadata(SUBDOMAIN_NAMES);
        t.field("eventTime").required().unless(has_time(t, "eventTime")).because("must be set");
        t.field("type").one_of(["Normal", "Warning"]).reported_as(Invalid);
        for time in FORMER_TIMES {
            t.field(time).only_if(has_time(t, time)).refuse(Invalid, "must not be set");
        }
        t.field("deprecatedCount").forbidden().reported_as(Invalid);
        t.field("deprecatedSource")
            .only_if(t.has("deprecatedSource.{component,host}"))
            .refuse(Invalid, "must not be set");
    } else {
        t.finalizer_names();
        t.fields(["eventTime", "type", "action", "reason", "note"], |f| f.immutable());
        t.fields(["regarding", "related", "reportingController", "reportingInstance"], |f| {
            f.immutable()
        });
        t.fields(FORMER_TIMES.into_iter().chain(["deprecatedCount", "deprecatedSource"]), |f| {
            f.immutable()
        });
    }
}
