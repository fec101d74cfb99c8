//! Custom resources: where their CRDs come from, and what a change of CRD does to them.

use dv_testbed::Cluster;
use serde_json::{Value, json};

use crate::snapshots::{planted, sorted};
use crate::store::Store;
use crate::support::*;

const CRD_KEY: &str = "/registry/apiextensions.k8s.io/customresourcedefinitions/depots.example.com";
const DEPOT_KEY: &str = "/registry/example.com/depots/shop/north";

/// A CRD whose versions all have this schema for `spec`. The last one is the storage version.
fn crd(versions: &[&str], spec: Value) -> Value {
    let version = |name: &&str| {
        let schema = json!({ "type": "object", "properties": { "spec": spec } });
        let storage = Some(name) == versions.last();
        json!({ "name": name, "served": true, "storage": storage, "schema": { "openAPIV3Schema": schema } })
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "depots.example.com" },
        "spec": {
            "group": "example.com",
            "names": { "kind": "Depot", "plural": "depots" },
            "scope": "Namespaced",
            "versions": versions.iter().map(version).collect::<Vec<_>>(),
        },
        "status": { "storedVersions": versions },
    })
}

fn bays(keywords: Value) -> Value {
    let mut bays = keywords;
    bays["type"] = "integer".into();
    json!({ "type": "object", "properties": { "bays": bays } })
}

fn depot(version: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("example.com/{version}"),
        "kind": "Depot",
        "metadata": { "name": "north", "namespace": "shop" },
        "spec": spec,
    })
}

/// A snapshot in which the CRD was written after its resource.
fn stored(crd: &Value, depot: &Value) -> Folder {
    let store = Store::default().put_json(DEPOT_KEY, depot).put_json(CRD_KEY, crd);
    Folder::with("etcd.db", store.snapshot())
}

#[test]
fn exactly_the_planted_crd_violations_are_found() {
    let config = corpus("encryption-config.yaml");
    let with_keys = format!("--encryption-config {}", config.display());
    for (name, args) in [("planted", ""), ("encrypted", &with_keys)] {
        let run = audit_snapshot(&snapshot(name), &format!("--checks crd {args}")).exits(1);
        assert_eq!(
            sorted(run.rows("violation", "key field type")),
            planted(name, "key field error_type", |entry| entry["crd_keyword"].is_string()),
        );
    }
}

#[test]
fn a_crd_may_follow_its_resources_in_files() {
    let folder = Folder::with("a.json", depot("v1", json!({ "bays": 9 })).to_string());
    assert!(folder.audit(".").exits(3).rows("unchecked", "reason")[0].contains("no CRD"));
    let folder = folder.and("b.json", crd(&["v1"], bays(json!({ "maximum": 4 }))).to_string());
    assert_eq!(folder.audit(".").exits(1).rows("violation", "check field"), ["crd spec.bays"]);
    folder.audit("a.json --crds b.json").exits(1);
    folder.audit("a.json --crds a.json").fails_with("holds no CustomResourceDefinition");
}

#[test]
fn new_crds_show_what_would_break_and_what_would_be_pruned() {
    let spec = json!({ "type": "object", "properties": {
        "bays": { "type": "integer", "maximum": 8 },
        "docks": { "type": "integer" },
        "gates": { "type": "integer" },
    } });
    let mut next = spec.clone();
    next["properties"]["docks"]["maximum"] = 1.into();
    next["properties"].as_object_mut().unwrap().remove("gates");
    let depot = depot("v1", json!({ "bays": 9, "docks": 2, "gates": 3 }));
    let folder =
        stored(&crd(&["v1"], spec), &depot).and("next.json", crd(&["v1"], next).to_string());
    let found = |args| {
        let run = folder.audit(&format!("--snapshot etcd.db {args}")).exits(1);
        sorted(run.rows("violation", "field enforced"))
    };
    assert_eq!(found(""), ["spec.bays true"]);
    assert_eq!(
        found("--crds next.json"),
        ["spec.bays true", "spec.docks true", "spec.gates false"]
    );
    assert_eq!(
        found("--crds next.json --baseline 1.37 --enforce alpha"),
        ["spec.docks true", "spec.gates false"]
    );
}

#[test]
fn a_dropped_version_is_reported_where_it_is_listed_and_where_it_is_stored() {
    let [before, after] = [&["v1alpha1", "v1"][..], &["v1"]].map(|all| crd(all, bays(json!({}))));
    let found = |version| {
        let folder =
            stored(&before, &depot(version, json!({}))).and("next.json", after.to_string());
        folder.audit("--snapshot etcd.db").exits(0);
        let run = folder.audit("--snapshot etcd.db --crds next.json").exits(1);
        sorted(run.rows("violation", "check kind field"))
    };
    let listed = "stored-version CustomResourceDefinition status.storedVersions[0]";
    assert_eq!(found("v1"), [listed]);
    assert_eq!(found("v1alpha1"), [listed, "stored-version Depot apiVersion"]);
}

#[test]
fn what_cannot_be_evaluated_is_unchecked_and_says_why() {
    let mut webhook = crd(&["v1", "v2"], bays(json!({})));
    webhook["spec"]["conversion"] = json!({ "strategy": "Webhook", "webhook": {
        "conversionReviewVersions": ["v1"],
        "clientConfig": { "service": { "namespace": "shop", "name": "convert" } },
    } });
    let ruled =
        |rule| crd(&["v1"], bays(json!({ "x-kubernetes-validations": [{ "rule": rule }] })));
    let costly = "lists.range(2000).all(a, lists.range(2000).all(b, a + b + self > 0))";
    for (crd, why) in [
        (webhook, "conversion webhook"),
        (ruled("self.isPrime()"), "no function isPrime"),
        (ruled(costly), "may cost more"),
        (crd(&["v1"], json!({ "type": "table" })), "cannot be used"),
    ] {
        // The server would not have stored each of these CRDs.
        let folder = stored(&crd, &depot("v1", json!({ "bays": 1 })));
        let run = folder.audit("--snapshot etcd.db --kind Depot").exits(3);
        let unchecked = run.rows("unchecked", "key reason");
        assert!(
            matches!(&unchecked[..], [only] if only.starts_with(DEPOT_KEY) && only.contains(why)),
            "{unchecked:?}"
        );
    }
}

#[test]
fn history_and_old_files_ratchet_and_run_transition_rules() {
    let rules = json!([{ "rule": "self >= oldSelf", "message": "cannot shrink" }]);
    let crd = crd(&["v1"], bays(json!({ "maximum": 4, "x-kubernetes-validations": rules })));
    let [nine, two] = [9, 2].map(|bays| depot("v1", json!({ "bays": bays })));
    let store =
        [&nine, &nine, &two].iter().fold(Store::default(), |s, it| s.put_json(DEPOT_KEY, it));
    let snapshot = store.put_json(CRD_KEY, &crd).snapshot();
    audit_snapshot(&snapshot, "").exits(0);
    let run = audit_snapshot(&snapshot, "--history").exits(1);
    assert_eq!(run.rows("violation", "field detail"), ["spec.bays cannot shrink"]);

    let folder = Folder::with("crd.json", crd.to_string());
    let folder = folder.and("nine.json", nine.to_string()).and("two.json", two.to_string());
    folder.audit("nine.json --crds crd.json").exits(1);
    folder.audit("nine.json --crds crd.json --old nine.json").exits(0);
    folder.audit("two.json --crds crd.json --old nine.json").exits(1);
}

#[test]
fn each_prefix_has_its_own_crds() {
    let mut store = Store::default();
    for (prefix, max) in [("/east", 4), ("/west", 16)] {
        let key = |key: &str| key.replace("/registry", prefix);
        store = store.put_json(&key(CRD_KEY), &crd(&["v1"], bays(json!({ "maximum": max }))));
        store = store.put_json(&key(DEPOT_KEY), &depot("v1", json!({ "bays": 9 })));
    }
    let run = audit_snapshot(&store.snapshot(), "--etcd-prefix /east --etcd-prefix /west").exits(1);
    assert_eq!(run.rows("violation", "key"), ["/east/example.com/depots/shop/north"]);
}

#[test]
fn values_stay_out_of_messages_unless_asked_for() {
    let with_rule = |rule: Value| json!({ "type": "string", "x-kubernetes-validations": [rule] });
    for schema in [
        json!({ "type": "string", "format": "uuid" }),
        json!({ "type": "string", "enum": ["a"] }),
        json!({ "type": "string", "pattern": "^a$" }),
        with_rule(json!({ "rule": "false", "messageExpression": "'not ' + self" })),
        with_rule(json!({ "rule": "{'a': true}[self]" })),
    ] {
        let folder = stored(&crd(&["v1"], schema), &depot("v1", CANARY.into()));
        for format in FORMATS {
            let run = folder.run(&format!("--snapshot etcd.db -o {format}")).exits(1);
            assert!(!run.stdout.contains(CANARY), "{}", run.stdout);
        }
        assert!(folder.audit("--snapshot etcd.db --show-values").stdout.contains(CANARY));
    }
}

#[test]
fn a_check_that_is_left_out_cannot_keep_rules_from_running() {
    let crd = crd(&["v1"], bays(json!({ "x-kubernetes-validations": [{ "rule": "self < 4" }] })));
    let mut depot = depot("v1", json!({ "bays": 9 }));
    depot["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": "v1", "kind": "Pod", "name": "a" }]);
    let found = |args| {
        let run = stored(&crd, &depot).audit(&format!("--snapshot etcd.db {args}"));
        run.exits(1).rows("violation", "field")
    };
    assert_eq!(found(""), ["metadata.ownerReferences[0].uid"]);
    assert_eq!(found("--checks crd"), ["spec.bays"]);
}

/// Audits a CRD with this schema for `spec`, and one resource.
fn audit_spec(schema: Value, spec: Value) -> Run {
    Folder::with("in", format!("{}\n{}", crd(&["v1"], schema), depot("v1", spec))).audit("in")
}

#[test]
fn a_custom_kind_may_end_in_list_and_have_items() {
    let mut list = depot("v1", json!({ "bays": 9 }));
    list["items"] = json!([]);
    let text = format!("{}\n{list}", crd(&["v1"], bays(json!({ "maximum": 5 }))))
        .replace("Depot", "AllowList");
    let fields = Folder::with("in", text).audit("in").exits(1).rows("violation", "field");
    assert!(fields.contains(&"spec.bays".to_owned()));
}

#[test]
fn what_multiplies_meets_a_named_limit() {
    let defaults: Value = (0..300)
        .map(|n| (format!("p{n}"), json!({ "type": "string", "default": "x".repeat(100) })))
        .collect();
    let defaulted = json!({ "type": "array", "items": { "type": "object", "properties": defaults, "required": ["p0"] } });
    let matching = json!({
        "type": "array",
        "items": { "type": "string" },
        "x-kubernetes-validations": [{ "rule": "self.all(x, 'a'.matches(x))" }],
    });
    let patterns = |count| (0..count).map(|n| format!("[b{n}]{{1,900}}|a")).collect::<Value>();
    audit_spec(matching.clone(), patterns(20)).exits(0);
    assert!(audit_spec(matching, patterns(2000)).exits(3).stdout.contains("limit of 16 MiB"));

    // A null among them keeps a scan from proving the object valid without defaulting it.
    let items = |count| std::iter::repeat_n(json!({ "p1": null }), count).collect::<Value>();
    audit_spec(defaulted.clone(), items(50)).exits(0);
    assert!(audit_spec(defaulted, items(500)).exits(3).stdout.contains("limit of 4 MiB"));
}

#[test]
fn a_large_enum_is_searched_and_not_quoted_whole() {
    let options = Vec::from_iter(0..20_000);
    let schema = json!({ "type": "array", "items": { "type": "integer", "enum": options } });
    let run = audit_spec(schema, (0..=20_000).collect()).exits(1);
    assert_eq!(run.rows("violation", "field"), ["spec[20000]"]);
    assert!(run.stdout.len() < 10_000 && run.stdout.contains("more bytes"));
}

#[test]
fn a_schema_may_nest_as_deep_as_an_object() {
    let (mut schema, mut spec) = (json!({ "type": "integer", "maximum": 5 }), json!(9));
    for _ in 0..90 {
        (schema, spec) =
            (json!({ "type": "object", "properties": { "a": schema } }), json!({ "a": spec }));
    }
    assert_eq!(
        audit_spec(schema, spec).exits(1).rows("violation", "field"),
        [format!("spec{}", ".a".repeat(90))]
    );
}

/// A CRD, and resources that 1.34 and 1.37 judge differently.
fn changed_between_releases() -> (Value, [Value; 3]) {
    let rule = json!({ "rule": "'a'.indexOf('', self) == self" });
    let properties = json!({
        "zone": { "type": "string", "format": "k8s-short-name" },
        "price": { "type": "number", "multipleOf": 0.01 },
        "bays": { "type": "integer", "maximum": 9, "x-kubernetes-validations": [rule] },
    });
    let specs = [json!({ "zone": "a/" }), json!({ "bays": 5 }), json!({ "price": 0.29 })];
    let spec = json!({ "type": "object", "properties": properties });
    (crd(&["v1"], spec), specs.map(|spec| depot("v1", spec)))
}

#[test]
fn an_upgrade_reports_what_only_the_new_release_refuses_in_a_resource() {
    let (crd, [zone, bays, price]) = changed_between_releases();
    let audit = |depot, releases| {
        stored(&crd, depot).audit(&format!("--snapshot etcd.db --checks crd {releases}"))
    };
    let upgrade = "--baseline 1.34 --kubernetes 1.37";
    assert_eq!(audit(&zone, upgrade).exits(1).rows("violation", "field"), ["spec.zone"]);
    assert_eq!(audit(&bays, upgrade).exits(1).rows("violation", "field"), ["spec.bays"]);
    audit(&price, upgrade).exits(0);
    audit(&price, "--kubernetes 1.34").exits(1);
}

/// A resource whose owner has one more field.
fn owned(field: &str) -> Value {
    let mut depot = depot("v1", json!({}));
    depot["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1", field: true }]);
    depot
}

#[test]
fn an_unknown_field_blocks_however_deep_in_metadata() {
    let crd = crd(&["v1"], bays(json!({}))).to_string();
    let folder = Folder::with("a.json", owned("controler").to_string()).and("crd.json", crd);
    let fields = folder.audit("a.json --crds crd.json").exits(1).rows("violation", "field");
    assert_eq!(fields, ["metadata.ownerReferences[0].controler"]);
    folder.audit("a.json --crds crd.json --allow-unknown-fields").exits(0);
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
fn a_real_server_judges_a_resource_as_dv_does_for_its_release() {
    let ((crd, depots), cluster) = (changed_between_releases(), Cluster::start());
    cluster.kubectl(&["create", "namespace", "shop"], "");
    cluster.kubectl(&["create", "-f", "-"], &crd.to_string());
    cluster.kubectl(&["wait", "--for=condition=Established", "crd/depots.example.com"], "");
    let version: Value =
        serde_json::from_str(&cluster.kubectl(&["get", "--raw", "/version"], "")).unwrap();
    let args =
        format!("a.json --crds crd.json --kubernetes 1.{}", version["minor"].as_str().unwrap());
    let depots = depots.into_iter().chain(["controller", "controler"].map(owned));
    let verdicts = depots.map(|depot| {
        let create = ["create", "--dry-run=server", "-f", "-"];
        let is_taken = cluster.try_kubectl(&create, &depot.to_string()).status.success();
        let folder = Folder::with("a.json", depot.to_string()).and("crd.json", crd.to_string());
        folder.audit(&args).exits(if is_taken { 0 } else { 1 });
        is_taken
    });
    let verdicts: Vec<_> = verdicts.collect();
    assert!(verdicts.contains(&true) && verdicts.contains(&false), "{verdicts:?}");
}
