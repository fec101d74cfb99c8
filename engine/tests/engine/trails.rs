//! A program that follows marks against one that walks everywhere.

use dv_engine::lowering::Marks;
use dv_engine::schema::MessageId;
use dv_engine::{Handle, Input, Operation, Program, Scratch, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::depot::{delimited, lines, program};
use crate::proofs::depot;

/// The program with its trails laid, and a handle on the id of the main dock.
fn with_trails() -> (Program, Handle) {
    program(Operation::Create).rebind(|mut messages| {
        let id = Handle::bind(&mut messages, MessageId(0), "main.id").unwrap();
        (messages, id)
    })
}

#[test]
fn following_trails_loses_no_violation_in_either_encoding() {
    let ((marked, _), plain) = (with_trails(), program(Operation::Create));
    let config = Config { cases: 2000, rng_seed: RngSeed::Fixed(2), ..Config::default() };
    let compare = |depot: Vec<u8>| {
        let mut scratch = Scratch::default();
        let arena = scratch.reset();
        let Ok(expected) = plain.diagnose(arena, Input::Protobuf(&depot), None) else {
            return Ok(());
        };
        let (reader, json) = (marked.reader(arena), expected.object.view().to_json());
        for input in [Input::Protobuf(&depot), Input::Json(json.as_bytes())] {
            let object = reader.scan(marked.root(), input).unwrap();
            let found = marked.objections(reader, &object, &Value::Nil);
            prop_assert_eq!(found.map_or_else(Vec::new, |it| lines(&it)), lines(&expected));
        }
        Ok(())
    };
    TestRunner::new(config).run(&depot(), compare).unwrap();
}

#[test]
fn an_edit_marks_every_struct_around_it() {
    let ((program, id), mut scratch) = (with_trails(), Scratch::default());
    let (reader, depot) = (program.reader(scratch.reset()), delimited(1, "a"));
    let object = reader.scan(program.root(), Input::Protobuf(&depot)).unwrap();
    assert!(program.objections(reader, &object, &Value::Nil).is_none());

    let edited = reader.with(object, &id, Value::Str(b"long"));
    let found = program.objections(reader, &edited, &Value::Nil).unwrap();
    assert_eq!(lines(&found), ["main.id: long"]);
}

#[test]
fn a_negative_number_marks_its_struct_and_a_natural_one_does_not() {
    let ((program, _), mut scratch) = (with_trails(), Scratch::default());
    let reader = program.reader(scratch.reset());
    let is_odd =
        |input| reader.scan(program.root(), input).unwrap().marks().meets(Marks::ODD_NUMBER);
    assert!(is_odd(Input::Json(br#"{"bays": -1}"#)));
    assert!(is_odd(Input::Protobuf(b"\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")));
    assert!(!is_odd(Input::Json(br#"{"bays": 300}"#)));
    assert!(!is_odd(Input::Protobuf(b"\x10\xac\x02")));
}
