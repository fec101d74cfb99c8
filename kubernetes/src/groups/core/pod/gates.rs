//! The fields of a Pod that the server drops while their feature gates are off.
//!
//! A gate that no supported release can turn off is left out.

use super::{annotations, in_containers};
use crate::groups::core::volumes;
use crate::language::{Cond, Edits, Scope};

/// Drops the gated fields of a `PodTemplateSpec`, or of a Pod.
pub(crate) fn prepare_template(e: &Edits<'_>) {
    e.when(e.since(37), annotations::drop_obsolete);
    e.within("spec", |e| {
        volumes::prepare(e);
        of_pod(e);
        of_containers(e);
        e.when(!e.since(35), locked_in_1_35);
        e.when(e.since(38), added_in_1_38);
    });
}

fn of_pod(e: &Edits<'_>) {
    e.gated("UserNamespacesSupport", &["hostUsers"]);
    e.gated("HostnameOverride", &["hostnameOverride"]);
    e.gated("SELinuxChangePolicy", &["securityContext.seLinuxChangePolicy"]);
    e.gated("MatchLabelKeysInPodTopologySpread", &["topologySpreadConstraints[].matchLabelKeys"]);
    e.gated("GenericWorkload", &[if e.since(36) { "schedulingGroup" } else { "workloadRef" }]);
    e.gated("EvictionRequestAPI", &["evictionResponders"]);
    e.drop_unless(
        e.had("resources.{requests,limits}") | e.enabled("PodLevelResources"),
        &["resources"],
    );
}

fn of_containers(e: &Edits<'_>) {
    e.gated("EnvFiles", &[in_containers!("env[].valueFrom.fileKeyRef")]);
    e.gated("VolumeBindMountOptions", &[in_containers!("volumeMounts[].bindMountOptions")]);
    e.gated(
        "GRPCContainerProbeTLS",
        &[in_containers!("{livenessProbe,readinessProbe,startupProbe}.grpc.mode")],
    );
    let protocols = [
        in_containers!("{livenessProbe,readinessProbe,startupProbe}.httpGet.protocol"),
        in_containers!("lifecycle.{postStart,preStop}.httpGet.protocol"),
    ];
    e.gated("H2CContainerProbe", &protocols);

    let signals = in_containers!("lifecycle.stopSignal");
    e.when(!(e.had(signals) | e.enabled("ContainerStopSignals")) & e.has(signals), |e| {
        e.within(ALL, |e| {
            let has_more = !e.has("lifecycle.stopSignal") | e.has("lifecycle.{postStart,preStop}");
            e.drop_unless(has_more, &["lifecycle"]);
            e.drop_unless(false, &["lifecycle.stopSignal"]);
        });
    });

    let mounts = in_containers!("securityContext.procMount");
    let had_other = e.any_old(mounts, "is not Default", |it| it.bytes() != b"Default");
    e.when(!(had_other | e.enabled("ProcMountType")), |e| {
        e.within(in_containers!("securityContext"), |e| {
            e.when(e.has("procMount"), |e| e.set("procMount", "Default"))
        });
    });

    e.when(!has_restart_rules(e), |e| {
        e.drop_unless(false, &["{containers,ephemeralContainers}[].restartPolicy"]);
        e.drop_unless(false, &[in_containers!("restartPolicyRules")]);
        e.within("initContainers[]", |e| {
            e.drop_unless(e.is("restartPolicy", "Always"), &["restartPolicy"])
        });
    });
}

const ALL: &str = "{initContainers,containers,ephemeralContainers}[]";

/// Whether the containers of a `PodSpec` may have restart policies and rules of their own.
pub(super) fn has_restart_rules(spec: &Scope<'_>) -> Cond {
    spec.had("containers[].restartPolicy")
        | spec.had("initContainers[].restartPolicyRules")
        | spec.any_old("initContainers[].restartPolicy", "is not Always", |it| {
            it.bytes() != b"Always"
        })
        | spec.enabled("ContainerRestartRules")
}

/// Whether the containers of a `PodSpec` keep their resize policies.
pub(super) fn has_resizing(spec: &Scope<'_>) -> Cond {
    spec.had("{containers,initContainers}[].resizePolicy")
        | (spec.since(35) || spec.enabled("InPlacePodVerticalScaling"))
}

/// Whether a `PodSpec` and its containers keep their resource claims.
pub(super) fn has_claims(spec: &Scope<'_>) -> Cond {
    spec.had("resourceClaims") | (spec.since(35) || spec.enabled("DynamicResourceAllocation"))
}

fn locked_in_1_35(e: &Edits<'_>) {
    e.gated("SupplementalGroupsPolicy", &["securityContext.supplementalGroupsPolicy"]);
    e.drop_unless(has_resizing(e), &[in_containers!("resizePolicy")]);
    e.drop_unless(has_claims(e), &["resourceClaims", in_containers!("resources.claims")]);
}

fn added_in_1_38(e: &Edits<'_>) {
    e.gated("CgroupOptions", &[in_containers!("securityContext.cgroupOptions")]);
    e.gated("CgroupNamespacesSupport", &[in_containers!("hostCgroupNamespace")]);
    e.when(e.is("podNetwork", "Default"), |e| e.gated("NetworkIsolatedPods", &["podNetwork"]));
    // A client that does not know the field neither removes it nor is stopped by it.
    e.when(e.had("podNetwork"), |e| {
        e.when(!e.has("podNetwork"), |e| e.keep("podNetwork"));
        let joins_host = e.has("hostNetwork") & !e.had("hostNetwork");
        e.when(joins_host & e.unchanged("podNetwork"), |e| e.clear("podNetwork"));
    });
}

/// Drops the gated fields of a Pod's status.
pub(super) fn prepare_status(e: &Edits<'_>) {
    macro_rules! in_statuses {
        ($path:literal) => {
            concat!(
                "status.{containerStatuses,initContainerStatuses,ephemeralContainerStatuses}[].",
                $path
            )
        };
    }
    e.gated("InPlacePodLevelResourcesVerticalScaling", &["status.{resources,allocatedResources}"]);
    e.gated("DRAExtendedResource", &["status.extendedResourceClaimStatus"]);
    e.gated("ImageVolumeWithDigest", &[in_statuses!("volumeMounts[].volumeStatus")]);
    let health = in_statuses!("allocatedResourcesStatus");
    e.drop_unless(e.had(health) & e.since(36) | e.enabled("ResourceHealthStatus"), &[health]);
    e.gated(
        "ResourceHealthStatusMessage",
        &[in_statuses!("allocatedResourcesStatus[].resources[].message")],
    );
    if e.since(38) {
        e.gated("DRANodeAllocatableResources", &["status.extraNodeAllocatableResources"]);
        volume_statuses(e);
    } else {
        e.gated("DRANodeAllocatableResources", &["status.nodeAllocatableResourceClaimStatuses"]);
        e.gated("CSIVolumeHealth", &["status.volumeHealth"]);
    }
    if !e.since(35) {
        let generations = ["status.observedGeneration", "status.conditions[].observedGeneration"];
        e.gated("PodObservedGenerationTracking", &generations);
        let has_claims = e.had("spec.resourceClaims") | e.enabled("DynamicResourceAllocation");
        e.drop_unless(has_claims, &["status.resourceClaimStatuses"]);
        let has_policy = e.had("spec.securityContext.supplementalGroupsPolicy")
            | e.enabled("SupplementalGroupsPolicy");
        e.drop_unless(has_policy, &[in_statuses!("user")]);
    }
}

fn volume_statuses(e: &Edits<'_>) {
    let (health, phase) =
        ("status.volumeStatuses[].healthStatus", "status.volumeStatuses[].hostPhase");
    let has_health = e.had(health) | e.enabled("CSIVolumeHealth");
    let has_phase = e.had(phase) | e.enabled("DynamicNodeLocalEphemeralVolumes");
    e.drop_unless(&has_health | &has_phase, &["status.volumeStatuses"]);
    let (list, fields) =
        (e.handle("status.volumeStatuses"), [health, phase].map(|it| e.handle(it)));
    // An item that had only what is dropped goes with it.
    for (is_kept, path, [dropped, other]) in
        [(has_health, health, fields), (has_phase, phase, [fields[1], fields[0]])]
    {
        e.when(!is_kept & e.has(path), |e| {
            e.edit(move |pod| {
                let given = **pod;
                let kept = given.items(list).filter(|it| !it.has(dropped) || it.has(other));
                pod.set_list(list, kept.map(|it| *it.value));
            });
            e.drop_unless(false, &[path]);
        });
    }
}
