//! One device of a ResourceSlice.

use dv_engine::lowering::is_same_name;

use super::capacity::request_policy;
use super::parts::{binding_conditions, qualified_name, taint};
use crate::common::formats::DNS_LABEL;
use crate::common::semver::Version;
use crate::groups::core::resource_names::{is_huge_pages, is_native};
use crate::language::{
    Bytes, Cond, Format, Handle, Invalid, Node, NotFound, Required, Row, Selector, Table, Value,
};

pub(super) const VALUE_LISTS: [&str; 4] = ["bools", "ints", "strings", "versions"];
const MAX_VALUE_BYTES: usize = 64;

const VERSION: Format =
    Format::new("a semantic version, such as '1.2.3'", |text| Version::parse(text).is_some());

const BOUNDED_VERSION: Format =
    Format::new("a semantic version, such as '1.2.3', with numbers of up to 18 digits", |text| {
        Version::parse(text).is_some_and(|it| it.numbers().all(|digits| digits.len() <= 18))
    });

/// The path from a slice's spec to a field of each device. v1beta1 has them in `basic`.
macro_rules! in_devices {
    ($scope:expr, $field:literal) => {
        match $scope.version() {
            "v1beta1" => concat!("devices[].basic.", $field),
            _ => concat!("devices[].", $field),
        }
    };
}
pub(super) use in_devices;

/// Runs rules on the struct that holds a device's fields in this version.
pub(super) fn in_each_device<'b>(t: &Table<'b>, rules: impl FnOnce(&Table<'b>)) {
    (if t.defines("basic") { t.field("basic") } else { t.here() }).rules(rules);
}

/// A fault of that struct is reported at the device.
pub(super) fn at_device<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    if row.scope().version() == "v1beta1" { row.reported_at_parent() } else { row }
}

/// Finds a device in the old slice, by its name.
#[derive(Clone, Copy)]
pub(super) struct History {
    devices: Handle,
    name: Handle<Bytes>,
    capacity: Handle,
    taints: Handle,
}

impl History {
    pub(super) fn new(spec: &Table<'_>) -> Self {
        Self {
            devices: spec.handle("devices"),
            name: spec.bytes("devices[].name"),
            capacity: spec.handle(in_devices!(spec, "capacity")),
            taints: spec.handle(in_devices!(spec, "taints")),
        }
    }

    /// The device had the same value in this field. From 1.38 on, only a whole list is excused.
    fn kept(self, t: &Table<'_>, field: Handle, since: u32) -> Cond {
        let is_kept = t.test("the device had the same before", move |device| {
            let (old, name) = (device.at(self.devices).old(), device.get(self.name));
            let is_namesake = |it: &&Value<'_>| {
                is_same_name(self.name.scanned(it).as_str().unwrap_or_default(), name)
            };
            let counterpart = old.value.items().iter().position(|it| is_namesake(&it));
            counterpart.is_some_and(|at| device.at(field).equals(&old.item(at).get(field)))
        });
        is_kept & (t.is_update() && t.since(since) && !t.since(38))
    }
}

pub(super) fn device(t: &Table<'_>, history: History) {
    let is_shared = t.is("allowMultipleAllocations", true);
    sizes(t);
    t.field("attributes").each_name(qualified_name);
    t.field("attributes[]").rules(attribute);
    t.when(t.has("capacity") & !history.kept(t, history.capacity, 37), |t| {
        t.field("capacity").each_name(qualified_name);
        t.field("capacity[]").rules(|t| {
            t.field("requestPolicy").forbidden().unless(&is_shared);
            request_policy(t, "requestPolicy", &is_shared);
        });
    });
    t.field("taints")
        .optional()
        .only_if(!history.kept(t, history.taints, 35))
        .limited_to(if t.since(35) { 16 } else { 4 })
        .each()
        .rules(|t| taint(t, &false.into()));
    t.field("consumesCounters")
        .limited_to(if t.since(35) { 2 } else { usize::MAX })
        .each()
        .keyed_by("counterSet")
        .rules(|t| {
            t.field("counterSet").required().only_if(t.since(35)).format(DNS_LABEL);
            counters(t);
        });
    binding_conditions(t);
    node_resources(t);
}

fn sizes(t: &Table<'_>) {
    let (attributes, capacity) = (t.handle("attributes"), t.handle("capacity"));
    let lists = VALUE_LISTS.map(|list| t.scope("attributes[]").handle(list));
    let consumed = t.select("consumesCounters[].counters");
    t.here()
        .holds("must have at most 32 attributes and capacities in all", move |it| {
            it.get(attributes).count() + it.get(capacity).count() <= 32
        })
        .with(at_device)
        .holds("must have at most 48 attribute values in all", move |it| {
            let values = |it: Node<'_, '_>| lists.iter().map(|&list| it.get(list).count()).sum();
            it.items(attributes).map(|it| usize::max(values(it), 1)).sum::<usize>() <= 48
        })
        .with(at_device)
        .when(t.since(36))
        .holds("must consume at most 32 counters", move |it| count_entries(&consumed, it) <= 32)
        .with(at_device)
        .unless(t.since(35));
}

pub(super) fn count_entries(maps: &Selector, from: &Node<'_, '_>) -> usize {
    let mut total = 0;
    maps.for_each(from, |map| total += map.count());
    total
}

fn attribute(t: &Table<'_>) {
    let version = if t.since(38) { BOUNDED_VERSION } else { VERSION };
    let fields = ["bool", "int", "string", "version"].into_iter().chain(VALUE_LISTS);
    let fields: Vec<_> = fields.map(|field| t.handle(field)).collect();
    let is_empty_required = !t.since(35);
    t.rule("an attribute has exactly one value", move |it| {
        match fields.iter().filter(|field| !field.scanned(it.value).is_nil()).count() {
            0 if is_empty_required => it.required("must have a value"),
            1 => {}
            _ => it.invalid("must have exactly one value"),
        }
    });
    t.fields(["string", "strings[]"], |f| f.max_bytes(MAX_VALUE_BYTES));
    t.fields(["version", "versions[]"], |f| f.max_bytes(MAX_VALUE_BYTES).format(version));
    let lists = VALUE_LISTS.map(|list| t.handle(list));
    let has_list =
        t.test("it has a list", move |it| lists.iter().any(|&list| !it.get(list).is_nil()));
    t.when(has_list, |t| {
        t.fields(VALUE_LISTS, |f| {
            f.holds("must not be empty", |it| it.value.is_nil() || it.count() > 0)
        });
    });
}

/// The `counters` that a set offers, or that a device consumes.
pub(super) fn counters(t: &Table<'_>) {
    let max = if t.since(35) { 32 } else { usize::MAX };
    t.field("counters").required().limited_to(max).each_name(|row, name| {
        row.holds("must have a DNS label as each counter's name", move |it| {
            DNS_LABEL.admits(name(it))
        })
    });
    let is_read = t.any("counters", "is within its limit", move |it| it.count() <= max);
    t.field("counters").only_if(is_read & t.since(38)).each().rules(|t| {
        request_policy(t, "consumptionPolicy", &true.into());
        t.field("valueFrom.capacityName")
            .optional()
            .with(|row| qualified_name(row, |it| it.text()));
    });
}

/// What a device takes of its node's own resources.
fn node_resources(t: &Table<'_>) {
    let capacity = t.handle("capacity");
    t.field("nodeAllocatableResourceMappings[]")
        .holds("must be a resource of Kubernetes' own", |it| is_native(it.key()))
        .rules(|t| {
            t.field("allocationMultiplier").positive();
            capacity_key(t, capacity);
        });
    t.field("nodeAllocatableResources[]")
        .holds("must be cpu, memory or hugepages-SIZE", |it| {
            matches!(it.key(), "cpu" | "memory") || is_huge_pages(it.key())
        })
        .rules(|t| {
            t.here()
                .refuse(Required, "must have mapping or overhead")
                .unless(t.has("{mapping,overhead}"));
            t.field("mapping").rules(|t| {
                capacity_key(t, capacity);
                t.field("capacityKey").required().when(t.has("capacityMultiplier"));
                t.field("capacityMultiplier").only_if(t.has("capacityKey")).required().positive();
                t.field("deviceMultiplier").positive();
            });
            t.field("overhead").rules(|t| {
                let has_amount = t.has("{perPod,perContainer}");
                t.here().refuse(Invalid, "must have perPod or perContainer").unless(has_amount);
                t.fields(["perPod", "perContainer"], |f| f.min(0));
            });
        });
}

fn capacity_key(t: &Table<'_>, capacity: Handle) {
    t.field("capacityKey")
        .holds("must not be empty", |it| !it.text().is_empty())
        .then()
        .with(|row| if t.since(38) { qualified_name(row, |it| it.text()).then() } else { row })
        .holds("must name one of the device's capacities", move |it| {
            it.get(capacity).get(*it.value).is_some()
        })
        .reported_as(NotFound);
}
