//! The status of a ResourceClaim: the devices that it got, their state, and who uses them.

use super::claims::{Requests, in_requests};
use super::parts::{
    UUID, binding_conditions, driver_name, json_object, opaque, pool_name, qualified_name,
    skipped_operations, toleration,
};
use crate::common::addresses::Network;
use crate::common::formats::DNS_LABEL;
use crate::common::meta::condition;
use crate::groups::core::node_selectors::node_selector;
use crate::language::{Cond, Edits, Forbidden, Format, Handle, Node, Scope, Set, Table, Text};

const RESULTS: &str = "status.allocation.devices.results";
const EACH_RESULT: &str = "status.allocation.devices.results[]";
const DEVICE_KEYS: [&str; 4] = ["driver", "pool", "device", "shareID"];

const INTERFACE_ADDRESS: Format =
    Format::new("an address and a prefix in canonical form, such as '10.9.8.7/24'", |text| {
        Network::parse(text)
            .is_some_and(|it| it.address == it.address.to_canonical() && it.is_written(text))
    });

/// Reads which devices a claim was given, and which ones its status describes.
#[derive(Clone, Copy)]
struct Devices {
    results: Handle,
    result_keys: [Handle<Text>; 4],
    states: Handle,
    state_keys: [Handle<Text>; 4],
}

impl Devices {
    fn new(claim: &Scope<'_>) -> Self {
        let keys = |path| DEVICE_KEYS.map(|key| claim.scope(path).text(key));
        let (results, states) = (claim.handle(RESULTS), claim.handle("status.devices"));
        Self {
            results,
            result_keys: keys(EACH_RESULT),
            states,
            state_keys: keys("status.devices[]"),
        }
    }

    fn allocated<'a>(&self, claim: &Node<'_, 'a>) -> Set<'a, [&'a str; 4]> {
        let mut ids = claim.new_set();
        ids.extend(claim.items(self.results).map(|it| self.result_keys.map(|key| it.get(key))));
        ids
    }

    fn described<'a>(&self, state: &Node<'_, 'a>) -> [&'a str; 4] {
        self.state_keys.map(|key| state.get(key))
    }
}

pub(super) fn prepare(e: &Edits<'_>) {
    e.status_only();
    e.when(!e.since(35), forget_released);
    e.gated("DRAResourceClaimDeviceStatus", &["status.devices"]);
    e.when(!e.had(in_requests!(e, "spec.devices.", "adminAccess")), |e| {
        e.gated("DRAAdminAccess", &["status.allocation.devices.results[].adminAccess"]);
    });
    let asks_for_share = e.had(in_requests!(e, "spec.devices.", "capacity"))
        | e.had("spec.devices.requests[].firstAvailable[].capacity")
        | e.had("spec.devices.constraints[].distinctAttribute");
    e.when(!asks_for_share, |e| {
        let of_results = "status.allocation.devices.results[].{shareID,consumedCapacity}";
        e.gated("DRAConsumableCapacity", &[of_results, "status.devices[].shareID"]);
    });
    e.within("status.allocation", drop_from_allocation);
    e.when(e.since(35), forget_released);
}

fn drop_from_allocation(e: &Edits<'_>) {
    e.gated("DRAOptionalNodeOperations", &["devices.results[].skipNodeOperations"]);
    if e.since(38) {
        e.gated("DRASharedConsumableCapacity", &["devices.results[].consumedCounters"]);
    }
    let binding =
        ["devices.results[].{bindingConditions,bindingFailureConditions}", "allocationTimestamp"];
    let binding = &binding[..if e.since(35) && !e.since(38) { 1 } else { 2 }];
    let is_on = e.enabled("DRADeviceBindingConditions")
        && (e.since(35) || e.enabled("DRAResourceClaimDeviceStatus"));
    e.drop_unless(binding.iter().fold(Cond::from(is_on), |it, path| it | e.had(path)), binding);
}

/// The state of a device goes when the device is taken from the claim.
fn forget_released(e: &Edits<'_>) {
    let devices = Devices::new(e);
    e.when(e.has("status.devices") & e.changed(RESULTS), |e| {
        e.edit(move |draft| {
            let claim = **draft;
            let (now, before) = (devices.allocated(&claim), devices.allocated(&claim.old()));
            let kept = claim.items(devices.states).filter(|state| {
                let id = devices.described(state);
                now.contains(&id) || !before.contains(&id)
            });
            draft.set_list(devices.states, kept.map(|state| *state.value));
        });
    });
}

pub(super) fn status(t: &Table<'_>) {
    let requests =
        Requests::new(t.handle("spec.devices.requests"), t.scope("spec.devices.requests[]"));
    let (devices, is_deleted) = (Devices::new(t), t.has("metadata.deletionTimestamp"));
    t.finalizer_names();
    t.field("status").rules(|t| {
        let was_allocated = t.had("allocation");
        t.field("allocation").optional().only_if(&was_allocated).immutable();
        t.field("allocation").only_if(!was_allocated).rules(|t| allocation(t, requests));
        t.field("devices[]").unique_by(DEVICE_KEYS).rules(device_state);
        consumers(t, &is_deleted);
    });
    t.field("status.devices").optional().rule("only an allocated device has a state", move |it| {
        let allocated = devices.allocated(it);
        for state in it.each().filter(|state| !allocated.contains(&devices.described(state))) {
            state.invalid("must be about one of the allocated devices");
        }
    });
}

fn consumers(t: &Table<'_>, is_deleted: &Cond) {
    let keys =
        ["apiGroup", "resource", "name", "uid"].map(|key| t.scope("reservedFor[]").text(key));
    t.field("reservedFor").limited_to(256).each().keyed_by("uid").rules(|t| {
        t.fields(["resource", "name", "uid"], |f| f.required());
    });
    t.field("reservedFor").forbidden().unless(t.has("allocation"));
    t.field("reservedFor")
        .only_if(is_deleted)
        .holds("must not gain an item once the claim is being deleted", move |list| {
            let mut old = list.new_set();
            old.extend(list.old().each().map(|it| keys.map(|key| it.get(key))));
            list.each().all(|it| old.contains(&keys.map(|key| it.get(key))))
        })
        .reported_as(Forbidden);
}

fn allocation(t: &Table<'_>, requests: Requests) {
    t.field("nodeSelector").rules(|t| node_selector(t, &false.into()));
    t.field("devices.results").limited_to(32).each().rules(|t| {
        t.field("request").with(|row| requests.reference(row));
        device_id(t);
        t.field("tolerations[]").only_if(t.since(37)).rules(toleration);
        t.field("consumedCapacity").only_if(t.since(38)).each_name(qualified_name);
        binding_conditions(t);
        skipped_operations(t);
    });
    t.field("devices.config").limited_to(64).each().rules(|t| {
        t.field("source").required().one_of(["FromClaim", "FromClass"]);
        requests.references(t);
        opaque(t, &false.into());
    });
}

fn device_id(t: &Table<'_>) {
    t.field("driver").with(driver_name);
    t.field("pool").with(pool_name);
    t.field("device").format(DNS_LABEL);
    t.field("shareID").format(UUID);
}

fn device_state(t: &Table<'_>) {
    let has_data = t.any("data", "is not empty", |it| !it.raw_json().is_empty());
    device_id(t);
    t.field("conditions").max_items(8).each().rules(condition);
    t.field("data").only_if(has_data).with(|row| json_object(row, &false.into()));
    t.field("networkData").rules(|t| {
        t.field("interfaceName").max_bytes(256);
        t.field("hardwareAddress").max_bytes(128);
        t.field("ips").limited_to(16).each().unique().format(INTERFACE_ADDRESS);
    });
}
