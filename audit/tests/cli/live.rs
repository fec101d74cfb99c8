//! `--cluster`, `get` and the consequences of a store's faults, held against a real API server.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use dv_audit::{Form, Lookup, Request, Snapshot, SnapshotOptions};
use dv_compiler::{Rules, builtin};
use dv_testbed::Cluster;
use serde_json::Value;

use crate::store::envelope;
use crate::support::*;

/// Text that YAML has to quote, fold or escape, and keys that it orders by number.
const AWKWARD: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "awkward", "namespace": "shop"},
  "binaryData": {"bytes": "AAH/"},
  "data": {"a10": "yes", "a9": "1e3", "a-": "0x1F", "A": "", "y": "~", "1": "2026-01-02", "b": "12:30", "c": "- a", "d": "a: b",
    "e": " lead", "f": "one\ntwo\n", "g": "one \ntwo", "h": "keep\n\n", "i": "<é> & \t", "j": "1.2.3", "k": "---", "l": "10.0.0.1:80",
    "m": "a line that is long enough to be folded by the emitter, at a space past the eightieth column of it"}}"#;

/// The server's own bookkeeping.
fn is_unserved(resource: &str) -> bool {
    matches!(resource, "ranges" | "peerserverleases")
}

/// Notes each place where two objects differ.
fn differences(path: &str, ours: &Value, theirs: &Value, found: &mut Vec<String>) {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter()
                .for_each(|(name, it)| differences(&format!("{path}.{name}"), it, &b[name], found));
        }
        _ => found.extend((ours != theirs).then(|| format!("{path}: {ours}, not {theirs}"))),
    }
}

struct Restored {
    cluster: Cluster,
    folder: Folder,
}

impl Restored {
    fn new() -> Self {
        let folder = Folder::with("cluster.db", snapshot("cluster"));
        Self { cluster: Cluster::restore(&folder.path("cluster.db")), folder }
    }

    fn kubectl(&self, args: &str, input: &str) -> String {
        self.cluster.kubectl(&args.split(' ').collect::<Vec<_>>(), input)
    }

    /// Those of the server's own release.
    fn rules(&self) -> Rules {
        let version: Value = serde_json::from_str(&self.kubectl("get --raw /version", "")).unwrap();
        builtin::rules(&format!("1.{}", version["minor"].as_str().unwrap())).unwrap()
    }

    fn save(&self) {
        self.cluster
            .etcdctl(&["snapshot", "save", self.folder.path("etcd.db").to_str().unwrap()], b"");
    }

    fn ls(&self, args: &str) -> Value {
        serde_json::from_str(
            &self.folder.run(&format!("ls --snapshot etcd.db -o json {args}")).stdout,
        )
        .unwrap()
    }

    fn get_equals_kubectl(&self) {
        self.kubectl("create -f -", AWKWARD);
        self.save();
        let resources = self.kubectl("api-resources --verbs=list,watch -o name", "");
        let resources = resources.split_whitespace().collect::<Vec<_>>().join(",");
        let served = self.kubectl(&format!("get {resources} -A -o json --show-managed-fields"), "");
        let served: Value = serde_json::from_str(&served).unwrap();
        let identity =
            |it: &Value| [&it["apiVersion"], &it["metadata"]["uid"]].map(Value::to_string);
        let served: HashMap<_, _> =
            served["items"].as_array().unwrap().iter().map(|it| (identity(it), it)).collect();

        let snapshot = Snapshot::open(&self.folder.path("etcd.db")).unwrap();
        let (rules, options) = (self.rules(), SnapshotOptions::default());
        let lookup = Lookup::new(&snapshot, &rules, &options).unwrap();
        let get = |key: &str, form| {
            let printed = lookup.get(&Request { key, form, show_secrets: true, revision: None });
            String::from_utf8(printed.unwrap()).unwrap()
        };
        let (mut compared, mut different) = (0, Vec::new());
        for group in self.ls("--by key /registry/")["groups"].as_array().unwrap() {
            let key = group["name"].as_str().unwrap();
            if group["keys"] == 0 || key.split('/').nth(2).is_some_and(is_unserved) {
                continue;
            }
            let ours: Value = serde_json::from_str(&get(key, Form::Json)).unwrap();
            // Others are served in another version, or have been written to since the snapshot.
            let version = |it: &Value| it["metadata"]["resourceVersion"].clone();
            if let Some(&theirs) =
                served.get(&identity(&ours)).filter(|it| version(it) == version(&ours))
            {
                differences(key, &ours, theirs, &mut different);
                compared += 1;
            }
        }
        assert_eq!(different, [""; 0]);
        println!("{compared} objects are as kubectl has them");
        assert!(compared > 700, "{compared}");

        for (key, object) in [
            ("configmaps/shop/awkward", "configmap/awkward"),
            ("pods/shop/orders-db-0", "pod/orders-db-0"),
            ("platform.example.com/databases/shop/orders", "database/orders"),
            (
                "apiextensions.k8s.io/customresourcedefinitions/routes.platform.example.com",
                "crd/routes.platform.example.com",
            ),
        ] {
            for (form, name) in [(Form::Json, "json"), (Form::Yaml, "yaml")] {
                let theirs = self
                    .kubectl(&format!("get -n shop {object} -o {name} --show-managed-fields"), "");
                assert_eq!(get(&format!("/registry/{key}"), form), theirs);
            }
        }
    }

    /// Copies the planted objects in, by way of `get -o raw` and `etcdctl put`.
    fn plant(&self) {
        let snapshot = Snapshot::open(&corpus("planted.db.gz")).unwrap();
        let (rules, options) = (self.rules(), SnapshotOptions::default());
        let lookup = Lookup::new(&snapshot, &rules, &options).unwrap();
        let crds = ["databases", "routes", "tenants"].map(|plural| {
            format!("/registry/apiextensions.k8s.io/customresourcedefinitions/{plural}.platform.example.com")
        });
        // The planted Pods are wrong in fields that a 1.34 server drops, which only a snapshot shows.
        let is_served = |it: &Value| it["status"] == "violation" && it["kind"] != "Pod";
        let violations = crate::snapshots::planted("planted", "key", is_served);
        for key in crds.iter().chain(&violations) {
            let request = Request { key, form: Form::Raw, show_secrets: true, revision: None };
            self.cluster.etcdctl(&["put", key], &lookup.get(&request).unwrap());
        }
    }

    fn cluster_finds_what_its_snapshot_does(&self) {
        let manual =
            fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/clusters.md"));
        for manifest in
            manual.unwrap().split("```").filter_map(|block| block.strip_prefix("yaml\n"))
        {
            self.kubectl("create --validate=strict -f -", manifest);
        }
        // A namespaced Role lets this account see ConfigMaps and nothing else.
        self.kubectl("-n shop create serviceaccount narrow", "");
        self.kubectl("-n shop create role narrow --verb=list --resource=configmaps", "");
        self.kubectl(
            "-n shop create rolebinding narrow --role=narrow --serviceaccount=shop:narrow",
            "",
        );
        self.plant();
        self.save();
        let audit = |[namespace, account]: [&str; 2], args: &str| {
            let kubeconfig = self.cluster.kubeconfig_of(namespace, account);
            let args = format!("--cluster -o jsonl {args}");
            Run::of(&mut crate::clusters::command(&self.folder, &kubeconfig, &args))
        };
        let (live, stored) =
            (audit(["default", "dv-audit"], ""), self.folder.audit("--snapshot etcd.db"));
        let members = "key revision kind namespace name check field type consequence manager";
        let [ours, theirs] =
            [&live, &stored].map(|run| BTreeSet::from_iter(run.rows("violation", members)));
        assert!(theirs.len() > 25);
        assert_eq!(
            ours.symmetric_difference(&theirs).collect::<Vec<_>>(),
            [""; 0],
            "{}",
            live.stderr
        );
        let (ours, theirs) = (live.exits(1).summary(), stored.summary());
        assert_eq!(row(&ours, "unchecked undecodable"), row(&theirs, "unchecked undecodable"));
        let groups = self.ls("")["groups"].as_array().unwrap().clone();
        let unserved = groups.iter().filter(|group| is_unserved(group["name"].as_str().unwrap()));
        let unserved: u64 = unserved.map(|group| group["keys"].as_u64().unwrap()).sum();
        assert_eq!(ours["checked"].as_u64().unwrap() + unserved, theirs["checked"]);
        assert!(self.kubectl("get --raw /version", "").contains(&ours["cluster"].to_string()));

        let narrow =
            audit(["shop", "narrow"], "-n shop --kind ConfigMap,Secret --checks stored-version")
                .exits(3);
        assert_eq!(narrow.rows("unchecked", "kind namespace"), ["SecretList shop"]);
        let maps = self.kubectl("-n shop get configmaps -o name", "");
        assert_eq!(narrow.summary()["checked"], maps.lines().count());
    }

    fn the_server_cannot_read_another_kind(&self) {
        let secret = envelope("v1", "Secret", "shop", "stray");
        let other = br#"{"apiVersion": "other.example.com/v1", "kind": "Database", "metadata": {"name": "stray"}}"#;
        for (folder, resource, value) in [
            ("limitranges", "limitrange", &secret[..]),
            ("platform.example.com/databases", "database", other),
            ("platform.example.com/databases", "database", &secret),
        ] {
            let key = format!("/registry/{folder}/shop/stray");
            self.cluster.etcdctl(&["put", &key], value);
            let answer = self.cluster.try_kubectl(&["-n", "shop", "get", resource, "stray"], "");
            assert!(
                !answer.status.success()
                    && !String::from_utf8_lossy(&answer.stderr).contains("NotFound"),
                "{answer:?}"
            );
            self.save();
            assert_eq!(
                self.folder
                    .audit("--snapshot etcd.db --checks metadata")
                    .rows("undecodable", "key"),
                [&*key]
            );
            self.cluster.etcdctl(&["del", &key], b"");
        }
    }
}

#[test]
#[ignore = "needs etcd 3.4, kube-apiserver and kubectl"]
fn a_restored_cluster() {
    let restored = Restored::new();
    restored.get_equals_kubectl();
    restored.cluster_finds_what_its_snapshot_does();
    restored.the_server_cannot_read_another_kind();
}
