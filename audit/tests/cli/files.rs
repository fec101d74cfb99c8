//! Manifests, lists, streams and archives.

use serde_json::json;

use crate::store::envelope;
use crate::support::*;

/// Two objects. The violations are on lines 10 and 20.
const MANIFEST: &str = "\
# A comment, then an empty document.
---
---
apiVersion: v1
kind: ReplicationController
metadata: &names
  name: web
spec:

  replicas: -1
--- # another
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reader
rules:
- verbs: [get]
  resources:
    - pods
- resources: [pods]
";
const FOUND: [&str; 2] = ["0 10 web spec.replicas", "1 20 reader rules[1].verbs"];

fn found(run: &Run) -> Vec<String> {
    run.rows("violation", "index line name field")
}

#[test]
fn findings_give_document_and_line_however_the_file_was_saved() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{MANIFEST}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for saved in [
        MANIFEST.into(),
        MANIFEST.trim_end().into(),
        format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")).into(),
        MANIFEST.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip(MANIFEST.as_bytes()),
    ] {
        let folder = Folder::with("all.yaml", saved);
        assert_eq!(found(&folder.audit("all.yaml").exits(1)), FOUND);
        let input = std::fs::File::open(folder.path("all.yaml")).unwrap();
        assert_eq!(found(&Run::of(folder.command("- -o jsonl").stdin(input))), FOUND);
    }
}

#[test]
fn lines_survive_anchors_merges_and_repeated_keys() {
    let yaml = "x: &spec\n  replicas: 1\nspec:\n  replicas: 2\nkind: ReplicationController\napiVersion: v1\nmetadata: {name: a}\nspec:\n  <<: *spec\n  minReadySeconds: -1\n";
    assert_eq!(
        found(&Folder::with("a.yaml", yaml).audit("a.yaml")),
        ["0 10 a spec.minReadySeconds"]
    );
}

#[test]
fn scalars_are_those_of_yaml_1_1() {
    let map = |value| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  country: {value}\n"
        )
    };
    Folder::with("a.yaml", map("'NO'")).audit("a.yaml").exits(0);
    assert_eq!(
        Folder::with("a.yaml", map("NO")).audit("a.yaml").exits(1).rows("undecodable", "line"),
        ["5"]
    );
}

#[test]
fn manifests_may_rely_on_defaults() {
    let yaml = "apiVersion: v1\nkind: ReplicationController\nmetadata: {name: a}\nspec:\n  template:\n    spec:\n      containers: [{name: a, image: b, ports: [{containerPort: 80}]}]\n";
    Folder::with("a.yaml", yaml).audit("a.yaml --enforce alpha").exits(0);
}

#[test]
fn every_shape_of_json_gives_the_same_objects() {
    let items = [controller("a", 1), controller("b", -1), controller("c", -1)];
    let lines = items.each_ref().map(|item| item.to_string());
    let list = json!({ "apiVersion": "v1", "items": items, "kind": "List" });
    let bare: Vec<_> = items
        .iter()
        .map(|item| json!({ "metadata": item["metadata"], "spec": item["spec"] }))
        .collect();
    for text in [
        lines.join("\n"),
        lines.concat(),
        lines.join("\n---\n"),
        format!("{list:#}"),
        format!("{:#}", json!(items)),
        format!("apiVersion: v1\nitems:\n- {}\nkind: List\n", lines.join("\n- ")),
        format!(
            r#"{{"kind":"ReplicationControllerList","apiVersion":"v1","items":{}}}"#,
            json!(bare)
        ),
        format!(r#"{{"apiVersion":"v1","items":[],"kind":"List"}}{list}"#),
    ] {
        let run = Folder::with("in", &text).audit("in").exits(1);
        assert_eq!(run.rows("violation", "index name"), ["1 b", "2 c"], "{text}");
        assert_eq!(row(&run.summary(), "keys checked"), "3 3", "{text}");
    }
}

#[test]
fn a_long_list_is_streamed_with_its_lines() {
    let items: Vec<_> = (0..3000).map(|n| controller(&format!("c{n}"), 2998 - n)).collect();
    let text = format!("{:#}", json!({ "apiVersion": "v1", "items": items, "kind": "List" }));
    let line = text.lines().position(|line| line.contains("-1")).unwrap() + 1;
    let run = Folder::with("list.json", &text).audit("list.json");
    assert_eq!(found(&run), [format!("2999 {line} c2999 spec.replicas")]);
}

#[test]
fn a_list_that_is_cut_short_never_passes() {
    let text =
        json!({ "apiVersion": "v1", "items": [controller("a", 1)], "kind": "List" }).to_string();
    let end = text.find(']').unwrap();
    for len in [end - 9, end, end + 1, text.len() - 1] {
        Folder::with("list.json", &text[..len]).audit("list.json").exits(1);
    }
}

#[test]
fn one_broken_document_does_not_hide_the_next() {
    let bad = controller("b", -1);
    for text in [
        format!("a: [1\n---\n{bad}"),
        format!("{{\"a\":\"b\n{bad}"),
        format!("{{\"a\":{{\"b\":1}}\n{bad}"),
    ] {
        let run = Folder::with("in", &text).audit("in").exits(1);
        assert_eq!(run.rows("undecodable", "index"), ["0"], "{text}");
        assert_eq!(run.rows("violation", "index name"), ["1 b"], "{text}");
    }
}

#[test]
fn folders_are_read_in_order_without_hidden_or_other_files() {
    let bad = controller("a", -1).to_string();
    let folder = Folder::with("m/z.json", &bad)
        .and("m/a/b.YML", &bad)
        .and("m/.git/c.json", &bad)
        .and("m/README.md", &bad)
        .and("m/empty.yaml", "");
    assert_eq!(folder.audit("m").rows("violation", "source index"), ["m/a/b.YML 0", "m/z.json 0"]);
    assert_eq!(
        folder.audit("m/z.json missing.yaml").fails_with("missing.yaml").records("violation").len(),
        1
    );
    folder.audit("m/empty.yaml").fails_with("no object");
    Folder::new().audit(".").fails_with("no object");
}

#[test]
fn what_has_no_rules_is_unchecked() {
    let folder = Folder::with("values.yaml", "spec: {replicas: -1}\n")
        .and("w.yaml", "apiVersion: example.com/v1\nkind: Widget\n");
    assert_eq!(folder.audit("values.yaml w.yaml").exits(3).summary()["unchecked"], 2);
    folder.audit("values.yaml w.yaml --allow-unchecked").exits(0);
    let typed = folder
        .audit("values.yaml --type k8s.io/api/core/v1.ReplicationController --checks tag")
        .exits(1);
    assert!(typed.rows("violation", "field").contains(&"spec.replicas".to_owned()));
    folder.audit("values.yaml --type Nothing").fails_with("Nothing");
}

#[test]
fn protobuf_is_read_in_an_envelope_or_with_a_type() {
    let wrapped = envelope("v1", "ReplicationController", "shop", "Bad_Name");
    let bare = &wrapped[wrapped.len() - 18..];
    let folder = Folder::with("wrapped", &wrapped).and("bare", bare);
    for args in ["wrapped", "bare --type ReplicationController"] {
        assert_eq!(
            folder.audit(args).exits(1).rows("violation", "name field"),
            ["Bad_Name metadata.name"]
        );
    }
}

#[test]
fn updates_are_paired_by_name_and_ratcheted() {
    let class = |name, provisioner| {
        format!(
            "---\napiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {{name: {name}}}\nprovisioner: {provisioner}\n"
        )
    };
    let folder = Folder::with("old.yaml", [class("b", "x"), class("a", "''")].concat())
        .and("new.yaml", [class("a", "''"), class("b", "z"), class("c", "''")].concat());
    let run = folder.audit("new.yaml --old old.yaml --checks tag").exits(1);
    assert_eq!(
        run.rows("violation", "name line origin operation"),
        ["b 10 immutable update", "c 15  null"]
    );
    assert_eq!(run.summary()["unpaired"], 1);
    folder.audit("new.yaml --old missing.yaml").fails_with("missing.yaml");
}

#[test]
fn a_subresource_must_be_one_that_the_type_serves() {
    let folder = Folder::with("old.json", controller("a", 1).to_string())
        .and("new.json", controller("a", -1).to_string());
    let types = |subresource| {
        folder
            .audit(&format!("new.json --old old.json --checks tag --subresource {subresource}"))
            .rows("violation", "type")
    };
    assert_eq!(types("/scale"), ["FieldValueInvalid"]);
    assert_eq!(types("/nothing"), ["InternalError"]);
}

#[test]
fn a_velero_backup_gives_each_object_once() {
    let mut archive = tar::Builder::new(Vec::new());
    let bad = controller("web", -1).to_string();
    for (name, content) in [
        ("metadata/version", "1.1.0"),
        ("resources/replicationcontrollers/namespaces/shop/web.json", &bad),
        ("resources/replicationcontrollers/v1-preferredversion/namespaces/shop/web.json", &bad),
    ] {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    let packed = gzip(&archive.into_inner().unwrap());
    let folder = Folder::with("b.tar.gz", &packed).and("cut.tar.gz", &packed[..packed.len() - 6]);
    let sources = folder.audit("b.tar.gz").exits(1).rows("violation", "source");
    assert_eq!(sources, ["b.tar.gz:resources/replicationcontrollers/namespaces/shop/web.json"]);
    folder.audit("cut.tar.gz").fails_with("cut.tar.gz");
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for (text, limit) in [
        (format!("a0: &a0 laugh\n{laughs}"), "aliases expand past the limit"),
        (format!("a: {}", "[".repeat(100_000)), "nesting past the limit"),
        (
            format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000)),
            "nesting past the limit",
        ),
    ] {
        let run = Folder::with("in", text).audit("in").exits(3);
        assert!(run.stdout.contains(limit), "{}", run.stdout);
    }
    let huge = format!(r#"{{"a":"{}"}}"#, "x".repeat(dv_audit::limits::OBJECT_BYTES));
    Folder::with("in", huge).audit("in").fails_with("past the limit of 64 MiB");
}

#[test]
fn nothing_of_a_secret_shows_through_a_finding_or_a_parser() {
    let head = "---\napiVersion: v1\nkind: Secret\n";
    let secrets = [
        format!("metadata: {{name: a, annotations: {{'{CANARY} !': {CANARY}}}}}"),
        format!("data: {{{CANARY}: {CANARY}!}}"),
        format!("stringData: {{{CANARY}: [{CANARY}]}}"),
        format!("stringData: {{a: *{CANARY}}}"),
        format!("stringData: {{a: !!int {CANARY}}}"),
        format!("stringData: {{a: \"{CANARY}\\q\"}}"),
    ];
    let folder =
        Folder::with("s.yaml", secrets.each_ref().map(|body| format!("{head}{body}\n")).concat());
    assert_eq!(folder.audit("s.yaml").summary()["undecodable"], secrets.len() - 1);
    for format in FORMATS {
        let run = folder.run(&format!("s.yaml --show-values -o {format}")).exits(1);
        assert!(run.stdout.contains("metadata.annotations"));
        assert!(!run.stdout.contains(CANARY) && !run.stderr.contains(CANARY), "{}", run.stdout);
    }
}

#[test]
fn an_update_may_leave_out_what_the_server_carries_over_but_not_change_it() {
    let deployment = |metadata| {
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata }).to_string()
    };
    let live = json!({ "name": "a", "uid": "1", "generation": 4, "creationTimestamp": "2026-01-01T00:00:00Z" });
    let folder = Folder::with("live.json", deployment(live))
        .and("plain.json", deployment(json!({ "name": "a" })))
        .and("other.json", deployment(json!({ "name": "a", "uid": "2" })));
    folder.audit("plain.json --old live.json --enforce alpha").exits(0);
    assert_eq!(
        folder.audit("other.json --old live.json").rows("violation", "field"),
        ["metadata.uid"]
    );
}

#[test]
fn custom_resources_that_wait_on_disk_come_back_whole_and_in_order() {
    let filler = "x".repeat(1 << 20);
    let widget = |n| {
        format!(
            r#"{{"apiVersion":"example.com/v1","kind":"Widget","metadata":{{"name":"w{n}"}},"x":"{filler}"}}"#
        )
    };
    let run = Folder::with("in", (0..40).map(widget).collect::<String>()).audit("in").exits(3);
    assert_eq!(
        run.rows("unchecked", "index name"),
        Vec::from_iter((0..40).map(|n| format!("{n} w{n}")))
    );
}

#[test]
#[cfg(unix)]
fn a_dangling_link_matters_only_if_it_would_be_read() {
    let folder = Folder::with("m/a.json", controller("a", 1).to_string());
    let link = |target, name| std::os::unix::fs::symlink(target, folder.path(name)).unwrap();
    link("nowhere", "m/.#a.json");
    link(".", "m/again");
    assert_eq!(folder.audit("m").exits(0).summary()["keys"], 1);
    link("nowhere", "m/b.json");
    folder.audit("m").fails_with("m/b.json");
}
