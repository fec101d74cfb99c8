//! Writes to a Pod's status.

use super::{annotations, gates, restarts, security, status_resources};
use crate::common::addresses::parse_ip;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::meta::CONDITION_REASON;
use crate::groups::core::workloads;
use crate::language::{Edits, Invalid, NotFound, Scope, Table};

pub(super) fn prepare(e: &Edits<'_>) {
    e.keep("spec");
    e.keep("metadata.ownerReferences");
    e.clear("metadata.deletionTimestamp");
    // What an older client does not know, it cannot clear.
    for field in ["status.qosClass", "status.observedGeneration"] {
        e.when(!e.has(field), |e| e.keep(field));
    }
    e.when(e.since(37), |e| {
        let newer = if e.since(38) {
            "status.extraNodeAllocatableResources"
        } else {
            "status.nodeAllocatableResourceClaimStatuses"
        };
        for path in ["status.resourceClaimStatuses", "status.extendedResourceClaimStatus", newer] {
            let field = e.handle(path);
            e.when(e.test("it is left out", move |it| it.get(field).is_nil()), |e| e.keep(path));
        }
    });
    e.when(e.had("status.conditions[].observedGeneration"), keep_condition_generations);
    gates::prepare_status(e);
}

fn keep_condition_generations(e: &Edits<'_>) {
    let (list, condition) = (e.handle("status.conditions"), e.scope("status.conditions[]"));
    let (kind, generation) = (condition.bytes("type"), condition.handle("observedGeneration"));
    e.edit(move |pod| {
        let (given, mut earlier) = (**pod, pod.new_map());
        for old in given.at(list).old().each().rev() {
            earlier.or_insert_with(old.get(kind), || given.new_list()).push(old.get(generation));
        }
        let conditions = given.items(list).map(|it| {
            match earlier.or_insert_with(it.get(kind), || given.new_list()).pop() {
                Some(old) if !it.has(generation) => {
                    given.cx.reader.with(*it.value, &generation, old)
                }
                _ => *it.value,
            }
        });
        pod.set_list(list, conditions);
    });
}

pub(super) fn rules(t: &Table<'_>) {
    let pod = **t;
    workloads::status_metadata(t);
    t.when(!t.build.is_stored, |t| {
        annotations::well_formed(t);
        annotations::frozen(t);
    });
    t.field("status").rules(|t| {
        t.field("observedGeneration").min(0);
        t.field("qosClass").immutable();
        t.field("conditions[]").rules(|t| {
            t.field("type").format(LABEL_KEY);
            t.field("observedGeneration").min(0);
        });
        t.field("nominatedNodeName")
            .optional()
            .only_if(t.changed("nominatedNodeName"))
            .format(DNS_SUBDOMAIN)
            .forbidden()
            .when(pod.has("spec.nodeName") & t.enabled("ClearingNominatedNodeNameAfterBinding"));
        addresses(t, pod);
        volumes(t, pod);
        let lists =
            ["containerStatuses[]", "initContainerStatuses[]", "ephemeralContainerStatuses[]"];
        t.fields(lists, |f| f.rules(|t| container(t, pod)));
        status_resources::rules(t, pod);
    });
    // A stored status is its own old one, so nothing in it has started again.
    t.when(!t.build.is_stored, restarts::rules);
}

fn container(t: &Table<'_>, pod: Scope<'_>) {
    let is_linux = !pod.has("spec.os") | pod.is("spec.os.name", "linux");
    t.field("user.linux")
        .forbidden()
        .when(pod.is("spec.os.name", "windows"))
        .only_if(is_linux)
        .rules(|t| {
            t.field("uid").range(0, if t.since(37) { u32::MAX.into() } else { i32::MAX.into() });
            t.fields(["gid", "supplementalGroups[]"], security::id);
        });
    if t.enabled("ImageVolumeWithDigest") {
        t.field("volumeMounts[].volumeStatus.image.imageRef").required().max_bytes(256);
    }
}

fn addresses(t: &Table<'_>, pod: Scope<'_>) {
    let is_isolated =
        if t.since(38) { pod.is("spec.podNetwork", "Isolated") } else { false.into() };
    t.fields(["podIP", "podIPs"], |f| f.forbidden().when(&is_isolated));
    t.when(!is_isolated, |t| {
        one_of_each_family(t, "podIPs", "podIPs[]");
        t.field("podIPs").forbidden().when(!t.has("podIP") & t.since(37)).reported_as(Invalid);
    });
    one_of_each_family(t, "hostIPs", "hostIPs[]");
    let first = t.bytes("hostIP");
    t.field("hostIPs[].ip").holds("must equal hostIP", move |ip| {
        ip.parent().index() > 0 || ip.bytes() == ip.get(first)
    });
}

fn one_of_each_family(t: &Table<'_>, list: &'static str, items: &'static str) {
    let (ip, format) = (t.scope(items).text("ip"), t.legacy_ip());
    t.field(items)
        .holds("must have a valid IP address", move |it| format.admits(it.get(ip)))
        .unless(t.among_old(items));
    t.field(list)
        .optional()
        .holds("must have only IP addresses", move |list| {
            list.count() < 2 || list.each().all(|it| parse_ip(it.get(ip)).is_some())
        })
        .reported_as(dv_engine::ViolationKind::Internal)
        .holds("must have at most one address of each family", move |list| {
            let is_v4 = |index| parse_ip(list.item(index).get(ip)).map(|it| it.is_ipv4());
            list.count() < 2
                || list.count() == 2 && is_v4(0).zip(is_v4(1)).is_some_and(|(a, b)| a != b)
        });
}

fn volumes(t: &Table<'_>, pod: Scope<'_>) {
    let (list, reasons) = match t.since(38) {
        true => ("volumeStatuses", "healthStatus.healthConditions[].reason"),
        false => ("volumeHealth", "healthConditions[].reason"),
    };
    let item = t.field(list).each().scope();
    let (names, name) = (pod.select("spec.volumes[].name"), item.text("name"));
    // A volume that was removed from the Pod is reported until the Node has let go of it.
    let may_linger = match t.since(38) {
        true => item.has("hostPhase") & !item.has("healthStatus"),
        false => false.into(),
    };
    t.field(list).each().field(reasons).optional().format(CONDITION_REASON);
    t.field(list).optional().rule("each status is of one of the Pod's volumes", move |list| {
        let (mut known, mut earlier) = (list.new_set(), list.new_set());
        names.for_each(list, |name| _ = known.insert(name.text()));
        earlier.extend(list.old().each().map(|it| it.get(name)));
        for status in list.each().filter(|it| it.has(name) && !known.contains(it.get(name))) {
            if !may_linger.holds(&status) {
                status.at(name).report(NotFound, "must name a volume of the Pod");
            } else if !earlier.contains(status.get(name)) && !DNS_LABEL.admits(status.get(name)) {
                status.at(name).invalid("must be the name of a volume");
            }
        }
    });
}
