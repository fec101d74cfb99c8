//! Forms that upstream documents but refuses or ignores. Each must behave as the nearest form that
//! upstream accepts, whose answers the recorded cases pin.

use dv_compiler::{Object, TypeValidator, Validator};

use crate::depot::messages;
use crate::sources::Tree;

fn root(types: &str) -> TypeValidator {
    let tree = Tree::new(&[("types.go", &format!("package api\n{}", types.replace('\'', "`")))]);
    Validator::new(tree.pack()).unwrap().for_type("Root").unwrap()
}

/// Asserts that both schemas say the same of an update, and that they say something.
fn assert_alike(extended: &str, plain: &str, new: &str, old: &str) {
    let [extended, plain] = [extended, plain]
        .map(|types| messages(root(types).update(Object::json(new), Object::json(old))));
    assert_eq!(extended, plain);
    assert!(plain.iter().any(|message| !message.contains(" at byte ")), "{plain:?}");
}

#[test]
fn maps_of_pointers_and_with_integer_keys() {
    let with = |map: &str| {
        format!(
            "type Root struct {{ M {map} 'json:\"m\"' }}\ntype Item struct {{\n// +k8s:minimum=1\nN int 'json:\"n\"'\n}}"
        )
    };
    let (new, old) = (r#"{"m": {"1": {"n": 0}, "2": {"n": -1}}}"#, r#"{"m": {"1": {"n": 0}}}"#);
    assert_alike(&with("map[string]*Item"), &with("map[string]Item"), new, old);
    assert_alike(&with("map[int32]Item"), &with("map[string]Item"), new, old);
    let keys = root(
        "type Root struct {\n// +k8s:eachKey=+k8s:minimum=1\nM map[int]string 'json:\"m\"'\n}",
    );
    assert_eq!(
        messages(keys.create(Object::json(r#"{"m": {"0": "a", "1": "b"}}"#))),
        ["m: Invalid value: 0: must be greater than or equal to 1"],
    );
}

#[test]
fn subfield_nests_and_reaches_into_embedded_structs() {
    let types = |outer: &str, inner: &str, field: &str| {
        format!(
            "type Root struct {{\n// {outer}\nA Mid 'json:\"a\"'\n}}\ntype Mid struct {{\n// {inner}\n{field}\n}}\n\
             type Leaf struct {{ Name string 'json:\"name\"' }}"
        )
    };
    let (rule, named, embedded) =
        ("+k8s:subfield(name)=+k8s:maxLength=1", "B Leaf 'json:\"b\"'", "Leaf 'json:\",inline\"'");
    let nested = format!("+k8s:subfield(b)={rule}");
    assert_alike(
        &types(&nested, "", named),
        &types("", rule, named),
        r#"{"a": {"b": {"name": "xx"}}}"#,
        "{}",
    );
    assert_alike(
        &types(rule, "", embedded),
        &types("", rule, embedded),
        r#"{"a": {"name": "xx"}}"#,
        "{}",
    );
}

#[test]
fn unique_needs_no_list_type() {
    let with = |tags: &str| {
        format!("type Root struct {{\n{tags}\n// +k8s:unique=set\nL []string 'json:\"l\"'\n}}")
    };
    assert_alike(&with(""), &with("// +k8s:listType=atomic"), r#"{"l": ["a", "a"]}"#, "{}");
}

#[test]
fn no_set_and_no_unset_do_nothing_on_a_struct() {
    let with = |tags: &str| {
        format!(
            "type Root struct {{\n{tags}\n// +k8s:update=NoModify\nS Leaf 'json:\"s\"'\n}}\ntype Leaf struct {{ N int }}"
        )
    };
    let extended = with("// +k8s:update=NoSet\n// +k8s:update=NoUnset");
    assert_alike(&extended, &with(""), r#"{"s": {"N": 1}}"#, "{}");
    assert_alike(&extended, &with(""), "{}", r#"{"s": {"N": 1}}"#);
}

#[test]
fn a_nested_subfield_answers_a_missing_struct_with_required() {
    let check = |tags: &[&str], json: &str| {
        let tags: String =
            tags.iter().map(|tag| format!("// +k8s:subfield(a)=+k8s:{tag}\n")).collect();
        let types = format!(
            "type Root struct {{\n{tags}X Mid 'json:\"x\"'\n}}\ntype Mid struct {{ A *Leaf 'json:\"a\"' }}\n\
             type Leaf struct {{ N string 'json:\"n\"'\nM string 'json:\"m\"' }}"
        );
        messages(root(&types).create(Object::json(json)))
    };
    let (n, m) = ("subfield(n)=+k8s:required", "subfield(m)=+k8s:maxBytes=1");
    assert_eq!(check(&["required", n], "{}"), ["x.a: Required value"]);
    assert_eq!(check(&[n, m], "{}"), ["x.a: Required value"]);
    assert_eq!(check(&["optional", n, m], "{}"), [""; 0]);
    assert_eq!(check(&["required", n], r#"{"x": {"a": {}}}"#), ["x.a.n: Required value"]);
    // The gate of one field does not stop the rules of its sibling.
    assert_eq!(
        check(&["subfield(n)=+k8s:optional", m], r#"{"x": {"a": {"m": "xx"}}}"#),
        ["x.a.m: Too long: may not be more than 1 byte"],
    );
}

#[test]
fn an_untagged_pointer_to_inherited_rules_may_be_nil() {
    let rules = root(
        "import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\
         type Root struct { Status *Status 'json:\"status\"' }\n\
         type Status struct { Last *metav1.Condition 'json:\"last\"' }",
    );
    for json in ["{}", r#"{"status": {}}"#] {
        assert_eq!(messages(rules.create(Object::json(json))), [""; 0]);
    }
}

#[test]
fn untagged_fields_of_any_shape_are_decoded_beside_tagged_ones() {
    let shapes = [
        ("*[]string", r#"["a"]"#),
        ("*map[string]int", r#"{"a": 1}"#),
        ("[][]string", r#"[["a"], null]"#),
        ("[]map[string]string", r#"[{"a": "b"}]"#),
        ("map[string]map[string]Leaf", r#"{"a": {"b": {}}}"#),
        ("map[Leaf]string", r#"{"as text": "b"}"#),
        ("**Leaf", "{}"),
        ("[2]int", "[1, 2]"),
    ];
    for (shape, json) in shapes {
        let rules = root(&format!(
            "type Root struct {{\nOdd {shape} 'json:\"odd\" protobuf:\"bytes,1\"'\n\
             // +k8s:maximum=1\nN int32 'json:\"n\" protobuf:\"varint,2\"'\n}}\ntype Leaf struct {{}}"
        ));
        let (json, expected) = (
            format!(r#"{{"odd": {json}, "n": 2}}"#),
            ["n: Invalid value: 2: must be less than or equal to 1"],
        );
        for object in [Object::json(&json), Object::protobuf(b"\x0a\x00\x10\x02")] {
            assert_eq!(messages(rules.create(object)), expected, "{shape}");
            assert_eq!(messages(rules.update(object, Object::json("{}"))), expected, "{shape}");
        }
    }
}
