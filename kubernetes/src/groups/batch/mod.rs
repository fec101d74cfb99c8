//! The group `batch`: Jobs and CronJobs.

mod cron_jobs;
mod generated_labels;
mod indexes;
mod job_spec;
mod job_status;
mod jobs;
mod schedule;

use crate::kind::Group;

pub(crate) const GROUP: Group = Group {
    kinds: &[jobs::KIND, cron_jobs::KIND],
    defaults: &[
        ("batch.Job", jobs::defaults),
        ("batch.CronJob", cron_jobs::defaults),
        ("batch.PodFailurePolicyOnPodConditionsPattern", |e| e.default("status", "True")),
    ],
};
