//! Endpoints.

use super::PROTOCOLS;
use crate::common::address_uses::ENDPOINT_RANGE;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::language::{Required, Table};

pub(super) fn rules(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("subsets").only_if(!t.unchanged("subsets")).each().rules(subset);
}

fn subset(t: &Table<'_>) {
    let has_several = t.any("ports", "has several items", |ports| ports.count() > 1);
    t.here()
        .only_if(!t.has("{addresses,notReadyAddresses}"))
        .refuse(Required, "must have addresses or notReadyAddresses");
    t.fields(["addresses[]", "notReadyAddresses[]"], |f| f.rules(address));
    t.field("ports[]").rules(|t| {
        t.field("name").required().when(has_several).format(DNS_LABEL);
        t.field("port").range(1, 65535);
        t.field("protocol").one_of(PROTOCOLS);
        t.field("appProtocol").format(LABEL_KEY);
    });
}

fn address(t: &Table<'_>) {
    t.field("ip").format(t.legacy_ip()).then().format(ENDPOINT_RANGE);
    t.field("hostname").optional().format(DNS_LABEL);
    t.field("nodeName").format(DNS_SUBDOMAIN);
}

pub(super) fn warnings(t: &Table<'_>) {
    // The controller copies the addresses of Pods, so there is nothing to mend here.
    let labels = t.handle("metadata.labels");
    t.stop_if(t.test("the Endpoints controller manages it", move |it| {
        it.lookup(labels, "endpoints.kubernetes.io/managed-by") == Some("endpoint-controller")
    }));
    t.fields(["subsets[].addresses[].ip", "subsets[].notReadyAddresses[].ip"], |f| f.standard_ip());
}
