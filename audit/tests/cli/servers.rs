//! Snapshots that real servers have just written.

use std::path::Path;

use dv_testbed::Cluster;
use serde_json::Value;

use crate::support::*;

const OBJECTS: &str = r#"
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: CANARY-SECRET-VALUE}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: example.com/web}]}
"#;

fn audits_what_it_writes(etcd: &Path, prefix: &str) -> Cluster {
    let cluster = Cluster::start_with(etcd, &[&format!("--etcd-prefix={prefix}")]);
    let kubectl =
        |args: &str, input: &str| cluster.kubectl(&args.split(' ').collect::<Vec<_>>(), input);
    let status = || -> Value {
        serde_json::from_str(
            &cluster.etcdctl(&["get", "", "--prefix", "--limit=1", "-w", "json"], b""),
        )
        .unwrap()
    };
    kubectl("apply -f -", &OBJECTS.replacen('\n', "---\n", 1));
    // A value that spans many pages, and one that is deleted and compacted away.
    kubectl("-n shop create configmap large --from-file=text=/dev/stdin", &"x".repeat(900_000));
    kubectl("-n shop create configmap gone", "");
    kubectl("-n shop delete configmap gone", "");
    cluster.etcdctl(&["compact", "--physical", &status()["header"]["revision"].to_string()], b"");
    kubectl("-n shop scale deployment web --replicas=3", "");
    kubectl("replace -f -", &kubectl("get deployments -A -o json", ""));

    let folder = Folder::new();
    let save =
        || cluster.etcdctl(&["snapshot", "save", folder.path("etcd.db").to_str().unwrap()], b"");
    // The API server renews its lease now and then, which must not fall between count and snapshot.
    let quiet = std::iter::repeat_with(|| (status(), save(), status()))
        .find(|(before, _, after)| before == after);
    let expected = quiet.unwrap().0;
    let summary = folder.audit("--snapshot etcd.db --history").exits(0).summary();
    assert_eq!(
        (&summary["checked"], &summary["revision"]),
        (&expected["count"], &expected["header"]["revision"])
    );
    assert_eq!(summary["checksum"], "ok");
    assert!(summary["history"]["replayed"].as_u64() > Some(0));

    let bad = controller("bad", -1).to_string();
    let refusal = cluster.try_kubectl(&["create", "-f", "-"], &bad);
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("spec.replicas: Invalid value: -1"));
    cluster.etcdctl(&["put", &format!("{prefix}/controllers/shop/bad"), &bad], b"");
    save();
    assert_eq!(
        folder.audit("--snapshot etcd.db --checks tag").exits(1).rows("violation", "name field"),
        ["bad spec.replicas"]
    );

    Run::of(folder.command("--snapshot").arg(cluster.member_database())).fails_with("locked");
    std::fs::copy(cluster.member_database(), folder.path("member.db")).unwrap();
    assert_eq!(folder.audit("--snapshot member.db").exits(1).summary()["checksum"], "absent");

    let listing: Value =
        serde_json::from_str(&folder.run("ls --snapshot etcd.db -o json").exits(0).stdout).unwrap();
    assert_eq!(listing["largest"][0]["key"], format!("{prefix}/configmaps/shop/large"));

    for format in ["json", "yaml"] {
        let list = kubectl(&format!("get deployments,secrets,clusterroles -A -o {format}"), "");
        let names = kubectl("get deployments,secrets,clusterroles -A -o name", "");
        assert_eq!(
            Folder::with("list", list).audit("list").exits(0).summary()["checked"],
            names.lines().count()
        );
    }
    cluster
}

#[test]
#[ignore = "needs etcd 3.4, kube-apiserver and kubectl"]
fn etcd_3_4_and_the_manifests_in_the_manual() {
    let cluster = audits_what_it_writes(Path::new("etcd"), "/registry");
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/auditing.md"))
            .unwrap();
    let blocks = manual.split("```").filter_map(|block| block.strip_prefix("yaml\n"));
    let created = blocks.map(|manifest| {
        Folder::with("job.yaml", manifest).audit("job.yaml").exits(0);
        cluster.kubectl(&["create", "--validate=strict", "-o", "name", "-f", "-"], manifest)
    });
    assert_eq!(created.collect::<String>(), "cronjob.batch/dv-audit\njob.batch/dv-audit-fleet\n");
}

#[test]
#[ignore = "needs Go, etcdctl, kube-apiserver and kubectl"]
fn current_etcd_with_another_prefix() {
    let etcd = dv_testbed::current_etcd(Path::new(env!("CARGO_TARGET_TMPDIR")));
    audits_what_it_writes(&etcd, "/clusters/blue");
}
