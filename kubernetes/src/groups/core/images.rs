//! The default pull policy of an image.

use dv_compiler::images::is_latest;

use crate::language::Edits;

/// An image that is tagged `latest`, or not at all, is pulled every time.
#[track_caller]
pub(crate) fn default_pull_policy(e: &Edits<'_>, image: &'static str, policy: &'static str) {
    e.when(!e.has(policy), |e| {
        e.when(e.any(image, "is the latest", |it| is_latest(it.text())), |e| {
            e.set(policy, "Always")
        });
        e.default(policy, "IfNotPresent");
    });
}
