//! Dynamic resource allocation: the devices that drivers offer, and the claims on them.

mod allocation;
mod capacity;
mod claims;
mod devices;
mod parts;
mod slices;

use self::parts::{capacity_request, driver_name, opaque, pool_name, selectors, taint};
use super::core::resource_names::is_extended;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::{ANY_NAMES, Names, SUBDOMAIN_NAMES, condition};
use crate::kind::{Group, Kind};
use crate::language::{Cond, Edits, Format, Invalid, Literal, Node, Table};

const RESOURCE: &str = "resource.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::cluster_wide(RESOURCE, "DeviceClass", "deviceclasses")
            .prepare(prepare_class)
            .rules(class),
        Kind::namespaced(RESOURCE, "ResourceClaim", "resourceclaims")
            .prepare(claims::prepare_claim)
            .rules(claims::claim)
            .status(allocation::prepare, allocation::status),
        Kind::namespaced(RESOURCE, "ResourceClaimTemplate", "resourceclaimtemplates")
            .prepare(claims::prepare_template)
            .rules(claims::template),
        Kind::cluster_wide(RESOURCE, "ResourceSlice", "resourceslices")
            .prepare(slices::prepare)
            .rules(slices::slice),
        Kind::cluster_wide(RESOURCE, "DeviceTaintRule", "devicetaintrules")
            .prepare(|e| e.spec_and_status())
            .rules(taint_rule)
            .status(|e| e.status_only(), taint_rule_status),
        Kind::cluster_wide(RESOURCE, "ResourcePoolStatusRequest", "resourcepoolstatusrequests")
            .prepare(prepare_pool_request)
            .rules(|t| t.metadata_named_once(SUBDOMAIN_NAMES))
            .status(|e| e.status_only(), pool_request_status),
    ],
    defaults: &[
        ("resource.DeviceRequest", claims::flat_request_defaults),
        ("resource.ExactDeviceRequest", claims::count_defaults),
        ("resource.DeviceSubRequest", claims::count_defaults),
        ("resource.Device", |e| e.default("basic", Literal::Json("{}"))),
        ("resource.NodeAllocatableResourceMapping", |e| e.default("allocationMultiplier", "1")),
        ("resource.ResourcePoolStatusRequestSpec", |e| e.default("limit", 100)),
    ],
};

const EXTENDED_RESOURCE: Format =
    Format::new("the name of an extended resource, such as 'example.com/gpu'", is_extended);

fn prepare_class(e: &Edits<'_>) {
    e.gated("DRAExtendedResource", &["spec.extendedResourceName"]);
    if e.since(38) {
        e.gated("DRAExtendedResourceCapacity", &["spec.extendedResourceRequest"]);
    }
    e.generation(e.changed("spec"));
}

fn class(t: &Table<'_>) {
    let prefix = if t.since(35) { ANY_NAMES.prefix } else { SUBDOMAIN_NAMES.prefix };
    t.metadata(Names { prefix, ..SUBDOMAIN_NAMES });
    t.field("spec").rules(|t| {
        let is_old_config = t.unchanged("config") & t.since(35);
        selectors(t, &(t.unchanged("selectors") & t.since(37)));
        t.field("config").limited_to(32).each().rules(|t| opaque(t, &is_old_config));
        t.field("extendedResourceName").format(EXTENDED_RESOURCE);
        if t.since(38) {
            t.field("extendedResourceRequest").rules(capacity_request);
        }
    });
}

fn taint_rule(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("spec.taint").rules(|t| taint(t, &(t.unchanged("effect") & t.since(35))));
    t.field("spec.deviceSelector").rules(|t| {
        t.field("driver").optional().with(driver_name);
        t.field("pool").optional().with(pool_name);
        t.field("device").format(DNS_LABEL);
        if !t.since(35) {
            t.field("deviceClassName").format(DNS_SUBDOMAIN);
            selectors(t, &false.into());
        }
    });
}

fn taint_rule_status(t: &Table<'_>) {
    t.finalizer_names();
    t.field("status.conditions").max_items(8).each().rules(condition);
}

fn prepare_pool_request(e: &Edits<'_>) {
    e.keep("status");
    e.gated("DRAPartitionableDevicesType", &["spec.defaultPartitionTypeAttribute"]);
}

/// A status is written once, unless all that it says is that the pools are awaited.
fn pool_request_status(t: &Table<'_>) {
    const ANSWERS: [&str; 2] = ["Complete", "Failed"];
    let (conditions, pools) = (t.handle("status.conditions"), t.handle("status.pools"));
    let (type_, state) = (t.text("status.conditions[].type"), t.text("status.conditions[].status"));
    let count = t.int("status.poolCount");
    let says_waiting = move |it: &Node<'_, '_>| {
        let waiting = it.items(conditions).find(|it| it.get(type_) == "WaitingForPools");
        waiting.is_some_and(|it| it.get(state) == "True")
    };
    let was_only_waiting = t.test("it only awaited the pools", move |it| {
        let old = it.old();
        let is_answered = old.items(conditions).any(|it| ANSWERS.contains(&it.get(type_)));
        says_waiting(&old) && !is_answered && !old.has(pools) && old.get(count) == 0
    });
    let is_final =
        t.had("status") & !(Cond::from(t.since(38)) & t.has("status") & was_only_waiting);
    t.finalizer_names();
    t.field("status").only_if(&is_final).immutable().because("must not change once it is written");
    t.stop_if(is_final);
    t.field("status.conditions[]").rules(condition);
    t.stop_if(!t.test("it awaits the pools", says_waiting) | !t.since(38));
    t.field("status.pools").forbidden();
    t.field("status.poolCount").range(0, 0);
    t.field("status.conditions")
        .refuse(Invalid, "must not have Complete or Failed together with WaitingForPools")
        .when(t.is_one_of("status.conditions[].type", ANSWERS));
}
