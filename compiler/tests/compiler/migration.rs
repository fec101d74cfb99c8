//! The migration lifecycle, case by case as upstream's `ValidateDeclarativelyWithMigrationChecks` has it.

use dv_compiler::migration::{Handwritten, Metrics, Migration};
use dv_compiler::{BadValue, Fault, Object, ValidatorBuilder, Violation, ViolationKind};
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;

use crate::depot::{Depot, Dock, PROTO, builder, builder_of, messages, valid};

const BETA_ERROR: &str = "owner: Too long: may not be more than 8 characters";

/// The response's messages, and the counters that are not zero.
fn run(
    builder: ValidatorBuilder,
    configure: impl Fn(Migration) -> Migration,
    depot: &Depot,
    handwritten: Vec<Handwritten>,
) -> (Vec<String>, Vec<String>) {
    let mut registry = Registry::default();
    let depots = builder.build().unwrap().for_subresource("Depot", "/status").unwrap();
    let migration = configure(Migration::new(depots, &Metrics::register(&mut registry)));
    let response = messages(migration.create(Object::message(depot), handwritten));
    let mut text = String::new();
    encode(&mut text, &registry).unwrap();
    let counted = text.lines().filter(|line| !line.starts_with('#') && !line.ends_with(" 0"));
    (response, counted.map(Into::into).collect())
}

fn mismatches(count: usize) -> Vec<String> {
    let prefix = "apiserver_validation_declarative_validation";
    let label = "{validation_identifier=\"depot_status_create\"}";
    let lines = [
        format!("{prefix}_mismatch_total {count}"),
        format!("{prefix}_parity_discrepancies_total{label} {count}"),
    ];
    lines.into_iter().filter(|_| count > 0).collect()
}

fn owned_by(owner: &str) -> Depot {
    Depot { owner: owner.into(), ..valid() }
}

fn too_long(field: &str) -> Violation {
    Fault::new(ViolationKind::TooLong, "by hand").origin("maxLength").at(field)
}

fn strings(messages: &[&str]) -> Vec<String> {
    messages.iter().map(|&message| message.into()).collect()
}

#[test]
fn an_alpha_rule_is_compared_but_the_handwritten_error_stands() {
    let by_hand = Fault::invalid(BadValue::Omitted, "by hand").origin("neq").at("owner");
    let run = |errors| run(builder(), |m| m, &owned_by("none"), errors);
    assert_eq!(
        run(vec![Handwritten::covered(by_hand)]),
        (strings(&["owner: Invalid value: by hand"]), mismatches(0))
    );
    assert_eq!(run(Vec::new()), (Vec::new(), mismatches(1)));
}

#[test]
fn a_beta_rule_replaces_the_errors_it_covers_while_its_gate_is_on() {
    let run = |builder, error| run(builder, |m| m, &owned_by("a-long-owner"), vec![error]);
    let covered = || Handwritten::covered(too_long("owner"));
    assert_eq!(run(builder(), covered()), (strings(&[BETA_ERROR]), mismatches(0)));
    assert_eq!(
        run(builder().option("DeclarativeValidationBeta", false), covered()),
        (strings(&["owner: Too long: by hand"]), mismatches(0)),
    );
    assert_eq!(
        run(builder(), Handwritten::new(too_long("owner"))),
        (strings(&["owner: Too long: by hand", BETA_ERROR]), mismatches(1)),
    );
}

#[test]
fn a_covered_error_that_no_rule_finds_is_kept_and_counted_once() {
    let errors = vec![Handwritten::covered(too_long("owner")); 2];
    assert_eq!(
        run(builder(), |m| m, &valid(), errors),
        (strings(&["owner: Too long: by hand"; 2]), mismatches(1))
    );
}

#[test]
fn repeated_errors_of_an_update_are_kept_and_counted() {
    let mut registry = Registry::default();
    let depots = builder().build().unwrap().for_type("Depot").unwrap();
    let migration = Migration::new(depots, &Metrics::register(&mut registry));
    let (depot, errors) = (valid(), vec![Handwritten::new(too_long("name")); 3]);
    let response = migration.update(Object::message(&depot), Object::message(&depot), errors);
    assert_eq!(messages(response).len(), 3);
    let mut text = String::new();
    encode(&mut text, &registry).unwrap();
    assert!(text.contains("\napiserver_validation_duplicate_validation_error_total 2\n"), "{text}");
}

#[test]
fn unprefixed_rules_are_not_compared() {
    let (response, counted) =
        run(builder(), |m| m, &Depot { name: String::new(), ..valid() }, Vec::new());
    assert_eq!((response, counted), (strings(&["name: Required value"]), mismatches(0)));
}

#[test]
fn the_main_gate_governs_only_reporting_and_takeover_nothing() {
    let run = |gate, value| {
        run(builder().option(gate, value), |m| m, &owned_by("a-long-owner"), Vec::new())
    };
    assert_eq!(run("DeclarativeValidation", false), (strings(&[BETA_ERROR]), mismatches(0)));
    assert_eq!(run("DeclarativeValidationTakeover", true), (strings(&[BETA_ERROR]), mismatches(1)));
}

#[test]
fn paths_can_be_normalized_before_they_are_compared() {
    let errors = || vec![Handwritten::covered(too_long("spec.owner"))];
    let normalized = |m: Migration| m.normalize_paths(|path| Some(format!("spec.{path}")));
    assert_eq!(run(builder(), |m| m, &owned_by("a-long-owner"), errors()).1, mismatches(2));
    assert_eq!(
        run(builder(), normalized, &owned_by("a-long-owner"), errors()),
        (strings(&[BETA_ERROR]), mismatches(0))
    );
}

#[test]
fn a_panic_is_counted_and_answered_beside_the_handwritten_errors() {
    let depot = Depot { docks: vec![Dock { id: 1, gate_code: "boom".into() }], ..valid() };
    let (response, counted) =
        run(builder(), |m| m, &depot, vec![Handwritten::new(too_long("name"))]);
    let panic = "<nil>: Internal error: panic during declarative validation: the rule blew up";
    assert_eq!(response, ["name: Too long: by hand", panic]);
    assert_eq!(
        counted,
        [
            "apiserver_validation_declarative_validation_panic_total 1",
            "apiserver_validation_declarative_validation_panics_total{validation_identifier=\"depot_status_create\"} 1",
        ],
    );
}

#[test]
fn a_short_circuit_can_stand_for_the_errors_beneath_it() {
    let tag = "// +k8s:alpha(since: \"0.0\")=+k8s:maxItems=1\n  repeated Dock";
    let limited = || builder_of(&PROTO.replace("repeated Dock", tag));
    let depot =
        Depot { docks: [1, 2].map(|id| Dock { id, gate_code: String::new() }).into(), ..valid() };
    let too_many = Fault::new(ViolationKind::TooMany, "by hand").origin("maxItems").at("docks");
    let errors =
        || [too_many.clone(), too_long("docks[1].gate_code")].map(Handwritten::covered).into();
    assert_eq!(run(limited(), |m| m, &depot, errors()).1, mismatches(1));
    assert_eq!(
        run(limited(), Migration::match_beneath_short_circuits, &depot, errors()).1,
        mismatches(0)
    );
}
