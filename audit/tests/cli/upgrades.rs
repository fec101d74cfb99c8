//! What an upgrade breaks. A real 1.34 server and Helm wrote `legacy-1.34.db`, and the consequences
//! that are expected here are those that a real 1.37 server showed.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::store::Store;
use crate::support::{CANARY, FORMATS, Folder, Run, audit_snapshot, gzip, snapshot};

const UPGRADE: &str = "--baseline 1.34 --kubernetes 1.37";

fn legacy(args: &str) -> Run {
    audit_snapshot(&snapshot("legacy-1.34"), args)
}

/// The given members of each violation that blocks, sorted and without repeats.
fn blockers(run: &Run, members: &str) -> Vec<String> {
    let rows = run.rows("violation", &format!("{members} enforced"));
    let rows = rows.iter().filter_map(|row| row.strip_suffix(" true").map(str::to_owned));
    rows.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

#[test]
fn what_a_server_and_its_controllers_wrote_blocks_no_later_release() {
    for release in dv_compiler::builtin::releases().filter(|&release| release > "1.34") {
        let run = audit_snapshot(&snapshot("cluster"), &format!("--kubernetes {release}"));
        assert_eq!(blockers(&run.exits(0), "name field"), [""; 0], "{release}");
    }
}

#[test]
fn an_upgrade_reports_all_that_it_breaks_and_nothing_else() {
    assert_eq!(
        blockers(&legacy(UPGRADE).exits(1), "name consequence"),
        [
            "dep-hostalias updates",
            "dtr-cel data",
            "node-zero updates",
            "np-hostbits edits",
            "sh.helm.release.v1.volumes.v1 updates",
            "svc-zero-ip edits",
        ]
    );
}

#[test]
fn the_release_that_wrote_a_snapshot_has_no_quarrel_with_it() {
    let names = legacy("--kubernetes 1.34").exits(0).rows("violation", "name");
    assert!(!names.contains(&"node-ok".to_owned()), "a dual-stack Node is ordinary");
}

#[test]
fn a_rule_that_only_moved_into_a_tag_is_not_new() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, \
                rules: [{apiGroups: [''], resources: [pods]}]}";
    let folder = Folder::with("role.yaml", format!("---\n{role}"));
    folder.audit("role.yaml --kubernetes 1.36").exits(1);
    folder.audit("role.yaml --baseline 1.36 --kubernetes 1.37").exits(0);
}

#[test]
fn a_stored_resource_meets_the_rules_of_its_next_storage_version() {
    let version = |name, storage, most| {
        let spec = json!({ "type": "object", "properties": { "size": { "type": "integer", "maximum": most } } });
        let schema =
            json!({ "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } });
        json!({ "name": name, "served": true, "storage": storage, "schema": schema })
    };
    let crd = |most| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": "machines.example.com" },
            "spec": {
                "group": "example.com",
                "scope": "Cluster",
                "names": { "kind": "Machine", "plural": "machines" },
                "versions": [version("v1beta1", false, 9), version("v1", true, most)],
            },
        })
    };
    let machine = json!({
        "apiVersion": "example.com/v1beta1", "kind": "Machine", "metadata": { "name": "a" }, "spec": { "size": 5 },
    });
    let store = Store::default().put_json("/registry/example.com/machines/a", &machine);
    let fields = |most| {
        let folder =
            Folder::with("etcd.db", store.snapshot()).and("crd.json", crd(most).to_string());
        folder.audit("--snapshot etcd.db --crds crd.json").rows("violation", "field")
    };
    assert_eq!((fields(4), fields(5)), (vec!["spec.size".to_owned()], vec![]));
}

#[test]
fn a_helm_release_shows_only_its_name_and_those_of_its_manifests() {
    let folder = Folder::with("etcd.db", snapshot("legacy-1.34"));
    for format in FORMATS {
        let args = format!("--snapshot etcd.db {UPGRADE} --kind Secret --show-values -o {format}");
        let report = folder.run(&args).exits(1).stdout;
        assert!(
            report.contains("VolumeAttributesClass gold in storage.k8s.io/v1beta1"),
            "{report}"
        );
        assert!(!report.contains(CANARY) && !report.contains("Q0FOQVJZ"), "{report}");
    }
}

/// A snapshot of one revision of the release `web`, in a ConfigMap.
fn release(status: &str, record: &[u8]) -> Vec<u8> {
    let name = "sh.helm.release.v1.web.v1";
    let labels = json!({ "owner": "helm", "name": "web", "status": status });
    let holder = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": { "name": name, "namespace": "shop", "labels": labels },
        "data": { "release": BASE64_STANDARD.encode(record) },
    });
    Store::default().put_json(&format!("/registry/configmaps/shop/{name}"), &holder).snapshot()
}

fn record(api_version: &str, kind: &str) -> Vec<u8> {
    let manifest = format!(
        "---\n# Source: empty.yaml\n---\nkind: {kind}\napiVersion: \"{api_version}\"\nmetadata:\n  name: a\n"
    );
    gzip(json!({ "manifest": manifest }).to_string().as_bytes())
}

#[test]
fn only_the_deployed_revision_in_a_version_that_cannot_be_served_blocks() {
    let found = |status, record: &[u8], args| {
        audit_snapshot(&release(status, record), args).rows("violation", "origin consequence")
    };
    let gone = record("policy/v1beta1", "PodSecurityPolicy");
    assert_eq!(found("deployed", &gone, ""), ["helm-release updates"]);
    assert!(found("superseded", &gone, "").is_empty());
    assert!(found("deployed", &gone, UPGRADE).is_empty(), "1.34 did not serve it either");
    assert!(found("deployed", &record("example.com/v1", "Widget"), "").is_empty());

    let off = record("resource.k8s.io/v1beta1", "DeviceClass");
    assert_eq!(found("deployed", &off, ""), ["helm-release none"]);
    assert!(found("deployed", &off, "--runtime-config resource.k8s.io/v1beta1=true").is_empty());
}

#[test]
fn a_helm_release_that_cannot_be_read_is_unchecked() {
    // The blocks of a second MiB of zeros can be repeated, which is quicker than packing them all.
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    let [first, _] = [(); 2].map(|()| {
        packer.write_all(&vec![0; 1 << 20]).and_then(|()| packer.flush()).unwrap();
        packer.get_ref().len()
    });
    let bomb = [&packer.get_ref()[..first], &packer.get_ref()[first..].repeat(64)].concat();
    let cut = &record("v1", "Pod")[..20];
    let not_yaml = json!({ "manifest": format!("a: [{CANARY}") }).to_string();
    for (record, why) in [
        (&bomb[..], "unpacks past the limit of 64 MiB"),
        (cut, "is damaged"),
        (not_yaml.as_bytes(), "has a manifest that cannot be read"),
    ] {
        let reasons = audit_snapshot(&release("deployed", record), "").rows("unchecked", "reason");
        assert_eq!(reasons, [format!("its Helm release {why}")]);
    }
}

fn with_node(store: Store, name: &str, kubelet: &str, labels: Value) -> Store {
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": name, "labels": labels },
        "status": { "nodeInfo": { "kubeletVersion": kubelet } },
    });
    store.put_json(&format!("/registry/minions/{name}"), &node)
}

#[test]
fn the_report_names_the_release_that_wrote_a_snapshot_and_kubelets_outside_the_skew() {
    let role = json!({ "node-role.kubernetes.io/control-plane": "" });
    let mut store = with_node(Store::default(), "head", "v1.34.2+k3s1", role);
    for (name, kubelet) in [("b", "v1.33.0"), ("a", "v1.33.5-eks-1"), ("c", "v1.38.0"), ("d", "")] {
        store = with_node(store, name, kubelet, json!({}));
    }
    let text =
        Folder::with("etcd.db", store.snapshot()).run("--snapshot etcd.db --kubernetes 1.37");
    let text = text.exits(0).stdout;
    assert!(text.contains("Kubernetes 1.34 seems to have written this snapshot"), "{text}");
    assert!(text.contains("from 1.34 to 1.37, not 1.33 on a and 1 more, 1.38 on c."), "{text}");

    // The control plane's kubelets are upgraded after its API servers.
    let image = "example.com:1/kube-apiserver:v1.35.1@sha256:1";
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": "kube-apiserver-head", "namespace": "kube-system" },
        "spec": { "containers": [{ "name": "kube-apiserver", "image": image }] },
    });
    let store = store.put_json("/registry/pods/kube-system/kube-apiserver-head", &pod);
    assert_eq!(audit_snapshot(&store.snapshot(), "").summary()["writtenBy"], "1.35");
}

#[test]
fn a_deprecated_version_is_a_warning_where_someone_chose_it() {
    let endpoints = |name, labels: Value| {
        let metadata = json!({ "name": name, "namespace": "shop", "labels": labels });
        json!({ "apiVersion": "v1", "kind": "Endpoints", "metadata": metadata })
    };
    let managed = json!({ "endpoints.kubernetes.io/managed-by": "endpoint-controller" });
    let store = Store::default()
        .put_json("/registry/services/endpoints/shop/by-hand", &endpoints("by-hand", json!({})))
        .put_json("/registry/services/endpoints/shop/managed", &endpoints("managed", managed));
    let warnings = audit_snapshot(&store.snapshot(), "").exits(0).rows("violation", "name check");
    assert_eq!(warnings, ["by-hand deprecation"]);

    let class = "apiVersion: resource.k8s.io/v1beta1\nkind: DeviceClass\nmetadata:\n  name: gpu\n";
    let details = |release| {
        let args = format!("a.yaml --runtime-config api/beta=true --kubernetes {release}");
        Folder::with("a.yaml", class).audit(&args).exits(0).rows("violation", "detail")
    };
    assert!(details("1.34").is_empty());
    assert!(details("1.35")[0].ends_with("deprecated since 1.35, and 1.38 is to remove it"));
}
