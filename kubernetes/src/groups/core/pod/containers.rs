//! Containers, init containers and ephemeral containers.

use super::{environment, gates, mounts, probes, resources, security};
use crate::common::formats::{DNS_LABEL, PORT_NAME};
use crate::language::{
    Cond, Duplicate, Format, Invalid, NotFound, Row, Scope, Table, TooLong, TooMany,
};

const UNPADDED: Format = Format::of_bytes("free of spaces at its ends", |text| {
    let is_plain = |end: Option<&u8>| end.is_none_or(u8::is_ascii_graphic);
    let is_trimmed = |text: &str| text.trim().len() == text.len();
    is_plain(text.first()) && is_plain(text.last()) || is_trimmed(&String::from_utf8_lossy(text))
});

pub(super) fn rules(t: &Table<'_>) {
    let spec = **t;
    t.field("containers").required().each().rules(|t| regular(t, spec));
    t.field("initContainers[]").rules(|t| init(t, spec));
    t.field("ephemeralContainers[]").rules(|t| ephemeral(t, spec));
    t.when(t.has("{initContainers,ephemeralContainers}"), distinct_names);
    t.when(t.has("{containers,initContainers}[].ports[].hostPort"), distinct_host_ports);
}

pub(super) fn unpadded<'t, 'b>(image: Row<'t, 'b>) -> Row<'t, 'b> {
    image.format(UNPADDED)
}

fn any_sort(t: &Table<'_>, spec: Scope<'_>) {
    t.field("name").required().format(DNS_LABEL);
    t.field("image").required();
    t.field("imagePullPolicy").required().one_of(["IfNotPresent", "Always", "Never"]);
    t.field("terminationMessagePolicy").required().one_of(["File", "FallbackToLogsOnError"]);
    t.field("ports[]").rules(port);
    t.field("resources").rules(|t| resources::of_container(t, spec));
    t.field("resizePolicy[]").rules(|t| resize_policy(t, spec));
    environment::rules(t);
    mounts::rules(t);
    security::of_container(t, spec);
}

fn regular(t: &Table<'_>, spec: Scope<'_>) {
    any_sort(t, spec);
    probes::rules(t, spec);
    t.field("name").unique();
    t.field("restartPolicy").one_of(["Always", "OnFailure", "Never"]);
    // Only an old spec can hold rules that its gate would have dropped, and they are not judged.
    t.when(t.has("restartPolicyRules") & gates::has_restart_rules(&spec), |t| {
        t.field("restartPolicy").required();
        t.field("restartPolicyRules").with(|row| restart_rules(row, spec));
    });
}

fn init(t: &Table<'_>, spec: Scope<'_>) {
    let is_sidecar = t.is("restartPolicy", "Always");
    any_sort(t, spec);
    t.when(&is_sidecar, |t| probes::rules(t, spec));
    t.fields(probes::FIELDS, |f| f.forbidden().unless(&is_sidecar));
    t.field("restartPolicy").one_of(["Always", "OnFailure", "Never"]);
    t.field("restartPolicy").required().when(t.has("restartPolicyRules") & t.since(35));
    t.field("restartPolicyRules")
        .only_if(t.has("restartPolicy"))
        .forbidden()
        .when(&is_sidecar & !may_restart_all(spec))
        .because("must not be set in a sidecar")
        .then()
        .with(|row| restart_rules(row, spec));

    let (policy, resize) = (t.text("restartPolicy"), t.handle("resizePolicy"));
    let on_resize = t.text("resizePolicy[].restartPolicy");
    let restarted_on_resize = spec.any_old("initContainers[]", "restarts on resize", move |it| {
        let mut resizes = it.items(resize);
        it.get(policy) != "Always" && resizes.any(|it| it.get(on_resize) == "RestartContainer")
    });
    t.field("resizePolicy[].restartPolicy")
        .holds("must not be RestartContainer, except in a sidecar", |it| {
            it.bytes() != b"RestartContainer"
        })
        .when(!is_sidecar & !restarted_on_resize & t.since(36));
    if !t.since(35) && !t.enabled("InPlacePodVerticalScaling") {
        let had_one = spec.any_old("initContainers[]", "is a sidecar that resizes", move |it| {
            it.get(policy) == "Always" && it.has(resize)
        });
        t.field("resizePolicy").forbidden().unless(had_one).reported_as(Invalid);
    }
}

fn ephemeral(t: &Table<'_>, spec: Scope<'_>) {
    any_sort(t, spec);
    t.field("image").with(unpadded);
    t.field("ports").absent();
    // A gate that is off drops an empty list too.
    t.field("resizePolicy").absent().when(gates::has_resizing(&spec));
    t.field("resources.claims").absent().when(gates::has_claims(&spec)).reported_at("resources");
    t.field("restartPolicyRules").absent().when(gates::has_restart_rules(&spec));
    t.fields(probes::FIELDS, |f| f.forbidden());
    t.fields(["resources.limits", "resources.requests"], |f| f.absent().reported_at("resources"));
    t.field("restartPolicy").forbidden();
    t.fields(["volumeMounts[].subPath", "volumeMounts[].subPathExpr"], |f| f.forbidden());
    if t.since(38) {
        t.fields(["hostCgroupNamespace", "securityContext.cgroupOptions"], |f| f.forbidden());
    }
}

fn port(t: &Table<'_>) {
    t.field("name").optional().format(PORT_NAME).then().unique();
    t.field("containerPort").required().range(1, 65535);
    t.field("hostPort").optional().range(1, 65535);
    t.field("protocol").required().one_of(["TCP", "UDP", "SCTP"]);
}

fn resize_policy(t: &Table<'_>, spec: Scope<'_>) {
    t.here().unique_by(["resourceName"]);
    t.field("resourceName").required().one_of(["cpu", "memory"]);
    t.field("restartPolicy").required().one_of(["NotRequired", "RestartContainer"]);
    t.field("restartPolicy")
        .one_of(["NotRequired"])
        .when(spec.is("restartPolicy", "Never"))
        .reported_as(Invalid)
        .because("must be NotRequired in a Pod that never restarts");
}

fn restart_rules<'t, 'b>(list: Row<'t, 'b>, spec: Scope<'_>) -> Row<'t, 'b> {
    let too_many = if spec.since(36) { TooMany } else { TooLong };
    list.max_items(20).reported_as(too_many).each().rules(|t| {
        let restarts_all = t.is("action", "RestartAllContainers") & may_restart_all(spec);
        t.field("action").one_of(["Restart"]).unless(restarts_all);
        t.field("exitCodes").required().rules(|t| {
            t.field("operator").one_of(["In", "NotIn"]);
            t.field("values").max_items(255).reported_as(too_many);
        });
    })
}

fn may_restart_all(spec: Scope<'_>) -> Cond {
    let policy = spec.text("initContainers[].restartPolicy");
    let rules = spec.handle("initContainers[].restartPolicyRules");
    let actions = "{containers,initContainers}[].restartPolicyRules[].action";
    let did = spec.was(actions, "RestartAllContainers")
        | spec.any_old("initContainers[]", "is a sidecar with restart rules", move |it| {
            it.get(policy) == "Always" && it.has(rules)
        });
    did & spec.since(35) | spec.enabled("RestartAllContainersOnContainerExits")
}

fn distinct_names(t: &Table<'_>) {
    let [regular, init, ephemeral] =
        ["containers", "initContainers", "ephemeralContainers"].map(|list| t.handle(list));
    let (name, ephemeral_name) =
        (t.bytes("containers[].name"), t.bytes("ephemeralContainers[].name"));
    let target = t.bytes("ephemeralContainers[].targetContainerName");
    t.rule("names tell all containers apart, and a target is one of them", move |spec| {
        let (mut lasting, mut passing) = (spec.new_set(), spec.new_set());
        lasting.extend(spec.items(regular).map(|it| it.get(name)));
        for container in spec.items(init) {
            if lasting.contains(container.get(name)) {
                container.at(name).report(Duplicate, "must not be that of another container");
            }
            lasting.extend(container.opt(name));
        }
        // Only an ephemeral container collides with an init container that has no name.
        lasting.extend(spec.items(init).map(|it| it.get(name)));
        for container in spec.items(ephemeral) {
            let own = container.at(ephemeral_name);
            if lasting.contains(own.bytes()) || !passing.insert(own.bytes()) {
                own.report(Duplicate, "must not be that of another container");
            }
            if container.opt(target).is_some_and(|target| !lasting.contains(target)) {
                container.at(target).report(NotFound, "must name a container or an init container");
            }
        }
    });
}

/// Containers run together, and init containers one by one.
pub(super) fn distinct_host_ports(t: &Table<'_>) {
    let (regular, init) = (t.handle("containers"), t.handle("initContainers"));
    let (ports, port) = (t.handle("containers[].ports"), t.scope("containers[].ports[]"));
    let (protocol, ip, number) =
        (port.bytes("protocol"), port.bytes("hostIP"), port.int("hostPort"));
    t.rule("no host port is taken twice at once", move |spec| {
        let mut taken = spec.new_set();
        let in_turn = spec.items(init).map(|it| (it, true));
        for (container, runs_alone) in spec.items(regular).map(|it| (it, false)).chain(in_turn) {
            if runs_alone {
                taken = spec.new_set();
            }
            for port in container.items(ports).filter(|port| port.has(number)) {
                if !taken.insert((port.get(protocol), port.get(ip), port.get(number))) {
                    port.at(number).report(Duplicate, "must not be taken by another port");
                }
            }
        }
    });
}
