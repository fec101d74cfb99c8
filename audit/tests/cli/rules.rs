//! `dv-audit rules`, and the ways of giving rules to an audit.

use std::fs;

use crate::support::{Folder, controller};

fn go(fields: &str) -> String {
    format!("package v1\n\ntype Depot struct {{\n{fields}\n}}\n")
}

/// The first line of each diagnostic, and the line that it points to.
fn findings(report: &str) -> Vec<String> {
    let lines: Vec<_> = report.lines().collect();
    let located =
        lines.windows(2).filter_map(|pair| Some((pair[0], pair[1].split_once("--> ")?.1)));
    located.map(|(message, at)| format!("{} {message}", at.split(':').nth(1).unwrap())).collect()
}

#[test]
fn the_tag_reference_is_current() {
    let printed = Folder::new().run("rules tags").exits(0).stdout;
    let committed = fs::read_to_string("../docs/tags.md").unwrap();
    assert!(printed == committed, "run `dv-audit rules tags > docs/tags.md`");
    assert!(
        Folder::new().run("rules tags +k8s:maxItems").exits(0).stdout.starts_with("## maxItems\n")
    );
    Folder::new().run("rules tags maxThings").fails_with("no tag is called");
}

#[test]
fn every_error_shows_in_one_run_with_a_caret() {
    let source = go("\t// +k8s:maxLength=3\n\tBays int\n\t// +k8s:format=k8s-uid\n\tName string");
    let folder = Folder::with("api/t.go", source).and("depot.json", "{}");
    let run =
        folder.run("--rules api --type Depot depot.json").fails_with("the rules have 2 errors");
    assert!(
        run.stderr.contains("4 |     // +k8s:maxLength=3\n  |        ^^^^^^^^^^^^^^^^\n"),
        "{}",
        run.stderr
    );
    assert!(run.stderr.contains("did you mean `k8s-uuid`?"));
    folder.run("rules lint api").exits(2);
}

#[test]
fn a_misspelt_tag_fails_lint_but_not_an_audit() {
    let folder =
        Folder::with("api/t.go", go("// +k8s:requird\nName string")).and("depot.json", "{}");
    assert!(folder.run("rules lint api").exits(1).stdout.contains("did you mean `+k8s:required`?"));
    assert!(
        folder.run("--rules api --type Depot depot.json").exits(0).stderr.contains("+k8s:requird")
    );
}

#[test]
fn lint_has_upstreams_rules() {
    let source = go("// +k8s:optional
// +k8s:neq=1
A int
// +k8s:optional
// +k8s:eachVal=+k8s:beta=+k8s:minimum=1
B []int
// +k8s:ifEnabled(Gate)=+k8s:forbidden
C int
D *Depot
// +k8s:opaqueType
E *Depot");
    let run = Folder::with("v1/t.go", &source).run("rules lint v1").exits(1);
    let expected = [
        "5 warning: `+k8s:neq` is alpha, and cannot be part of a stable rule",
        "8 warning: `+k8s:beta` is beta, and cannot be part of a stable rule",
        "8 warning: `+k8s:beta` must be the outermost tag",
        "12 warning: `D` is validated, but does not say whether it may be unset",
    ];
    assert_eq!(findings(&run.stdout), expected);
    let in_alpha = Folder::with("v1alpha1/t.go", &source).run("rules lint v1alpha1");
    assert_eq!(findings(&in_alpha.stdout), expected[2..]);
    let excused = source.replace("type Depot", "// +k8s:validation-gen-nolint\ntype Depot");
    Folder::with("v1/t.go", excused).run("rules lint v1").exits(0);
}

/// validation-gen refuses to generate code for a release that has any finding.
#[test]
fn kubernetes_own_rules_pass_lint() {
    let folder = Folder::with("k8s.json", dv_compiler::builtin::release("1.37").unwrap().to_json());
    assert_eq!(folder.run("rules lint k8s.json").exits(0).stdout, "0 errors, 0 warnings\n");
}

#[test]
fn the_proto_style_is_opt_in() {
    let source = r#"syntax = "proto3";
message Depot {
  // +k8s:optional
  repeated string tags = 1;
  // +k8s:optional
  // +k8s:unionMember
  // +k8s:maximum=9
  int32 size = 2;
  // +k8s:optional
  // +k8s:maxItems=1
  // +k8s:listType=map
  // +k8s:listMapKey=open
  // +k8s:customValidation
  repeated Bay bays = 3;
  oneof place { string city = 4; }
}
message Bay { bool open = 1; }"#;
    let folder = Folder::with("d.proto", source);
    folder.run("rules lint d.proto").exits(0);
    let expected = [
        "4 warning: `tags` can have any number of items",
        "4 warning: `tags` has items that are unbounded",
        "4 warning: `tags` has no list type",
        "8 warning: `size` is a union member whose zero value counts as unset",
        "14 warning: `bays` has a custom rule that nothing explains",
        "15 warning: `city` is in a oneof, which validation never enters",
        "17 warning: `open` does not say whether it may be unset",
        "17 warning: `open` is a key of `bays`, but may be unset",
        "17 note: `open` is a bool",
    ];
    assert_eq!(
        findings(&folder.run("rules lint --profile proto-style d.proto").exits(1).stdout),
        expected
    );
}

#[test]
fn a_built_pack_audits_as_its_source_does() {
    let source = go("// +k8s:optional\n// +k8s:minimum=1\nBays int `json:\"bays\"`");
    let folder = Folder::with("api/t.go", &source).and("depot.json", r#"{"bays": -1}"#);
    for _ in 0..2 {
        folder.run("rules build api -o depot.pack").exits(0);
    }
    let audit = |rules| folder.audit(&format!("--rules {rules} --type Depot depot.json")).exits(1);
    assert_eq!(audit("api").rows("violation", "field origin"), ["bays minimum"]);
    assert_eq!(audit("api").stdout, audit("depot.pack").stdout);

    folder.run("rules build api -o api/t.go").fails_with("is not a rule pack");
    assert_eq!(fs::read_to_string(folder.path("api/t.go")).unwrap(), source);
}

#[test]
fn an_overlay_reaches_below_an_opaque_field() {
    let overlay = "meta/v1.ObjectMeta:\n  name: ['+k8s:maxLength=2']\n";
    let role = r#"{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "web"}}"#;
    let folder = Folder::with("o.yaml", overlay)
        .and("in/a.json", role)
        .and("in/b.json", controller("web", 1).to_string());
    let run = folder.audit("--rules o.yaml in").exits(1);
    assert_eq!(
        run.rows("violation", "kind field"),
        ["Role metadata.name", "ReplicationController metadata.name"]
    );
    assert_eq!(run.records("violation")[0]["rule"]["at"], "o.yaml:2");
}

#[test]
fn explain_lists_rules_in_running_order() {
    let source = go(r#"// +k8s:minLength=1
// +k8s:required
Name string `json:"name"`
// +k8s:optional
Annex *Depot `json:"annex"`"#);
    let folder = Folder::with("api/t.go", source);
    let explain = |target| {
        let text = folder.run(&format!("rules explain --rules api {target}")).exits(0).stdout;
        text.lines().skip(2).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    let (name, annex) =
        ("! +k8s:required api/t.go:5 +k8s:minLength=1 api/t.go:4", "! +k8s:optional api/t.go:7");
    assert_eq!(
        explain("Depot"),
        format!("name {name} annex {annex} the rules of api.Depot, again")
    );
    assert_eq!(explain("api.Depot.annex.name"), format!("annex {annex} annex.name {name}"));
    assert!(
        explain("replicationcontroller.spec.replicas")
            .contains("+k8s:minimum=0 k8s.io/api/core/v1/types.go:")
    );
    folder.run("rules explain Pod.spek").fails_with("has no field \"spek\"");
    folder.run("rules explain Pod --api-version v2").fails_with("only these versions: v1");
}

#[test]
fn diff_sorts_changes_by_their_effect() {
    let side = |a, b, c, d, member| {
        let fields = format!(
            "// +k8s:{a}\nA int\n// +k8s:{b}\nB string\n// +k8s:{c}\nC int\n// +k8s:minLength=1\n// {d}\nD Color"
        );
        format!("{}// +k8s:enum\ntype Color string\nconst X Color = {member:?}\n", go(&fields))
    };
    let old = side("maximum=9", "minLength=3", "alpha=+k8s:minimum=0", "+k8s:optional", "red");
    let new = side("maximum=5", "minLength=2", "beta(since: \"1.37\")=+k8s:minimum=0", "", "blue");
    let new = new.replace(
        "D Color",
        "D Color\n// +k8s:optional\n// +k8s:minimum=1\nE int\n// +k8s:required\nF int",
    );
    let folder = Folder::with("old/v1/t.go", old).and("new/v1/t.go", new);
    let expected = r#"tightened  v1.Color  no longer allows "red"
tightened  v1.Depot.A  +k8s:maximum=9 -> +k8s:maximum=5
tightened  v1.Depot.D  removed +k8s:optional (stable)
tightened  v1.Depot.F  added +k8s:required (stable)
promoted   v1.Depot.C  +k8s:minimum=0 (alpha -> beta)
loosened   v1.Color  now allows "blue"
loosened   v1.Depot.B  +k8s:minLength=3 -> +k8s:minLength=2

4 tightened, 1 promoted, 2 loosened
"#;
    assert_eq!(folder.run("rules diff old/v1 new/v1").exits(0).stdout, expected);
    assert_eq!(folder.run("rules diff old/v1 old/v1").exits(0).stdout, "No rule differs.\n");
}

#[test]
fn diff_follows_a_renamed_package_and_a_changed_type() {
    let old = go("// +k8s:maximum=9\nA int\nB string")
        + "// +k8s:maxLength=1\ntype Gone string\ntype T struct{ G Gone }";
    let new = go("// +k8s:maximum=5\nA int\nB Code") + "// +k8s:maxLength=2\ntype Code string";
    let text = Folder::with("old/t.go", old)
        .and("new/t.go", new)
        .run("rules diff old new")
        .exits(0)
        .stdout;
    let expected = "tightened  new.Depot.A  +k8s:maximum=9 -> +k8s:maximum=5
tightened  new.Depot.B  now runs the rules of new.Code
unpaired   old.Gone  has no counterpart
unpaired   old.T  has no counterpart

2 tightened, 2 unpaired
";
    assert_eq!(text, expected);
}

#[test]
fn diff_sees_through_the_spellings_of_1_36() {
    let text = Folder::new().run("rules diff 1.36 1.37").exits(0).stdout;
    let queuing: Vec<_> =
        text.lines().filter(|line| line.contains("flowcontrol/v1.LimitResponse.queuing")).collect();
    assert_eq!(
        queuing,
        [
            "promoted   k8s.io/api/flowcontrol/v1.LimitResponse.queuing  +k8s:ifMode(Queue)=+k8s:required (alpha -> beta)"
        ]
    );
    assert!(text.contains("tightened  networking.k8s.io/v1beta1 IPAddress  is no longer served"));
    Folder::new().run("rules diff 1.20 1.37").fails_with("is not built in");
}
