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
