//! The snapshots of the corpus against their lists of what was planted, and the ways to select from them.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::store::{Store, envelope};
use crate::support::*;

/// The entries of `planted.json` or `encrypted.json` that pass `keep`, as sorted rows.
pub(crate) fn planted(name: &str, members: &str, keep: impl Fn(&Value) -> bool) -> Vec<String> {
    let entries = corpus_json(&format!("{name}.json"));
    sorted(
        entries
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| keep(entry))
            .map(|entry| row(entry, members))
            .collect(),
    )
}

pub(crate) fn is_tag_violation(entry: &Value) -> bool {
    entry["status"] == "violation" && entry["tag"].is_string()
}

pub(crate) fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

#[test]
fn keys_and_revision_are_etcds_own() {
    for name in ["cluster", "planted", "encrypted"] {
        let summary = audit_snapshot(&snapshot(name), "").summary();
        let counts = corpus_json(&format!("{name}.counts.json"));
        assert_eq!(row(&summary, "keys revision"), row(&counts, "live_keys revision"));
        let [all, ours] =
            ["live_keys", "live_keys_under_prefix"].map(|n| counts[n].as_u64().unwrap());
        assert_eq!(summary["foreign"], all - ours);
        assert_eq!(summary["checksum"], "ok");
    }
}

#[test]
fn a_healthy_cluster_has_no_finding_even_in_its_history() {
    for args in ["", "--history"] {
        let run = audit_snapshot(&snapshot("cluster"), &format!("--enforce alpha {args}")).exits(0);
        assert_eq!(run.records("violation"), [] as [Value; 0]);
        assert_eq!(run.summary()["history"]["replayed"].as_u64() > Some(1000), args == "--history");
    }
}

#[test]
fn exactly_the_planted_tag_violations_are_found() {
    let run =
        audit_snapshot(&snapshot("planted"), "--checks tag --feature-gates HPAScaleToZero=true")
            .exits(1);
    assert_eq!(
        sorted(run.rows("violation", "key apiVersion kind field type lifecycle")),
        planted("planted", "key apiVersion kind field error_type lifecycle", is_tag_violation),
    );
    assert_eq!(
        sorted(run.rows("undecodable", "key")),
        planted("planted", "key", |e| e["status"] == "undecodable")
    );
    assert!(run.stdout.contains("spec.containers[0].env[0]"));
}

#[test]
fn gates_and_enforcement_decide_what_blocks() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let audit = |args: &str| folder.audit(&format!("--snapshot etcd.db --checks tag {args}"));
    let gated = planted("planted", "key", |entry| entry["status"] == "gate-dependent");
    assert!(
        audit("--feature-gates HPAScaleToZero=false").rows("violation", "key").contains(&gated[0])
    );
    for (args, enforced) in [
        ("", &["beta", "stable"][..]),
        ("--enforce alpha", &["alpha", "beta", "stable"]),
        ("--enforce stable", &["stable"]),
        ("--feature-gates DeclarativeValidationBeta=false", &["stable"]),
    ] {
        for record in audit(args).records("violation") {
            assert_eq!(
                record["enforced"],
                enforced.iter().any(|level| record["lifecycle"] == *level),
                "{args}"
            );
        }
    }
    audit("--kind Job").exits(0);
    audit("--kind Job --enforce alpha").exits(1);
    audit("--feature-gates HPAScaleToZer0=true").fails_with("HPAScaleToZer0");
    audit("--feature-gates DeclarativeValidation=false").fails_with("locked");
}

#[test]
fn no_report_shows_a_secret() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    for format in FORMATS {
        let run = folder
            .run(&format!("--snapshot etcd.db --kind Secret --show-values --history -o {format}"))
            .exits(1);
        assert!(
            run.stdout.contains("secrets/shop/truncated")
                && run.stdout.contains("owner-without-uid")
        );
        assert!(!run.stdout.contains(CANARY) && !run.stderr.contains(CANARY));
    }
}

#[test]
fn only_numbers_are_shown_unless_asked() {
    let hidden = audit_snapshot(&snapshot("planted"), "");
    assert!(!hidden.stdout.contains("Wobbly"));
    assert!(hidden.rows("violation", "name value").contains(&"negative-replicas -1".to_owned()));
    assert!(audit_snapshot(&snapshot("planted"), "--show-values").stdout.contains("Wobbly"));
}

#[test]
fn output_is_the_same_for_any_number_of_jobs() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    for format in ["text", "jsonl"] {
        let run = |jobs| {
            folder
                .run(&format!("--snapshot etcd.db --history -o {format} --jobs {jobs}"))
                .exits(1)
                .stdout
        };
        assert_eq!(run(1), run(7));
    }
}

/// The kinds are checked one after the other, and their findings do not all fit in memory.
#[test]
fn a_flood_of_findings_in_mixed_kinds_comes_by_revision() {
    let labels: Value = (0..900).map(|n| (format!("k{n}"), "!")).collect();
    let store = (0..80).fold(Store::default(), |store, n| {
        let kind = ["ConfigMap", "Secret", "ServiceAccount"][n % 3];
        let metadata = json!({ "name": n.to_string(), "namespace": "shop", "labels": labels });
        let object = json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata });
        store.put_json(&format!("/registry/{}s/shop/{n}", kind.to_lowercase()), &object)
    });
    let run = audit_snapshot(&store.snapshot(), "--jobs 3").exits(1);
    let expected = (0..80).flat_map(|n| std::iter::repeat_n(n.to_string(), 900));
    assert!(run.rows("violation", "name").into_iter().eq(expected));
    assert_eq!(run.summary()["checked"], 80);
}

#[test]
fn compression_is_recognised_by_content_and_leaves_no_file() {
    let plain = snapshot("encrypted");
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("on-demand-node-1", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&plain).unwrap();
    let expected = audit_snapshot(&plain, "").stdout;
    let (first, second) = plain.split_at(100_000);
    let zstd = zstd::encode_all(&plain[..], 1).unwrap();
    for packed in [[gzip(first), gzip(second)].concat(), zstd, zip.finish().unwrap().into_inner()] {
        let folder = Folder::with("backup", &packed);
        assert_eq!(folder.audit("--snapshot backup").stdout, expected);
        assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
        assert_eq!(std::fs::read(folder.path("backup")).unwrap(), packed);
    }
    let folder = Folder::with("backup", gzip(&plain));
    let input = std::fs::File::open(folder.path("backup")).unwrap();
    assert_eq!(Run::of(folder.command("--snapshot - -o jsonl").stdin(input)).stdout, expected);
}

#[test]
fn a_member_file_has_no_trailer_and_may_run_past_its_pages() {
    let mut member = snapshot("cluster");
    member.truncate(member.len() - 32);
    member.resize(member.len() + (1 << 20), 0);
    let summary = audit_snapshot(&member, "--checks tag").exits(0).summary();
    assert_eq!(row(&summary, "keys checksum"), "742 absent");
}

#[test]
fn filters_select_and_must_select_something() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let audit = |args: &str| folder.audit(&format!("--snapshot etcd.db --checks tag {args}"));
    let in_payments =
        |e: &Value| is_tag_violation(e) && e["key"].as_str().unwrap().contains("/payments/");
    assert_eq!(
        audit("--namespace payments").rows("violation", "key"),
        planted("planted", "key", in_payments)
    );
    let slices = audit("--kind resourceslice");
    let is_slice = |e: &Value| is_tag_violation(e) && e["kind"] == "ResourceSlice";
    assert_eq!(sorted(slices.rows("violation", "key")), planted("planted", "key", is_slice));
    assert_eq!(slices.summary()["undecodable"], 0);
    audit("--kind Nothing").fails_with("names no kind");
    audit("--namespace nowhere").fails_with("no object matches");
}

#[test]
fn any_prefix_is_found_from_the_values_under_it() {
    let store = Store::default()
        .put(
            "/tenants/a/registry/services/specs/shop/web",
            envelope("v1", "Service", "shop", "web"),
        )
        .put_json("/tenants/a/registry/controllers/shop/a", &controller("a", -1))
        .put("/kubernetes.io/namespaces/shop", envelope("v1", "Namespace", "", "shop"))
        .put_json("/kubernetes.io/controllers/shop/b", &controller("b", -1))
        .put_json("/tenants/a/registry2/odd/shop/c", &controller("c", -1));
    let found = audit_snapshot(&store.snapshot(), "--checks tag");
    assert_eq!(found.rows("violation", "name"), ["a", "b"]);
    assert_eq!(found.summary()["foreign"], 1);
    let given =
        audit_snapshot(&store.snapshot(), "--checks tag --etcd-prefix tenants/a/registry2/");
    assert_eq!(given.rows("violation", "name"), ["a", "b", "c"]);
    audit_snapshot(&Store::default().put("/other", "x").snapshot(), "").fails_with("--etcd-prefix");
}

#[test]
fn only_the_last_row_of_a_key_counts() {
    let key = |name| format!("/registry/controllers/shop/{name}");
    let store = Store::default()
        .put_json(&key("gone"), &controller("gone", -1))
        .put_json(&key("back"), &controller("back", 1))
        .delete(&key("gone"))
        .delete(&key("back"))
        .delete(&key("compacted-away"))
        .put_json(&key("back"), &controller("back", -2))
        // What a restore with --bump-revision adds.
        .row(b"", Vec::new());
    let run = audit_snapshot(&store.snapshot(), "--checks tag").exits(1);
    assert_eq!(run.rows("violation", "name value revision"), ["back -2 7"]);
    assert_eq!(row(&run.summary(), "keys revision"), "1 8");
}

#[test]
fn encrypted_values_establish_a_prefix_and_a_stray_row_does_not() {
    let store = Store::default()
        .put_json("/blue/controllers/shop/a", &controller("a", -1))
        .put("/blue/secrets/shop/db", "k8s:enc:aescbc:v1:key1:x")
        .put("/locks/backup", "")
        .put("/blue/stray", envelope("v1", "Namespace", "", "stray"));
    let run = audit_snapshot(&store.snapshot(), "--checks tag");
    assert_eq!(run.rows("violation", "name"), ["a"]);
    assert_eq!(run.rows("unchecked", "kind namespace name"), ["Secret shop db"]);
    assert_eq!(run.summary()["foreign"], 1);
}

fn namespace(name: &str) -> Vec<u8> {
    envelope("v1", "Namespace", "", name)
}

#[test]
fn a_cluster_that_stores_json_is_found_beside_one_that_does_not() {
    let pool =
        json!({"apiVersion": "projectcalico.org/v3", "kind": "IPPool", "metadata": {"name": "a"}});
    let store = Store::default()
        .put_json("/json/controllers/shop/a", &controller("a", -1))
        .put("/json/pods/shop/junk", "junk")
        .put_json("/calico/projectcalico.org/ippools/a", &pool)
        .put("/other/namespaces/a", namespace("a"));
    let run = audit_snapshot(&store.snapshot(), "").exits(1);
    assert!(run.rows("violation", "name field").contains(&"a spec.replicas".to_owned()));
    assert_eq!(run.rows("undecodable", "kind name"), ["Pod junk"]);
    assert_eq!(run.summary()["foreign"], 1);
}

#[test]
fn the_longest_prefix_wins_in_any_order() {
    let lease = envelope("v1", "Endpoints", "", "");
    let mut rows = [
        ("/registry/namespaces/a", namespace("a")),
        ("/registry/blue/masterleases/192.0.2.1", lease),
        ("/registry/blue/namespaces/b", namespace("b")),
    ];
    for _ in 0..2 {
        rows.reverse();
        let store = rows.iter().fold(Store::default(), |store, (key, value)| store.put(key, value));
        for args in ["", "--etcd-prefix /registry/blue"] {
            assert_eq!(audit_snapshot(&store.snapshot(), args).exits(0).summary()["checked"], 3);
        }
    }
}

#[test]
fn kines_health_key_is_no_object() {
    let store = Store::default()
        .put("/registry/health", r#"{"health":"true"}"#)
        .put("/registry/namespaces/a", namespace("a"));
    assert_eq!(audit_snapshot(&store.snapshot(), "").exits(0).summary()["foreign"], 1);
}

#[test]
fn another_kind_under_a_served_resource_blocks_its_reads() {
    let stray = json!({"apiVersion": "example.com/v1", "kind": "Pod", "metadata": {"name": "b"}});
    let store = Store::default()
        .put("/registry/namespaces/a", namespace("a"))
        .put("/registry/pods/shop/a", envelope("v1", "Secret", "shop", "a"))
        .put_json("/registry/pods/shop/b", &stray)
        .put("/registry/minions/c", namespace("c"))
        .put("/registry/apiregistration.k8s.io/apiservices/d", namespace("d"))
        // No server reads these.
        .put("/registry/retired.example.com/widgets/e", namespace("e"))
        .put("/openshift.io/roles/f", envelope("authorization.openshift.io/v1", "Role", "", "f"));
    let run = audit_snapshot(&store.snapshot(), "").exits(1);
    assert_eq!(run.rows("undecodable", "name"), ["a", "b", "c", "d"]);
    assert_eq!(
        run.rows("undecodable", "kind reason")[0],
        "Pod a Secret of v1 is stored among the pods"
    );
}

#[test]
fn keys_made_of_slashes_are_read_like_any_other() {
    let slashes = "/".repeat(1 << 20);
    let store = Store::default()
        .put("/registry/namespaces/a", namespace("a"))
        .put(&slashes, "junk")
        .put(&format!("{slashes}namespaces/b"), namespace("b"));
    let summary = audit_snapshot(&store.snapshot(), "--checks tag").exits(0).summary();
    assert_eq!(row(&summary, "checked foreign"), "2 1");
}

#[test]
fn a_row_is_judged_alike_whatever_rows_of_its_kind_are_met_first() {
    let service = |namespace, name| envelope("v1", "Service", namespace, name);
    let usual = |store: Store, name| {
        store.put(&format!("/registry/services/specs/shop/{name}"), service("shop", name))
    };
    for (key, value) in [
        ("/registry/services/specs/shop/odd", envelope("v1", "Pod", "shop", "odd")),
        ("/registry/services/specs/shop/odd", service("elsewhere", "odd")),
        ("/registry/services/endpoints/shop/odd", service("shop", "odd")),
        ("/registry/services/specs-old/shop/odd", service("shop", "odd")),
        ("/registry/pods/shop/odd", service("shop", "odd")),
        ("/other/services/specs/shop/odd", service("shop", "odd")),
    ] {
        let findings = |store: Store| {
            let run = audit_snapshot(&store.snapshot(), "--jobs 1");
            let lines = run.stdout.lines().filter(|line| line.contains(key));
            let records = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
            records.map(|it| row(&it, "record kind field detail")).collect::<Vec<_>>()
        };
        let start = || Store::default().put("/registry/namespaces/shop", namespace("shop"));
        let alone = findings(start().put(key, &value));
        assert!(!alone.is_empty(), "{key}");
        assert_eq!(findings(usual(usual(start(), "a").put(key, &value), "b")), alone, "{key}");
    }
}
