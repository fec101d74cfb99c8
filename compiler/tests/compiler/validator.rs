//! The API that servers use. Message texts are upstream's.

use dv_compiler::{Error, Lifecycle, Object, TypeValidator, Validator, builtin};
use prost::Message;

use crate::depot::{Depot, Dock, builder, messages, pack, valid};

const NONE: [&str; 0] = [];
const TOO_MANY_BAYS: &str = "bay_count: Invalid value: 101: must be less than or equal to 100";

fn depots() -> TypeValidator {
    builder().build().unwrap().for_type("Depot").unwrap()
}

#[test]
fn every_form_of_an_object_gets_the_same_verdict() {
    let (depots, depot) = (depots(), Depot { bay_count: 101, ..valid() });
    let (protobuf, json) = (depot.encode_to_vec(), serde_json::to_vec(&depot).unwrap());
    for object in [
        Object::protobuf(&protobuf),
        Object::json(&json),
        Object::message(&depot),
        Object::value(&depot),
    ] {
        assert_eq!(messages(depots.create(object)), [TOO_MANY_BAYS]);
        assert_eq!(messages(depots.update(Object::message(&depot), object)), NONE);
    }
}

#[test]
fn a_valid_request_allocates_nothing() {
    let (depots, old) = (depots(), valid());
    let mut new = Depot { bay_count: 7, ..valid() };
    new.docks.reverse();
    let (protobuf, json) = (new.encode_to_vec(), serde_json::to_vec(&new).unwrap());
    let run = || {
        for new in [
            Object::protobuf(&protobuf),
            Object::json(&json),
            Object::message(&new),
            Object::value(&new),
        ] {
            depots.create(new).unwrap();
            depots.update(new, Object::message(&old)).unwrap();
        }
    };
    assert!(allocation_counter::measure(run).count_total > 0, "warming up allocates");
    run();
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}

#[test]
fn a_batch_keeps_its_order_and_shares_the_validator_between_threads() {
    let depots = depots();
    let all: Vec<_> = (0..500).map(|bay_count| Depot { bay_count, ..valid() }).collect();
    let objects: Vec<_> = all.iter().map(Object::message).collect();
    let created =
        std::thread::scope(|scope| scope.spawn(|| depots.clone().create_all(&objects)).join())
            .unwrap();
    assert!(created.iter().enumerate().all(|(bays, result)| result.is_ok() == (bays <= 100)));
    let pairs: Vec<_> = objects.iter().map(|&new| (new, objects[300])).collect();
    let updated = depots.update_all(&pairs);
    assert!(
        updated
            .iter()
            .enumerate()
            .all(|(bays, result)| result.is_ok() == (bays <= 100 || bays == 300))
    );
}

#[test]
fn a_custom_rule_sees_the_operation_the_path_and_the_paired_old_value() {
    let mut new = valid();
    new.docks.rotate_left(1);
    new.docks[0].gate_code = "shut".into();
    let expected = |detail| [format!("docks[0].gate_code: Invalid value: \"shut\": {detail}")];
    assert_eq!(
        messages(depots().create(Object::message(&new))),
        expected("Create of docks[0].gate_code from nothing")
    );
    assert_eq!(
        messages(depots().update(Object::message(&new), Object::message(&valid()))),
        expected("Update of docks[0].gate_code from open"),
    );
}

#[test]
fn a_panicking_rule_becomes_the_only_violation() {
    let depot =
        Depot { bay_count: 101, docks: vec![Dock { id: 1, gate_code: "boom".into() }], ..valid() };
    let expected = "<nil>: Internal error: panic during declarative validation: the rule blew up";
    assert_eq!(messages(depots().create(Object::message(&depot))), [expected]);
}

#[test]
fn mistakes_in_the_setup_are_found_before_any_request() {
    let error = |builder: dv_compiler::ValidatorBuilder| builder.build().unwrap_err().to_string();
    assert!(error(Validator::builder(pack())).contains("depot.v1.Dock.gate_code is tagged"));
    assert!(
        error(builder().custom_field("Depot", "name", |_| {}))
            .contains("Depot.name would never run")
    );
    assert!(error(builder().custom_type("Dock", |_| {})).contains("depot.v1.Dock would never run"));
    assert!(error(builder().custom_field("Dock", "GateCode", |_| {})).contains("two custom rules"));
    assert!(
        error(builder().custom_field("Dock", "gate_cod", |_| {}))
            .contains("did you mean `gate_code`")
    );
    let no_option =
        Validator::builder(pack()).custom_field("Dock", "gate_code", |_| {}).build().unwrap();
    assert!(no_option.for_type("Depot").unwrap_err().to_string().contains("option `Small`"));
}

#[test]
fn options_and_subresources_select_rules() {
    let validator = builder().option("Small", true).build().unwrap();
    let check = |subresource| {
        messages(
            validator
                .for_subresource("Depot", subresource)
                .unwrap()
                .create(Object::message(&valid())),
        )
    };
    assert_eq!(
        check("/status"),
        ["bay_count: Invalid value: 50: must be less than or equal to 10"]
    );
    assert_eq!(
        check("scale"),
        ["<nil>: Internal error: no validation found for *depot.v1.Depot, subresource: /scale"]
    );
}

#[test]
fn proto_rules_are_all_enforced_unless_the_policy_says_otherwise() {
    let rejects = |builder: dv_compiler::ValidatorBuilder, owner: &str| {
        let depot = Depot { owner: owner.into(), ..valid() };
        builder.build().unwrap().for_type("Depot").unwrap().create(Object::message(&depot)).is_err()
    };
    let (breaks_alpha, breaks_beta) = ("none", "a-long-owner");
    assert!(rejects(builder(), breaks_alpha));
    assert!(!rejects(builder().enforce(Lifecycle::Beta), breaks_alpha));
    assert!(rejects(builder().enforce(Lifecycle::Beta), breaks_beta));
    assert!(!rejects(builder().option("DeclarativeValidationBeta", false), breaks_beta));
}

#[test]
fn violations_are_capped_and_say_so() {
    let depots = builder().max_violations(3).build().unwrap().for_type("Depot").unwrap();
    let with_docks =
        |count| Depot { docks: vec![Dock { id: 1, gate_code: String::new() }; count], ..valid() };
    for (docks, truncated) in [(4, false), (5, true), (100_000, true)] {
        let Err(Error::Invalid(found)) = depots.create(Object::message(&with_docks(docks))) else {
            panic!()
        };
        assert_eq!((found.len(), found.is_truncated()), (3, truncated));
        assert_eq!(
            found.to_string().ends_with("and more, past the limit on violations]"),
            truncated
        );
    }
}

#[test]
fn k8s_openapi_objects_are_validated_with_the_built_in_rules() {
    use k8s_openapi::api::core::v1::{ReplicationController, ReplicationControllerSpec};
    let controller = |replicas| {
        let spec = Some(ReplicationControllerSpec { replicas, ..Default::default() });
        ReplicationController { spec, ..Default::default() }
    };
    let check = |validator: Validator, replicas| {
        messages(
            validator
                .for_type("ReplicationController")
                .unwrap()
                .create(Object::value(&controller(replicas))),
        )
    };
    let plain = Validator::new(builtin::release("1.37").unwrap()).unwrap();
    let defaulting =
        Validator::builder(builtin::release("1.37").unwrap()).apply_defaults().build().unwrap();
    assert_eq!(
        check(plain.clone(), Some(-1)),
        ["spec.replicas: Invalid value: -1: must be greater than or equal to 0"],
    );
    assert_eq!(check(plain, None), ["spec.replicas: Required value"]);
    assert_eq!(check(defaulting, None), NONE);
}

#[test]
fn a_custom_rule_is_called_once_for_each_value_whatever_the_verdict() {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let count = |_: &mut dv_compiler::Call<'_, '_>| _ = CALLS.fetch_add(1, Ordering::Relaxed);
    let builder =
        Validator::builder(pack()).option("Small", false).custom_field("Dock", "gate_code", count);
    let depots = builder.build().unwrap().for_type("Depot").unwrap();
    for (owner, is_valid) in [("ops", true), ("a-long-owner", false)] {
        let depot = Depot { owner: owner.into(), ..valid() };
        assert_eq!(depots.create(Object::message(&depot)).is_ok(), is_valid);
        assert_eq!(CALLS.swap(0, Ordering::Relaxed), depot.docks.len());
    }
}
