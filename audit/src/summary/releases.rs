//! The releases that a cluster's components run, and what a report says of them.

use serde::Serialize;

use super::Summary;

/// Upstream's version skew policy lets a kubelet be this many releases older than the API server,
/// and never newer.
pub(crate) const KUBELET_LAG: u32 = 3;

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

/// 34 of `1.34`, and of `v1.34.2+k3s1`.
pub(crate) fn minor(version: &str) -> Option<u32> {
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
