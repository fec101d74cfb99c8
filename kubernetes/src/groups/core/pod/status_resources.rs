//! What a Pod's status says about its resource claims and devices.

use super::totals::is_pod_level;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::groups::core::resource_names::is_native;
use crate::groups::core::volumes::sources::not_empty;
use crate::language::{Format, Invalid, Map, Scope, Size, Table};

const ALLOCATABLE: Format = Format::new("cpu, memory or huge pages", is_pod_level);
const EXTRA: Format = Format::new("cpu, memory, ephemeral-storage or huge pages", |name| {
    is_pod_level(name) || name == "ephemeral-storage"
});
const NATIVE: Format = Format::new("a resource of Kubernetes itself", is_native);

/// `t` is of the `PodStatus`.
pub(super) fn rules(t: &Table<'_>, pod: Scope<'_>) {
    claims(t, pod);
    t.field("extendedResourceClaimStatus").rules(|t| extended_claim(t, pod));
    t.field("ephemeralContainerStatuses[].allocatedResourcesStatus").forbidden();
    allocations(t, pod, "containerStatuses", "spec.containers");
    allocations(t, pod, "initContainerStatuses", "spec.initContainers");
    if t.since(38) {
        t.when(t.has("extraNodeAllocatableResources"), |t| extra_resources(t, pod));
    } else {
        t.when(t.has("nodeAllocatableResourceClaimStatuses"), |t| node_claims(t, pod));
    }
}

fn claims(t: &Table<'_>, pod: Scope<'_>) {
    let (declared, own) =
        (pod.handle("spec.resourceClaims"), pod.bytes("spec.resourceClaims[].name"));
    let name = t.bytes("resourceClaimStatuses[].name");
    t.field("resourceClaimStatuses[]").rules(|t| {
        t.field("name").unique();
        let blamed = if t.since(36) { "resourceClaimName" } else { "name" };
        t.field("resourceClaimName").format(DNS_SUBDOMAIN).reported_at(blamed);
    });
    t.field("resourceClaimStatuses").optional().rule(
        "each is of one of the Pod's claims",
        move |list| {
            let mut known = list.new_set();
            known.extend(list.items(declared).map(|it| it.get(own)));
            for status in list.each().filter(|it| !known.contains(it.get(name))) {
                status.at(name).invalid("must name one of the Pod's resourceClaims");
            }
        },
    );
}

fn extended_claim(t: &Table<'_>, pod: Scope<'_>) {
    let keys = &["containerName", "resourceName", "requestName"][..if t.since(35) { 3 } else { 2 }];
    t.field("resourceClaimName").required().format(DNS_SUBDOMAIN);
    t.field("requestMappings").required().each().rules(|t| {
        t.field("requestName").format(DNS_LABEL);
        for key in keys {
            t.here().unique_by(keys.iter().copied()).reported_at(key);
        }
    });

    let lists = ["spec.initContainers", "spec.containers"].map(|list| pod.handle(list));
    let (name, requests) =
        (pod.text("spec.containers[].name"), pod.handle("spec.containers[].resources.requests"));
    let (container, resource) =
        (t.text("requestMappings[].containerName"), t.text("requestMappings[].resourceName"));
    t.field("requestMappings").rule(
        "each is of a resource that a container requests",
        move |list| {
            let mut containers = list.new_map();
            containers
                .extend(lists.iter().flat_map(|&it| list.items(it)).map(|it| (it.get(name), it)));
            for mapping in list.each() {
                match containers.get(mapping.get(container)) {
                    None => {
                        mapping.at(container).invalid("must name a container or an init container")
                    }
                    Some(it) if it.lookup(requests, mapping.get(resource)).is_none() => {
                        mapping
                            .at(resource)
                            .invalid("must name a resource that the container requests");
                    }
                    Some(_) => {}
                }
            }
        },
    );
}

fn allocations(t: &Table<'_>, pod: Scope<'_>, statuses: &'static str, containers: &'static str) {
    t.field(statuses).each().field("allocatedResourcesStatus[].resources[]").rules(|t| {
        t.field("resourceID").unique();
        t.field("health").one_of(["Healthy", "Unhealthy", "Unknown"]);
        t.field("message").with(not_empty).max_bytes(1024);
    });

    let (status, container) = (t.scope("containerStatuses[]"), pod.scope("spec.containers[]"));
    let (owner, allocated) = (status.text("name"), status.handle("allocatedResourcesStatus"));
    let resource = status.text("allocatedResourcesStatus[].name");
    let (containers, name) = (pod.handle(containers), container.text("name"));
    let (requests, claims) =
        (container.handle("resources.requests"), container.handle("resources.claims"));
    let (claim, request) =
        (container.text("resources.claims[].name"), container.text("resources.claims[].request"));
    let (mappings, mapping) = (
        t.handle("extendedResourceClaimStatus.requestMappings"),
        t.scope("extendedResourceClaimStatus.requestMappings[]"),
    );
    let mapped = ["containerName", "resourceName", "requestName"].map(|it| mapping.text(it));
    let (extended, takes_extended) =
        (t.text("extendedResourceClaimStatus.resourceClaimName"), t.since(37));
    let is_used = t.has("{containerStatuses,initContainerStatuses}[].allocatedResourcesStatus");
    t.field(statuses).only_if(is_used).rule("what is allocated was asked for", move |list| {
        let (mut declared, mut claimed) = (list.new_map(), list.new_set());
        declared.extend(list.items(containers).rev().map(|it| (it.get(name), it)));
        for &(name, container) in declared.iter() {
            claimed
                .extend(container.items(claims).map(|it| (name, it.get(claim), it.opt(request))));
        }
        for mapping in list.items(mappings).filter(|_| takes_extended) {
            let [name, resource, request] = mapped.map(|field| mapping.get(field));
            if declared.get(name).is_some_and(|it| it.at(requests).entry(resource).nanos() != 0)
                && !request.is_empty()
            {
                claimed.extend(list.opt(extended).map(|claim| (name, claim, Some(request))));
            }
        }
        for status in list.each() {
            let name = status.get(owner);
            let Some(container) = declared.get(name) else { continue };
            for item in status.items(allocated) {
                let is_known = match item.get(resource).strip_prefix("claim:") {
                    None => container.lookup(requests, item.get(resource)).is_some(),
                    Some(rest) => {
                        let parts = rest.split_once('/');
                        claimed.contains(&(name, rest, None))
                            || parts.is_some_and(|(claim, request)| {
                                claimed.contains(&(name, claim, Some(request)))
                            })
                    }
                };
                if !is_known {
                    item.at(resource).invalid("must name a request or a claim of the container");
                }
            }
        }
    });
}

fn node_claims(t: &Table<'_>, pod: Scope<'_>) {
    let (list, name) = (
        "nodeAllocatableResourceClaimStatuses",
        t.bytes("nodeAllocatableResourceClaimStatuses[].resourceClaimName"),
    );
    let skips_nameless = t.since(37);
    let sources = [
        pod.select("spec.resourceClaims[].resourceClaimName"),
        t.select("resourceClaimStatuses[].resourceClaimName"),
    ];
    t.field(list).rule("each is of a claim that the Pod uses", move |list| {
        let mut known = list.new_set();
        sources.iter().for_each(|names| names.for_each(list, |it| _ = known.insert(it.bytes())));
        for status in list
            .each()
            .filter(|it| (it.has(name) || !skips_nameless) && !known.contains(it.get(name)))
        {
            status.at(name).invalid("must name a claim that the Pod uses");
        }
    });
    t.field(list).each().rules(|t| {
        if !t.since(37) {
            t.fields(["resourceClaimName", "containers"], |f| f.required());
            t.field("resources").required().each().min(0).resource_name(NATIVE);
            return;
        }
        t.stop_if(!t.has("resourceClaimName"));
        t.fields(["mapping[].name", "overhead[].name"], |f| f.format(ALLOCATABLE));
        t.fields(["mapping[].quantity", "overhead[].perPod", "overhead[].perContainer"], |f| {
            f.min(0)
        });
        t.field("overhead[]").rules(|t| {
            t.here()
                .refuse(Invalid, "must have perPod or perContainer")
                .unless(t.has("{perPod,perContainer}"));
        });
    });
}

fn extra_resources(t: &Table<'_>, pod: Scope<'_>) {
    let entry = t.scope("extraNodeAllocatableResources[]");
    let (owner, requests, limits) =
        (entry.text("containerName"), entry.handle("requests"), entry.handle("limits"));
    t.field("extraNodeAllocatableResources[]").rules(|t| {
        t.fields(["requests[]", "limits[]"], |f| f.resource_name(EXTRA).min(0));
        t.field("requests[]").holds("must not be above its limit", move |it| {
            it.size() <= it.at(limits).entry(it.key()).size()
        });
    });

    let (regular, init) = (pod.handle("spec.containers"), pod.handle("spec.initContainers"));
    let (name, policy) =
        (pod.text("spec.containers[].name"), pod.text("spec.containers[].restartPolicy"));
    t.field("extraNodeAllocatableResources").rule(
        "the Pod's entry covers its containers'",
        move |list| {
            let (mut lasts, mut total): (_, Map<'_, _, Size>) = (list.new_map(), list.new_map());
            lasts.extend(list.items(regular).map(|it| (it.get(name), true)));
            lasts.extend(list.items(init).map(|it| (it.get(name), it.get(policy) == "Always")));
            let whole = list.each().rfind(|it| !it.has(owner));
            for entry in list.each().filter(|it| it.has(owner)) {
                match lasts.get(entry.get(owner)) {
                    Some(false) => continue,
                    Some(true) => entry.items(requests).for_each(|it| {
                        let sum = total.or_insert_with(it.key(), Size::default);
                        *sum = it.cx.sum(*sum, it.size());
                    }),
                    None => entry.at(owner).invalid("must name a container or an init container"),
                }
                for limit in entry.items(limits) {
                    let bound = whole.as_ref().map(|it| it.at(limits).entry(limit.key()));
                    if bound.is_some_and(|bound| bound.is_set() && limit.size() > bound.size()) {
                        limit.invalid("must not be above the limit in the Pod's entry");
                    }
                }
            }
            let Some(whole) = whole else {
                return list.required("must have an entry without containerName, for the Pod");
            };
            for (request, _) in total
                .iter()
                .map(|(name, sum)| (whole.at(requests).entry(name), sum))
                .filter(|(it, sum)| it.size() < **sum)
            {
                request.invalid("must be at least what the containers' entries request together");
            }
        },
    );
}
