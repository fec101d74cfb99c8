//! EndpointSlices.

use crate::common::address_uses::ENDPOINT_RANGE;
use crate::common::addresses::{CANONICAL_IP, parse_ip};
use crate::common::formats::{
    DNS_LABEL, DNS_SUBDOMAIN, FULLY_QUALIFIED_DOMAIN, LABEL_KEY, LABEL_VALUE,
};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Cond, Edits, Forbidden, Format, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::namespaced("discovery.k8s.io", "EndpointSlice", "endpointslices")
        .prepare(prepare)
        .rules(endpoint_slice)
        .warnings(warnings)],
    defaults: &[("discovery.EndpointPort", |e| {
        e.default("name", "");
        e.default("protocol", "TCP");
    })],
};

const OPTIONAL_LABEL: Format =
    Format::of_bytes(DNS_LABEL.noun, |name| name.is_empty() || DNS_LABEL.admits_bytes(name));
const IPV4: Format = Format::of_bytes("IPv4 addresses", |address| {
    !address.contains(&b':') || parse_ip(address).is_some_and(|ip| ip.is_ipv4())
});
const IPV6: Format = Format::of_bytes("IPv6 addresses", |text| text.contains(&b':'));

fn prepare(e: &Edits<'_>) {
    let changed = ["addressType", "endpoints", "ports", "metadata.labels"].map(|it| e.changed(it));
    e.generation(changed.into_iter().fold(Cond::from(false), |any, it| any | it));
    e.when(!e.since(38), |e| {
        e.gated("PreferSameTrafficDistribution", &["endpoints[].hints.forNodes"]);
    });
    // The field stays only among unchanged endpoints, which are not checked, so it needs no rules.
    e.when(!e.unchanged("endpoints"), |e| e.clear("endpoints[].deprecatedTopology"));
}

fn endpoint_slice(t: &Table<'_>) {
    let families = ["IPv4", "IPv6", "FQDN"];
    let is_family = families.map(|family| t.is("addressType", family));
    t.metadata(SUBDOMAIN_NAMES);
    // From 1.38 on, only tags state this and the count of addresses.
    t.field("addressType").only_if(!t.since(38)).immutable().required().one_of(families);
    t.field("ports").max_items(20_000).then().each().rules(|t| {
        t.field("name").format(OPTIONAL_LABEL).unique();
        t.field("protocol").one_of(["TCP", "UDP", "SCTP"]);
        t.field("appProtocol").format(LABEL_KEY);
    });
    t.stop_if(t.unchanged("endpoints"));
    t.field("endpoints").max_items(1000).then().each().rules(|t| endpoint(t, is_family));
}

fn endpoint(t: &Table<'_>, [is_ipv4, is_ipv6, is_name]: [Cond; 3]) {
    t.field("addresses").only_if(!t.since(38)).required().max_items(100);
    for (applies, syntax, family) in [(is_ipv4, t.legacy_ip(), IPV4), (is_ipv6, CANONICAL_IP, IPV6)]
    {
        t.field("addresses")
            .only_if(applies)
            .each()
            .format(syntax)
            .then()
            .format(family)
            .reported_at_list()
            .format(ENDPOINT_RANGE);
    }
    t.field("addresses").only_if(is_name).each().required().format(FULLY_QUALIFIED_DOMAIN);
    t.field("nodeName").format(DNS_SUBDOMAIN);
    t.field("hostname").format(DNS_LABEL);
    t.field("hints").rules(|t| {
        t.field("forZones").max_items(8);
        t.then();
        t.field("forZones[].name").unique().format(LABEL_VALUE);
        t.field("forNodes").max_items(8).then().each().field("name").unique().format(DNS_SUBDOMAIN);
    });
}

fn warnings(t: &Table<'_>) {
    let labels = t.handle("metadata.labels");
    let is_managed = t.test("a built-in controller writes it", move |slice| {
        matches!(
            slice.lookup(labels, "endpointslice.kubernetes.io/managed-by"),
            Some("endpointslice-controller.k8s.io" | "endpointslicemirroring-controller.k8s.io")
        )
    });
    t.field("addressType")
        .refuse(Forbidden, "is FQDN, which is deprecated; use IPv4 or IPv6")
        .when(t.is("addressType", "FQDN"));
    t.field("endpoints").only_if(!is_managed).each().field("addresses[]").standard_ip();
}
