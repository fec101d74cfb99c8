//! Services, and the Endpoints that list their backends.

mod allocation;
mod endpoints;

use crate::common::address_uses::ENDPOINT_IP;
use crate::common::addresses::parse_ip;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, PORT_NAME};
use crate::common::meta::{LABEL_1035_NAMES, LABEL_NAMES};
use crate::kind::{Group, Kind};
use crate::language::{
    Cond, Edits, Forbidden, Format, IntOrText, Invalid, Literal, Node, Required, Scope, Table,
};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced("", "Service", "services")
            .prepare(prepare)
            .rules(service)
            .status(|e| e.keep("spec"), status)
            .restore(note_missing_health_port)
            .warnings(warnings),
        Kind::namespaced("", "Endpoints", "endpoints")
            .rules(endpoints::rules)
            .warnings(endpoints::warnings),
    ],
    defaults: &[
        ("core.Service", defaults),
        ("core.EndpointPort", |e| e.default("protocol", "TCP")),
    ],
};

const PROTOCOLS: [&str; 3] = ["TCP", "UDP", "SCTP"];
const TYPES_WITH_ADDRESSES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];

const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

const EXTERNAL_NAME: Format = Format::new("a DNS name, with or without a final dot", |name| {
    DNS_SUBDOMAIN.admits(name.strip_suffix('.').unwrap_or(name))
});

/// What a `ServiceSpec` is, on one side of an update.
struct Traits {
    is_external_name: Cond,
    is_balanced: Cond,
    has_node_ports: Cond,
    /// It takes traffic from outside the cluster.
    is_exposed: Cond,
    is_health_checked: Cond,
    is_headless: Cond,
}

impl Traits {
    fn new(spec: &Scope<'_>) -> Self {
        let is_headless = spec.any("clusterIPs", "is [None]", is_just_none);
        Self::of(|path, value| spec.is(path, value), spec.has("externalIPs"), is_headless)
    }

    fn old(spec: &Scope<'_>) -> Self {
        let was_headless = spec.any_old("clusterIPs", "is [None]", is_just_none);
        Self::of(|path, value| spec.was(path, value), spec.had("externalIPs"), was_headless)
    }

    fn of(
        is: impl Fn(&'static str, &'static str) -> Cond,
        has_ips: Cond,
        is_headless: Cond,
    ) -> Self {
        let is_balanced = is("type", "LoadBalancer");
        let has_node_ports = is("type", "NodePort") | &is_balanced;
        Self {
            is_external_name: is("type", "ExternalName"),
            is_exposed: &has_node_ports | has_ips & is("type", "ClusterIP"),
            is_health_checked: &is_balanced & is("externalTrafficPolicy", "Local"),
            is_balanced,
            has_node_ports,
            is_headless,
        }
    }
}

fn is_just_none(addresses: &Node<'_, '_>) -> bool {
    addresses.count() == 1 && addresses.item(0).bytes() == b"None"
}

fn defaults(e: &Edits<'_>) {
    e.within("spec", |e| {
        let now = Traits::new(e);
        e.default("type", "ClusterIP");
        e.default("sessionAffinity", "None");
        e.when(e.is("sessionAffinity", "None"), |e| e.clear("sessionAffinityConfig"));
        e.when(e.is("sessionAffinity", "ClientIP"), |e| {
            e.default("sessionAffinityConfig", Literal::Json("{}"));
            e.default("sessionAffinityConfig.clientIP", Literal::Json("{}"));
            e.default("sessionAffinityConfig.clientIP.timeoutSeconds", 10800);
        });
        e.when(e.is_one_of("type", TYPES_WITH_ADDRESSES), |e| {
            e.default("internalTrafficPolicy", "Cluster")
        });
        e.when(now.is_exposed, |e| {
            e.default("externalTrafficPolicy", "Cluster");
            e.when(now.is_balanced, |e| e.default("allocateLoadBalancerNodePorts", true));
        });
    });
    e.when(e.is("spec.type", "LoadBalancer"), |e| {
        e.within("status.loadBalancer.ingress[]", |e| {
            e.when(e.has("ip"), |e| e.default("ipMode", "VIP"))
        });
    });
}

/// A create allocates the port, but an update expects the stored object to have it.
fn note_missing_health_port(e: &Edits<'_>) {
    let is_missing =
        e.is("spec.externalTrafficPolicy", "Local") & !e.has("spec.healthCheckNodePort");
    e.when(is_missing, |e| e.edit(|it| it.cx.may_hide_faults.set(true)));
}

fn prepare(e: &Edits<'_>) {
    allocation::complete(e);
    e.keep("status");
    e.within("spec", |e| {
        let is_retyped = e.changed("type") | e.changed("externalTrafficPolicy");
        e.when(is_retyped | e.had("externalIPs"), shed_former_type);
    });
}

/// A change of type takes away what only the old type had a use for, unless the request changes it.
fn shed_former_type(e: &Edits<'_>) {
    let (now, old) = (Traits::new(e), Traits::old(e));
    let shed = |e: &Edits<'_>, field| e.when(e.unchanged(field), |e| e.clear(field));
    e.when(now.is_external_name & !old.is_external_name, |e| {
        e.when(e.unchanged("clusterIP") & e.unchanged("clusterIPs"), |e| {
            e.clear("{clusterIP,clusterIPs}")
        });
        e.when(e.is("ipFamilyPolicy", "") & !e.had("ipFamilyPolicy"), |e| {
            e.clear("ipFamilyPolicy")
        });
        shed(e, "ipFamilies");
        shed(e, "ipFamilyPolicy");
    });
    let node_ports = e.select("ports[].nodePort");
    let has_only_old_ports = e.test("every node port was there before", move |spec| {
        let mut old = spec.new_set();
        node_ports.for_each(&spec.old(), |port| _ = old.insert(port.int()));
        !node_ports.any(spec, |port| !old.contains(&port.int()))
    });
    e.when(old.has_node_ports & !now.has_node_ports & has_only_old_ports, |e| {
        e.clear("ports[].nodePort")
    });
    e.when(old.is_health_checked & !now.is_health_checked, |e| shed(e, "healthCheckNodePort"));
    e.when(old.is_exposed & !now.is_exposed, |e| shed(e, "externalTrafficPolicy"));
    e.when(old.is_balanced & !now.is_balanced, |e| {
        shed(e, "allocateLoadBalancerNodePorts");
        shed(e, "loadBalancerClass");
    });
}

fn service(t: &Table<'_>) {
    let names =
        if t.enabled("RelaxedServiceNameValidation") { LABEL_NAMES } else { LABEL_1035_NAMES };
    if t.is_create() {
        t.metadata(names)
    } else {
        t.finalizer_names()
    }
    t.field("metadata.annotations").optional().rule(
        "both topology annotations agree",
        |annotations| {
            let [mode, hints] = [TOPOLOGY_MODE, TOPOLOGY_HINTS].map(|key| annotations.entry(key));
            if mode.is_set() && hints.is_set() && mode.text() != hints.text() {
                mode.invalid(
                    "must equal service.kubernetes.io/topology-aware-hints when both are set",
                );
            }
        },
    );
    t.when(
        t.has("metadata.annotations") & !t.has("spec.loadBalancerSourceRanges"),
        source_ranges_annotation,
    );
    t.field("spec").rules(|t| {
        let (now, old) = (Traits::new(t), Traits::old(t));
        spec(t, &now);
        load_balancer(t, &now, &old);
        t.when(&now.is_external_name, external_name);
        t.stop_if(&now.is_external_name);
        // What the server fills in after these rules keeps a new or single-stack Service within them.
        let is_met = t.is("ipFamilyPolicy", "SingleStack") | t.is_create();
        t.already_met(is_met, allocation::address_rules);
        t.when(!&old.is_external_name & t.is_update(), |t| fixed_addresses(t, &now, &old));
    });
}

fn spec(t: &Table<'_>, now: &Traits) {
    let distributions = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    let known = if t.since(35) || t.enabled("PreferSameTrafficDistribution") { 3 } else { 1 };
    t.field("type").one_of(TYPES_WITH_ADDRESSES.into_iter().chain(["ExternalName"]));
    t.labels("selector");
    t.field("ports")
        .required()
        .unless(&now.is_headless | &now.is_external_name)
        .because("must be set, unless the Service is headless or an ExternalName");
    let (has_several, is_internal) =
        (t.any("ports", "has several items", |ports| ports.count() > 1), t.is("type", "ClusterIP"));
    t.field("ports[]").rules(|t| port(t, &has_several, &is_internal));
    t.when(&now.has_node_ports & &now.is_headless, |t| {
        t.field("clusterIPs[]")
            .refuse(Invalid, "must not be None for a NodePort or a LoadBalancer");
    });
    t.field("externalIPs[]")
        .format(t.legacy_ip())
        .unless(t.among_old("externalIPs[]"))
        .then()
        .format(ENDPOINT_IP);
    t.field("sessionAffinity").one_of(["None", "ClientIP"]);
    t.field("sessionAffinityConfig.clientIP.timeoutSeconds")
        .range(1, 86400)
        .when(t.is("sessionAffinity", "ClientIP"));
    t.field("internalTrafficPolicy").one_of(["Cluster", "Local"]);
    t.when(&now.is_exposed, |t| _ = t.field("externalTrafficPolicy").one_of(["Cluster", "Local"]));
    t.field("externalTrafficPolicy")
        .forbidden()
        .unless(&now.is_exposed)
        .reported_as(Invalid)
        .because("is only for a NodePort, a LoadBalancer or a Service with externalIPs");
    t.field("trafficDistribution").one_of(distributions.into_iter().take(known));
}

fn port(t: &Table<'_>, has_several: &Cond, is_internal: &Cond) {
    let number = t.int("port");
    t.here().unique_by(["port", "protocol"]);
    t.field("name").required().when(has_several).format(DNS_LABEL).unique();
    t.field("port").range(1, 65535);
    t.field("protocol").one_of(PROTOCOLS);
    t.field("appProtocol").format(LABEL_KEY);
    t.field("targetPort").holds("must be from 1 to 65535, or a port's name", move |target| {
        match target.int_or_text() {
            IntOrText::Int(0) | IntOrText::Text("") => (1..=65535).contains(&target.get(number)),
            IntOrText::Int(number) => (1..=65535).contains(&number),
            IntOrText::Text(name) => PORT_NAME.admits(name),
        }
    });
    t.field("nodePort").forbidden().when(is_internal);
    t.here().only_if(t.has("nodePort")).unique_by(["nodePort", "protocol"]).reported_at("nodePort");
}

fn external_name(t: &Table<'_>) {
    t.fields(["clusterIPs", "ipFamilies", "ipFamilyPolicy"], |f| {
        f.forbidden().because("must not be set for an ExternalName")
    });
    t.field("externalName")
        .holds("must be set for an ExternalName", |name| !matches!(name.text(), "" | "."))
        .reported_as(Required)
        .then()
        .format(EXTERNAL_NAME);
}

fn load_balancer(t: &Table<'_>, now: &Traits, old: &Traits) {
    let (ranges, network) = (t.handle("loadBalancerSourceRanges"), t.legacy_cidr());
    t.fields(
        ["loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"],
        |f| f.forbidden().unless(&now.is_balanced),
    );
    t.field("loadBalancerClass").format(LABEL_KEY).when(&now.is_balanced);
    t.field("loadBalancerClass").immutable().when(&now.is_balanced & &old.is_balanced);
    t.field("loadBalancerSourceRanges[]").holds(
        "must be a network, such as '10.0.0.0/24'",
        move |it| {
            let range = it.text().trim();
            network.admits(range)
                || !it.is_changed() && !it.old_value.is_nil()
                || it.old().items(ranges).any(|old| old.text().trim() == range)
        },
    );

    let check = "healthCheckNodePort";
    t.field(check)
        .forbidden()
        .unless(&now.is_health_checked)
        .reported_as(Invalid)
        .because("is only for a LoadBalancer whose externalTrafficPolicy is Local");
    t.when(&now.is_health_checked, |t| {
        let (ports, node_port) = (t.handle("ports"), t.int("ports[].nodePort"));
        let is_free = move |spec: &Node<'_, '_>, number| {
            spec.items(ports).all(|port| port.get(node_port) != number)
        };
        t.field(check).required().when(&old.is_health_checked).range(1, 65535);
        t.field(check).immutable().reported_as(Forbidden).when(&old.is_health_checked);
        t.field(check)
            .optional()
            .only_if(!&old.is_health_checked)
            .holds("must not be a nodePort too", move |it| is_free(it, it.int()))
            .then()
            .holds("must not be a port that the stored Service holds", move |it| {
                is_free(&it.old(), it.int()) && it.is_changed()
            })
            .when(t.is_update());
    });
}

/// The annotation counts only while the field that replaces it is empty.
fn source_ranges_annotation(t: &Table<'_>) {
    let network = t.legacy_cidr();
    t.forbidden_annotation(
        SOURCE_RANGES,
        !t.is("spec.type", "LoadBalancer"),
        "is only for a LoadBalancer",
    );
    t.field("metadata.annotations").optional().rule(
        "source ranges are networks",
        move |annotations| {
            let ranges = annotations.entry(SOURCE_RANGES);
            let list = ranges.text().trim();
            if !list.is_empty()
                && ranges.is_changed()
                && !list.split(',').all(|it| network.admits(it.trim()))
            {
                ranges.invalid("must be networks such as '10.0.0.0/24', with commas between");
            }
        },
    );
}

/// A Service may gain or lose a second address and family, and change nothing else about them.
fn fixed_addresses(t: &Table<'_>, now: &Traits, old: &Traits) {
    /// The items that the old list has fixed.
    fn changed<'p, 'a>(list: Node<'p, 'a>) -> impl Iterator<Item = Node<'p, 'a>> {
        let before = list.old().count();
        let fixed = if list.count() == before { before } else { before.min(1) };
        (0..fixed).map(move |index| list.item(index)).filter(Node::is_changed)
    }
    const FIXED: &str = "must not change once it is set";
    let addresses = t.handle("clusterIPs");
    t.stop_if(t.unchanged("clusterIPs") & t.unchanged("ipFamilies"));
    t.field("clusterIPs")
        .rule("keeps its addresses", |list| changed(*list).for_each(|it| it.invalid(FIXED)));
    t.field("ipFamilies").only_if(!&now.is_headless & !&old.is_headless).rule(
        "keeps its families",
        move |list| {
            if changed(*list).next().is_some()
                || list.count() < list.old().count() && !list.has(addresses)
            {
                list.item(0).invalid(FIXED);
            }
        },
    );
}

fn status(t: &Table<'_>) {
    let (is_balanced, ingress) = (t.is("spec.type", "LoadBalancer"), "status.loadBalancer.ingress");
    let was_there = t.among_old("status.loadBalancer.ingress[].ip");
    t.finalizer_names();
    t.field(ingress).forbidden().unless(is_balanced).then().each().rules(|t| {
        t.field("ip").optional().format(t.legacy_ip()).unless(was_there);
        t.field("ipMode").required().when(t.has("ip"));
        t.field("ipMode").forbidden().unless(t.has("ip")).then().one_of(["VIP", "Proxy"]);
        t.field("hostname")
            .optional()
            .format(DNS_SUBDOMAIN)
            .holds("must not be an IP address", |name| parse_ip(name.bytes()).is_none());
    });
}

fn warnings(t: &Table<'_>) {
    t.deprecated_annotation(
        TOPOLOGY_HINTS,
        "is deprecated; use service.kubernetes.io/topology-mode",
    );
    t.field("spec").rules(|t| {
        t.fields(["clusterIPs[]", "externalIPs[]", "loadBalancerIP"], |f| f.standard_ip());
        t.field("loadBalancerSourceRanges[]").standard_cidr();
        t.field("externalIPs")
            .forbidden()
            .when(t.since(36))
            .because("is deprecated; use a LoadBalancer or a Gateway");
        t.field("trafficDistribution")
            .holds("is deprecated; PreferSameZone means the same", |it| {
                it.bytes() != b"PreferClose"
            })
            .when(t.since(35));
    });
}
