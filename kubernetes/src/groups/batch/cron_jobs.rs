//! CronJobs.

use super::schedule::{SCHEDULE, TIME_ZONE};
use super::{generated_labels, job_spec};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::{gangs, pod, workloads};
use crate::kind::Kind;
use crate::language::{Edits, Invalid, NotSupported, Table};

pub(super) const KIND: Kind = Kind::namespaced("batch", "CronJob", "cronjobs")
    .prepare(prepare)
    .rules(rules)
    .status(workloads::prepare_status, |_| {})
    .warnings(|t| _ = t.field("spec.jobTemplate").rules(warnings));

/// The controller adds 11 bytes for the name of a Job, which must fit a label.
const MAX_NAME_BYTES: usize = 52;

pub(super) fn defaults(e: &Edits<'_>) {
    e.within("spec", |e| {
        e.default("concurrencyPolicy", "Allow");
        e.default("suspend", false);
        e.default("successfulJobsHistoryLimit", 3);
        e.default("failedJobsHistoryLimit", 1);
    });
}

fn prepare(e: &Edits<'_>) {
    e.within("spec.jobTemplate.spec", job_spec::prepare);
    e.spec_and_status();
}

fn rules(t: &Table<'_>) {
    workloads::metadata(t, SUBDOMAIN_NAMES);
    t.field("metadata.name").max_bytes(MAX_NAME_BYTES).when(t.is_create()).reported_as(Invalid);
    t.field("spec").rules(|t| {
        let had_zone = t.any_old("schedule", "has a time zone", |it| it.text().contains("TZ"));
        t.field("schedule")
            .required()
            .unless(t.since(38))
            .format(SCHEDULE)
            .holds("must not have TZ or CRON_TZ; use timeZone", |it| !it.text().contains("TZ"))
            .unless(had_zone & !t.has("timeZone"));
        t.field("timeZone")
            .format(TIME_ZONE)
            .unless(t.unchanged("timeZone"))
            .because("must be a time zone, such as 'Europe/Paris'");
        t.field("concurrencyPolicy").one_of(["Allow", "Forbid", "Replace"]);
        t.field("startingDeadlineSeconds").min(0);
        t.fields(["successfulJobsHistoryLimit", "failedJobsHistoryLimit"], |f| f.min(0));
        t.field("jobTemplate").rules(job_template);
    });
}

fn job_template(t: &Table<'_>) {
    t.field("spec").rules(|t| {
        job_spec::rules(t, &pod::had_unusable_affinity(t));
        t.field("selector").forbidden().reported_as(Invalid);
        t.field("manualSelector")
            .holds("must not be true", |it| !it.flag())
            .reported_as(NotSupported);
    });
    gangs::own_or_delegated(t);
    gangs::whole_delegation(t);
}

fn warnings(t: &Table<'_>) {
    // The server takes these in a CronJob, but not in the Jobs that are made from it.
    t.for_new_pods(|t| {
        t.labels("metadata.labels");
        t.annotations("metadata.annotations");
        t.field("spec.template.metadata.labels[]")
            .holds("must be left for the server to set in each Job", |it| {
                !generated_labels::is_generated(it.key())
            });
    });
    workloads::warnings(t);
}
