//! ResourceSlices: where their devices are, how many there may be, and their shared counters.

use super::devices::{self, counters, in_devices, in_each_device};
use super::parts::{driver_name, is_fully_qualified, pool_name, skipped_operations};
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::node_selectors::node_selector;
use crate::language::{Cond, Edits, Invalid, Node, Required, Row, Scope, Table, TooMany, Value};

const MAX_DEVICES: usize = 128;
/// The limit where a device has taints, counters or lists of values.
const MAX_ADVANCED_DEVICES: usize = 64;

pub(super) fn prepare(e: &Edits<'_>) {
    e.generation(e.changed("spec"));
    e.within("spec", |e| {
        let sharing = [
            in_devices!(e, "allowMultipleAllocations"),
            in_devices!(e, "capacity[].requestPolicy"),
        ];
        let policies = [
            "sharedCounters[].counters[].consumptionPolicy",
            in_devices!(e, "consumesCounters[].counters[].valueFrom"),
        ];
        let groups = in_devices!(e, "consumesCounters[].compatibilityGroups");
        let of_node = in_devices!(e, "{nodeAllocatableResources,nodeAllocatableResourceMappings}");
        e.gated("DRADeviceTaints", &[in_devices!(e, "taints")]);
        e.gated("DRAConsumableCapacity", &sharing);
        e.when(e.since(38), |e| e.gated("DRASharedConsumableCapacity", &policies));
        e.gated("DRADeviceCompatibilityGroups", &[groups]);
        e.gated("DRANodeAllocatableResources", &[of_node]);
        e.gated("DRAPartitionableDevicesType", &["partitionTypeAttribute"]);
        e.gated("DRAOptionalNodeOperations", &["skipNodeOperations"]);
        e.drop_unless(may_partition(e), &partitioning(e));

        let binding = in_devices!(e, "{bindingConditions,bindingFailureConditions,bindsToNode}");
        let may_bind =
            e.enabled("DRADeviceBindingConditions") && e.enabled("DRAResourceClaimDeviceStatus");
        e.drop_unless(e.had(binding) | may_bind, &[binding]);
        drop_value_lists(e);
    });
}

fn partitioning(spec: &Scope<'_>) -> [&'static str; 2] {
    let of_devices = in_devices!(spec, "{consumesCounters,nodeName,nodeSelector,allNodes}");
    ["{sharedCounters,perDeviceNodeSelection}", of_devices]
}

fn may_partition(spec: &Scope<'_>) -> Cond {
    let [own, of_devices] = partitioning(spec);
    spec.had(own) | spec.had(of_devices) | spec.enabled("DRAPartitionableDevices")
}

/// Whether an attribute has a list of values. Even an empty one counts.
fn has_list(spec: &Scope<'_>) -> impl Fn(&Node<'_, '_>) -> bool + use<> {
    let attribute = spec.scope(in_devices!(spec, "attributes[]"));
    let lists = devices::VALUE_LISTS.map(|list| attribute.handle(list));
    move |it| lists.iter().any(|list| !list.scanned(it.value).is_nil())
}

fn drop_value_lists(e: &Edits<'_>) {
    let attributes = in_devices!(e, "attributes[]");
    let is_off = e.since(36) && !e.enabled("DRAListTypeAttributes");
    let is_new = e.any(attributes, "is a list", has_list(e))
        & !e.any_old(attributes, "is a list", has_list(e));
    e.when(Cond::from(is_off) & is_new, |e| {
        e.within(attributes, |e| {
            let lists = devices::VALUE_LISTS.map(|list| e.handle(list));
            e.edit(move |attribute| {
                attribute.cx.may_hide_faults.set(true);
                lists.iter().for_each(|&list| attribute.set(list, Value::Nil));
            });
        });
    });
}

pub(super) fn slice(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("spec").rules(spec);
}

fn spec(t: &Table<'_>) {
    t.fields(["driver", "nodeName", "pool.name"], |f| f.immutable());
    t.field("driver").with(driver_name);
    t.field("pool").rules(|t| {
        t.field("name").with(pool_name);
        t.field("resourceSliceCount").positive();
        t.field("generation").min(0);
    });
    placement(t, true);
    device_list(t);
    counter_sets(t);
    t.when(t.has("partitionTypeAttribute"), partition_type);
    skipped_operations(t);
    t.when(!t.since(35), counters_of_one_slice);
}

/// A slice or a device says in exactly one way which nodes it is on.
fn placement(t: &Table<'_>, is_slice: bool) {
    let flags = &["allNodes", "perDeviceNodeSelection"][..if is_slice { 2 } else { 1 }];
    t.field("nodeName").optional().format(DNS_SUBDOMAIN);
    t.field("nodeSelector").rules(|t| {
        node_selector(t, &false.into());
        t.field("nodeSelectorTerms").count(1, 1).when(is_slice || t.since(38));
    });
    t.fields(flags.iter().copied(), |f| {
        f.optional().holds("must be true or unset", |it| it.flag())
    });

    let (name, selector) = (t.text("nodeName"), t.handle("nodeSelector"));
    let flags = ["allNodes", "perDeviceNodeSelection"].map(|flag| t.flag(flag));
    let ways = move |it: &Node<'_, '_>| {
        let taken =
            [!it.get(name).is_empty(), it.has(selector), it.get(flags[0]), it.get(flags[1])];
        taken.into_iter().filter(|&is_taken| is_taken).count()
    };
    let whole = |row| if is_slice { row } else { devices::at_device(row) };
    whole(t.here().holds("must say which nodes it is on", move |it| ways(it) > 0))
        .reported_as(Required);
    whole(t.here().holds("must say in only one way which nodes it is on", move |it| ways(it) < 2));
}

fn device_list(t: &Table<'_>) {
    let is_advanced = t.has(in_devices!(t, "{taints,consumesCounters}"))
        | t.any(in_devices!(t, "attributes[]"), "is a list", has_list(t));
    let longer_than = |max| t.any("devices", "is too long", move |it| it.count() > max);
    let is_too_advanced = longer_than(MAX_ADVANCED_DEVICES) & is_advanced & t.since(35);
    let is_too_long = (longer_than(MAX_DEVICES) | &is_too_advanced) & t.since(35);
    let is_known = t.unchanged("devices") & t.since(38);
    let history = devices::History::new(t);
    t.field("devices")
        .only_if(!&is_known)
        .limited_to(MAX_DEVICES)
        .refuse(TooMany, "must have at most 64 items if any has taints, counters or lists")
        .when(is_too_advanced)
        .only_if(!&is_too_long)
        .each()
        .keyed_by("name")
        .rules(|t| {
            t.field("name").format(DNS_LABEL);
            in_each_device(t, |t| devices::device(t, history));
        });

    let is_per_device = t.is("perDeviceNodeSelection", true);
    let is_skipped = match t.since(38) {
        true => is_known & t.unchanged("perDeviceNodeSelection"),
        false => is_too_long,
    };
    t.field("devices").only_if(!is_skipped).each().rules(|t| {
        in_each_device(t, |t| {
            t.when(&is_per_device, |t| placement(t, false));
            t.here()
                .only_if(t.has("{nodeName,nodeSelector,allNodes}") & !&is_per_device)
                .refuse(Invalid, "must not say which nodes it is on without perDeviceNodeSelection")
                .with(devices::at_device);
        });
    });
}

fn counter_sets(t: &Table<'_>) {
    let (sets, devices) = (t.handle("sharedCounters"), t.handle("devices"));
    t.here()
        .only_if(t.since(35))
        .holds("must not have both sharedCounters and devices", move |it| {
            it.get(sets).is_nil() || it.get(devices).is_nil()
        })
        .when(may_partition(t));
    t.field("sharedCounters")
        .only_if(!(t.unchanged("sharedCounters") & t.since(38)))
        .limited_to(if t.since(35) { 8 } else { usize::MAX })
        .each()
        .keyed_by("name")
        .rules(|t| {
            t.field("name").required().format(DNS_LABEL);
            counters(t);
        });
}

/// Each device that consumes counters has the attribute that tells its type of partition.
fn partition_type(t: &Table<'_>) {
    let (attribute, driver) = (t.text("partitionTypeAttribute"), t.text("driver"));
    let string = t.text(in_devices!(t, "attributes[].string"));
    let attributes = t.handle(in_devices!(t, "attributes"));
    let consumers = t.select(in_devices!(t, "consumesCounters"));
    t.field("partitionTypeAttribute")
        .forbidden()
        .unless(t.has(in_devices!(t, "consumesCounters")))
        .reported_as(Invalid);
    let refuses_slashes = t.since(38);
    t.rule("each partition has the attribute that partitionTypeAttribute names", move |spec| {
        let name = spec.get(attribute);
        if !is_fully_qualified(name) || refuses_slashes && name.matches('/').count() > 1 {
            return;
        }
        let bare = name.strip_prefix(spec.get(driver)).and_then(|it| it.strip_prefix('/'));
        consumers.for_each(spec, |device| {
            let map = device.at(attributes);
            match [name].into_iter().chain(bare).map(|it| map.entry(it)).find(Node::is_set) {
                None => map.entry(name).required("must be set, as partitionTypeAttribute names it"),
                Some(found) if !found.has(string) => map.entry(name).invalid("must be a string"),
                Some(_) => {}
            }
        });
    });
}

/// In 1.34, a slice's devices consume its own counters.
fn counters_of_one_slice(t: &Table<'_>) {
    let total = |row: Row<'_, '_>, path, max, detail| {
        let maps = t.select(path);
        row.holds(detail, move |it| devices::count_entries(&maps, it) <= max);
    };
    let consumed = in_devices!(t, "consumesCounters[].counters");
    total(t.field("devices"), consumed, 1024, "must consume at most 1024 counters in all");
    total(
        t.field("sharedCounters"),
        "sharedCounters[].counters",
        32,
        "must have at most 32 counters",
    );

    let (sets, name) = (t.handle("sharedCounters"), t.text("sharedCounters[].name"));
    let offered = t.handle("sharedCounters[].counters");
    let (uses, used) = (t.select(in_devices!(t, "consumesCounters[]")), t.handle(consumed));
    let set_name = t.text(in_devices!(t, "consumesCounters[].counterSet"));
    t.rule("a device consumes only counters that its slice has", move |spec| {
        let mut by_name = spec.new_map();
        by_name.extend(spec.items(sets).map(|set| (set.get(name), set.get(offered))));
        uses.for_each(spec, |it| match by_name.get(it.get(set_name)) {
            None => it.at(set_name).invalid("must name one of the slice's sharedCounters"),
            Some(set) if it.at(used).keys().any(|key| set.get(*key.value).is_none()) => {
                it.at(used).invalid("must name only counters of that set");
            }
            Some(_) => {}
        });
    });
}
