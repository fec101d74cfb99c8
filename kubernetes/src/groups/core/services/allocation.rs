//! What the server fills into a Service before it validates: addresses, families and node ports.
//!
//! The cluster is taken to have both families, and to grant whatever a request asks for once.

use dv_engine::ViolationKind::{Internal, Invalid};

use super::{TYPES_WITH_ADDRESSES, Traits};
use crate::common::addresses::parse_ip;
use crate::language::{Cond, Draft, Edits, Handle, Literal, Node, Scope, Table, Text, Value};

const V4: &str = "IPv4";
const V6: &str = "IPv6";
const POLICY: &str = "ipFamilyPolicy";

/// The fields of a `ServiceSpec` that say where it can be reached.
#[derive(Clone, Copy)]
struct Addresses {
    first: Handle<Text>,
    all: Handle,
    families: Handle,
    policy: Handle<Text>,
    selector: Handle,
}

impl Addresses {
    fn new(spec: &Scope<'_>) -> Self {
        Self {
            first: spec.text("clusterIP"),
            all: spec.handle("clusterIPs"),
            families: spec.handle("ipFamilies"),
            policy: spec.text(POLICY),
            selector: spec.handle("selector"),
        }
    }

    /// Makes `clusterIPs` a list of just `clusterIP`.
    fn list_first(self, spec: &mut Draft<'_, '_>) {
        spec.set_list(self.all, spec.opt(self.first).map(text));
    }

    /// Adds the family of each address that has none yet.
    fn infer_families(self, spec: &mut Draft<'_, '_>) {
        let (known, given) = (spec.get(self.families).items(), **spec);
        let addresses = given.items(self.all).take_while(|&it| !is_none(it));
        let mut inferred = addresses.skip(known.len()).map(|it| text(family(it.text()))).peekable();
        if inferred.peek().is_some() {
            spec.set_list(self.families, known.iter().copied().chain(inferred));
        }
    }

    /// Gives a Service that was stored before dual stack the fields that it lacks.
    fn modernize(self, spec: &mut Draft<'_, '_>, is_external_name: bool) {
        if !spec.has(self.all) {
            self.list_first(spec);
        }
        if is_external_name || spec.has(self.families) {
            return;
        }
        match spec.get(self.first) {
            "None" if spec.has(self.selector) => spec.set_list(self.families, [text(V4)]),
            "None" => spec.set_list(self.families, [V4, V6].map(text)),
            _ => {
                let given = **spec;
                spec.set_list(
                    self.families,
                    given.items(self.all).map(|it| text(family(it.text()))),
                );
            }
        }
        match spec.at(self.families).count() {
            1 => spec.set_text(self.policy, "SingleStack"),
            2 => spec.set_text(self.policy, "RequireDualStack"),
            _ => {}
        }
    }
}

fn text(text: &str) -> Value<'_> {
    Value::Str(text.as_bytes())
}

fn is_address(node: Node<'_, '_>) -> bool {
    parse_ip(node.bytes()).is_some()
}

fn is_none(node: Node<'_, '_>) -> bool {
    node.bytes() == b"None"
}

fn family(address: impl AsRef<[u8]>) -> &'static str {
    let separator = address.as_ref().iter().find(|byte| matches!(byte, b'.' | b':'));
    let is_v6 = separator == Some(&b':') && parse_ip(address).is_some_and(|ip| ip.is_ipv6());
    if is_v6 { V6 } else { V4 }
}

/// Completes a Service. A fault that is found on the way is all that the server reports.
pub(super) fn complete(e: &Edits<'_>) {
    let (spec, type_) = (e.handle("spec"), e.text("spec.type"));
    let fields = Addresses::new(&e.scope("spec"));
    let lists = ["spec.clusterIPs", "spec.ipFamilies"].map(|list| e.handle(list));
    e.edit_old(move |service| {
        let old = **service;
        if lists.iter().all(|&list| old.has(list)) {
            return;
        }
        let mut modern = Draft::of(old.at(spec));
        fields.modernize(&mut modern, old.get(type_) == "ExternalName");
        service.set(spec, *modern.value);
    });
    e.within("spec", |e| {
        let (now, old) = (Traits::new(e), Traits::old(e));
        if e.is_create() {
            e.when(!e.has("clusterIPs"), |e| e.edit(move |spec| fields.list_first(spec)));
        } else {
            keep_allocations(e, fields, &now, &old);
        }
        e.when(!now.is_external_name & !is_settled(e), |e| choose_families(e, fields, &old));
        // A restore lets the server choose node ports anew.
        let is_fresh = is_sound(e) & (e.is_create() && !e.is_restore());
        e.when(&now.has_node_ports & is_fresh, share_node_ports);
        e.when(e.had("healthCheckNodePort") & now.has_node_ports & is_sound(e), spare_health_port);
    });
}

fn is_sound(e: &Edits<'_>) -> Cond {
    e.test("nothing has failed", |spec| spec.cx.faults.get() == 0)
}

/// An update that leaves a Service with `PreferDualStack` alone does not move it to both families.
fn is_settled(e: &Edits<'_>) -> Cond {
    e.is(POLICY, "PreferDualStack")
        & (e.was(POLICY, "PreferDualStack") | !e.had(POLICY))
        & e.is_one_of("type", TYPES_WITH_ADDRESSES)
        & e.unchanged("type")
        & e.unchanged("clusterIPs")
        & e.unchanged("ipFamilies")
}

/// An update need not repeat what the server has allocated, nor know of `clusterIPs`.
fn keep_allocations(e: &Edits<'_>, fields: Addresses, now: &Traits, old: &Traits) {
    let inherit = |e: &Edits<'_>, field| e.when(!e.has(field), |e| e.keep(field));
    e.when(e.changed("clusterIP") | !e.has("clusterIPs"), |e| {
        e.when(!&now.is_external_name & !&old.is_external_name, |e| {
            inherit(e, "clusterIP");
            inherit(e, "clusterIPs");
        });
        e.when(!e.has("clusterIPs") & e.unchanged("clusterIP"), |e| e.keep("clusterIPs"));
        e.when(e.changed("clusterIP") & e.unchanged("clusterIPs"), |e| {
            e.edit(move |spec| fields.list_first(spec))
        });
    });
    e.when(e.had("healthCheckNodePort") & &now.is_health_checked & &old.is_health_checked, |e| {
        inherit(e, "healthCheckNodePort")
    });

    let allocated =
        e.was("type", "NodePort") | &old.is_balanced & e.was("allocateLoadBalancerNodePorts", true);
    e.when(e.changed("ports") & allocates_node_ports(e) & allocated, inherit_node_ports);
}

fn allocates_node_ports(e: &Edits<'_>) -> Cond {
    e.is("type", "NodePort")
        | e.is("type", "LoadBalancer") & e.is("allocateLoadBalancerNodePorts", true)
}

/// A port keeps the node port of its old namesake, unless another port has taken that.
fn inherit_node_ports(e: &Edits<'_>) {
    let (ports, name, node_port) =
        (e.handle("ports"), e.text("ports[].name"), e.int("ports[].nodePort"));
    e.edit(move |spec| {
        let (given, mut taken, mut before) = (**spec, spec.new_set(), spec.new_map());
        taken.extend(given.items(ports).map(|port| port.get(node_port)));
        before.extend(given.old().items(ports).map(|port| (port.get(name), port.get(node_port))));
        let edited = given.items(ports).map(|port| {
            let inherited = before.get(port.get(name)).filter(|it| !taken.contains(*it));
            let mut port = Draft::of(port);
            if let Some(&number) = inherited.filter(|_| !port.has(node_port)) {
                port.set(node_port, Value::Int(number));
            }
            *port.value
        });
        spec.set_list(ports, edited);
    });
}

/// Ports with the same number share a node port. No others can, whatever their protocols.
fn share_node_ports(e: &Edits<'_>) {
    let (ports, number, node_port) =
        (e.handle("ports"), e.int("ports[].port"), e.int("ports[].nodePort"));
    let allocates = allocates_node_ports(e);
    e.edit(move |spec| {
        let (given, allocates) = (**spec, allocates.holds(spec));
        let (mut shared, mut asked, mut taken) = (spec.new_map(), spec.new_set(), spec.new_map());
        for port in given.items(ports).filter(|port| port.has(node_port)) {
            shared.or_insert_with(port.get(number), || port.get(node_port));
            asked.insert(port.get(node_port));
        }
        let mut free = (30000..).filter(|candidate| !asked.contains(candidate));
        let mut edited = spec.new_list();
        for mut port in given.items(ports).map(Draft::of) {
            let own = port.get(number);
            if allocates || port.has(node_port) {
                let common = *shared.or_insert_with(own, || free.next().unwrap_or_default());
                let wanted = port.opt(node_port).unwrap_or(common);
                port.set(node_port, Value::Int(wanted));
                if taken.insert(wanted, own).is_some_and(|other| other != own || wanted != common) {
                    return port
                        .at(node_port)
                        .invalid("is taken by another of the Service's ports");
                }
            }
            edited.push(*port.value);
        }
        spec.set_list(ports, edited);
    });
}

/// The stored Service holds its health check port until the update has gone through.
fn spare_health_port(e: &Edits<'_>) {
    let (ports, node_port) = (e.handle("ports"), e.int("ports[].nodePort"));
    let health_port = e.int("healthCheckNodePort");
    e.edit(move |spec| {
        let (given, old) = (**spec, spec.old());
        let asks_for_it = |port: &Node<'_, '_>| port.get(node_port) == old.get(health_port);
        if let Some(port) = given.items(ports).find(asks_for_it)
            && !old.items(ports).any(|port| asks_for_it(&port))
        {
            port.at(node_port).invalid("is still the stored Service's healthCheckNodePort");
        }
    });
}

fn choose_families(e: &Edits<'_>, fields: Addresses, old: &Traits) {
    let check = |e: &Edits<'_>, rules: fn(&Table<'_>)| {
        let rows = e.table(rules);
        e.edit(move |spec| rows.run(spec));
    };
    let is_single = e.is(POLICY, "SingleStack");
    e.when(!e.has(POLICY), |e| e.keep(POLICY));
    e.when(e.is("clusterIP", "None") & !e.has("selector"), |e| {
        e.default(POLICY, "RequireDualStack")
    });
    e.default(POLICY, "SingleStack");
    check(e, address_rules);
    e.when(is_sound(e), |e| {
        e.when(has_two(e) & &is_single, |e| {
            for (name, list) in [("clusterIPs", fields.all), ("ipFamilies", fields.families)] {
                e.when(e.has(name) & e.unchanged(name), |e| {
                    e.edit(move |it| it.set_list(list, it.get(list).items().first().copied()));
                });
            }
        });
        check(e, policy_rules);
    });

    // What is chosen from here on can only be at fault for differing from the old Service.
    let is_complete = e.test("each address has a family", move |it| {
        it.get(fields.families).count() >= it.get(fields.all).count().max(1)
    });
    let has_choice = !(&is_single & is_complete);
    e.when(has_choice & is_sound(e) & !&old.is_external_name & e.is_update(), |e| {
        e.edit(move |spec| fields.infer_families(spec));
        e.default("ipFamilies", Literal::Json(r#"["IPv4"]"#));
        e.when(!is_single, |e| e.edit(move |spec| add_second_family(spec, fields)));
    });
}

fn has_two(spec: &Scope<'_>) -> Cond {
    let Addresses { all, families, .. } = Addresses::new(spec);
    spec.test("there are two", move |it| it.get(all).count().max(it.get(families).count()) > 1)
}

fn add_second_family(spec: &mut Draft<'_, '_>, Addresses { all, families, .. }: Addresses) {
    if let [first] = *spec.get(families).items() {
        let second = if first.as_str() == Some(V4.as_bytes()) { V6 } else { V4 };
        spec.set_list(families, [first, text(second)]);
    }
    let old = spec.old();
    let is_widened = old.at(families).count() == 1 && old.at(all).item(0).bytes() != b"None";
    if let ([first], true) = (spec.get(all).items(), is_widened) {
        // These stand for an address that the server would choose.
        let second =
            if spec.at(families).item(1).text() == V4 { "192.0.2.1" } else { "2001:db8::1" };
        spec.set_list(all, [*first, text(second)]);
    }
}

/// The addresses and families of a Service that is no `ExternalName`.
pub(super) fn address_rules(t: &Table<'_>) {
    let Addresses { first, all, families, .. } = Addresses::new(t);
    t.field(POLICY).one_of(["SingleStack", "PreferDualStack", "RequireDualStack"]);
    t.field("ipFamilies[]").one_of([V4, V6]).unique();
    t.field("clusterIPs")
        .required()
        .when(t.has("clusterIP"))
        .count(0, 2)
        .holds("must start with clusterIP", move |all| {
            all.has(first) && all.at(first).bytes() == all.item(0).bytes()
        });
    t.group(|t| {
        let starts_with_none =
            t.test("clusterIPs starts with None", move |spec| is_none(spec.at(all).item(0)));
        let format = t.legacy_ip();
        t.field("clusterIPs").count(0, 1).when(&starts_with_none);
        t.field("clusterIPs[]")
            .holds("must be None, or an IP address with no leading zeros", move |it| {
                it.index() == 0 && is_none(*it) || format.fits(it)
            })
            .unless(t.among_old("clusterIPs[]"));
        t.then();
        t.stop_if(starts_with_none);
        t.field("clusterIPs")
            .only_if(t.test("clusterIPs has several items", move |it| it.get(all).count() > 1))
            .holds("must have only addresses", |all| all.each().all(is_address))
            .reported_as(Internal)
            .holds("must have an address of each family", |all| {
                let has = |wanted| all.each().any(|it| family(it.bytes()) == wanted);
                has(V4) && has(V6) && all.each().all(is_address)
            });
        t.field("clusterIPs[]").holds(
            "must be of the family that ipFamilies has in its place",
            move |it| {
                let wanted = it.at(families).item(it.index()).bytes();
                wanted == family(it.bytes()).as_bytes()
                    || ![V4, V6].map(str::as_bytes).contains(&wanted)
            },
        );
    });
}

fn policy_rules(t: &Table<'_>) {
    let Addresses { all, families, .. } = Addresses::new(t);
    let is_single = t.is(POLICY, "SingleStack");
    let was_allocated = !t.was("type", "ExternalName");
    t.field("clusterIPs[]").only_if(t.is_update()).holds("must be an IP address", move |it| {
        let has_family = it.index() < it.at(families).count() && was_allocated.holds(it);
        has_family || it.bytes() == b"None" || is_address(*it)
    });
    t.when(has_two(t) & &is_single, |t| {
        t.field(POLICY)
            .refuse(Invalid, "must allow two families if there are two addresses or families");
    });
    t.field(POLICY).only_if(!is_single & t.is_update()).holds(
        "must be SingleStack to give up the second address or family",
        move |it| {
            [all, families]
                .iter()
                .all(|&list| !it.has(list) || it.at(list).count() >= it.old().at(list).count())
        },
    );
}
