//! Installs releases with the real Helm on the old server, and upgrades them on the new one.

use std::fs;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use dv_testbed::Cluster;

use super::Failures;

const STABLE: &str =
    "apiVersion: storage.k8s.io/v1\nkind: VolumeAttributesClass\ndriverName: a\nparameters: {a: b}";
const REMOVED: &str = "apiVersion: storage.k8s.io/v1beta1\nkind: VolumeAttributesClass\ndriverName: a\nparameters: {a: b}";
const SWITCHED_OFF: &str = "apiVersion: resource.k8s.io/v1beta1\nkind: DeviceClass\nspec: {}";
/// What every release is upgraded to in the end.
const PLAIN: &str = "apiVersion: v1\nkind: ServiceAccount";

/// A release's name, the kind that Helm keeps it in, and the manifest of each of its revisions.
const RELEASES: [(&str, &str, &[&str]); 5] = [
    ("stable", "Secret", &[STABLE]),
    ("removed", "Secret", &[REMOVED]),
    ("mapped", "ConfigMap", &[STABLE, REMOVED]),
    ("healed", "Secret", &[REMOVED, STABLE]),
    ("dormant", "Secret", &[SWITCHED_OFF]),
];

pub(super) fn install(cluster: &Cluster) -> Result<()> {
    for (name, holder, revisions) in RELEASES {
        for manifest in revisions {
            let Output { status, stderr, .. } = deploy(cluster, name, holder, manifest)?;
            ensure!(status.success(), "{name}: {}", String::from_utf8_lossy(&stderr));
        }
    }
    println!("Installed {} Helm releases", RELEASES.len());
    Ok(())
}

pub(super) fn upgrade(cluster: &Cluster, failures: &mut Failures) -> Result<()> {
    for (name, holder, revisions) in RELEASES {
        let Output { status, stderr, .. } = deploy(cluster, name, holder, PLAIN)?;
        if !status.success() {
            let record = format!("sh.helm.release.v1.{name}.v{}", revisions.len());
            let words = String::from_utf8_lossy(&stderr).into();
            failures.add([holder.into(), "default".into(), record], "helm", words);
        }
    }
    Ok(())
}

fn deploy(cluster: &Cluster, name: &str, holder: &str, manifest: &str) -> Result<Output> {
    let (home, [_, server, certificate, token]) = (cluster.folder(), cluster.access());
    fs::create_dir_all(home.join("chart/templates"))?;
    fs::write(home.join("chart/Chart.yaml"), "{apiVersion: v2, name: chart, version: 1.0.0}")?;
    let manifest = format!("{manifest}\nmetadata:\n  name: {name}\n");
    fs::write(home.join("chart/templates/only.yaml"), manifest)?;
    let mut helm = Command::new("helm");
    // Never the developer's own cluster or plugins.
    helm.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", home);
    helm.env("HELM_DRIVER", holder.to_lowercase()).current_dir(home);
    helm.args([
        "--kube-apiserver",
        &server,
        "--kube-ca-file",
        &certificate,
        "--kube-token",
        &token,
    ]);
    helm.args(["upgrade", "--install", "--disable-openapi-validation", name, "./chart"]);
    helm.output().context("cannot run helm")
}
