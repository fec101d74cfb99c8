//! Waivers and `--fail-on`.

use serde_json::{Value, json};

use crate::support::*;

fn with_waivers(entries: &str) -> Folder {
    Folder::with("m/old/a.json", controller("a", -1).to_string())
        .and("m/new/b.json", controller("b", -1).to_string())
        .and("m/waivers.yaml", format!("waivers:\n{entries}"))
}

const WAIVING: &str = "./m --waivers m/waivers.yaml";

#[test]
fn a_waiver_covers_only_what_all_its_parts_name() {
    for (entry, enforced) in [
        ("object: ReplicationController/shop/a, rule: tag/minimum", ["b true", "a false"]),
        ("object: '*/shop/*', rule: tag", ["b false", "a false"]),
        ("path: m/new/**, rule: tag/minimum, field: spec.replicas", ["b false", "a true"]),
        ("path: m/*.json, rule: tag/minimum", ["b true", "a true"]),
        ("path: m/new/**, object: '*/shop/a', rule: tag/minimum", ["b true", "a true"]),
        ("path: '**', rule: tag/maximum", ["b true", "a true"]),
        ("path: '**', rule: tag/minimum, field: spec.minReadySeconds", ["b true", "a true"]),
    ] {
        let waived = enforced.iter().filter(|it| it.ends_with("false")).count();
        let run = with_waivers(&format!("- {{{entry}, reason: soon}}")).audit(WAIVING);
        assert_eq!(run.rows("violation", "name enforced"), enforced, "{entry}");
        let summary = run.exits(i32::from(waived < 2)).summary();
        assert_eq!(summary["waived"]["findings"], waived, "{entry}");
        assert_eq!(summary["waived"]["unused"][0].is_object(), waived == 0, "{entry}");
    }
}

#[test]
fn every_report_tells_of_waived_findings_and_unused_entries() {
    let entries = "- {path: '**', rule: tag, reason: retired in May}\n- {object: Pod/shop/gone, rule: server, reason: x}";
    let folder = with_waivers(entries);
    for format in FORMATS {
        let report = folder.run(&format!("{WAIVING} -o {format}")).exits(0).stdout;
        let told = if matches!(format, "text" | "html") { "2 waived" } else { "retired in May" };
        assert!(report.contains("Pod/shop/gone") && report.contains(told), "{report}");
    }
    let sarif: Value = folder.run(&format!("{WAIVING} -o sarif")).stdout.parse().unwrap();
    let suppression = json!([{ "kind": "external", "justification": "retired in May" }]);
    assert_eq!(sarif["runs"][0]["results"][0]["suppressions"], suppression);
}

#[test]
fn what_is_unchecked_can_be_waived_in_a_file_as_windows_saves_it() {
    let waivers =
        "\u{feff}# Ours.\r\nwaivers:\r\n- {object: Widget/w, rule: unchecked, reason: no CRD}\r\n";
    let widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n";
    let folder = Folder::with("w.yaml", widget).and("waivers.yaml", waivers);
    folder.audit("w.yaml").exits(3);
    assert_eq!(folder.audit("w.yaml --waivers waivers.yaml").exits(0).summary()["unchecked"], 1);
}

#[test]
fn a_faulty_waiver_is_named() {
    for (entries, cause) in [
        ("- {rule: tag, reason: a}", "waiver 1: it needs an `object` or a `path`"),
        ("- {path: a, rule: tag}", "missing field `reason`"),
        ("- {path: a, rule: tag, reason: ' '}", "`reason` is empty"),
        ("- {path: a, rule: tags/minimum, reason: a}", "its `rule` must be"),
        ("- {path: a, rule: tag, reason: a, feild: b}", "unknown field `feild`"),
        ("- {path: 'a[', rule: tag, reason: a}", "unclosed character class"),
        ("  path: a", "expected a list"),
    ] {
        with_waivers(entries).audit(WAIVING).fails_with(cause);
    }
    with_waivers("").audit(WAIVING).exits(1);
}

#[test]
fn a_warning_fails_the_run_if_that_is_asked_for() {
    let mut object = deployment("web");
    object["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{ "name": "A" }, { "name": "A" }]);
    let waivers = "waivers: [{path: a.json, rule: list-key, field: 'spec.template.spec.containers[*].env[*]', reason: a}]";
    let folder = Folder::with("a.json", object.to_string()).and("w.yaml", waivers);
    let audit = |args: &str| folder.audit(&format!("a.json --checks server,list-key {args}"));
    assert_eq!(audit("").exits(0).rows("violation", "enforced"), ["false"]);
    let strict = audit("--fail-on warning").exits(1);
    assert_eq!(strict.rows("violation", "enforced consequence"), ["true apply"]);
    assert_eq!(row(&strict.summary(), "verdict failOn"), "blocked warning");
    audit("--fail-on warning --waivers w.yaml").exits(0);
}
