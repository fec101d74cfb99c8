//! What an upgrade, a restore or a tighter rule would break.

use serde_json::{Value, json};

use crate::snapshots::{is_tag_violation, planted};
use crate::store::{Store, envelope};
use crate::support::*;

fn overlay(maximum: i32) -> String {
    format!(
        "k8s.io/api/core/v1.ReplicationControllerSpec:\n  minReadySeconds: [\"+k8s:maximum={maximum}\"]\n"
    )
}

#[test]
fn a_baseline_leaves_only_what_is_newly_rejected() {
    let waiting = |name, seconds| {
        let mut object = controller(name, -1);
        object["spec"]["minReadySeconds"] = json!(seconds);
        object.to_string()
    };
    let folder =
        Folder::with("all.json", [waiting("a", 5), waiting("b", 50), waiting("c", 500)].concat())
            .and("loose.yaml", overlay(100))
            .and("tight.yaml", overlay(10));
    let new_since =
        |baseline| folder.audit(&format!("all.json --rules tight.yaml --baseline {baseline}"));
    let since_release = new_since("1.37").exits(1);
    assert_eq!(since_release.rows("violation", "name origin"), ["b maximum", "c maximum"]);
    assert_eq!(row(&since_release.summary()["causes"][0], "text findings"), "+k8s:maximum=10 2");
    assert_eq!(new_since("loose.yaml").rows("violation", "name"), ["b"]);
    new_since("tight.yaml").exits(0);
}

#[test]
fn a_promotion_from_shadow_is_new_and_undecodable_objects_always_show() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let negative = |args| {
        let rows = folder
            .audit(&format!("--snapshot etcd.db {args}"))
            .rows("violation", "name lifecycle enforced");
        rows.into_iter().filter(|row| row.starts_with("negative-replicas")).collect::<Vec<_>>()
    };
    assert_eq!(negative("--checks tag --kubernetes 1.36"), ["negative-replicas alpha false"]);
    assert_eq!(negative("--checks tag --baseline 1.36"), ["negative-replicas beta true"]);
    // The tag's hand-written twin refuses it in both releases.
    assert_eq!(negative("--kubernetes 1.36"), ["negative-replicas alpha true"]);
    assert_eq!(negative("--baseline 1.36"), [""; 0]);
    let unchanged = folder.audit("--snapshot etcd.db --baseline 1.37").exits(1);
    assert_eq!(
        (unchanged.records("violation").len(), unchanged.records("undecodable").len()),
        (0, 2)
    );
}

#[test]
fn history_replays_updates_but_not_re_creations() {
    let class = |name, provisioner| json!({ "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": name }, "provisioner": provisioner });
    let store = Store::default()
        .put_json("/registry/storageclasses/edited", &class("edited", "a"))
        .put_json("/registry/storageclasses/remade", &class("remade", "a"))
        .put_json("/registry/storageclasses/edited", &class("edited", "b"))
        .delete("/registry/storageclasses/remade")
        .put_json("/registry/storageclasses/remade", &class("remade", "b"))
        .put("/registry/storageclasses/edited", "garbage")
        .delete("/registry/storageclasses/edited");
    audit_snapshot(&store.snapshot(), "").exits(0);
    let run = audit_snapshot(&store.snapshot(), "--history").exits(1);
    assert_eq!(
        run.rows("violation", "name revision origin operation"),
        ["edited 4 immutable update"]
    );
    assert_eq!(run.summary()["history"], json!({ "replayed": 1, "skipped": 1 }));
}

#[test]
fn stored_versions_are_counted_and_judged() {
    let deployment = |version, name| envelope(version, "Deployment", "shop", name);
    let store = Store::default()
        .put("/registry/deployments/shop/new", deployment("apps/v1", "new"))
        .put("/registry/deployments/shop/old", deployment("apps/v1beta2", "old"))
        .put(
            "/registry/podsecuritypolicy/a",
            envelope("policy/v1beta1", "PodSecurityPolicy", "", "a"),
        );
    let run = audit_snapshot(&store.snapshot(), "--checks tag,stored-version").exits(0);
    assert_eq!(
        run.rows("violation", "check kind enforced"),
        ["stored-version PodSecurityPolicy false"]
    );
    let counted: Vec<_> = run.summary()["kinds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|kind| row(kind, "apiVersion objects"))
        .collect();
    assert_eq!(counted, ["apps/v1 1", "apps/v1beta2 1", "policy/v1beta1 1"]);

    let store = store.put("/registry/deployments/shop/older", deployment("apps/v1alpha1", "older"));
    let run =
        audit_snapshot(&store.snapshot(), "--kind Deployment --checks tag,stored-version").exits(1);
    assert_eq!(run.rows("violation", "name consequence"), ["older reads"]);
    audit_snapshot(&store.snapshot(), "--checks tag").exits(3);
}

#[test]
fn a_file_must_use_a_version_that_is_served() {
    let yaml = "kind: PodDisruptionBudget\napiVersion: policy/v1beta1\nmetadata: {name: a}\n";
    let run = Folder::with("a.yaml", yaml).audit("a.yaml").exits(1);
    assert_eq!(
        run.rows("violation", "check line detail"),
        ["stored-version 2 policy/v1beta1 is not served; use policy/v1"]
    );
}

#[test]
fn a_key_must_agree_with_name_and_namespace() {
    let map = |namespace, name| envelope("v1", "ConfigMap", namespace, name);
    let store = Store::default()
        .put("/registry/configmaps/shop/a", map("shop", "a"))
        .put("/registry/configmaps/shop/ab", map("shop", "b"))
        .put("/registry/configmaps/shop/c", map("hop", "c"))
        .put("/registry/configmaps/shop/d", map("", "d"))
        .put("/registry/masterleases/192.0.2.1", envelope("v1", "Endpoints", "", ""));
    let run = audit_snapshot(&store.snapshot(), "").exits(1);
    assert_eq!(
        run.rows("violation", "name field"),
        ["b metadata.name", "c metadata.namespace", "d metadata.namespace"]
    );
    audit_snapshot(&store.snapshot(), "--checks tag").exits(0);
}

fn pod(name: &str, labels: Value) -> Value {
    let env = json!([{ "name": "A" }, { "name": "A" }]);
    let fields = json!({ "f:spec": { "f:containers": { r#"k:{"name":"web"}"#: { "f:env": { r#"k:{"name":"A"}"#: {} } } } } });
    let other =
        json!({ "f:spec": { "f:containers": { r#"k:{"name":"proxy"}"#: { "f:env": {} } } } });
    let managers = [("helm", fields), ("injector", other)].map(|(manager, fields)| json!({ "manager": manager, "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": fields }));
    let owner = json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-1", "uid": "1", "controller": true });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name, "namespace": "shop", "labels": labels, "ownerReferences": [owner], "managedFields": managers },
        "spec": { "containers": [{ "name": "proxy", "image": "a" }, { "name": "web", "image": "b", "env": env }] },
    })
}

#[test]
fn findings_name_their_consequence_owner_and_manager() {
    let store = Store::default()
        .put_json("/registry/pods/shop/a", &pod("a", json!({})))
        .put_json("/registry/pods/shop/b", &pod("b", json!({})));
    let warned = audit_snapshot(&store.snapshot(), "").exits(0);
    assert_eq!(
        warned.rows("violation", "check field consequence owner manager")[0],
        "list-key spec.containers[1].env[1] apply ReplicaSet/web-1 helm"
    );
    // Only a new Service is held to the strict form of an address.
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": { "name": "c", "namespace": "shop" },
        "spec": { "ports": [{ "port": 80 }], "externalIPs": ["192.000.2.1"] },
    });

    let store = store
        .put_json("/registry/services/specs/shop/c", &service)
        .put_json("/registry/pods/shop/d", &pod("d", json!({ "not a key": "" })))
        .put("/registry/pods/shop/e", "garbage");
    let text = Folder::with("etcd.db", store.snapshot()).run("--snapshot etcd.db").exits(1).stdout;
    let order = [
        "Blocks reading",
        "every update",
        "edits to the field",
        "server-side apply",
        "3 Pods of ReplicaSet/web-1",
    ];
    assert!(order.map(|words| text.find(words).expect(&text)).is_sorted(), "{text}");
}

fn with_keys(edit: impl Fn(String) -> String) -> Folder {
    let config = std::fs::read_to_string(corpus("encryption-config.yaml")).unwrap();
    Folder::with("etcd.db", snapshot("encrypted")).and("keys.yaml", edit(config))
}

const DECRYPTING: &str = "--snapshot etcd.db --encryption-config keys.yaml";

#[test]
fn encrypted_values_are_read_with_their_keys_and_counted_without() {
    let folder = with_keys(|config| config);
    let run = folder.audit(&format!("{DECRYPTING} --checks tag")).exits(1);
    assert_eq!(
        run.rows("violation", "key field type"),
        planted("encrypted", "key field error_type", is_tag_violation)
    );
    assert_eq!(run.summary()["undecodable"], 0);
    assert!(!run.stdout.contains("encrypted with"));
    for format in FORMATS {
        assert!(
            !folder
                .run(&format!("{DECRYPTING} --show-values --history -o {format}"))
                .stdout
                .contains(CANARY)
        );
    }

    let blind = folder.audit("--snapshot etcd.db --checks tag").exits(3);
    let keys = blind.summary()["encrypted"].as_array().unwrap().clone();
    let names: Vec<_> = keys.iter().map(|key| row(key, "provider key")).collect();
    assert_eq!(names, ["aescbc cbc-2025", "aescbc cbc-2026", "aesgcm gcm-1", "secretbox box-1"]);
    assert_eq!(keys.iter().map(|key| key["values"].as_u64().unwrap()).sum::<u64>(), 16);
    assert_eq!(
        blind.stdout.lines().filter(|line| line.contains(r#""reason":"encrypted with"#)).count(),
        16
    );
}

#[test]
fn a_missing_wrong_or_misplaced_key_blocks_reads_and_is_named() {
    for (from, to, reason) in [
        ("cbc-2025", "renamed", "aescbc key cbc-2025 is not in"),
        ("iqFM", "AAAA", "aescbc key cbc-2025 does not decrypt"),
        ("h3KV", "AAAA", "aesgcm key gcm-1 does not decrypt"),
        ("rBeB", "AAAA", "secretbox key box-1 does not decrypt"),
        ("  - configmaps\n", "", "does not list aesgcm key gcm-1 for configmaps"),
        ("  - identity: {}\n", "", "does not list identity for secrets"),
    ] {
        let run = with_keys(|config| config.replacen(from, to, 1)).audit(DECRYPTING).exits(1);
        let reasons = run.rows("undecodable", "reason");
        assert!(
            !reasons.is_empty() && reasons.iter().all(|its| its.contains(reason)),
            "{reasons:?}"
        );
    }
}

#[test]
fn a_broken_configuration_is_not_quoted() {
    for (from, to, cause) in [
        ("iqFM", "iqFM!", "cbc-2025"),
        ("secret: iqFM", "iqFM", "line"),
        ("- name: box-1", "- x: y", "expected an"),
    ] {
        let run = with_keys(|config| config.replace(from, to)).audit(DECRYPTING).fails_with(cause);
        assert!(!run.stderr.contains("iqFM") && !run.stderr.contains("rBeB"));
    }
}

#[test]
fn kms_values_are_unchecked_even_with_a_configuration() {
    let store = Store::default().put("/registry/secrets/shop/a", b"k8s:enc:kms:v2:vault:\x0a\x01x");
    let run =
        with_keys(|config| config).and("etcd.db", store.snapshot()).audit(DECRYPTING).exits(3);
    assert_eq!(run.rows("unchecked", "reason"), ["encrypted with kms key vault"]);
}

#[test]
fn the_manager_is_read_from_what_a_real_server_recorded() {
    let overlay = "k8s.io/api/core/v1.Container:\n  name: [\"+k8s:maxLength=1\"]\n";
    let folder = Folder::with("etcd.db", snapshot("cluster")).and("short.yaml", overlay);
    let mut managers = folder
        .audit("--snapshot etcd.db --rules short.yaml --kind ReplicaSet")
        .rows("violation", "manager");
    managers.dedup();
    assert_eq!(managers, ["kube-controller-manager"]);
}
