//! The library as a unit test or a webhook uses it. The rules themselves are compared with upstream's
//! recorded answers in `fuzz/tests/server.rs`.

use dv_kubernetes::{Object, Refusal, Server, Status};
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::{Value, json};

fn deployment(replicas: i32) -> Deployment {
    let labels = json!({ "app": "web" });
    let template = json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "web", "image": "web" }] } });
    let spec = json!({ "replicas": replicas, "selector": { "matchLabels": labels }, "template": template });
    serde_json::from_value(json!({ "metadata": { "name": "web" }, "spec": spec })).unwrap()
}

fn server() -> Server {
    Server::release("1.37").unwrap()
}

fn fields(answer: Result<(), Refusal>) -> Vec<String> {
    answer.unwrap_err().violations().iter().map(|it| it.field.clone()).collect()
}

#[test]
fn a_typed_object_gets_the_servers_status() {
    server().create(Object::value(&deployment(1))).unwrap();
    let status = Status::from(server().create(Object::value(&deployment(-1))).unwrap_err());
    let status = serde_json::to_value(status).unwrap();
    assert_eq!((&status["code"], &status["reason"]), (&json!(422), &json!("Invalid")));
    let message = status["message"].as_str().unwrap();
    assert!(
        message
            .starts_with(r#"Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1"#),
        "{message}"
    );
    assert_eq!(status["details"]["causes"][0]["reason"], "FieldValueInvalid");
}

#[test]
fn a_document_of_another_kind_is_an_error() {
    let (server, deployment) = (server(), deployment(1));
    let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "web" } });
    let (map, deployment) = (Object::value(&map), Object::value(&deployment));
    server.for_kind("v1", "ConfigMap").create(map).unwrap();
    for answer in [
        server.for_kind("apps/v1", "Deployment").create(map),
        server.update(deployment, map),
        server.create(Object::json(r#"{"metadata": {"name": "web"}}"#)),
    ] {
        assert!(matches!(answer, Err(Refusal::WrongKind(_))), "{answer:?}");
    }
}

#[test]
fn what_has_no_rules_or_no_route_is_never_accepted() {
    let object = |version: &str, kind: &str| json!({ "apiVersion": version, "kind": kind, "metadata": { "name": "a" } });
    let review = server().create(Object::value(&object("authentication.k8s.io/v1", "TokenReview")));
    assert!(matches!(review, Err(Refusal::Unchecked(_))), "{review:?}");
    let beta = object("resource.k8s.io/v1beta1", "DeviceClass");
    for unserved in
        [&beta, &object("apps/v1beta1", "Deployment"), &object("example.com/v1", "Depot")]
    {
        assert_eq!(Status::from(server().create(Object::value(unserved)).unwrap_err()).code, 404);
    }
    server()
        .with_runtime_config("resource.k8s.io/v1beta1=true")
        .unwrap()
        .create(Object::value(&beta))
        .unwrap();
}

#[test]
fn flags_that_no_server_would_start_with_are_errors() {
    let error = |result: Result<Server, _>| {
        result.err().map(|it: dv_kubernetes::SetupError| it.to_string()).unwrap()
    };
    assert!(
        error(server().with_feature_gates([("HPAScaleToZer", true)]))
            .contains("did you mean HPAScaleToZero?")
    );
    assert!(
        error(server().with_feature_gates([("DeclarativeValidation", false)])).contains("locked")
    );
    assert!(error(server().with_runtime_config("apps/v9=true")).contains("no API version"));
    assert!(error(Server::release("1.9")).contains("not built in"));
}

#[test]
fn a_custom_resource_is_judged_by_its_crd() {
    let spec =
        json!({ "type": "object", "properties": { "bays": { "type": "integer", "minimum": 1 } } });
    let schema = json!({ "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } });
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": "depots.example.com" },
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": { "kind": "Depot", "plural": "depots" },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
        },
    });
    let depot = |spec: Value| json!({ "apiVersion": "example.com/v1", "kind": "Depot", "metadata": { "name": "north" }, "spec": spec });
    let server = server().with_crds([Object::value(&crd)]).unwrap();
    server.create(Object::value(&crd)).unwrap();
    server.create(Object::value(&depot(json!({ "bays": 2 })))).unwrap();
    let (empty, misspelt) = (depot(json!({ "bays": 0 })), depot(json!({ "bay": 2 })));
    assert_eq!(fields(server.create(Object::value(&empty))), ["spec.bays"]);
    // Ratcheting lets an update keep a fault.
    server.update(Object::value(&empty), Object::value(&empty)).unwrap();
    assert!(
        server
            .create(Object::value(&misspelt))
            .unwrap_err()
            .to_string()
            .contains("did you mean bays?")
    );
    server.allowing_unknown_fields().create(Object::value(&misspelt)).unwrap();
}

#[test]
fn a_flood_of_faults_is_cut_and_says_so() {
    let data: Value = (0..2 * dv_kubernetes::MAX_VIOLATIONS)
        .map(|n| (format!("no key {n}"), json!("")))
        .collect();
    let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" }, "data": data });
    let Err(Refusal::Invalid(invalid)) = server().create(Object::value(&map)) else {
        panic!("accepted")
    };
    assert!(
        invalid.violations.is_truncated()
            && invalid.violations.len() == dv_kubernetes::MAX_VIOLATIONS
    );
}

/// Upstream's `WorkloadMaxTemplateDepth` is 4 in 1.37 and 5 in 1.38, with the leaves counted.
#[test]
fn a_workload_may_be_nested_one_level_deeper_in_1_38() {
    let workload = |levels: usize| {
        let leaf = json!({ "name": "leaf", "schedulingPolicy": { "gang": { "minCount": 1 } } });
        let spec = (1..levels).fold(json!({ "podGroupTemplates": [leaf] }), |mut inner, level| {
            inner["name"] = format!("level-{level}").into();
            inner["schedulingPolicy"] = json!({ "gang": { "minGroupCount": 1 } });
            json!({ "compositePodGroupTemplates": [inner] })
        });
        let (version, metadata) = ("scheduling.k8s.io/v1alpha3", json!({ "name": "deep" }));
        json!({ "apiVersion": version, "kind": "Workload", "metadata": metadata, "spec": spec })
    };
    for (release, deepest) in [("1.37", 4), ("1.38", 5)] {
        let gates = ["GenericWorkload", "CompositePodGroup", "TopologyAwareWorkloadScheduling"];
        let server = Server::release(release).unwrap().with_runtime_config("api/all=true").unwrap();
        let server = server.with_feature_gates(gates.map(|gate| (gate, true))).unwrap();
        let create = |levels| server.create(Object::json(&workload(levels).to_string()));
        create(deepest).unwrap();
        assert_eq!(fields(create(deepest + 1)), ["spec.compositePodGroupTemplates[0]"]);
    }
}

/// Upstream's code of 1.38 reads both as the largest 64-bit integer, and calls the second a duplicate.
#[test]
fn huge_valid_values_repeat_each_other_where_they_are_read_as_integers() {
    let policy = json!({ "default": "1e30", "validValues": ["1e30", "1e31"] });
    let capacity = json!({ "queues": { "value": "1e40", "requestPolicy": policy } });
    let device = json!({ "name": "nic", "allowMultipleAllocations": true, "capacity": capacity });
    let pool = json!({ "name": "all", "resourceSliceCount": 1 });
    let spec =
        json!({ "driver": "example.com", "nodeName": "n1", "pool": pool, "devices": [device] });
    let (version, metadata) = ("resource.k8s.io/v1", json!({ "name": "nics" }));
    let slice = json!({ "apiVersion": version, "kind": "ResourceSlice", "metadata": metadata, "spec": spec });
    let gates = [("DRAFractionalCapacityRange", false)];
    let server = Server::release("1.38").unwrap().with_feature_gates(gates).unwrap();
    assert_eq!(
        fields(server.create(Object::json(&slice.to_string()))),
        ["spec.devices[0].capacity[queues].requestPolicy.validValues[1]"]
    );
}

/// The server's `SimpleMetaFactory` reads these two members with `encoding/json`: in any case, the last one wins.
#[test]
fn the_last_kind_in_json_counts() {
    let server = server().allowing_unknown_fields();
    let create = |rest: &str| {
        let start = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}"#;
        server.create(Object::json(&format!("{start}{rest}")))
    };
    create("}").unwrap();
    for rest in [r#", "kind": "Pod"}"#, r#", "KIND": "Pod"}"#] {
        assert_eq!(fields(create(rest)), ["spec.containers"], "{rest}");
    }
    assert!(matches!(create("} {}"), Err(Refusal::Unreadable(_))));
}

fn pod(spec: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "web" }, "spec": spec })
}

/// Upstream spares a StatefulSet's new Pod spec if the old one is invalid, which these rules do not make it.
#[test]
fn restart_rules_behind_their_gate_do_not_make_an_old_spec_invalid() {
    let set = |image: &str| {
        let rule = json!({ "action": "Restart", "exitCodes": { "operator": "In", "values": [1] } });
        let container = json!({ "name": "db", "image": image, "restartPolicyRules": [rule] });
        let mut set = serde_json::to_value(deployment(1)).unwrap();
        set["kind"] = json!("StatefulSet");
        set["spec"]["template"]["spec"]["containers"] = json!([container]);
        set
    };
    let gates = [("ContainerRestartRules", false), ("RestartAllContainersOnContainerExits", false)];
    let server = server().with_feature_gates(gates).unwrap();
    assert_eq!(
        fields(server.update(Object::value(&set("")), Object::value(&set("db")))),
        ["spec.template.spec.containers[0].image"]
    );
}

/// Upstream refuses even an empty list in an ephemeral container, unless it has dropped the list.
#[test]
fn a_gate_drops_an_empty_list() {
    let with = |debugger: Value| {
        let containers = json!([{ "name": "web", "image": "web" }]);
        pod(json!({ "containers": containers, "ephemeralContainers": [debugger] }))
    };
    let old = with(json!({ "name": "debug", "image": "sh" }));
    for (gate, field, empty) in [
        ("InPlacePodVerticalScaling", "resizePolicy", json!([])),
        ("DynamicResourceAllocation", "resources", json!({ "claims": [] })),
    ] {
        let new = with(json!({ "name": "debug", "image": "sh", field: empty }));
        let update = |is_on| {
            let server = Server::release("1.34").unwrap().with_feature_gates([(gate, is_on)]);
            server.unwrap().update(Object::value(&new), Object::value(&old))
        };
        update(false).unwrap();
        assert_eq!(fields(update(true)), [format!("spec.ephemeralContainers[0].{field}")]);
    }
}

/// A ResourceClaim whose one configuration has these members after its driver.
fn claim(members: &str) -> Vec<u8> {
    let opaque = format!(r#"{{"opaque": {{"driver": "example.com"{members}}}}}"#);
    let head = r#""apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": {"name": "gpu"}"#;
    format!(r#"{{{head}, "spec": {{"devices": {{"config": [{opaque}]}}}}}}"#).into()
}

/// From 1.38 upstream lets parameters change in their spaces, escapes and order, and in nothing else.
#[test]
fn parameters_may_only_be_respelt() {
    let server = Server::release("1.38").unwrap();
    let with = |parameters| claim(&format!(r#", "parameters": {parameters}"#));
    let update = |new: Vec<u8>, old| server.update(Object::json(&new), Object::json(&with(old)));
    for (new, old) in [
        (r#"{ "b" : [1.0, "x,]"], "a": {} }"#, r#"{"a":{},"b":[1.0,"x,]"]}"#),
        (r#"{"\u0061":"\ud800"}"#, r#"{"a":"\ufffd"}"#),
        (r#"{"a":1,"a":2}"#, r#"{"a":2,"a":1}"#),
    ] {
        update(with(new), old).unwrap();
    }
    for (new, old) in [
        (r#"{"a":1.0}"#, r#"{"a":1.00}"#),
        (r#"{"a":0}"#, r#"{"a":-0}"#),
        (r#"{"a":[1,2]}"#, r#"{"a":[2,1]}"#),
        (r#"{"a":1}"#, r#"{"a":2,"a":1}"#),
    ] {
        assert_eq!(fields(update(with(new), old)), ["spec"], "{new}");
    }
    assert_eq!(fields(update(claim(""), "{}")), ["spec"]);
}

/// Upstream accepts all of these texts but the last, in which a repeated name hides a fault.
#[test]
fn json_text_that_dv_cannot_read_as_the_server_does_is_unchecked() {
    let deep = format!(r#"{{"a": {}{}}}"#, "[".repeat(300), "]".repeat(300));
    let secret = |text: &str| {
        let (data, sort) = (json!({ ".dockercfg": text }), "kubernetes.io/dockercfg");
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "a" }, "type": sort, "stringData": data })
    };
    let node = |text: &str| {
        let annotations = json!({ "scheduler.alpha.kubernetes.io/preferAvoidPods": text });
        json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": "a", "annotations": annotations } })
    };
    let repeated = r#"{"preferAvoidPods":1,"preferAvoidPods":[]}"#;
    let in_other_case = r#"{"preferAvoidPods":[{}],"PreferAvoidPods":[]}"#;
    let texts = [&deep, r#"{"x":1e999}"#, in_other_case, repeated];
    for object in texts.map(node).into_iter().chain([secret(&deep)]) {
        assert!(matches!(server().create(Object::value(&object)), Err(Refusal::Unchecked(_))));
    }
    server().create(Object::value(&node(r#"{"x": ":\":", "y": {"x": 1}}"#))).unwrap();
    server().create(Object::value(&secret("null"))).unwrap();
    assert_eq!(fields(server().create(Object::value(&secret("")))), ["data[.dockercfg]"]);
}

/// Of the Pods that are left unchecked, upstream refuses the first and the third.
#[test]
fn quantities_that_dv_cannot_compute_with_are_unchecked() {
    let pod = |own: serde_json::Value, containers: &[serde_json::Value]| {
        let container =
            |(at, it)| json!({ "name": format!("c{at}"), "image": "a", "resources": it });
        let containers: Vec<_> = containers.iter().enumerate().map(container).collect();
        let spec = json!({ "resources": own, "containers": containers });
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "a" }, "spec": spec })
    };
    let asks = |amount: &str| json!({ "requests": { "memory": amount } });
    let long = |end: &str| format!("1{}{end}", "0".repeat(40));
    let within = |request, limit| json!({ "requests": { "memory": long(request) }, "limits": { "memory": long(limit) } });
    for object in [
        pod(json!(null), &[within("2", "1")]),
        pod(json!(null), &[within("1", "2")]),
        pod(asks("1e40"), &[asks("1e40"), asks("1")]),
        pod(asks("2e40"), &[asks("1e40"), asks("1")]),
        pod(json!(null), &[within(".0002", ".0001")]),
    ] {
        assert!(matches!(server().create(Object::value(&object)), Err(Refusal::Unchecked(_))));
    }
    server().create(Object::value(&pod(asks("2e40"), &[asks("1e40"), asks("1e40")]))).unwrap();
    let over = pod(asks("2e40"), &[asks("1e40"), asks("11e39")]);
    assert_eq!(fields(server().create(Object::value(&over))), ["spec.resources.requests[memory]"]);
}
