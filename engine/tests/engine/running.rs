//! The order in which steps run, and what an update passes over.

use dv_engine::{Input, Operation, Scratch};

use crate::depot::{lines, on_create, program};

fn json(text: &str) -> Input<'_> {
    Input::Json(text.as_bytes())
}

#[test]
fn a_failed_gate_stops_the_rest_of_its_own_block_only() {
    assert_eq!(on_create(json(r#"{"name": "root"}"#)), ["name: reserved"]);
    assert_eq!(on_create(json(r#"{"name": "rooted", "bays": 10}"#)), ["name: long", "bays: many"]);
}

#[test]
fn a_field_that_is_absent_or_zero_takes_the_block_for_unset() {
    for unset in ["{}", r#"{"name": ""}"#, r#"{"name": null}"#] {
        assert_eq!(on_create(json(unset)), ["name: missing"], "{unset}");
    }
}

#[test]
fn repeats_are_found_in_short_lists_and_in_those_that_are_hashed() {
    for len in [2, 12, 13, 90] {
        let docks: Vec<_> = (1..len).chain([1]).map(|id| format!(r#"{{"id": "{id}"}}"#)).collect();
        let depot = format!(r#"{{"name": "a", "docks": [{}]}}"#, docks.join(","));
        assert_eq!(on_create(json(&depot)), [format!("docks[{}]: repeated", len - 1)]);
    }
}

#[test]
fn an_update_judges_only_what_it_changes_and_pairs_items_by_key() {
    let old = r#"{"name": "rooted", "docks": [{"id": "old"}, {"id": "a"}]}"#;
    let new = r#"{"name": "rooted", "docks": [{"id": "new"}, {"id": "old", "note": "moved"}]}"#;
    let (program, mut scratch) = (program(Operation::Update), Scratch::default());
    let verdict = program.validate(&mut scratch, json(new), Some(json(old))).unwrap();
    assert_eq!(lines(&verdict), ["docks[0].id: long"]);
}

#[test]
fn violations_past_the_limit_are_dropped_and_the_verdict_says_so() {
    let depot = json(r#"{"bays": 10, "main": {"id": "long"}}"#);
    for (limit, is_truncated) in [(2, true), (3, false)] {
        let (program, mut scratch) =
            (program(Operation::Create).with_limit(limit), Scratch::default());
        let verdict = program.validate(&mut scratch, depot, None).unwrap();
        assert_eq!((verdict.violations.len(), verdict.truncated), (limit, is_truncated));
    }
}
