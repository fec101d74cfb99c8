//! Properties that hold for any object of the built-in kinds and of the corpus's types.

use std::cell::RefCell;
use std::path::Path;

use dv_fuzz::{Answer, Case, Choices, Draft, Encoding, Manner, Mismatch, Subject, Suite};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::corpus_packs;

/// Checks that `law` gives a case and the answer that dv gives to it.
fn holds(law: impl Fn(&Draft<'_>, &mut Subject, &mut Choices<'_>) -> (Case, Answer)) {
    let config = Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    // In `findings`, a root's own tags never ratchet and JSON cannot spell an empty embedded pointer.
    // In `protos`, unknown fields count towards equality.
    let is_odd = |folder: &Path| folder.ends_with("findings") || folder.ends_with("protos");
    let ordinary = corpus_packs().into_iter().filter(|(folder, _)| !is_odd(folder));
    for (_, pack) in ordinary {
        let (suite, subject) = (Suite::new(&pack), RefCell::new(Subject::new(pack)));
        let outcome = TestRunner::new(config.clone()).run(
            &prop::collection::vec(any::<u8>(), 256),
            |bytes| {
                let (choices, subject) = (&mut Choices::new(&bytes), &mut *subject.borrow_mut());
                let (case, expected) =
                    law(&suite.draw(Manner::Portable, choices), subject, choices);
                let actual = subject.answer(&case);
                let is_judged = matches!(actual, Answer::Errors(_));
                prop_assert!(
                    is_judged && actual.agrees_with(&expected),
                    "{}",
                    Mismatch { case, expected, actual }
                );
                Ok(())
            },
        );
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[test]
fn protobuf_and_json_get_the_same_answer() {
    holds(|draft, subject, choices| {
        let in_json = subject.answer(&draft.encode(Encoding::Json, choices));
        (draft.encode(Encoding::Protobuf, choices), in_json)
    });
}

#[test]
fn an_update_that_changes_only_the_spelling_tolerates_every_error() {
    holds(|draft, subject, choices| {
        let mut spell =
            || draft.encode(choices.pick(&[Encoding::Json, Encoding::Protobuf]), choices);
        let (case, old) = (spell(), spell().object);
        // A subresource that the type does not serve is the one error that is not about the object.
        let mut errors = subject.answer(&Case { old: None, ..case.clone() }).errors().to_vec();
        errors.retain(|error| error.body.contains("no validation found"));
        (Case { old: Some(old), ..case }, Answer::Errors(errors))
    });
}
