//! APIServices.

use crate::common::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::{Names, PATH_SEGMENT_NAMES};
use crate::common::webhooks::default_port;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Invalid, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide("apiregistration.k8s.io", "APIService", "apiservices")
        .prepare(|e| e.keep("status"))
        .rules(api_service)
        .status(prepare_status, status)
        .former_versions(&["v1beta1"])],
    defaults: &[("apiregistration.ServiceReference", default_port)],
};

fn api_service(t: &Table<'_>) {
    t.generic_metadata(Names { prefix: PATH_SEGMENT_NAMES.name, ..PATH_SEGMENT_NAMES });
    t.named_after("spec.version", "spec.group", "must be spec.version, '.' and spec.group");
    t.field("spec").rules(|t| {
        t.field("group").required().unless(t.is("version", "v1")).format(DNS_SUBDOMAIN);
        t.field("version").format(DNS_1035_LABEL);
        t.field("groupPriorityMinimum").range(1, 20_000);
        t.field("versionPriority").range(1, 1000);
        t.field("caBundle").forbidden().reported_as(Invalid).unless(t.has("service"));
        t.field("insecureSkipTLSVerify")
            .forbidden()
            .reported_as(Invalid)
            .when(!t.has("service") | t.has("caBundle"));
        t.field("service").rules(|t| {
            t.fields(["namespace", "name"], |f| f.required());
            t.field("port").range(1, 65535);
        });
    });
}

fn prepare_status(e: &Edits<'_>) {
    e.keep("spec");
    e.keep("metadata.{labels,annotations,finalizers,ownerReferences}");
}

fn status(t: &Table<'_>) {
    t.field("status.conditions[].status").one_of(["True", "False", "Unknown"]);
}
