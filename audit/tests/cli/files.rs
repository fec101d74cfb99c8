//! Manifests, lists and streams.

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
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: b}]}}
  replicas: -1
--- # another
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reader
rules:
- verbs: [get]
  apiGroups: ['']
  resources: [pods]
- resources: [pods]
  apiGroups: ['']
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
    let yaml = "x: &spec\n  replicas: 1\nspec:\n  replicas: 2\nkind: ReplicationController\napiVersion: v1\nmetadata: {name: a}\nspec:\n  <<: *spec\n  minReadySeconds: -1\n  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: b}]}}\n";
    assert_eq!(
        found(&Folder::with("a.yaml", yaml).audit("a.yaml --allow-unknown-fields")),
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
    let yaml = "apiVersion: v1\nkind: ReplicationController\nmetadata: {name: a}\nspec:\n  template:\n    metadata: {labels: {a: b}}\n    spec:\n      containers: [{name: a, image: b, ports: [{containerPort: 80}]}]\n";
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
        format!("apiVersion: v1\nitems: {}\nkind: ReplicationControllerList\n", json!(bare)),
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
    for args in ["wrapped --checks tag", "bare --type ReplicationController --checks tag"] {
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
        let mut object = deployment("a");
        object["metadata"] = metadata;
        object.to_string()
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
fn what_kubectl_would_pass_over_is_never_ready() {
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let page = json!({ "apiVersion": "v1", "kind": "PodList", "metadata": { "continue": "x" }, "items": [] });
    for (text, cause) in [
        (format!("{map}...\n{map}"), "kubectl ignores the rest"),
        (
            format!(" {}data: {{}}\n", map.replace("\nk", "\n k").replace("\nm", "\n m")),
            "kubectl ignores the rest",
        ),
        (format!("{map}---\n{map}").replace('\n', "\r"), "CR alone"),
        (page.to_string(), "one page of a longer one"),
    ] {
        let reasons = Folder::with("in", &text).audit("in").exits(3).rows("unchecked", "reason");
        assert!(reasons[0].contains(cause), "{text}: {reasons:?}");
    }
}

#[test]
fn a_list_past_what_is_held_whole_is_read_like_a_short_one() {
    let item = |name: &str| json!({ "metadata": { "name": "m", "finalizers": [name] }, "data": { "a": "x".repeat(1 << 19) } });
    let bare: Vec<_> =
        (0..9).map(|n| item(&format!("a.b/m{n}"))).chain([item("not valid")]).collect();
    let mut typed = bare.clone();
    for item in &mut typed {
        (item["apiVersion"], item["kind"]) = ("v1".into(), "ConfigMap".into());
    }
    let (bare, typed) = (json!(bare), json!(typed));
    for (text, unchecked) in [
        (format!("{typed:#}"), 0),
        (format!(r#"{{"apiVersion":"v1","items":{typed:#},"kind":"List"}}"#), 0),
        (format!(r#"{{"apiVersion":"v1","items":{bare:#},"kind":"ConfigMapList"}}"#), 0),
        (
            format!(
                r#"{{"kind":"ConfigMapList","apiVersion":"v1","items":{bare:#},"metadata":{{"continue":"x"}}}}"#
            ),
            1,
        ),
    ] {
        let line = text.lines().position(|line| line.contains("not valid")).unwrap();
        let run = Folder::with("in", text).audit("in --checks metadata").exits(1);
        assert_eq!(found(&run), [format!("9 {line} m metadata.finalizers")]);
        assert_eq!(row(&run.summary(), "checked unchecked"), format!("10 {unchecked}"));
    }
    let cut = format!(r#"{{"apiVersion":"v1","items":{typed}"#).replace("not valid", "good");
    assert_eq!(Folder::with("in", cut).audit("in").exits(1).summary()["undecodable"], 1);
}

#[test]
fn a_named_path_that_yields_nothing_is_an_error() {
    let empty_list = r#"{"apiVersion":"v1","items":[],"kind":"List"}"#;
    let folder = Folder::with("a.json", controller("a", 1).to_string())
        .and("none.json", empty_list)
        .and("comment.yaml", "# soon\n")
        .and("docs/README.md", "")
        .and("state.db", "SQLite format 3\0");
    folder.audit("a.json none.json").exits(0);
    folder.audit("a.json comment.yaml").fails_with("comment.yaml holds no object");
    folder.audit("docs a.json").fails_with("docs holds no object");
    folder.audit("a.json -").fails_with("standard input holds no object");
    folder.audit("a.json state.db").fails_with("SQLite database");
}

#[test]
fn a_value_that_etcdctl_printed_is_healthy() {
    let value = [&envelope("v1", "ConfigMap", "shop", "a")[..], b"\n"].concat();
    Folder::with("value", value).audit("value").exits(0);
}

#[test]
fn a_secret_that_is_given_as_rules_is_not_printed() {
    let secret =
        json!({ "apiVersion": "v1", "kind": "Secret", "stringData": { "a": CANARY }, CANARY: 1 });
    for name in ["s.json", "s.yaml", "s"] {
        let folder =
            Folder::with(name, secret.to_string()).and("a.json", controller("a", 1).to_string());
        for args in ["a.json --rules", "a.json --baseline", "rules lint", "rules diff 1.37"] {
            let run = folder.run(&format!("{args} {name}")).exits(2);
            assert!(!run.stdout.contains(CANARY) && !run.stderr.contains(CANARY), "{run:?}");
        }
    }
}

#[test]
fn aliases_are_limited_in_proportion_to_the_document() {
    let document = |aliases: usize| {
        let data: String = (0..aliases).map(|n| format!("  k{n}: *a\n")).collect();
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  a: &a {}\n{data}",
            "x".repeat(5000)
        )
    };
    Folder::with("in", document(90)).audit("in").exits(0);
    assert!(Folder::with("in", document(200)).audit("in").exits(3).stdout.contains("100 times"));
}

#[test]
fn a_flood_of_findings_comes_whole_and_in_order() {
    let labels: serde_json::Value = (0..300).map(|n| (format!("k{n}"), "!")).collect();
    let map = |n| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": format!("m{n}"), "labels": labels } });
    let text: String = (0..250).map(|n| format!("{}\n", map(n))).collect();
    let run = Folder::with("in", text).audit("in --jobs 3").exits(1);
    let expected = (0..250).flat_map(|n| std::iter::repeat_n(n.to_string(), 300));
    assert!(run.rows("violation", "index").into_iter().eq(expected));
    assert_eq!(run.summary()["checked"], 250);
}

#[test]
fn a_separator_is_found_wherever_a_buffer_ends() {
    let map = |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n");
    let mut folder = Folder::new();
    let lengths = 4000..4110;
    for length in lengths.clone() {
        let text = format!("{}#{}\n---\n{}", map("a"), "-".repeat(length), map("B"));
        folder = folder.and(&format!("m/{length}.yaml"), text);
    }
    let run = folder.audit("m").exits(1);
    assert_eq!(run.rows("violation", "name line"), vec!["B 8"; lengths.len()]);
}
