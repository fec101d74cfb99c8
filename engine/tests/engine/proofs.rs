//! The proof against the long way, on objects that are nearly valid and nearly well formed.

use dv_engine::{Input, Operation, Scratch};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::depot::{delimited, lines, program};

pub(crate) fn depot() -> impl Strategy<Value = Vec<u8>> {
    let text = || select(&["", "a", "b", "ab", "abc", "root", "éééé", "ééééé"][..]);
    let dock = || {
        let field = (1..3u8, text()).prop_map(|(number, text)| delimited(number, text));
        prop::collection::vec(field, 0..3).prop_map(|fields| fields.concat())
    };
    let field = prop_oneof![
        4 => text().prop_map(|name| delimited(1, name)),
        2 => (0..12u8).prop_map(|bays| vec![2 << 3, bays]),
        4 => dock().prop_map(|dock| delimited(3, dock)),
        2 => dock().prop_map(|dock| delimited(4, dock)),
        1 => prop::collection::vec(any::<u8>(), 1..3),
    ];
    prop::collection::vec(field, 0..6).prop_map(|fields| fields.concat())
}

#[test]
fn both_paths_give_one_verdict() {
    let (program, proven) = (program(Operation::Create), std::cell::Cell::new(0));
    let config = Config { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let compare = |depot: Vec<u8>| {
        let (input, mut scratch) = (Input::Protobuf(&depot), Scratch::default());
        let arena = scratch.reset();
        let (short, long) =
            (program.validate_in(arena, input, None), program.diagnose(arena, input, None));
        proven.set(proven.get() + u32::from(short.as_ref().is_ok_and(|it| it.object.is_proven())));
        let [short, long] = [short, long].map(|verdict| {
            verdict.map(|it| (lines(&it), it.object.view().to_json())).map_err(|it| it.to_string())
        });
        prop_assert_eq!(short, long);
        Ok(())
    };
    TestRunner::new(config).run(&depot(), compare).unwrap();
    assert!(proven.get() > 100, "only {} objects took the short path", proven.get());
}
