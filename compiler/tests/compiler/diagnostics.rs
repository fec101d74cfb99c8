//! Tags that upstream refuses are errors here, and those it silently drops are warnings.

use dv_compiler::{Diagnostics, Rules, Severity};

use crate::sources::Tree;

const TYPES: &str = r#"
type Item struct {
	Name  string `json:"name"`
	Inner *Item  `json:"inner"`
}
// +k8s:listType=set
type Names []string
"#;

/// The diagnostics for a field of type `ty` with `tags`, which are separated by `;`.
fn diagnose(tags: &str, ty: &str) -> Diagnostics {
    let comment: String = tags.split(';').map(|tag| format!("\t// {tag}\n")).collect();
    let source = format!(
        "package api\ntype Root struct {{\n{comment}\tField {ty} `json:\"field\"`\n\
         \t// +k8s:modeDiscriminator\n\tMode string `json:\"mode\"`\n}}\n{TYPES}"
    );
    Rules::new(Tree::new(&[("types.go", &source)]).pack()).diagnostics()
}

fn assert_each(severity: Severity, cases: &[(&str, &str, &str)]) {
    for (tags, ty, expected) in cases {
        let found = diagnose(tags, ty);
        let [only] = &found[..] else { panic!("{tags} on {ty}: {found}") };
        assert_eq!(only.severity, severity, "{found}");
        assert!(
            only.to_string().contains(expected) && only.help.is_some(),
            "{tags} on {ty}: {found}"
        );
    }
}

#[test]
fn refused_tags_are_errors_with_a_suggestion() {
    assert_each(
        Severity::Error,
        &[
            ("+k8s:maxLength=3 // why", "string", "start a comment with `#`"),
            ("+k8s:maxLength =3", "string", "remove the space"),
            ("+k8s:maxLength=\"3\"", "string", "takes an integer"),
            ("+k8s:maxLength=0x10", "string", "not a plain decimal"),
            ("+k8s:maxLength=-1", "string", "cannot be negative"),
            ("+k8s:maxLength=3", "[]string", "+k8s:eachVal="),
            ("+k8s:maxBytes=3", "[]byte", "bytes count as a list"),
            ("+k8s:minimum=1.5", "int32", "whole numbers only"),
            ("+k8s:minimum=1", "float64", "needs an integer"),
            ("+k8s:minimum=-1", "uint32", "does not fit uint32"),
            ("+k8s:maxProperties=100001", "map[string]string", "at most 100000"),
            ("+k8s:neq=\"a\\n\"", "string", "can be escaped"),
            ("+k8s:neq=1", "string", "cannot be compared"),
            ("+k8s:format=k8s-uid", "string", "did you mean `k8s-uuid`"),
            ("+k8s:required", "Item", "make the field a pointer"),
            ("+k8s:required=true", "string", "takes nothing"),
            ("+k8s:optional;+default=null", "*string", "not a JSON value"),
            ("+k8s:enum", "string", "cannot be used on fields"),
            ("+k8s:eachVal=+k8s:required", "[]string", "cannot be used on list items"),
            ("+k8s:eachVal=+k8s:maxLenght=3", "[]string", "did you mean `+k8s:maxLength`"),
            ("+k8s:eachVal=+k8s:unionMember", "[]Item", "+k8s:item(key: value)"),
            ("+k8s:eachKey=+k8s:maxLength=3", "[]string", "needs a map"),
            ("+k8s:alpha(since: 1)=+k8s:required", "string", "takes a string"),
            ("+k8s:beta(since: \"v1\")=+k8s:required", "string", "must be one release"),
            ("+k8s:ifEnabled=+k8s:required", "string", "needs an argument"),
            ("+k8s:ifMode(true)=+k8s:required", "string", "takes a string"),
            ("+k8s:ifMode(mode: a, modality: b)=+k8s:required", "string", "no sibling"),
            ("+k8s:listType=map", "[]Item", "needs a key"),
            ("+k8s:listType=set;+k8s:unique=set", "[]string", "given twice"),
            ("+k8s:listType=set;+k8s:listMapKey=name", "[]Item", "only a map-like list"),
            ("+k8s:listType=map;+k8s:listMapKey=inner", "[]Item", "cannot be a key"),
            ("+k8s:listType=atomic", "Names", "list tags of its own"),
            ("+k8s:item(name: a)=+k8s:immutable", "[]Item", "needs a map-like list"),
            ("+k8s:subfield(nmae)=+k8s:required", "Item", "did you mean `name`"),
            ("+k8s:dependentRequired(\"field\")", "string", "two different fields"),
            ("+k8s:update=NoModify", "[]string", "does not apply to a list"),
            ("+k8s:update=NoAddItem", "[]string", "tell items apart"),
            ("+k8s:unionDiscriminator", "*string", "no pointer"),
            ("+default={}", "*Root", "without end"),
            ("+k8s:maxItems=1", "[][]string", "list of lists"),
            ("+k8s:optional", "*[]string", "pointer to a list"),
            ("untagged", "*[]Root", "pointer to a list"),
        ],
    );
}

#[test]
fn dropped_tags_are_warnings() {
    assert_each(
        Severity::Warning,
        &[
            ("+k8s:requried", "string", "did you mean `+k8s:required`"),
            ("+k8s:max-length=3", "string", "did you mean `+k8s:maxLength`"),
            ("k8s:required", "string", "not read as a tag"),
            ("+ k8s:required", "string", "not read as a tag"),
            ("/ +k8s:maxLength=3", "string", "not read as a tag"),
            ("+k8s:listMapKey=name", "[]Item", "no effect by itself"),
            ("+k8s:ifMode(a)=+k8s:eachVal=+k8s:maxLength=3", "[]string", "never runs"),
            ("+k8s:ifMode(a)=+k8s:update=NoSet", "string", "never runs"),
            ("+k8s:eachVal=+k8s:update=NoModify", "[]Item", "never fires"),
            ("+k8s:opaqueType", "[]Item", "does not reach the elements"),
            ("+k8s:subfield(inner)=+k8s:opaqueType", "Item", "has no effect"),
            ("untagged", "map[string][]Root", "do not run in a map of lists"),
            ("+k8s:unionDiscriminator", "string", "no members"),
        ],
    );
}

#[test]
fn every_error_is_shown_in_one_run_with_a_caret_under_its_tag() {
    let source = "package api\ntype Root struct {\n\t// +k8s:eachVal=+k8s:minimum=1\n\tA []string\n\
                  \t// +k8s:maxItems=1\n\tB bool\n}\n";
    let tree = Tree::new(&[("types.go", source)]);
    let found = Rules::new(tree.pack()).diagnostics();
    assert_eq!(found.iter().map(|error| error.at.0).collect::<Vec<_>>(), [3, 5]);
    let caret = "3 |     // +k8s:eachVal=+k8s:minimum=1\n  |                     ^^^^^^^^^^^^^^\n";
    assert!(found.to_string().contains(caret), "{found}");
}

#[test]
fn an_untagged_field_may_have_any_shape() {
    for ty in ["*[]string", "[][]Item", "map[string]map[string]int", "**Item", "chan int", "func()"]
    {
        assert_eq!(diagnose("untagged", ty).to_string(), "", "{ty}");
    }
    assert_each(Severity::Note, &[("untagged", "[2]Root", "do not run")]);
}

#[test]
fn other_generators_tags_and_prose_are_no_misspellings() {
    let lines = "+k8s:lister-gen=true;+k8s:conversion-fn=drop;+k8s:validation:cel[0]:rule=x;\
                 // +k8s:required;k8s:required is not needed";
    assert_eq!(diagnose(lines, "string").to_string(), "");
}

fn diagnose_proto(body: &str) -> Vec<String> {
    let tree = Tree::new(&[("m.proto", &format!("syntax = 'proto3';\n{body}"))]);
    tree.briefly(&Rules::new(tree.pack()).diagnostics())
}

#[test]
fn rules_behind_a_oneof_are_a_warning_unless_it_is_opaque() {
    let with = |comment: &str, rule: &str| {
        diagnose_proto(&format!(
            "message M {{ oneof x {{\n// {comment}\nOuter o = 1; }} }}\n\
             message Outer {{ repeated Inner all = 1; }}\nmessage Inner {{\n// {rule}\nstring n = 1; }}"
        ))
    };
    let found = with("", "+k8s:required");
    assert!(
        found.len() == 1 && found[0].starts_with("m.proto:4:1: the rules of Outer do not run"),
        "{found:?}"
    );
    assert_eq!(with("+k8s:opaqueType", "+k8s:required"), [""; 0]);
    assert_eq!(with("", "+k8s:optional"), [""; 0]);
}

#[test]
fn diagnostics_spell_types_as_the_proto_file_does() {
    for ty in ["repeated M", "map<string, sint32>", "optional double", "bytes", "sfixed64", "M"] {
        let found = diagnose_proto(&format!("message M {{\n// +k8s:maxLength=1\n{ty} f = 1; }}"));
        assert!(found[0].contains(&format!("needs a string, not {ty} (")), "{found:?}");
    }
}
