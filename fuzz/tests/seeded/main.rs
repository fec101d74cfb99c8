//! A short pass of each fuzz target, and the snapshots of `corpus/` against the reference.

mod snapshots;

use dv_compiler::builtin;
use dv_fuzz::targets::{self, NAMES};

const WITHOUT_GO: &[&str] = &["encodings", "tags", "packs", "bbolt"];

fn assert_agreement(name: &str, cases: u64) {
    let tally = targets::run(targets::target(name, 0).unwrap(), cases, 0).unwrap();
    println!("{name}: {tally}");
    assert!(tally.mismatches.is_empty());
    // A generator that has stopped reaching the rules, or the decoder's refusals, agrees on anything.
    let faulty = tally.invalid + tally.refused;
    assert!(faulty > tally.cases / 10 && faulty < tally.cases);
}

#[test]
fn the_targets_that_need_no_reference_find_nothing() {
    WITHOUT_GO.iter().for_each(|name| assert_agreement(name, 300));
}

#[test]
#[ignore = "needs Go"]
fn dv_agrees_with_upstream() {
    let names = NAMES.iter().filter(|name| !WITHOUT_GO.contains(name));
    names.for_each(|name| assert_agreement(name, 10_000));
}

#[test]
#[ignore = "needs Go"]
fn a_bound_that_is_off_by_one_is_caught() {
    let mut broken = builtin::newest();
    let meta = broken.types.get_mut("k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta").unwrap();
    let generation = meta.fields.iter_mut().find(|field| field.json == "generation").unwrap();
    for tag in &mut generation.tags {
        tag.text = tag.text.replace("minimum=0", "minimum=-1");
    }
    let tally = targets::run(targets::builtin_against(broken).unwrap(), 3000, 0).unwrap();
    assert!(!tally.mismatches.is_empty());
    for mismatch in &tally.mismatches {
        assert!(mismatch.to_string().contains("generation"), "{mismatch}");
    }
}
