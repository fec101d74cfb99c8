//! What the text report tells a reader, and what it advises.

use serde_json::{Value, json};

use crate::store::{Store, envelope};
use crate::support::*;

fn text_of(store: &Store, args: &str) -> String {
    Folder::with("etcd.db", store.snapshot()).run(&format!("--snapshot etcd.db {args}")).stdout
}

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    phrases.iter().fold(text, |rest, phrase| {
        rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in its place in\n{text}")).1
    });
}

fn owned(mut object: Value, kind: &str, name: &str) -> Value {
    object["metadata"]["ownerReferences"] = json!([{ "apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": true }]);
    object
}

/// A Deployment with an address that 1.36 was the first to refuse.
fn with_alias(name: &str) -> Value {
    let mut object = deployment(name);
    object["spec"]["template"]["spec"]["hostAliases"] =
        json!([{ "ip": "010.0.0.1", "hostnames": ["a"] }]);
    object
}

#[test]
fn a_cause_is_in_plain_words_and_ends_with_a_command() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let text = folder.run("--snapshot etcd.db --kind cronjobs").exits(1).stdout;
    assert_in_order(
        &text,
        &[
            "Blocks every update",
            "1 CronJob has no schedule",
            "+k8s:required",
            "payments/no-schedule",
            "kubectl edit cronjob.batch no-schedule -n payments\n",
        ],
    );
}

#[test]
fn a_workload_s_fault_is_not_repeated_for_what_it_made() {
    let pod = |name: &str, owner| {
        let spec = &with_alias("")["spec"]["template"]["spec"];
        let metadata = json!({ "name": name, "namespace": "shop" });
        owned(
            json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec }),
            "ReplicaSet",
            owner,
        )
    };
    let mut set = owned(with_alias("web-1"), "Deployment", "web");
    set["kind"] = "ReplicaSet".into();
    let store = Store::default()
        .put_json("/registry/pods/shop/a", &pod("a", "web-1"))
        .put_json("/registry/replicasets/shop/web-1", &set)
        .put_json("/registry/deployments/shop/web", &with_alias("web"))
        .put_json("/registry/pods/shop/b", &pod("b", "web-1"));
    let text = text_of(&store, "--checks server");
    assert_in_order(&text, &["1 blocker,", "1 Deployment", "repeated in 2 Pods and 1 ReplicaSet"]);
    assert!(!text.contains("web-1"), "{text}");
    assert_eq!(audit_snapshot(&store.snapshot(), "--checks server").records("violation").len(), 4);

    // Its controller is not at fault, or is gone.
    let store = store.put_json("/registry/pods/shop/stray", &pod("stray", "other"));
    assert_in_order(&text_of(&store, "--checks server"), &["2 blockers,", "1 Pod:", "shop/stray"]);
}

#[test]
fn owners_that_form_a_circle_hide_nothing() {
    let store = Store::default()
        .put_json("/registry/deployments/shop/a", &owned(with_alias("a"), "Deployment", "b"))
        .put_json("/registry/deployments/shop/b", &owned(with_alias("b"), "Deployment", "a"));
    assert_in_order(&text_of(&store, "--checks server"), &["2 blockers,", "shop/a", "shop/b"]);
}

#[test]
fn no_warning_is_shown_while_a_blocker_is_cut() {
    let mut warned = deployment("warned");
    warned["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{ "name": "A" }, { "name": "A" }]);
    let report = |blockers: usize| {
        let objects = (0..blockers).map(|n| controller(&format!("c{n}"), -1).to_string());
        let folder = Folder::with("in", format!("{warned}{}", objects.collect::<String>()));
        folder.run("in --checks tag,server,list-key").exits(1).stdout
    };
    assert_in_order(
        &report(30),
        &["The server refuses the request", "(shop/c29)", "(shop/warned)"],
    );
    let cut = report(100);
    let listed = cut.matches("(shop/c").count();
    assert_in_order(&cut, &[&format!("and {} more", 100 - listed), "1 milder finding"]);
    assert!(!cut.contains("warned"), "{cut}");
}

#[test]
fn headings_claim_only_what_the_selected_checks_know() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let text = folder.run("--snapshot etcd.db --kind hpa,cj --checks tag").stdout;
    assert_in_order(&text, &["Breaks an enforced rule", "do not enforce", "Only --checks tag ran"]);
    assert!(!text.contains("Blocks"), "{text}");
}

#[test]
fn every_report_names_the_first_release_that_refuses() {
    let folder = Folder::with("a.json", with_alias("web").to_string());
    let args = "a.json --checks server --baseline 1.34 --kubernetes 1.37";
    assert_eq!(folder.audit(args).rows("violation", "since"), ["1.36"]);
    for format in ["text", "sarif", "junit", "html"] {
        let report = folder.run(&format!("{args} -o {format}")).exits(1).stdout;
        assert!(report.contains("rom 1.36 on"), "{report}");
    }
}

#[test]
fn a_release_that_is_only_a_candidate_is_labelled() {
    let folder = Folder::with("a.json", deployment("web").to_string());
    for release in dv_compiler::builtin::releases() {
        let text = folder.run(&format!("a.json --kubernetes {release}")).exits(0).stdout;
        let version = dv_compiler::builtin::source_version(release).unwrap();
        assert_eq!(
            text.contains(&format!("candidate {version}")),
            version.contains("-rc"),
            "{text}"
        );
    }
}

#[test]
fn only_a_watched_kind_keeps_the_server_from_becoming_ready() {
    for (resource, release, is_watched) in [
        ("pods", "1.37", true),
        ("secrets", "1.37", true),
        ("deployments", "1.37", false),
        ("resourceclaims", "1.35", false),
        ("resourceclaims", "1.37", true),
    ] {
        let store = Store::default()
            .put("/registry/configmaps/shop/a", envelope("v1", "ConfigMap", "shop", "a"))
            .put(&format!("/registry/{resource}/shop/a;id"), "garbage");
        let text = text_of(&store, &format!("--kubernetes {release}"));
        assert_eq!(text.contains("does not become ready"), is_watched, "{text}");
        assert!(
            text.contains(&format!("dv-audit get '/registry/{resource}/shop/a;id' ")),
            "{text}"
        );
    }
}

#[test]
fn a_name_that_could_be_a_flag_gets_no_command() {
    let store =
        Store::default().put_json("/registry/controllers/shop/--all", &controller("--all", -1));
    let text = text_of(&store, "");
    assert!(text.contains("spec.replicas") && !text.contains("kubectl edit"), "{text}");
}

#[test]
fn objects_are_rewritten_only_where_the_old_release_has_a_newer_version() {
    let advice = |resource: &str, api_version, kind| {
        let key = format!("/registry/{resource}/a");
        let store = Store::default().put(&key, envelope(api_version, kind, "", "a"));
        text_of(&store, "--baseline 1.35 --kubernetes 1.37 --checks stored-version")
    };
    // 1.35 has Workloads in v1alpha1 alone, which 1.37 has dropped.
    let text = advice("workloads", "scheduling.k8s.io/v1alpha1", "Workload");
    assert_in_order(&text, &["export and delete", "kubectl get workload.scheduling.k8s.io"]);
    let text = advice("deployments", "apps/v1alpha1", "Deployment");
    assert_in_order(&text, &["rewrite the objects", "kubectl replace"]);
}

#[test]
fn an_alarm_ends_with_its_remedy() {
    let store =
        || Store::default().put("/registry/namespaces/a", envelope("v1", "Namespace", "", "a"));
    let full = text_of(&store().alarm(7, 1), "");
    assert_in_order(&full, &["The store refuses", "etcdctl compact 2", "defrag", "alarm disarm"]);
    let corrupt = text_of(&store().alarm(7, 2), "");
    assert_in_order(&corrupt, &["The store refuses", "Next: replace the corrupt member"]);
}

#[test]
fn a_repeated_key_and_a_misspelt_choice_are_named_but_free_text_is_not() {
    let mut object = deployment("web");
    let container = &mut object["spec"]["template"]["spec"]["containers"][0];
    container["env"] =
        json!([{ "name": "REGION", "value": "a" }, { "name": "REGION", "value": "hunter2" }]);
    container["imagePullPolicy"] = "Allways".into();
    container["terminationMessagePolicy"] = "hunter2".into();
    let folder = Folder::with("a.json", object.to_string());
    for format in FORMATS {
        let report = folder.run(&format!("a.json -o {format}")).exits(1).stdout;
        assert!(report.contains("REGION") && report.contains("Allways"), "{report}");
        assert!(
            report.contains("terminationMessagePolicy") && !report.contains("hunter2"),
            "{report}"
        );
    }
}
