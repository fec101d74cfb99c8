//! ServiceCIDRs and IPAddresses: the ranges that Services draw on, and the addresses that are taken.

use crate::common::addresses::{CANONICAL_CIDR, CANONICAL_IP, Network};
use crate::common::formats::{DNS_SUBDOMAIN, PATH_SEGMENT};
use crate::common::lifecycle::generated_name;
use crate::common::meta::{Names, SUBDOMAIN_NAMES};
use crate::language::{Edits, Node, Table, Value};

/// An address cannot take a random suffix, so `generateName` becomes the name as it is.
pub(super) fn name_by_prefix(e: &Edits<'_>) {
    let (name, prefix) = (e.bytes("metadata.name"), e.bytes("metadata.generateName"));
    e.when(e.has("metadata.generateName") & e.is_create(), |e| {
        e.edit(move |it| {
            if it.get(name) == generated_name(it.arena(), it.get(prefix)) {
                it.set(name, Value::Str(it.get(prefix)));
            }
        });
    });
}

pub(super) fn ip_address(t: &Table<'_>) {
    t.metadata(Names { name: CANONICAL_IP, prefix: CANONICAL_IP, fit_in_paths: true });
    t.field("spec.parentRef").immutable().required().rules(|t| {
        t.field("group").optional().format(DNS_SUBDOMAIN);
        t.fields(["resource", "name"], |f| f.required().format(PATH_SEGMENT));
        t.field("namespace").optional().format(PATH_SEGMENT);
    });
}

pub(super) fn prepare_service_cidr(e: &Edits<'_>) {
    e.when(e.enabled("ServiceCIDRStatusFieldWiping"), |e| e.keep("status"));
}

pub(super) fn service_cidr(t: &Table<'_>) {
    if t.is_create() {
        t.metadata(SUBDOMAIN_NAMES)
    } else {
        t.finalizer_names()
    }
    let gains_family = t.any("spec.cidrs", "gains a second item", gains_second);
    t.field("spec.cidrs").only_if(t.is_update()).rule("may only gain a second item", kept_ranges);
    t.field("spec.cidrs")
        .only_if(gains_family | t.is_create())
        .required()
        .count(1, 2)
        .then()
        .holds("must not have two networks of one IP family", |cidrs| {
            let family = |at| Network::parse(cidrs.item(at).text()).map(|it| it.address.is_ipv4());
            family(0).is_none() || family(0) != family(1)
        })
        .each()
        .format(CANONICAL_CIDR);
}

fn gains_second(cidrs: &Node<'_, '_>) -> bool {
    (cidrs.old().count(), cidrs.count()) == (1, 2)
}

fn kept_ranges(cidrs: &Node<'_, '_>) {
    let count = cidrs.old().count();
    if cidrs.count() != count && !gains_second(cidrs) {
        return cidrs.invalid("must not change, except to gain a second network");
    }
    cidrs.each().take(count).filter(Node::is_changed).for_each(|it| it.invalid("must not change"));
}
