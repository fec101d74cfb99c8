//! The webhook example, called by a real API server.

use std::process::Command;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use dv_compiler::status::Status;
use dv_compiler::{Error, Object, Validator, builtin};
use dv_testbed::Cluster;
use serde_json::{Value, json};

use crate::Running;

fn deployment(name: &str, replicas: u32, image: &str) -> String {
    let template = json!({
        "metadata": { "labels": { "app": name } },
        "spec": { "containers": [{ "name": "main", "image": image }] },
    });
    let spec = json!({ "replicas": replicas, "selector": { "matchLabels": { "app": name } }, "template": template });
    json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name }, "spec": spec }).to_string()
}

fn register_webhook(cluster: &Cluster) -> Running {
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=webhook -addext subjectAltName=IP:127.0.0.1 \
                   -keyout webhook.key -out webhook.crt";
    let made =
        Command::new("openssl").args(request.split(' ')).current_dir(cluster.folder()).output();
    assert!(made.unwrap().status.success());
    let [certificate, key] = ["webhook.crt", "webhook.key"].map(|name| cluster.folder().join(name));
    let webhook = Running::start(env!("CARGO_BIN_EXE_webhook"), |command| {
        command.arg("policy.yaml").args([&certificate, &key])
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": "dv" },
        "webhooks": [{
            "name": "deployments.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": format!("https://{}/", webhook.address),
                "caBundle": BASE64_STANDARD.encode(std::fs::read(certificate).unwrap()),
            },
            "rules": [{
                "apiGroups": ["apps"],
                "apiVersions": ["v1"],
                "resources": ["deployments"],
                "operations": ["CREATE", "UPDATE"],
            }],
        }],
    });
    cluster.kubectl(&["apply", "-f", "-"], &configuration.to_string());
    webhook
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
fn kubectl_shows_the_denial_and_old_objects_ratchet() {
    let cluster = Cluster::start();
    cluster.kubectl(&["apply", "-f", "-"], &deployment("legacy", 80, "web:1"));
    let _webhook = register_webhook(&cluster);
    let denial = |manifest: &str| {
        let output = cluster.try_kubectl(&["apply", "--dry-run=server", "-f", "-"], manifest);
        (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
    };

    // The server takes a moment to notice a new webhook.
    let started = Instant::now();
    while denial(&deployment("new", 51, "web:1")).is_none() {
        assert!(started.elapsed() < Duration::from_secs(60), "the webhook was never called");
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(
        denial(&deployment("new", 51, "web:1")).unwrap().trim_end(),
        r#"The Deployment "new" is invalid: spec.replicas: Invalid value: 51: must be less than or equal to 50"#,
    );
    assert_eq!(denial(&deployment("new", 50, "web:1")), None);
    assert_eq!(denial(&deployment("legacy", 80, "web:2")), None);
    assert!(denial(&deployment("legacy", 79, "web:1")).unwrap().contains("Invalid value: 79"));
    status_is_the_servers_own(&cluster);
}

/// The server's hand-written rules and the tags agree on this object, so the refusals must too.
fn status_is_the_servers_own(cluster: &Cluster) {
    let mut object: Value = serde_json::from_str(&deployment("web", 1, "web:1")).unwrap();
    let template = object["spec"]["template"].take();
    object["spec"] = json!({ "replicas": -1, "template": template });
    (object["apiVersion"], object["kind"]) = ("v1".into(), "ReplicationController".into());
    let object = object.to_string();

    let log = cluster.try_kubectl(&["create", "-v=9", "-f", "-"], &object).stderr;
    let log = String::from_utf8(log).unwrap();
    let body =
        log.lines().map(str::trim).find(|line| line.contains(r#""reason":"Invalid""#)).expect(&log);
    let mut theirs: Value = serde_json::from_str(body).unwrap();
    theirs.as_object_mut().unwrap().remove("metadata");

    let controllers =
        Validator::new(builtin::newest()).unwrap().for_type("ReplicationController").unwrap();
    let Err(Error::Invalid(violations)) = controllers.create(Object::json(&object)) else {
        panic!("not refused")
    };
    assert_eq!(json!(Status::invalid("", "ReplicationController", "web", &violations)), theirs);
}
