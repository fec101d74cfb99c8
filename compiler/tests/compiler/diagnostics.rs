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
            ("untagged", "[][]string", "list of lists"),
            ("untagged", "*[]string", "pointer to a list"),
        ],
    );
}

#[test]
fn dropped_tags_are_warnings() {
    assert_each(
        Severity::Warning,
        &[
            ("+k8s:requried", "string", "did you mean `+k8s:required`"),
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
