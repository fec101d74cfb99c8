//! Which releases a cluster's API servers and kubelets run, as far as its Pods and Nodes tell.

use std::collections::BTreeMap;

use dv_engine::Validated;
use serde::Serialize;

use super::catalog::Target;
use super::object::Object;
use crate::summary::Summary;

/// Upstream's version skew policy lets a kubelet be this many releases older than the API server,
/// and never newer.
const KUBELET_LAG: u32 = 3;

/// The releases that a cluster's components run.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Releases {
    /// The release that seems to have written the objects: the newest among the images of the API
    /// servers' Pods, or else among the kubelets of the control plane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_by: Option<String>,
    /// The kubelets by release, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kubelets: Vec<Kubelets>,
}

/// The Nodes whose kubelets are of one release.
#[derive(Clone, Debug, Serialize)]
pub struct Kubelets {
    /// The release, such as `1.34`.
    pub release: String,
    /// How many Nodes run it.
    pub nodes: u64,
    /// The first of them by name.
    pub example: String,
    /// Whether the target release supports such kubelets.
    pub supported: bool,
}

/// What one worker has seen. A release is its minor number.
#[derive(Default)]
pub(super) struct Sightings {
    api_server: Option<u32>,
    control_plane: Option<u32>,
    /// How many Nodes there are, and the first name.
    kubelets: BTreeMap<u32, (u64, String)>,
}

impl Sightings {
    #[inline]
    pub(super) fn observe(&mut self, target: &Target, object: &Object<'_>, decoded: Validated<'_>) {
        let Some(key) = object.key().filter(|_| object.old.is_none()) else { return };
        match (&*target.api_version, &*target.kind) {
            ("v1", "Node") => self.node(decoded),
            ("v1", "Pod") => {
                let key = key.parts();
                if key.namespace == b"kube-system" && key.name.starts_with(b"kube-apiserver") {
                    self.api_server_pod(decoded);
                }
            }
            _ => {}
        }
    }

    fn node(&mut self, node: Validated<'_>) {
        let version = node.get("status").get("nodeInfo").get("kubeletVersion").as_str();
        let Some(release) = version.as_deref().and_then(minor) else { return };
        let metadata = node.get("metadata");
        if !metadata.get("labels").get("node-role.kubernetes.io/control-plane").is_nil() {
            self.control_plane = self.control_plane.max(Some(release));
        }
        self.count(release, 1, &metadata.get("name").as_str().unwrap_or_default());
    }

    fn api_server_pod(&mut self, pod: Validated<'_>) {
        for container in pod.get("spec").get("containers").items() {
            if container.get("name").as_bytes() == Some(b"kube-apiserver") {
                let image = container.get("image").as_str().unwrap_or_default();
                let tag = image.split('@').next().and_then(|name| name.rsplit_once(':'));
                self.api_server = self.api_server.max(tag.and_then(|(_, tag)| minor(tag)));
            }
        }
    }

    fn count(&mut self, release: u32, nodes: u64, name: &str) {
        let (count, first) = self.kubelets.entry(release).or_insert_with(|| (0, name.to_owned()));
        *count += nodes;
        if name < first.as_str() {
            name.clone_into(first);
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.api_server = self.api_server.max(other.api_server);
        self.control_plane = self.control_plane.max(other.control_plane);
        for (release, (nodes, name)) in other.kubelets {
            self.count(release, nodes, &name);
        }
    }

    pub(super) fn conclude(self, target: Option<&str>) -> Releases {
        let (target, name) = (target.and_then(minor), |minor| format!("1.{minor}"));
        let kubelets = self.kubelets.into_iter().map(|(release, (nodes, example))| {
            let supported = target
                .is_none_or(|it| it.checked_sub(release).is_some_and(|lag| lag <= KUBELET_LAG));
            Kubelets { release: name(release), nodes, example, supported }
        });
        let written_by = self.api_server.or(self.control_plane).map(name);
        Releases { written_by, kubelets: kubelets.collect() }
    }
}

/// 34 of `1.34`, and of `v1.34.2+k3s1`.
fn minor(version: &str) -> Option<u32> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Releases {
    /// What a report says of them. A live cluster has named its release itself.
    pub(crate) fn sentences(&self, summary: &Summary) -> impl Iterator<Item = String> {
        let writer = self.written_by.as_ref().filter(|_| summary.cluster.is_none());
        let writer =
            writer.map(|it| format!("Kubernetes {it} seems to have written this snapshot"));
        let strays = self.kubelets.iter().filter(|it| !it.supported);
        let strays: Vec<_> = strays
            .map(|Kubelets { release, nodes, example, .. }| match nodes - 1 {
                0 => format!("{release} on {example}"),
                others => format!("{release} on {example} and {others} more"),
            })
            .collect();
        let target = summary.kubernetes.as_deref().and_then(minor).filter(|_| !strays.is_empty());
        let skew = target.map(|newest| {
            let (oldest, strays) = (newest.saturating_sub(KUBELET_LAG), strays.join(", "));
            format!(
                "Warning: 1.{newest} supports kubelets from 1.{oldest} to 1.{newest}, not {strays}"
            )
        });
        writer.into_iter().chain(skew)
    }
}
