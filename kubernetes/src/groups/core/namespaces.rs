//! Namespaces and ServiceAccounts.

use crate::common::formats::LABEL_KEY;
use crate::common::lifecycle::is_real_time;
use crate::common::meta::{FINALIZER, LABEL_NAMES, SUBDOMAIN_NAMES};
use crate::kind::{Group, Kind};
use crate::language::{Edits, Invalid, Table, Value};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::cluster_wide("", "Namespace", "namespaces")
            .prepare(prepare)
            .rules(namespace)
            .status(|e| e.keep("spec"), status),
        Kind::namespaced("", "ServiceAccount", "serviceaccounts")
            .rules(|t| t.metadata(SUBDOMAIN_NAMES))
            .warnings(account_warnings),
    ],
    defaults: &[("core.Namespace", defaults)],
};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

fn defaults(e: &Edits<'_>) {
    let (name, labels) = (e.text("metadata.name"), e.handle("metadata.labels"));
    e.default("status.phase", "Active");
    e.edit(move |namespace| {
        let label = namespace.lookup(labels, NAME_LABEL);
        if let Some(name) = namespace.opt(name).filter(|&name| label != Some(name)) {
            namespace.put(labels, [(NAME_LABEL.as_bytes(), Value::Str(name.as_bytes()))]);
        }
    });
}

fn prepare(e: &Edits<'_>) {
    e.keep("status");
    e.when(e.is_update(), |e| e.keep("spec.finalizers"));
}

fn namespace(t: &Table<'_>) {
    t.metadata(LABEL_NAMES);
    t.field("spec.finalizers[]")
        .format(LABEL_KEY)
        .reported_at_list()
        .format(FINALIZER)
        .reported_at_list();
}

fn status(t: &Table<'_>) {
    let is_deleted = t.any("metadata.deletionTimestamp", "is a time", is_real_time);
    t.finalizer_names();
    t.field("status.phase").one_of(["Active"]).reported_as(Invalid).unless(&is_deleted);
    t.field("status.phase").only_if(is_deleted).one_of(["Terminating"]).reported_as(Invalid);
}

fn account_warnings(t: &Table<'_>) {
    t.deprecated_annotation(
        "kubernetes.io/enforce-mountable-secrets",
        "is deprecated; keep Secrets apart in namespaces of their own",
    );
}
