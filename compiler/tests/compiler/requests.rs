//! What a server needs around the rules: output-only fields, path prefixes and useful errors.

use std::sync::{Arc, Mutex};

use dv_compiler::{Error, Object, Validator, ValidatorBuilder};

use crate::depot::messages;
use crate::sources::Tree;

fn builder(body: &str) -> ValidatorBuilder {
    Validator::builder(Tree::new(&[("m.proto", &format!("syntax = 'proto3';\n{body}"))]).pack())
}

const DEPOT: &str = r#"
import "google/api/field_behavior.proto";
message Request {
  // +k8s:required
  // +k8s:subfield(uid)=+k8s:minLength=4
  Depot depot = 1;
}
message Depot {
  // +k8s:required
  string uid = 1 [(google.api.field_behavior) = IMMUTABLE, (google.api.field_behavior) = OUTPUT_ONLY];
  // +k8s:required
  string etag = 2;
  // +k8s:required
  // +k8s:dependentRequired("uid")
  string name = 3 [(google.api.field_behavior) = REQUIRED];
}"#;

#[test]
fn output_only_fields_are_exempt_in_requests_alone() {
    let validator = builder(DEPOT).output_only("Depot", "etag").build().unwrap();
    let requests = validator.for_request("Request").unwrap();
    let check = |json| messages(requests.create(Object::json(json)));
    assert_eq!(check(r#"{"depot": {"name": "a"}}"#), [""; 0]);
    assert_eq!(check(r#"{"depot": {"name": "a", "uid": "x"}}"#), [""; 0]);
    assert_eq!(check(r#"{"depot": {}}"#), ["depot.name: Required value"]);
    assert_eq!(
        messages(validator.for_type("Depot").unwrap().create(Object::json("{}"))),
        ["uid: Required value", "etag: Required value", "name: Required value"],
    );
    let misspelt = builder(DEPOT).output_only("Depot", "etga").build().unwrap_err();
    assert!(misspelt.to_string().contains("did you mean `etag`"));
}

#[test]
fn a_prefix_names_fields_as_the_enclosing_request_does() {
    let validator = builder(DEPOT).build().unwrap();
    let depots = validator.for_type("Depot").unwrap().with_path_prefix("depot");
    let depot = r#"{"uid": "1234"}"#;
    let in_request = format!(r#"{{"depot": {depot}}}"#);
    let expected =
        messages(validator.for_type("Request").unwrap().create(Object::json(&in_request)));
    assert_eq!(expected, ["depot.etag: Required value", "depot.name: Required value"]);
    assert_eq!(messages(depots.create(Object::json(depot))), expected);
    assert!(messages(depots.create(Object::json(r#"{"uid": 1}"#)))[0].starts_with("depot.uid: "));
}

#[test]
fn an_unknown_field_is_named() {
    let requests = builder(DEPOT).build().unwrap().for_type("Request").unwrap();
    let result = requests.create(Object::json(r#"{"depot": {"n\u001bme": 1}}"#));
    let Err(Error::Undecodable(error)) = result else { panic!("{result:?}") };
    assert_eq!((error.field(), error.unknown_name()), ("depot", Some("n\x1bme")));
    assert!(error.to_string().starts_with(r#"depot: unknown field "n\x1bme" at byte"#), "{error}");
}

#[test]
fn each_forbidden_change_cites_its_own_tag() {
    let source = "message M {\n// +k8s:listType=set\n// +k8s:update=NoAddItem\n\
                  // +k8s:update=NoRemoveItem\nrepeated string all = 1; }";
    let rules = builder(source).build().unwrap().for_type("M").unwrap();
    let result = rules.update(Object::json(r#"{"all": ["a"]}"#), Object::json(r#"{"all": ["b"]}"#));
    let Err(Error::Invalid(found)) = result else { panic!("{result:?}") };
    let cited: Vec<_> = found.iter().map(|found| (&*found.detail, &*found.rule.text)).collect();
    let added = ("item may not be added", "+k8s:update=NoAddItem");
    assert_eq!(cited, [added, ("item may not be removed", "+k8s:update=NoRemoveItem")]);
}

/// The documents are spelt as the protobuf specification's JSON mapping has them.
#[test]
fn to_json_writes_proto_json_for_proto_types() {
    let imports = ["any", "duration", "field_mask", "struct", "timestamp", "wrappers"]
        .map(|name| format!("import 'google/protobuf/{name}.proto';"));
    let source = format!(
        "{}\npackage google.protobuf;\n// +k8s:customValidation\nmessage M {{ repeated Timestamp t = 1; \
         repeated Duration d = 2; FieldMask m = 3; Struct s = 4; BytesValue b = 5; Int32Value i = 6; \
         repeated float f = 7; Any a = 8; }}",
        imports.concat()
    );
    let written = Arc::new(Mutex::new(String::new()));
    let sink = written.clone();
    let builder =
        builder(&source).custom_type("M", move |call| *sink.lock().unwrap() = call.new.to_json());
    let rules = builder.build().unwrap().for_type("M").unwrap();
    for json in [
        r#"{"t":["1972-01-01T10:00:20.021Z","0001-01-01T00:00:00Z","2026-10-01T00:00:00.000000001Z"]}"#,
        r#"{"d":["1.000340012s","-0.500s","3s"],"m":"user.displayName,photo"}"#,
        r#"{"s":{"a":[1.5,null,"x",false,{},[]]},"b":"","i":0,"f":["NaN","-Infinity"]}"#,
        r#"{"a":{"@type":"example.com/M","i":1}}"#,
    ] {
        rules.create(Object::json(json)).unwrap();
        assert_eq!(*written.lock().unwrap(), json);
    }
}
