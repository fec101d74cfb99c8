//! The defaults of Pods and their parts.

use super::resources::is_limit_only;
use super::{annotations, in_containers, totals};
use crate::groups::core::images;
use crate::language::{Draft, Edits, Literal, Value};

pub(super) fn pod(e: &Edits<'_>) {
    template(e);
    e.within("spec", |e| {
        e.replace_negative("terminationGracePeriodSeconds", 1);
        e.default("enableServiceLinks", true);
        requests_from_limits(e);
        e.when(!e.enabled("PodLevelResourcesFixDefaulting"), totals::complete);
        host_ports(e);
        e.when(e.enabled("H2CContainerProbe"), |e| {
            e.default(
                in_containers!("{livenessProbe,readinessProbe,startupProbe}.httpGet.protocol"),
                "HTTP1",
            );
            e.default(in_containers!("lifecycle.{postStart,preStop}.httpGet.protocol"), "HTTP1");
        });
    });
}

/// From 1.37 the server no longer does this as it decodes, but only to the new object.
pub(super) fn template(e: &Edits<'_>) {
    e.when(!e.since(37), annotations::drop_obsolete);
}

/// In a Pod, but not in a template, a limit is also the request unless there is one.
pub(super) fn requests_from_limits(e: &Edits<'_>) {
    let has_limit_only = e.since(38);
    e.within("{containers,initContainers}[].resources", |e| {
        let (limits, requests) = (e.handle("limits"), e.handle("requests"));
        e.edit_if_set(limits, move |resources| {
            let (given, requested) = (**resources, resources.get(requests));
            let unrequested =
                given.get(limits).entries().iter().filter(|it| requested.get(it.key).is_none());
            let mut missing = unrequested
                .map(|it| (it.key.as_str().unwrap_or_default(), it.value))
                .filter(|(name, _)| {
                    !(has_limit_only && str::from_utf8(name).is_ok_and(is_limit_only))
                })
                .peekable();
            if missing.peek().is_some() {
                resources.put(requests, missing);
            }
        });
    });
}

/// In a Pod on its Node's network, each port is a host port.
pub(super) fn host_ports(e: &Edits<'_>) {
    e.when(e.has("hostNetwork"), |e| {
        e.within("{containers,initContainers}[].ports[]", |e| {
            let (outer, inner) = (e.handle("hostPort"), e.handle("containerPort"));
            e.when(!e.has("hostPort"), |e| e.edit(move |port| port.set(outer, port.get(inner))));
        });
    });
}

pub(super) fn spec(e: &Edits<'_>) {
    e.default("dnsPolicy", "ClusterFirst");
    e.default("restartPolicy", "Always");
    e.default("schedulerName", "default-scheduler");
    e.default("securityContext", Literal::Json("{}"));
    e.default("terminationGracePeriodSeconds", 30);
    e.round_up("overhead");

    let (name, alias) = (e.bytes("serviceAccountName"), e.bytes("serviceAccount"));
    e.when(!e.has("serviceAccountName") & e.has("serviceAccount"), |e| {
        e.edit(move |spec| spec.set(name, spec.get(alias.any())))
    });
    // Only the comparison with an old Pod reads the alias.
    e.when(e.is_update(), |e| {
        e.edit_if_set(name.any(), move |spec| {
            if spec.get(name) != spec.get(alias) {
                spec.set(alias, spec.get(name.any()));
            }
        });
    });
}

pub(super) fn container(e: &Edits<'_>) {
    images::default_pull_policy(e, "image", "imagePullPolicy");
    e.default("terminationMessagePath", "/dev/termination-log");
    e.default("terminationMessagePolicy", "File");
}

pub(super) fn probe(e: &Edits<'_>) {
    e.default("timeoutSeconds", 1);
    e.default("periodSeconds", 10);
    e.default("successThreshold", 1);
    e.default("failureThreshold", 3);
}

pub(super) fn http_get(e: &Edits<'_>) {
    e.default("path", "/");
    e.default("scheme", "HTTP");
}

/// `podIP` is the first of `podIPs`, and wins where they differ.
pub(super) fn status(e: &Edits<'_>) {
    let (single, list, ip) = (e.bytes("podIP"), e.handle("podIPs"), e.bytes("podIPs[].ip"));
    e.round_up("allocatedResources");
    e.edit(move |status| {
        let given = **status;
        let first = given.items(list).next().map_or(&[][..], |it| it.get(ip));
        match given.opt(single) {
            Some(address) if address != first => {
                let mut item = Draft::of(given.holding(given.cx.reader.empty(ip.owner())));
                item.set(ip, given.get(single.any()));
                status.set_list(list, [*item.value]);
            }
            None if !first.is_empty() => status.set(single, Value::Str(first)),
            _ => {}
        }
    });
}
