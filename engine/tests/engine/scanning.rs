//! Protobuf's rules for merging and for damage, as its encoding guide states them.

use dv_engine::schema::{Dialect, Field, Message, MessageId, Shape};
use dv_engine::wire::{self, Payload};
use dv_engine::{
    DecodeErrorKind, Input, Instant, Operation, Reader, Schema, Scratch, Size, TypeMeta,
};

use crate::depot::{delimited, on_create, program};

#[test]
fn the_last_scalar_wins_and_messages_merge() {
    let main = |field, text| delimited(4, delimited(field, text));
    let depot = [delimited(1, "root"), main(1, "long"), delimited(1, "a"), main(2, "x")].concat();
    assert_eq!(on_create(Input::Protobuf(&depot)), ["main.id: long"]);
}

#[test]
fn a_list_may_be_interrupted_by_other_fields() {
    let dock = delimited(3, delimited(1, "a"));
    let depot = [&dock[..], &delimited(1, "a"), &dock].concat();
    assert_eq!(on_create(Input::Protobuf(&depot)), ["docks[1]: repeated"]);
}

#[test]
fn a_field_that_no_rule_reads_is_checked_and_can_be_read_afterwards() {
    let depot = [delimited(1, "a"), delimited(4, delimited(2, "north side"))].concat();
    let (program, mut scratch) = (program(Operation::Create), Scratch::default());
    let object = program.validate(&mut scratch, Input::Protobuf(&depot), None).unwrap().object;
    assert_eq!(object.get("main").get("note").as_str().as_deref(), Some("north side"));

    let torn = [delimited(1, "a"), delimited(4, b"\x12\x05ab")].concat();
    let error = program.validate(&mut scratch, Input::Protobuf(&torn), None).unwrap_err();
    assert_eq!(error.kind(), DecodeErrorKind::Truncated);
}

#[test]
fn fields_are_read_without_a_schema() {
    let message = b"\x08\x96\x01\x12\x07testing\x1d\x01\0\0\0";
    let mut found = Vec::new();
    assert_eq!(wire::fields(message, |number, payload| found.push((number, payload))), Some(()));
    let expected =
        [(1, Payload::Varint(150)), (2, Payload::Bytes(b"testing")), (3, Payload::Fixed(1))];
    assert_eq!(found, expected);
    assert_eq!(wire::fields(&message[..8], |_, _| {}), None);
}

/// The expected values are what Go's `time.Unix(seconds, 0).UTC()` formats.
#[test]
fn instants_are_written_and_read_as_go_does() {
    let text = |seconds| Instant { seconds, nanos: 0 }.to_string();
    for (seconds, expected) in [
        (-62_135_596_800, "0001-01-01T00:00:00Z"),
        (-1, "1969-12-31T23:59:59Z"),
        (951_782_400, "2000-02-29T00:00:00Z"),
        (253_402_300_799, "9999-12-31T23:59:59Z"),
    ] {
        assert_eq!(text(seconds), expected);
        assert_eq!(Instant::from_rfc3339(expected.as_bytes()).map(|it| it.seconds), Some(seconds));
    }
    assert_eq!(text(1 << 50), "35680317-09-25T18:57:04Z");
    assert_eq!(Instant::from_rfc3339(b"1900-02-29T00:00:00Z"), None);
}

#[test]
fn quantities_are_ordered_and_added_however_large() {
    let ascending = ["-1e40", "-9E", "-1", "0", "1n", "999m", "1k", "1Ki", "10E", "1e40", "2e40"];
    let mut scratch = Scratch::default();
    let arena = scratch.reset();
    let size = |text: &str| Size::of(text.as_bytes(), arena);
    let compare = |a: &str, b: &str| size(a).cmp(&size(b));
    for (i, a) in ascending.iter().enumerate() {
        for (j, b) in ascending.iter().enumerate() {
            assert_eq!(compare(a, b), i.cmp(&j), "{a} and {b}");
        }
    }
    for (a, b) in [("-0", "0"), ("1024", "1Ki"), ("0.5", "500m"), ("10e39", "1e40")] {
        assert!(compare(a, b).is_eq(), "{a} and {b}");
    }
    for (a, b, sum) in [
        ("500m", "1", "1500000000n"),
        ("9e27", "1e27", "1e28"),
        ("1e30", "8Mi", "1000000000000000000000008388608e0"),
        ("1e30", "-1e30", "0n"),
        ("-1e40", "-1e40", "-2e40"),
    ] {
        assert_eq!(size(a).checked_add(size(b)), Some(size(sum)));
        assert_eq!(size(sum).to_string(), sum);
    }
    for (a, b) in [("1e3000", "1"), ("9999999999999999999999999999", "1000000001n")] {
        assert_eq!(size(a).checked_add(size(b)), None);
    }
    assert_eq!(size("1e3000") + size("1"), size("1000000000000000000000000000000000001e2964"));
    assert_eq!(size("18446744073709551617000000000000").low_bits(0), 1_000_000_000_000);
}

#[test]
fn only_a_whole_object_with_ordinary_numbers_is_plain_json() {
    let is_plain = |text: &str| Input::Json(text.as_bytes()).is_plain_json_object();
    assert!(is_plain("{}") && is_plain(r#" {"a": [1, -2.5, "e", null, {"b": true}]} "#));
    for other in ["", "[]", "null", "{} {}", r#"{"a": 1"#, r#"{"a": 1,}"#, r#"{"a": 1e999}"#] {
        assert!(!is_plain(other), "{other}");
    }
}

#[test]
fn json_numbers_have_the_grammar_of_rfc_8259() {
    let (program, mut scratch) = (program(Operation::Create), Scratch::default());
    let mut bays = |text: &str| {
        let json = format!(r#"{{"bays":{text}}}"#);
        let verdict = program.validate(&mut scratch, Input::Json(json.as_bytes()), None);
        verdict.ok().and_then(|it| it.object.get("bays").as_int())
    };
    for number in [0, 7, 10, 999_999_999, 1_000_000_000, 4_294_967_296, -1] {
        assert_eq!(bays(&number.to_string()), Some(number));
    }
    for text in ["00", "01", "1.5", "1e2", "1x", "1-"] {
        assert_eq!(bays(text), None, "{text}");
    }
}

/// Go's `encoding/json` refuses what nests deeper than 10,000.
#[test]
fn json_that_is_passed_over_must_close_its_brackets_in_order() {
    let is_well_formed =
        |value: String| TypeMeta::of_json(format!(r#"{{"a":{value}}}"#).as_bytes()).is_ok();
    for pairs in [1, 31, 32, 33, 64, 200] {
        let (opening, closing) = (r#"[0,{"a":"#.repeat(pairs), r#","b":[]},1]"#.repeat(pairs - 1));
        assert!(is_well_formed(format!("{opening}0}}]{closing}")), "{pairs}");
        assert!(!is_well_formed(format!("{opening}0]}}{closing}")), "{pairs}");
    }
    let lists = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(is_well_formed(lists(9_999)) && !is_well_formed(lists(10_000)));
}

#[test]
fn a_list_of_strings_may_have_any_length() {
    let names =
        Field { recorded: true, ..Field::new("names", 1, Shape::List(Shape::String.into())) };
    let message = Message { fields: vec![names], ..Message::default() };
    let (schema, mut scratch) =
        (Schema::new(vec![message], Dialect::Kubernetes), Scratch::default());
    for count in 1..300 {
        let names: Vec<_> = (0..count).map(|number| number.to_string()).collect();
        let mut bytes: Vec<_> = names.iter().flat_map(|name| delimited(1, name)).collect();
        // An unknown field in between makes the scanner start again.
        bytes.splice(3..3, delimited(2, "").into_iter().filter(|_| count % 2 == 0));
        let reader = Reader::new(&schema, scratch.reset());
        let object = reader.scan(&Shape::Message(MessageId(0)), Input::Protobuf(&bytes)).unwrap();
        let read = reader.view(object).get("names").items().map(|it| it.as_str().unwrap());
        assert_eq!(Vec::from_iter(read), names);
    }
}
