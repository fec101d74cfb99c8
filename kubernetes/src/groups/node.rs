//! RuntimeClasses.

use super::core::pod::{has_company, in_whole_pages};
use super::core::resource_names::CONTAINER_RESOURCE_NAME;
use super::core::tolerations::toleration;
use crate::common::formats::DNS_LABEL;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Forbidden, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide("node.k8s.io", "RuntimeClass", "runtimeclasses")
        .rules(runtime_class)
        .warnings(|t| _ = t.field("scheduling.nodeSelector").keys().current_node_label())
        .former_versions(&["v1beta1"])],
    defaults: &[],
};

fn runtime_class(t: &Table<'_>) {
    t.generic_metadata(SUBDOMAIN_NAMES);
    t.when(!t.since(38), |t| {
        t.field("handler").immutable().required().when(t.since(36)).format(DNS_LABEL);
        t.field("handler").only_if(!t.has("handler") & !t.since(36)).format(DNS_LABEL);
    });
    t.field("overhead").rules(overhead);
    t.field("scheduling").rules(|t| {
        t.labels("nodeSelector");
        t.field("tolerations[]")
            .unique_by(["key", "operator", "value", "effect"])
            .rules(|t| toleration(t, &false.into()));
    });
}

fn overhead(t: &Table<'_>) {
    let amounts = t.handle("podFixed");
    t.field("podFixed[]")
        .resource_name(CONTAINER_RESOURCE_NAME)
        .resource_amount()
        .holds("must be a multiple of a valid page size", in_whole_pages(**t));
    t.here()
        .holds("must have cpu or memory beside huge pages", move |it| {
            has_company(it.items(amounts))
        })
        .reported_as(Forbidden);
}
