//! Which releases a cluster's API servers and kubelets run, as far as its Pods and Nodes tell.

use std::collections::BTreeMap;

use dv_engine::Validated;

use super::catalog::Target;
use super::object::Object;
use crate::summary::releases::{KUBELET_LAG, Kubelets, Releases, minor};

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
