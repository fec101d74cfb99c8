//! Custom resources: upstream's recorded answers, and what holds beside them.

use dv_compiler::crd::Crd;
use dv_engine::{Input, Scratch};
use dv_fuzz::corpus::{self, Recorded};
use dv_fuzz::crds::{self, CrdSubject, Specimen};
use dv_fuzz::{Answer, Case, Encoded, Mismatch};
use serde_json::{Value, json};

#[test]
fn every_recorded_answer_is_reproduced() {
    let (recorded, mut subject) = (corpus::read(&crds::folder()).unwrap(), CrdSubject::default());
    assert!(recorded.len() > 100);
    let differs = |Recorded { name, case, answer }| {
        let (expected, actual) =
            (answer.expect("run `dv-fuzz record crds`"), subject.answer(&case));
        let wanted = (!name.ends_with("is unchecked")).then_some(true);
        (crds::is_right(&case, &actual, &expected) != wanted)
            .then(|| format!("{name}\n{}", Mismatch { case, expected, actual }))
    };
    let all: Vec<_> = recorded.into_iter().filter_map(differs).collect();
    assert!(all.is_empty(), "{} mismatches:\n{}", all.len(), all[..all.len().min(10)].concat());
}

#[test]
fn a_valid_resource_allocates_nothing_without_cel() {
    for specimen in Specimen::read(None).unwrap() {
        for create in specimen.without_rules().cases() {
            let update = Case { old: Some(create.object.clone()), ..create.clone() };
            for case in [create, update] {
                let (program, mut scratch) = (crds::compile(&case).unwrap(), Scratch::default());
                let mut allocations = || {
                    let (new, old) = (Input::Json(&case.object.0), case.old.as_ref());
                    let run = || {
                        let verdict =
                            program.validate(&mut scratch, new, old.map(|_| new)).unwrap();
                        assert!(verdict.violations.is_empty() && verdict.unchecked.is_empty());
                    };
                    allocation_counter::measure(run).count_total
                };
                let [cold, _, _, warm] = [(); 4].map(|()| allocations());
                assert!(cold > 0, "warming up allocates");
                assert_eq!(warm, 0, "{}", specimen.kind);
            }
        }
    }
}

fn answer(schema: Value, spec: Value) -> Answer {
    let ty = json!({ "type": "object", "properties": { "spec": schema } }).to_string();
    let object = json!({ "metadata": { "name": "n" }, "spec": spec }).to_string();
    CrdSubject::default().answer(&Case { ty, object: Encoded(object.into()), ..Case::default() })
}

#[test]
fn a_rule_past_the_limits_of_cost_or_nesting_is_unchecked() {
    let doubled = (0..30).fold("['x']".to_owned(), |rule, _| format!("{rule}.map(s, s + s)"));
    for rule in [
        "self.all(a, self.all(b, a + b >= 0))",
        "self.all(a, a in self)",
        "sets.equivalent(self, self)",
        "self.all(a, lists.range(100000).size() > 0)",
        &format!("{doubled}.size() > 0"),
        &format!("[1]{}.size() > 0", ".map(x, [x, x])".repeat(30)),
        &format!("{}true{}", "(".repeat(5000), ")".repeat(5000)),
    ] {
        let rules = json!([{ "rule": rule }]);
        let schema = json!({ "type": "array", "items": { "type": "integer" }, "x-kubernetes-validations": rules });
        let answer = answer(schema, (0..2000).collect());
        assert!(matches!(&answer, Answer::Unchecked(_)), "{rule}: {answer:?}");
    }
}

/// With each alternative run twice, this would take 2^40 steps.
#[test]
fn nested_junctors_take_polynomial_time() {
    let nested = (0..40).fold(json!({ "maximum": 0 }), |inner, _| json!({ "anyOf": [inner] }));
    assert_eq!(answer(nested, json!(1)).errors().len(), 2);
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_known_without_an_object() {
    for (rule, obstacle) in [
        ("self.bays.all(bay, has(bay.open)) && self.metadata.name != ''", None),
        ("self.isPrime()", Some("dv has no function isPrime")),
        ("self >", Some("it cannot be parsed")),
        ("other > 0", Some("dv knows no other")),
        ("has(self.docks)", Some("its schema has no field docks")),
        ("self.bays.all(i, bay, bay.?shut.hasValue())", Some("its schema has no field shut")),
    ] {
        let bay = json!({ "type": "object", "properties": { "open": { "type": "boolean" } } });
        let schema = json!({ "openAPIV3Schema": {
            "type": "object",
            "properties": { "bays": { "type": "array", "items": bay } },
            "x-kubernetes-validations": [{ "rule": rule }],
        } });
        let spec = json!({ "group": "a.b", "names": { "kind": "K" }, "version": "v1", "validation": schema });
        let crd = json!({ "metadata": { "name": "ks.a.b" }, "spec": spec }).to_string();
        let rules = Crd::from_json(crd.as_bytes()).unwrap().versions[0].rules().unwrap();
        assert_eq!(rules[0].obstacle.as_deref(), obstacle, "{rule}");
    }
}
