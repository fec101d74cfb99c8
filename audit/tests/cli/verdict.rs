//! The server's whole verdict, through the command. The answers are those of a real 1.37 server.

use serde_json::{Value, json};

use crate::support::*;

/// The fields at which the server refuses this request.
fn refusals(folder: &Folder, args: &str) -> Vec<String> {
    let run = folder.audit(&format!("{args} --kubernetes 1.37"));
    let refusing = run.records("violation").into_iter().filter(|it| it["enforced"] == true);
    let fields: Vec<_> = refusing.map(|record| row(&record, "field")).collect();
    run.exits(i32::from(!fields.is_empty()));
    fields
}

fn of_create(object: &Value, args: &str) -> Vec<String> {
    refusals(&Folder::with("new.json", object.to_string()), &format!("new.json {args}"))
}

fn of_update(old: &Value, new: &Value) -> Vec<String> {
    let folder = Folder::with("old.json", old.to_string()).and("new.json", new.to_string());
    refusals(&folder, "new.json --old old.json")
}

const ACCEPTED: [&str; 0] = [];

/// A copy in which the member at this JSON pointer is added or replaced.
fn with(object: &Value, pointer: &str, value: Value) -> Value {
    let (mut object, (holder, name)) = (object.clone(), pointer.rsplit_once('/').unwrap());
    object.pointer_mut(holder).unwrap()[name] = value;
    object
}

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "a" }, "spec": spec })
}

fn service() -> Value {
    object("v1", "Service", json!({ "ports": [{ "port": 443 }] }))
}

fn job_spec() -> Value {
    json!({ "template": { "spec": { "restartPolicy": "Never", "containers": [{ "name": "a", "image": "b" }] } } })
}

#[test]
fn hand_written_rules_refuse_a_create() {
    let (web, pod) = (deployment("web"), "/spec/template/spec");
    let cron = object(
        "batch/v1",
        "CronJob",
        json!({ "schedule": "@daily", "jobTemplate": { "spec": job_spec() } }),
    );
    let longest = with(&cron, "/metadata/name", "n".repeat(52).into());
    [&web, &longest, &service()].into_iter().for_each(|it| assert_eq!(of_create(it, ""), ACCEPTED));
    let toleration = json!([{ "key": "gpu=yes", "operator": "Exists" }]);
    for (object, field) in [
        (with(&web, &format!("{pod}/containers"), json!([])), "spec.template.spec.containers"),
        (
            with(&web, &format!("{pod}/tolerations"), toleration),
            "spec.template.spec.tolerations[0].key",
        ),
        (
            with(&web, "/spec/selector/matchLabels/tier", "a".into()),
            "spec.template.metadata.labels",
        ),
        (with(&web, "/metadata/name", Value::Null), "metadata.name"),
        (with(&cron, "/metadata/name", "n".repeat(53).into()), "metadata.name"),
        (with(&service(), "/spec/clusterIPs", json!(["10.0.0.9"])), "spec.clusterIPs"),
    ] {
        assert_eq!(of_create(&object, ""), [field]);
    }
}

#[test]
fn hand_written_rules_refuse_an_update() {
    let labelled = with(&deployment("web"), "/spec/template/metadata/labels/tier", "a".into());
    assert_eq!(of_update(&deployment("web"), &labelled), ACCEPTED);
    let narrowed = with(&labelled, "/spec/selector/matchLabels/tier", "a".into());
    assert_eq!(of_update(&labelled, &narrowed), ["spec.selector"]);

    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "a" } });
    assert_eq!(of_update(&secret, &with(&secret, "/type", "example.com/own".into())), ["type"]);

    // The server carries `clusterIP` over.
    let balancer = with(&service(), "/spec/type", "LoadBalancer".into());
    assert_eq!(of_update(&service(), &balancer), ACCEPTED);
    let headless = with(&service(), "/spec/clusterIP", "None".into());
    assert_eq!(of_update(&headless, &balancer), ["spec.clusterIPs[0]"]);
}

#[test]
fn what_the_server_clears_or_drops_is_no_fault() {
    let status = with(&deployment("web"), "/status", json!({ "replicas": -1 }));
    assert_eq!(of_create(&status, ""), ACCEPTED);
    let gated = with(
        &deployment("web"),
        "/spec/template/spec/schedulingGroup",
        json!({ "podGroupName": "Not A Name" }),
    );
    assert_eq!(of_create(&gated, "--feature-gates GenericWorkload=false"), ACCEPTED);
    assert_eq!(
        of_create(&gated, "--feature-gates GenericWorkload=true"),
        ["spec.template.spec.schedulingGroup.podGroupName"]
    );
}

/// Its rule reads the object's name.
fn depot_crd() -> String {
    let spec = json!({ "type": "object", "properties": { "bays": { "type": "integer" } } });
    let rules = json!([{ "rule": "self.metadata.name.size() > 6" }]);
    let schema = json!({ "type": "object", "properties": { "spec": spec }, "x-kubernetes-validations": rules });
    let crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        json!({
            "group": "example.com",
            "scope": "Namespaced",
            "names": { "kind": "Depot", "plural": "depots", "shortNames": ["dp"] },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } }],
        }),
    );
    with(&crd, "/metadata/name", "depots.example.com".into()).to_string()
}

fn depot(metadata: Value, spec: Value) -> Folder {
    let depot = with(&object("example.com/v1", "Depot", spec), "/metadata", metadata);
    Folder::with("a.json", depot.to_string()).and("crd.json", depot_crd())
}

#[test]
fn an_unknown_field_blocks_and_is_named_with_a_suggestion() {
    let built_in =
        Folder::with("a.json", with(&deployment("web"), "/spec/replcas", 2.into()).to_string());
    let custom = depot(json!({ "name": "northern" }), json!({ "bayz": 1 }));
    for (folder, args, field, meant) in [
        (built_in, "a.json", "spec.replcas", "replicas"),
        (custom, "a.json --crds crd.json", "spec.bayz", "bays"),
    ] {
        assert_eq!(refusals(&folder, args), [field]);
        let details = folder.audit(args).rows("violation", "detail");
        assert!(details[0].contains(&format!("did you mean {meant}")), "{details:?}");
        assert_eq!(refusals(&folder, &format!("{args} --allow-unknown-fields")), ACCEPTED);
    }
}

#[test]
fn a_name_is_generated_before_a_rule_reads_it() {
    let args = "a.json --crds crd.json";
    assert_eq!(refusals(&depot(json!({ "generateName": "d-" }), json!({})), args), ACCEPTED);
    assert_eq!(refusals(&depot(json!({ "name": "d-1" }), json!({})), args).len(), 1);
}

#[test]
fn a_version_that_is_off_needs_runtime_config() {
    let class = object("resource.k8s.io/v1beta2", "DeviceClass", json!({}));
    assert_eq!(of_create(&class, ""), ["apiVersion"]);
    assert_eq!(of_create(&class, "--runtime-config resource.k8s.io/v1beta1=true"), ["apiVersion"]);
    assert_eq!(of_create(&class, "--runtime-config resource.k8s.io/v1beta2=true"), ACCEPTED);
}

#[test]
fn a_backup_is_judged_as_velero_would_submit_it() {
    let in_backup = |object: &Value| {
        let folder = Folder::with("b/metadata/version", "1.1.0")
            .and("b/resources/deployments.apps/namespaces/shop/web.json", object.to_string());
        refusals(&folder, "b")
    };
    let owners = json!([{ "apiVersion": "v1", "kind": "Event", "name": "a", "uid": "1" }]);
    let owned = with(&deployment("web"), "/metadata/ownerReferences", owners);
    assert_eq!(of_create(&owned, "").len(), 1);
    assert_eq!(in_backup(&owned), ACCEPTED);
    assert_eq!(in_backup(&with(&owned, "/spec/replicas", (-1).into())), ["spec.replicas"]);
}

#[test]
fn go_types_stand_for_a_crd_only_if_they_have_tags() {
    let audit = |comment: &str| {
        let types = format!(
            "// +groupName=example.com\npackage v1\n\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\n\
             type Depot struct {{\n\tmetav1.TypeMeta `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata\"`\n\
             \tSpec DepotSpec `json:\"spec\"`\n}}\n\n\
             type DepotSpec struct {{\n\t// {comment}\n\tBays int32 `json:\"bays\"`\n}}\n"
        );
        let folder = depot(json!({ "name": "northern" }), json!({ "bays": 3 }));
        folder
            .and("go.mod", "module example.com/m\n")
            .and("api/v1/types.go", types)
            .audit("a.json --rules api")
    };
    let reasons = audit("+kubebuilder:validation:Maximum=2").exits(3).rows("unchecked", "reason");
    assert!(reasons[0].contains("no CRD"), "{reasons:?}");
    audit("+k8s:maximum=3").exits(0);
    audit("+k8s:maximum=2").exits(1);
}

#[test]
fn updates_is_the_consequence_exactly_where_a_new_label_is_refused() {
    let records = audit_snapshot(&snapshot("planted"), "--kubernetes 1.37").records("violation");
    for (names, refuses_label) in [
        (&["no-schedule", "no-verbs", "bad-toleration", "no-target-kind", "checkout"][..], true),
        (&["wiki", "cart-many-addresses"], false),
    ] {
        for name in names {
            let has =
                |what| records.iter().any(|it| it["name"] == *name && it["consequence"] == what);
            assert_eq!(has("updates"), refuses_label, "{name}");
            assert!(refuses_label || has("edits"), "{name}");
        }
    }
}

#[test]
fn kind_takes_what_kubectl_takes_and_must_name_something() {
    let folder = depot(json!({ "name": "northern" }), json!({}))
        .and("b.json", deployment("web").to_string());
    let audit = |kind: &str| folder.audit(&format!("a.json b.json --crds crd.json --kind {kind}"));
    for (names, kind) in [
        (
            &["Deployment", "deployments", "deploy", "deployments.apps", "deployment.v1.apps"][..],
            "Deployment",
        ),
        (&["depots", "dp", "depots.example.com"], "Depot"),
    ] {
        for name in names {
            let summary = audit(name).exits(0).summary();
            assert_eq!(
                (row(&summary["kinds"][0], "kind"), row(&summary, "checked")),
                (kind.into(), "1".into())
            );
        }
    }
    audit("deploy,Sercet")
        .fails_with("--kind Sercet names no kind")
        .fails_with("did you mean Secret?");
    audit("deployments.batch").fails_with("names no kind");
    audit("pods").fails_with("no object matches");
}

#[test]
fn explain_and_diff_show_the_server_s_rules() {
    let explained = Folder::new().run("rules explain CronJob").exits(0).stdout;
    let schedule = explained.split("\n\n").find(|it| it.starts_with("spec.schedule\n")).unwrap();
    assert!(schedule.contains("+k8s:required") && schedule.contains("cron"), "{schedule}");
    // StrictIPCIDRValidation came on in 1.36.
    let changes = Folder::new().run("rules diff 1.35 1.36").stdout;
    assert!(
        changes.lines().any(|it| it.contains("hostAliases") && it.contains("leading zeros")),
        "{changes}"
    );
}

#[test]
fn the_text_of_an_object_s_violations_is_bounded() {
    // Each violation's path holds the key, and there are far fewer than may be listed.
    let (key, items) = ("k".repeat(1 << 19), 40);
    let list = json!({ "type": "array", "items": { "type": "integer", "minimum": 1 } });
    let schema = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
    let crd = with(
        &depot_crd().parse().unwrap(),
        schema,
        json!({ "type": "object", "additionalProperties": list }),
    );
    let folder = depot(json!({ "name": "northern" }), json!({ key: vec![0; items] }))
        .and("crd.json", crd.to_string());
    let run = folder.audit("a.json --crds crd.json").exits(1);
    let listed = run.records("violation").len();
    assert!((1..=(dv_audit::limits::VIOLATION_TEXT_BYTES >> 19) + 1).contains(&listed), "{listed}");
    assert!(run.rows("unchecked", "reason").iter().any(|it| it.contains("8 MiB")));
}
