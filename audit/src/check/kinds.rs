//! The filter `--kind`, which takes the names that kubectl takes.

use std::sync::atomic::{AtomicBool, Ordering};

use dv_compiler::{Rules, closest};
use dv_kubernetes::group_of;

use crate::snapshot::plural;

/// The short names of the built-in kinds.
const SHORT_NAMES: [(&str, &str); 28] = [
    ("cj", "CronJob"),
    ("cm", "ConfigMap"),
    ("crd", "CustomResourceDefinition"),
    ("crds", "CustomResourceDefinition"),
    ("csr", "CertificateSigningRequest"),
    ("deploy", "Deployment"),
    ("ds", "DaemonSet"),
    ("ep", "Endpoints"),
    ("ev", "Event"),
    ("hpa", "HorizontalPodAutoscaler"),
    ("ing", "Ingress"),
    ("ip", "IPAddress"),
    ("limits", "LimitRange"),
    ("netpol", "NetworkPolicy"),
    ("no", "Node"),
    ("ns", "Namespace"),
    ("pc", "PriorityClass"),
    ("pdb", "PodDisruptionBudget"),
    ("po", "Pod"),
    ("pv", "PersistentVolume"),
    ("pvc", "PersistentVolumeClaim"),
    ("quota", "ResourceQuota"),
    ("rc", "ReplicationController"),
    ("rs", "ReplicaSet"),
    ("sa", "ServiceAccount"),
    ("sc", "StorageClass"),
    ("sts", "StatefulSet"),
    ("svc", "Service"),
];

/// The kinds to check. If there are none, all are.
pub(super) struct KindFilter(Vec<Wanted>);

struct Wanted {
    /// As it was given: `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`.
    text: String,
    /// It has named a kind of the release, of a CRD or of an object.
    has_matched: AtomicBool,
}

impl KindFilter {
    pub(super) fn new(names: &[String], rules: &Rules) -> Self {
        let wanted =
            |text: &String| Wanted { text: text.clone(), has_matched: AtomicBool::new(false) };
        let filter = Self(names.iter().map(wanted).collect());
        for kind in rules.kinds().iter().filter(|_| !names.is_empty()) {
            filter.selects(&kind.api_version, &kind.kind, &[]);
        }
        filter
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a kind is wanted. `aliases` are the other names that its CRD gives it.
    pub(super) fn selects(&self, api_version: &str, kind: &str, aliases: &[String]) -> bool {
        let (group, plural) = (group_of(api_version), plural(kind));
        let versioned = [api_version.rsplit('/').next().unwrap_or_default(), group].join(".");
        let matches = |wanted: &&Wanted| {
            let (name, suffix) = wanted.text.split_once('.').unwrap_or((&wanted.text, group));
            let short = SHORT_NAMES.iter().filter(|(_, own)| *own == kind).map(|(short, _)| *short);
            let mut names =
                [kind, &plural].into_iter().chain(short).chain(aliases.iter().map(|it| &**it));
            // As in kubectl, the first labels of a group stand for it.
            let is_of = |whole: &str| {
                whole.strip_prefix(suffix).is_some_and(|it| it.is_empty() || it.starts_with('.'))
            };
            names.any(|own| own.eq_ignore_ascii_case(name)) && (is_of(group) || is_of(&versioned))
        };
        let matching =
            self.0.iter().filter(matches).map(|it| it.has_matched.store(true, Ordering::Relaxed));
        matching.count() > 0 || self.is_empty()
    }

    /// The errors for the names that have named no kind. A slip must not make a run pass.
    pub(super) fn errors(&self, rules: &Rules) -> Vec<String> {
        let error = |wanted: &Wanted| {
            let similar = closest(&wanted.text, rules.kinds().iter().map(|kind| &*kind.kind));
            let hint = similar.map(|kind| format!("; did you mean {kind}?")).unwrap_or_default();
            format!("--kind {} names no kind of this release or of the input{hint}", wanted.text)
        };
        self.0.iter().filter(|it| !it.has_matched.load(Ordering::Relaxed)).map(error).collect()
    }
}
