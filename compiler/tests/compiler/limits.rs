//! Hostile shapes of input are refused by name, or handled without quadratic work. A regression here
//! shows as a test that never ends.

use dv_compiler::{Error, Object, TypeValidator, Validator};
use dv_engine::{DecodeErrorKind, MAX_DEPTH};

use crate::sources::Tree;

const TYPES: &str = r#"package api
type Node struct {
	// +k8s:optional
	Next *Node `json:"next" protobuf:"bytes,1,opt"`
	// +k8s:optional
	// +k8s:listType=set
	Names []string `json:"names" protobuf:"bytes,2,rep"`
	// +k8s:optional
	// +k8s:maximum=5
	Size int32 `json:"size" protobuf:"varint,3,opt"`
	Children map[string]Node `json:"children" protobuf:"bytes,4,rep"`
}"#;

fn nodes() -> TypeValidator {
    Validator::new(Tree::new(&[("types.go", TYPES)]).pack()).unwrap().for_type("Node").unwrap()
}

fn refusal(result: Result<(), Error>) -> Option<DecodeErrorKind> {
    match result {
        Ok(()) => None,
        Err(Error::Undecodable(error)) => Some(error.kind()),
        Err(other) => panic!("{other}"),
    }
}

fn delimited(tag: u8, body: &[u8]) -> Vec<u8> {
    let mut bytes = vec![tag];
    prost::encoding::encode_varint(body.len() as u64, &mut bytes);
    [&bytes, body].concat()
}

#[test]
fn nesting_is_followed_up_to_the_limit_and_refused_past_it() {
    for (depth, expected) in
        [(MAX_DEPTH - 1, None), (MAX_DEPTH * 20, Some(DecodeErrorKind::TooDeep))]
    {
        let protobuf = |size| (0..depth).fold(vec![0x18, size], |inner, _| delimited(0x0a, &inner));
        let json =
            format!("{}{{}}{}", r#"{"next":"#.repeat(depth as usize), "}".repeat(depth as usize));
        assert_eq!(
            refusal(nodes().update(Object::protobuf(&protobuf(1)), Object::protobuf(&protobuf(2)))),
            expected
        );
        assert_eq!(
            refusal(nodes().update(Object::json(&json), Object::protobuf(&protobuf(2)))),
            expected
        );
    }
}

#[test]
fn a_list_in_many_pieces_is_joined_and_checked_in_linear_time() {
    let piece = |n: u32| [delimited(0x12, n.to_string().as_bytes()), vec![0x18, 1]].concat();
    let pieces: Vec<u8> = (0..100_000).flat_map(|n| delimited(0x0a, &piece(n))).collect();
    assert_eq!(refusal(nodes().create(Object::protobuf(&pieces))), None);
    let repeated = [pieces, delimited(0x0a, &piece(7))].concat();
    let error = nodes().create(Object::protobuf(&repeated)).unwrap_err();
    assert_eq!(error.to_string(), "next.names[100000]: Duplicate value: \"7\"");
}

#[test]
fn input_that_would_take_upstream_quadratic_time_or_worse_is_refused() {
    // Each entry's value reaches past the entry, over all the entries after it.
    let overlapping = (0..24).fold(Vec::new(), |rest: Vec<u8>, _| {
        [&[0x22, 2, 0x12, rest.len() as u8], &rest[..]].concat()
    });
    assert_eq!(
        refusal(nodes().create(Object::protobuf(&overlapping))),
        Some(DecodeErrorKind::TooTangled)
    );
    let repeats: Vec<_> = (0..50_000).map(|n| format!(r#""children":{{"{n}":{{}}}}"#)).collect();
    let json = format!("{{{}}}", repeats.join(","));
    assert_eq!(refusal(nodes().create(Object::json(&json))), Some(DecodeErrorKind::TooTangled));
}

#[test]
fn a_decode_error_names_the_field_and_none_of_the_content() {
    let json = r#"{"children": {"secret-key": {"names": ["a", {"secret": 1}]}}}"#;
    let error = nodes().create(Object::json(json)).unwrap_err();
    assert_eq!(error.to_string(), "children.names[1]: value of the wrong type at byte 44");
}
