//! The protobuf front end.

use dv_compiler::ir::{Pack, Position, Type};
use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorSet;

use crate::sources::{Tree, field, texts};

const DEPOT: &str = r#"syntax = "proto3";
package shop.v1;
import "google/api/annotations.proto";
import "google/protobuf/timestamp.proto";

message Depot {
  // +k8s:required
  // Names it.
  //   +k8s:maxLength=3
  string short_name = 7 [(google.api.field_behavior) = REQUIRED];
  optional sint32 size = 1; // +k8s:minimum=1
  /*
   * +k8s:maxItems=2
   */
  optional bytes key = 2 [json_name = "k"];
  map<int64, Depot> children = 3;
  google.protobuf.Timestamp opened = 4;
  oneof place { Color color = 5; }
  enum Color { option allow_alias = true; NONE = 0; RED = -1; ROT = -1; }
}
service Depots {
  rpc Create(Depot) returns (Depot) { option (google.api.http) = { post: "/v1" }; }
}
"#;

#[test]
fn fields_take_the_shapes_of_generated_go() {
    let pack = Tree::new(&[("d.proto", DEPOT)]).pack();
    let pointer = |ty| Type::Pointer(Box::new(ty));
    let message = |name: &str| pointer(Type::Named(name.to_owned()));
    let fields = &pack.types["shop.v1.Depot"].fields;
    let shapes: Vec<_> = fields.iter().map(|field| field.ty.clone()).collect();
    let expected = [
        Type::String,
        pointer(Type::Sint32),
        Type::List(Box::new(Type::Uint8)),
        Type::Map(Box::new(Type::Int64), Box::new(message("shop.v1.Depot"))),
        message("google.protobuf.Timestamp"),
        message("shop.v1.Depot.Color"),
    ];
    assert_eq!(shapes, expected);
    let name = field(&pack, "shop.v1.Depot", "ShortName");
    assert_eq!((&*name.json, &*name.json_alias, name.number), ("short_name", "shortName", 7));
    assert_eq!((&*fields[1].oneof, &*fields[2].json_alias, &*fields[5].oneof), ("", "k", "place"));
    assert_eq!(pack.types["shop.v1.Depot.Color"].constants[1].value, "-1");
    assert_eq!(pack.types.len(), 3);
    assert_eq!(pack.methods["/shop.v1.Depots/Create"], "shop.v1.Depot");
}

#[test]
fn tags_keep_their_positions_whatever_the_line_ending() {
    for source in [DEPOT.to_owned(), format!("\u{feff}{}", DEPOT.replace('\n', "\r\n"))] {
        let tree = Tree::new(&[("d.proto", &source)]);
        let pack = tree.pack();
        let tags = pack.types["shop.v1.Depot"].fields.iter().flat_map(|field| &field.tags);
        let positions: Vec<_> = tags.map(|tag| tag.at).collect();
        assert_eq!(positions, [Position(7, 6), Position(9, 8), Position(13, 6)]);
        let warnings = tree.briefly(&pack.warnings);
        assert!(
            warnings.len() == 1 && warnings[0].starts_with("d.proto:11:32: this tag is on nothing"),
            "{warnings:?}"
        );
    }
}

#[test]
fn imports_are_found_without_an_include_path() {
    let tree = Tree::new(&[
        (
            "shop/v1/a.proto",
            "syntax = 'proto3'; import 'shop/v1/b.proto'; message A { B b = 1; C c = 2; }",
        ),
        ("shop/v1/b.proto", "syntax = 'proto3'; import public 'c.proto'; message B {}"),
        ("shop/v1/c.proto", "syntax = 'proto3'; message C {}"),
    ]);
    for path in ["", "shop/v1", "shop/v1/a.proto"] {
        let pack = Pack::from_source(tree.path(path)).unwrap();
        assert_eq!(pack.types.keys().collect::<Vec<_>>(), ["A", "B", "C"]);
    }
}

#[test]
fn generated_code_beside_its_source_is_not_read_twice() {
    let generated = "package v1\ntype Depot struct {\n// +k8s:required\nShortName string\n}";
    let doc = "// +k8s:validation-gen=*\npackage v1";
    let pack = Tree::new(&[("d.proto", DEPOT), ("d.pb.go", generated), ("doc.go", doc)]).pack();
    assert_eq!(pack.find_type("Depot").unwrap(), "shop.v1.Depot");
}

#[test]
fn a_descriptor_set_needs_its_comments() {
    let mut file = protox_parse::parse("d.proto", DEPOT).unwrap();
    let tree = Tree::new(&[("set.binpb", "")]);
    let read = |file| {
        std::fs::write(
            tree.path("set.binpb"),
            FileDescriptorSet { file: vec![file] }.encode_to_vec(),
        )
        .unwrap();
        Pack::from_source(tree.path("set.binpb"))
    };
    let pack = read(file.clone()).unwrap();
    let name = field(&pack, "shop.v1.Depot", "ShortName");
    assert_eq!(texts(&name.tags), ["+k8s:required", "+k8s:maxLength=3"]);
    file.source_code_info = None;
    assert!(read(file).unwrap_err().to_string().contains("--include_source_info"));
}

#[test]
fn a_damaged_descriptor_set_is_read_or_refused() {
    let mut file = protox_parse::parse("d.proto", DEPOT).unwrap();
    file.source_code_info.as_mut().unwrap().location.retain(|at| at.leading_comments.is_some());
    let intact = FileDescriptorSet { file: vec![file] }.encode_to_vec();
    let tree = Tree::new(&[("set.binpb", "")]);
    let mut refused = 0;
    for at in 0..intact.len() {
        let mut damaged = intact.clone();
        damaged[at] ^= 1;
        std::fs::write(tree.path("set.binpb"), damaged).unwrap();
        refused += usize::from(Pack::from_source(tree.path("set.binpb")).is_err());
    }
    assert!(0 < refused && refused < intact.len());
}

#[test]
fn bad_source_is_refused_with_its_position() {
    for (source, expected) in [
        ("message A {\n  string a 1;\n}", "a.proto:3:12: expected '='"),
        (
            "import 'b.proto';\nmessage A { B b = 1; }",
            "a.proto:3:13: name 'B' is not defined (these imports were not found: b.proto)",
        ),
    ] {
        let errors = Tree::new(&[("a.proto", &format!("syntax = 'proto3';\n{source}"))]).errors();
        assert!(errors[0].starts_with(expected), "{errors:?}");
    }
}

#[test]
fn documentation_comments_hold_tags() {
    let source = "syntax = 'proto3';\nmessage M {\n  /// +k8s:required\n  //! +k8s:minLength=1\n  \
                  //// +k8s:immutable\n  string a = 1;\n  /** +k8s:optional */\n  string b = 2;\n  \
                  // k8s:required\n  string c = 3;\n}";
    let tree = Tree::new(&[("m.proto", source)]);
    let pack = tree.pack();
    assert_eq!(texts(&field(&pack, "M", "A").tags), ["+k8s:required", "+k8s:minLength=1"]);
    assert_eq!(field(&pack, "M", "A").tags[0].at, Position(3, 7));
    assert_eq!(texts(&field(&pack, "M", "B").tags), ["+k8s:optional"]);
    let warnings = tree.briefly(&pack.warnings);
    assert!(
        warnings.len() == 1 && warnings[0].starts_with("m.proto:9:6: this line is not read"),
        "{warnings:?}"
    );
}

#[test]
fn editions_are_refused_by_name() {
    let errors = Tree::new(&[("a.proto", "// Shop.\nedition = \"2023\";\nmessage A {}")]).errors();
    assert!(errors[0].starts_with("a.proto:2:1: editions are not supported"), "{errors:?}");
}

#[test]
fn a_descriptor_set_says_which_fields_are_output_only() {
    fn nest(number: u8, parts: &[&[u8]]) -> Vec<u8> {
        let body = parts.concat();
        [&[number << 3 | 2, body.len() as u8], &body[..]].concat()
    }
    // Field 1052 of `FieldOptions`, as a varint: `REQUIRED` is 2, and `OUTPUT_ONLY` is 3.
    let string_field = |name: &[u8], number: u8, behavior: u8| {
        nest(
            2,
            &[
                &nest(1, &[name]),
                &[0x18, number, 0x20, 1, 0x28, 9],
                &nest(8, &[&[0xe0, 0x41, behavior]]),
            ],
        )
    };
    let message =
        nest(4, &[&nest(1, &[b"M"]), &string_field(b"a", 1, 2), &string_field(b"b", 2, 3)]);
    let set = nest(1, &[&nest(1, &[b"m.proto"]), &nest(2, &[b"p"]), &message, &nest(9, &[])]);
    let tree = Tree::new(&[("set.binpb", "")]);
    std::fs::write(tree.path("set.binpb"), set).unwrap();
    let pack = Pack::from_source(tree.path("set.binpb")).unwrap();
    assert_eq!(["A", "B"].map(|name| field(&pack, "p.M", name).output_only), [false, true]);
}
