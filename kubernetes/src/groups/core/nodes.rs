//! Nodes.

use dv_engine::ViolationKind::Internal;

use super::tolerations::TAINT_EFFECTS;
use crate::common::addresses::Network;
use crate::common::formats::{
    DATA_KEY, DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE, is_made_of,
};
use crate::common::loose_json::{self, Json};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{
    Duplicate, Edits, Forbidden, Format, Invalid, Node, NotSupported, Row, Table, Value,
};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide("", "Node", "nodes")
        .prepare(prepare)
        .rules(node)
        .status(prepare_status, status)
        .restore(|e| e.clear("status"))
        .warnings(warnings)],
    defaults: &[("core.NodeSpec", list_pod_cidr), ("core.NodeStatus", default_allocatable)],
};

const FEATURE_NAME: Format = Format::new(
    "up to 253 letters and digits, in parts with '/' between, such as 'MyFeature/myPart'",
    |name| {
        let is_word =
            |part: &str| is_made_of(part, b"") && part.as_bytes()[0].is_ascii_alphabetic();
        name.len() <= 253 && name.split('/').all(is_word) && name.as_bytes()[0].is_ascii_uppercase()
    },
);

/// The older `podCIDR` overrules a list that does not start with it.
fn list_pod_cidr(e: &Edits<'_>) {
    let (first, all) = (e.bytes("podCIDR"), e.handle("podCIDRs"));
    e.edit(move |spec| {
        if let Some(first) = spec.opt(first).filter(|&it| spec.at(all).item(0).bytes() != it) {
            spec.set_list(all, [Value::Str(first)]);
        }
    });
}

fn default_allocatable(e: &Edits<'_>) {
    let (capacity, allocatable) = (e.handle("capacity"), e.handle("allocatable"));
    e.round_up("{capacity,allocatable}");
    e.edit(move |status| {
        if status.get(allocatable).is_nil() {
            status.set(allocatable, status.get(capacity));
        }
    });
}

/// A kubelet registers its Node with a status, so a create keeps that.
fn prepare(e: &Edits<'_>) {
    e.when(e.is_update(), |e| e.keep("status"));
    e.when(e.is_create(), |e| e.clear("status.config"));
    e.when(!e.had("spec.configSource"), |e| e.clear("spec.configSource"));
    e.gated("NodeDeclaredFeatures", &["status.declaredFeatures"]);
    e.gated("InPlacePodVerticalScalingSchedulerPreemption", &["spec.podPreemptionPolicy"]);
    drop_handler_features(e);
}

fn prepare_status(e: &Edits<'_>) {
    e.keep("spec");
    e.when(!e.had("status.config"), |e| e.clear("status.config"));
    e.gated("KubeletInUserNamespace", &["status.nodeInfo.runningInUserNamespace"]);
    drop_handler_features(e);
}

fn drop_handler_features(e: &Edits<'_>) {
    if e.since(38) {
        e.gated("CgroupNamespacesSupport", &["status.runtimeHandlers[].features.cgroupNamespaces"]);
    }
}

fn node(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    any_write(t);
    t.field("status.nodeInfo.swap.capacity").positive();
    t.field("spec").rules(|t| {
        pod_cidrs(t);
        t.field("podCIDRs").only_if(t.had("podCIDRs")).with(|row| match t.since(38) {
            true => row.required().reported_as(Invalid).immutable().reported_as(Forbidden),
            false => row.immutable().reported_as(Forbidden),
        });
        let refusal = if t.since(37) { Invalid } else { Forbidden };
        t.field("providerID").immutable().reported_as(refusal).when(t.had("providerID"));
        t.field("externalID").immutable().reported_as(Forbidden);
    });
}

fn status(t: &Table<'_>) {
    t.finalizer_names();
    any_write(t);
}

fn any_write(t: &Table<'_>) {
    t.field("metadata.annotations").optional().rule(
        "scheduler annotations are well formed",
        |all| {
            taints_annotation(&all.entry("scheduler.alpha.kubernetes.io/taints"));
            avoided_pods_annotation(&all.entry("scheduler.alpha.kubernetes.io/preferAvoidPods"));
        },
    );
    t.field("spec.taints[]").rules(taint);
    t.field("spec.configSource").rules(|t| config_source(t, |f| f.forbidden()));
    t.field("status").rules(|t| {
        t.fields(["capacity[]", "allocatable[]"], |f| f.resource_amount());
        t.field("declaredFeatures")
            .rule("is sorted, without repeats", ascending)
            .each()
            .format(FEATURE_NAME);
        t.field("addresses[]").only_if(t.is_update()).unique_by(["type", "address"]);
        t.fields(["config.assigned", "config.active", "config.lastKnownGood"], |f| {
            f.rules(|t| config_source(t, |f| f.required()))
        });
    });
}

fn taint(t: &Table<'_>) {
    t.here().unique_by(["key", "effect"]);
    t.field("key").format(LABEL_KEY);
    t.field("value").format(LABEL_VALUE);
    t.field("effect").required().one_of(TAINT_EFFECTS);
}

fn pod_cidrs(t: &Table<'_>) {
    let is_ipv4 = |cidr: Node<'_, '_>| Network::parse(cidr.text()).map(|it| it.address.is_ipv4());
    t.field("podCIDRs[]").format(t.legacy_cidr());
    t.field("podCIDRs")
        .only_if(t.any("podCIDRs", "has several items", |all| all.count() > 1))
        .holds("must have only networks", move |all| all.each().all(|it| is_ipv4(it).is_some()))
        .reported_as(Internal)
        .holds("must have at most one network of each family", move |all| {
            let families = is_ipv4(all.item(0)).zip(is_ipv4(all.item(1)));
            all.count() == 2 && families.is_some_and(|(first, second)| first != second)
        });
}

fn ascending(list: &Node<'_, '_>) {
    for (before, item) in list.each().zip(list.each().skip(1)) {
        match item.bytes().cmp(before.bytes()) {
            std::cmp::Ordering::Less => item.invalid("must not sort before the item before it"),
            std::cmp::Ordering::Equal => {
                item.report(Duplicate, "must not repeat the item before it")
            }
            std::cmp::Ordering::Greater => {}
        }
    }
}

/// A `NodeConfigSource`. `identity` is the row for the fields that pin one version of it.
fn config_source(t: &Table<'_>, identity: for<'t, 'b> fn(Row<'t, 'b>) -> Row<'t, 'b>) {
    t.here().only_if(!t.has("configMap")).refuse(Invalid, "must have configMap");
    t.field("configMap").rules(|t| {
        t.field("namespace").required().format(DNS_LABEL);
        t.field("name").required().format(DNS_SUBDOMAIN);
        t.field("kubeletConfigKey").required().format(DATA_KEY);
        t.fields(["uid", "resourceVersion"], identity);
    });
}

fn taints_annotation(annotation: &Node<'_, '_>) {
    let mut taints = annotation.new_list();
    let decoded = loose_json::decode(annotation, |list| {
        for taint in list.items() {
            taint.field("timeAdded").time();
            taints.push(["key", "value", "effect"].map(|name| taint.field(name).text()));
        }
    });
    if decoded.is_none() && !annotation.bytes().is_empty() {
        return annotation
            .collection()
            .invalid("must have a JSON list of taints in scheduler.alpha.kubernetes.io/taints");
    }
    let mut seen = annotation.new_set();
    for [key, value, effect] in taints {
        if !LABEL_KEY.admits(key) || !LABEL_VALUE.admits(value) {
            annotation.invalid("must have taints with keys and values that a label could have");
        }
        if effect.is_empty() {
            annotation.required("must give each taint an effect");
        } else if !TAINT_EFFECTS.contains(&effect) {
            annotation.report(
                NotSupported,
                "must have only the effects NoSchedule, PreferNoSchedule and NoExecute",
            );
        }
        if !seen.insert((key, effect)) {
            annotation.report(Duplicate, "must not repeat the key and effect of a taint");
        }
    }
}

fn avoided_pods_annotation(annotation: &Node<'_, '_>) {
    let texts = |of: Json<'_>, names: &[&str]| names.iter().for_each(|it| _ = of.field(it).text());
    let mut controllers = annotation.new_list();
    let decoded = loose_json::decode(annotation, |root| {
        for entry in root.field("preferAvoidPods").items() {
            let owner = entry.field("podSignature").field("podController");
            texts(entry, &["reason", "message"]);
            texts(owner, &["apiVersion", "kind", "name", "uid"]);
            entry.field("evictionTime").time();
            owner.field("blockOwnerDeletion").flag();
            controllers.push(owner.is_set().then(|| owner.field("controller").flag()));
        }
    });
    if decoded.is_none() && !annotation.bytes().is_empty() {
        return annotation.invalid("must be a JSON object with the list preferAvoidPods");
    }
    if controllers.contains(&None) {
        annotation.required("must give each entry a podSignature with a podController");
    }
    if controllers.contains(&Some(false)) {
        annotation.invalid("must have only owners whose controller is true");
    }
}

fn warnings(t: &Table<'_>) {
    t.field("spec.externalID").forbidden().because("is deprecated, and nothing reads it");
    t.field("spec.podCIDRs[]").standard_cidr();
}
