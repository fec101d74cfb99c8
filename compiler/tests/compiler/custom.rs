//! Custom rules: handles, cursors, and the mistakes that must not pass for a valid object.

use dv_compiler::{
    Call, Error, Fault, Fields, Object, TypeValidator, Validator, ValidatorBuilder, ViolationKind,
};
use prost::Message;

use crate::depot::messages;
use crate::sources::Tree;

const PROTO: &str = r#"
syntax = "proto3";
// +k8s:customValidation
message Yard {
  repeated Dock docks = 1;
  map<string, Dock> spares = 2;
  oneof next {
    // +k8s:opaqueType
    Yard annex = 3;
    bytes packed_dock = 4;
  }
  // +k8s:optional
  // +k8s:immutable
  // +k8s:maxBytes=3
  string name = 5;
}
message Dock {
  // +k8s:maximum=24
  int32 opens_at = 1;
  int32 closes_at = 2;
}"#;

#[derive(Clone, PartialEq, Message)]
struct Yard {
    #[prost(message, repeated, tag = "1")]
    docks: Vec<Dock>,
    #[prost(message, optional, boxed, tag = "3")]
    annex: Option<Box<Yard>>,
    #[prost(bytes, optional, tag = "4")]
    packed_dock: Option<Vec<u8>>,
    #[prost(string, tag = "5")]
    name: String,
}

#[derive(Clone, PartialEq, Message)]
struct Dock {
    #[prost(int32, tag = "1")]
    opens_at: i32,
    #[prost(int32, tag = "2")]
    closes_at: i32,
}

fn builder() -> ValidatorBuilder {
    Validator::builder(Tree::new(&[("yard.proto", PROTO)]).pack())
}

fn yards(builder: ValidatorBuilder) -> TypeValidator {
    builder.build().unwrap().for_type("Yard").unwrap()
}

/// Docks close after they open, an annex is a valid yard, and a packed dock is a valid dock.
fn typed() -> TypeValidator {
    let plain_docks =
        builder().custom_type("Yard", |_| {}).build().unwrap().for_type("Dock").unwrap();
    yards(builder().custom_type_with("Yard", move |yard| {
        let (docks, annex, packed) =
            (yard.any("docks"), yard.any("annex"), yard.bytes("packed_dock"));
        let (annex_rules, plain_docks) = (yard.within(annex).rules(), plain_docks.clone());
        let mut dock = yard.within(docks);
        let (opens, closes) = (dock.integer("opens_at"), dock.integer("closesAt"));
        move |call| {
            for (index, dock) in call.new.field(docks).items().enumerate() {
                if dock.read(closes) < dock.read(opens) {
                    call.at(docks).at(index).at(closes).invalid("is before opening");
                }
            }
            call.at(annex).validate(annex_rules);
            if let Err(Error::Invalid(found)) =
                plain_docks.create(Object::protobuf(call.new.read(packed)))
            {
                call.at(packed).report_all(found);
            }
        }
    }))
}

fn yard(name: &str, hours: &[(i32, i32)], annex: Option<Yard>) -> Yard {
    let docks = hours.iter().map(|&(opens_at, closes_at)| Dock { opens_at, closes_at }).collect();
    Yard { name: name.into(), docks, annex: annex.map(Box::new), packed_dock: None }
}

#[test]
fn a_typed_rule_reports_below_its_value_and_runs_the_rules_behind_a_oneof() {
    let innermost = yard("long", &[(8, 9), (25, 7)], None);
    let expected = [
        "annex.annex.docks[1].closes_at: Invalid value: 7: is before opening",
        "annex.annex.docks[1].opens_at: Invalid value: 25: must be less than or equal to 24",
        "annex.annex.name: Too long: may not be more than 3 bytes",
    ];
    let outer = yard("a", &[(8, 9)], Some(yard("b", &[], Some(innermost))));
    assert_eq!(messages(typed().create(Object::message(&outer))), expected);
    let json =
        r#"{"annex": {"annex": {"name": "long", "docks": [{}, {"opensAt": 25, "closesAt": 7}]}}}"#;
    assert_eq!(messages(typed().create(Object::json(json))), expected);
}

#[test]
fn nested_rules_pair_with_the_old_value_and_ratchet() {
    let with = |name, hours| yard("a", hours, Some(yard(name, &[(25, 26)], None)));
    let update = |new: Yard| {
        messages(typed().update(Object::message(&new), Object::message(&with("b", &[]))))
    };
    assert_eq!(update(with("b", &[(1, 2)])), [""; 0]);
    assert_eq!(update(with("c", &[])), ["annex.name: Invalid value: null: field is immutable"]);
}

#[test]
fn another_validators_violations_are_reported_under_the_field() {
    let packed_dock = Some(Dock { opens_at: 25, closes_at: 0 }.encode_to_vec());
    assert_eq!(
        messages(typed().create(Object::message(&Yard { packed_dock, ..Yard::default() }))),
        ["packed_dock.opens_at: Invalid value: 25: must be less than or equal to 24"],
    );
}

#[test]
fn a_valid_message_with_a_typed_rule_allocates_nothing() {
    let (yards, old) = (typed(), yard("a", &[], Some(yard("b", &[], None))));
    let packed = Yard { packed_dock: Some(vec![8, 1]), ..yard("b", &[(1, 2)], None) };
    let new = yard("a", &[(8, 17); 20], Some(packed));
    let (bytes, json) = (new.encode_to_vec(), r#"{"name": "a", "docks": [{"closesAt": 3}]}"#);
    let run = || {
        for new in [Object::protobuf(&bytes), Object::message(&new), Object::json(json)] {
            yards.create(new).unwrap();
            yards.update(new, Object::message(&old)).unwrap();
        }
    };
    assert!(allocation_counter::measure(run).count_total > 0, "warming up allocates");
    run();
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}

#[test]
fn a_wrong_handle_fails_the_build() {
    let error = |bind: fn(&mut Fields<'_>)| {
        let builder = builder().custom_type_with("Yard", move |yard| {
            bind(yard);
            |_| {}
        });
        let errors = builder.build().unwrap_err();
        errors.iter().map(ToString::to_string).collect::<String>()
    };
    assert_eq!(
        error(|yard| _ = yard.text("annex.nmae")),
        "in the custom rule for Yard: Yard has no field `nmae` (did you mean `name`?)",
    );
    assert!(error(|yard| _ = yard.integer("name")).ends_with("`name` is not an integer"));
    let rules_of_a_string = |yard: &mut Fields<'_>| {
        let name = yard.text("name");
        yard.within(name).rules();
    };
    assert!(error(rules_of_a_string).ends_with("`rules` needs a struct"));
}

#[test]
fn a_handle_on_a_field_reads_its_elements() {
    let source = PROTO
        .replace("// +k8s:customValidation", "")
        .replace("  map<", "// +k8s:customValidation\nmap<");
    let builder = Validator::builder(Tree::new(&[("yard.proto", &source)]).pack());
    let yards = yards(builder.custom_field_with("Yard", "spares", |dock| {
        let closes = dock.integer("closes_at");
        move |call| {
            for (key, _) in call.new.entries().filter(|(_, dock)| dock.read(closes) == 0) {
                call.at(key).at(closes).report(Fault::new(ViolationKind::Required, ""));
            }
        }
    }));
    let json = r#"{"spares": {"a.b": {}, "c": {"closesAt": 1}}}"#;
    assert_eq!(
        messages(yards.create(Object::json(json))),
        ["spares[a.b].closes_at: Required value"]
    );
}

#[test]
fn a_wrong_name_is_an_internal_error_even_where_nothing_is_set() {
    let answer = |rule: fn(&mut Call<'_, '_>)| {
        let found = messages(
            yards(builder().custom_type("Yard", rule)).create(Object::json(r#"{"docks": [{}]}"#)),
        );
        found.concat().replace("<nil>: Internal error: mistake in a custom rule: ", "! ")
    };
    fn forbidden() -> Fault {
        Fault::new(ViolationKind::Forbidden, "")
    }
    assert_eq!(answer(|call| _ = call.new.get("annex").get("spares").get("x").get("opensAt")), "");
    assert_eq!(answer(|call| _ = call.new.get("opensAt")), r#"! Yard has no field "opensAt""#);
    assert_eq!(answer(|call| _ = call.old.get("annex").get("x")), r#"! Yard has no field "x""#);
    assert_eq!(
        answer(|call| call.new.get("docks").items().for_each(|dock| _ = dock.get("x"))),
        r#"! Dock has no field "x""#,
    );
    assert!(answer(|call| _ = call.new.get("name").get("x")).starts_with("! "));
    assert_eq!(answer(|call| call.report_field("x", forbidden())), r#"! Yard has no field "x""#);
    assert_eq!(
        answer(|call| call.report_field("packedDock", forbidden())),
        "packed_dock: Forbidden"
    );
    assert_eq!(
        answer(|call| call.at("annex.spares").at("k").report(forbidden())),
        "annex.spares[k]: Forbidden"
    );
    assert!(answer(|call| call.at("name").at(0).report(forbidden())).starts_with("! an index"));
}

#[test]
fn handles_and_rules_used_on_the_wrong_value_are_internal_errors() {
    for (case, expected) in
        ["is for another type", "are for another type", "by a handle", "its own value"]
            .into_iter()
            .enumerate()
    {
        let yards = yards(builder().custom_type_with("Yard", move |yard| {
            let (docks, rules) = (yard.any("docks"), yard.rules());
            let opens = yard.within(docks).integer("opens_at");
            move |call| match case {
                0 => _ = call.new.read(opens),
                1 => call.at(docks).at(0).validate(rules),
                2 => call.at("annex").validate(rules),
                _ => call.here().validate(rules),
            }
        }));
        let found = messages(yards.create(Object::json("{}"))).concat();
        assert!(found.contains("Internal error") && found.ends_with(expected), "{found}");
    }
}

#[test]
fn nested_rules_see_a_oneof_as_a_decoder_does() {
    let invalid_annex = yard("", &[], Some(yard("long", &[], None))).encode_to_vec();
    let check = |later: Yard| {
        messages(
            typed()
                .create(Object::protobuf(&[&invalid_annex[..], &later.encode_to_vec()].concat())),
        )
    };
    // A later member replaces an earlier one, and the same member is merged into it.
    assert_eq!(check(Yard { packed_dock: Some(Vec::new()), ..Yard::default() }), [""; 0]);
    assert_eq!(check(yard("", &[], Some(yard("", &[(25, 26)], None)))).len(), 2);
    let invalid_dock = Yard { packed_dock: Some(vec![8, 25]), ..Yard::default() }.encode_to_vec();
    let replaced = [invalid_dock, yard("", &[], Some(Yard::default())).encode_to_vec()].concat();
    assert_eq!(messages(typed().create(Object::protobuf(&replaced))), [""; 0]);
}

#[test]
fn nested_rules_reach_as_deep_as_an_object_can_nest() {
    let nested =
        |depth| (0..depth).fold(yard("long", &[], None), |inner, _| yard("", &[], Some(inner)));
    let check = |depth| messages(typed().create(Object::message(&nested(depth)))).concat();
    assert_eq!(check(195), "annex.".repeat(195) + "name: Too long: may not be more than 3 bytes");
    assert!(check(205).contains("nesting past the limit"));
}
