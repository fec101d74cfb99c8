//! Custom resources: upstream's recorded answers, and what holds beside them.

use dv_compiler::crd::Crd;
use dv_engine::{Input, Scratch};
use dv_fuzz::corpus::{self, Recorded};
use dv_fuzz::crds::{self, CrdSubject, Specimen};
use dv_fuzz::{Answer, Case, Encoded, Mismatch};
use serde_json::{Value, json};

#[test]
fn every_recorded_answer_is_reproduced() {
    let (mut recorded, mut subject) =
        (corpus::read(&crds::folder()).unwrap(), CrdSubject::default());
    assert!(recorded.len() > 100);
    for release in ["1.34", "1.35", "1.36", "1.38"] {
        recorded.extend(corpus::read(&crds::folder().join(release)).unwrap());
    }
    let differs = |Recorded { name, case, answer }| {
        let (expected, actual) =
            (answer.expect("run `dv-fuzz record crds`"), subject.answer(&case));
        let is_right = match name.ends_with("is unchecked") {
            true => matches!(actual, Answer::Unchecked(_)),
            false => crds::is_right(&case, &actual, &expected) == Some(true),
        };
        (!is_right).then(|| format!("{name}\n{}", Mismatch { case, expected, actual }))
    };
    let all: Vec<_> = recorded.into_iter().filter_map(differs).collect();
    assert!(all.is_empty(), "{} mismatches:\n{}", all.len(), all[..all.len().min(10)].concat());
}

/// Asserts that a case is valid, and allocates nothing once it has warmed up.
fn assert_allocates_nothing(case: &Case, name: &str) {
    let (program, mut scratch) = (crds::compile(case).unwrap(), Scratch::default());
    let (new, old) = (Input::Json(&case.object.0), case.old.as_ref());
    let mut run = || {
        let verdict =
            program.validate(&mut scratch, new, old.map(|it| Input::Json(&it.0))).unwrap();
        assert!(
            verdict.violations.is_empty() && verdict.unchecked.is_empty(),
            "{name}: {verdict:?}"
        );
    };
    let [cold, _, _, warm] = [(); 4].map(|()| allocation_counter::measure(&mut run).count_total);
    assert!(cold > 0, "warming up allocates");
    assert_eq!(warm, 0, "{name}");
}

#[test]
fn a_valid_resource_allocates_nothing() {
    for specimen in Specimen::read(None).unwrap() {
        for create in specimen.cases() {
            let update = Case { old: Some(create.object.clone()), ..create.clone() };
            assert_allocates_nothing(&create, &specimen.kind);
            assert_allocates_nothing(&update, &specimen.kind);
        }
    }
}

#[test]
fn common_rules_allocate_nothing() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let bay = json!({
        "type": "object", "required": ["name"],
        "properties": { "name": text, "load": number, "door-code": text },
    });
    let properties = json!({
        "name": text, "note": text, "min": number, "max": number,
        "wait": { "type": "string", "format": "duration" },
        "labels": { "type": "object", "additionalProperties": text },
        "tags": { "type": "array", "items": text, "x-kubernetes-list-type": "set" },
        "bays": {
            "type": "array", "items": bay,
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        },
    });
    let resource = |tags: [&str; 2], bays: [&Value; 2]| {
        let spec = json!({
            "name": "north-1", "min": 1, "max": 5, "wait": "90s", "labels": { "zone": "a" },
            "tags": tags, "bays": bays,
        });
        let metadata = json!({ "name": "n", "resourceVersion": "1" });
        Encoded(json!({ "metadata": metadata, "spec": spec }).to_string().into())
    };
    let east = json!({ "name": "east", "load": 2, "door-code": "7" });
    let west = json!({ "name": "west" });
    for rule in [
        "self.min <= self.max && self.max - self.min < 10 && self.name != ''",
        "has(self.name) && !has(self.note) && has(self.bays[0].door__dash__code)",
        "size(self.name) == 7 && self.bays.size() == 2 && size(self.labels) == 1",
        "self.bays.all(a, self.bays.exists_one(b, a.name == b.name))",
        "self.bays.exists(bay, bay.load > 5 || bay.name == 'west')",
        "self.bays.filter(bay, has(bay.load)).size() == 1",
        "self.bays.map(bay, bay.name + '!') == ['east!', 'west!']",
        "self.labels.all(key, key.matches('^[a-z]+$') && self.labels[key] in ['a', 'b'])",
        "self.name.startsWith('north') && self.name.endsWith('1') && self.name.contains('-')",
        "self.name.split('-')[0] == 'north' && !isIP(self.name) && 'cold' in self.tags",
        "self.?note.orValue('none') == 'none' && self.wait > duration('1m')",
        "self.name == oldSelf.name",
        "self == oldSelf",
    ] {
        let rules = json!([{ "rule": rule }]);
        let spec = json!({ "type": "object", "properties": properties, "x-kubernetes-validations": rules });
        let case = Case {
            ty: json!({ "type": "object", "properties": { "spec": spec } }).to_string(),
            object: resource(["cold", "dry"], [&east, &west]),
            old: Some(resource(["dry", "cold"], [&west, &east])),
            ..Case::default()
        };
        assert_allocates_nothing(&case, rule);
        // The rule does run, for its opposite fails.
        let opposite = Case { ty: case.ty.replace(rule, &format!("!({rule})")), ..case };
        assert_eq!(CrdSubject::default().answer(&opposite).errors().len(), 1, "{rule}");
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
        "self.all(a, self.all(b, b >= 0)) || true",
        &format!("{}true{}", "(true || ".repeat(5000), ")".repeat(5000)),
        &format!("0{} > 0", " + 1".repeat(20_000)),
        &format!("self{} > 0", "[0]".repeat(30_000)),
    ] {
        let rules = json!([{ "rule": rule }]);
        let schema = json!({ "type": "array", "items": { "type": "integer" }, "x-kubernetes-validations": rules });
        let answer = answer(schema, (0..2000).collect());
        assert!(matches!(&answer, Answer::Unchecked(_)), "{rule}: {answer:?}");
    }
}

#[test]
fn a_rule_that_can_see_the_order_of_a_map_is_unchecked() {
    let answer = |rule: &str| {
        let (values, rules) = (json!({ "type": "integer" }), json!([{ "rule": rule }]));
        let schema = json!({ "type": "object", "additionalProperties": values, "x-kubernetes-validations": rules });
        answer(schema, json!({ "a": 1, "b": 2, "c": 3 }))
    };
    for rule in [
        "self.map(k, k) == ['a', 'b', 'c']",
        "self.filter(k, k != 'b')[0] == 'a'",
        "self.map(k, k).map(k, k + k).join() == 'aabbcc'",
        "self.transformList(k, v, v).isSorted()",
        "self.map(k, self[k]).all(i, v, v == i + 1)",
        "self.map(k, k).transformList(i, k, k + string(i)).exists(it, it == 'a0')",
        "self.map(k, k).sortBy(k, 0)[0] == 'a'",
        "[self.map(k, k)] == [['a', 'b', 'c']]",
        "self.map(k, k) in [['a', 'b', 'c']]",
        "self.map(k, double(self[k]) / 10.0).sum() > 0.6",
        "self.map(k, [-1, 1, 9223372036854775807][self[k] - 1]).sum() > 0",
        "{'a': 1, 'b': 2}.map(k, k)[0] == 'a'",
    ] {
        let answer = answer(rule);
        assert!(matches!(&answer, Answer::Unchecked(why) if why.contains("random")), "{rule}");
    }
    for rule in [
        "self.filter(k, k != 'b').size() == 2",
        "self.filter(k, k == 'b')[0] == 'b'",
        "self.filter(k, k != 'b') != []",
        "self.map(k, k).sort() == ['a', 'b', 'c']",
        "self.filter(k, k != 'b').map(k, self[k]).sum() == 4",
        "self.map(k, self[k]).all(v, v > 0)",
        "'b' in (size(self) > 0 ? self.map(k, k) + ['d'] : []).distinct()",
        "sets.equivalent(self.map(k, k), ['c', 'b', 'a'])",
    ] {
        assert!(matches!(answer(rule), Answer::Errors(errors) if errors.is_empty()), "{rule}");
    }
}

/// Go stops at either member, so a server finds the objects unequal or fails to compare them.
#[test]
fn objects_with_a_difference_and_an_error_are_unchecked() {
    for [text, list] in [["a", "b"], ["b", "a"]] {
        let lists = json!({ "type": "array", "nullable": true, "items": { "type": "integer" } });
        let properties =
            json!({ text: { "type": "string" }, list: { "type": "array", "items": lists } });
        let items = json!({ "type": "object", "properties": properties });
        let rules = json!([{ "rule": "self[0] != self[1]" }]);
        let schema = json!({ "type": "array", "items": items, "x-kubernetes-validations": rules });
        let spec = json!([{ text: "x", list: [[1]] }, { text: "y", list: [null] }]);
        assert!(matches!(answer(schema, spec), Answer::Unchecked(why) if why.contains("random")));
    }
}

#[test]
fn a_rule_at_the_limit_of_nesting_fits_the_stack() {
    let rule = (0..90).fold("true".to_owned(), |rule, _| format!("self.all(a, {rule})"));
    let rules = json!([{ "rule": rule }]);
    let schema = json!({ "type": "array", "items": { "type": "integer" }, "x-kubernetes-validations": rules });
    assert!(matches!(answer(schema, json!([1])), Answer::Errors(errors) if errors.is_empty()));
}

#[test]
fn one_object_may_compile_only_so_many_patterns() {
    let rules = json!([{ "rule": "self.all(pattern, !''.matches(pattern))" }]);
    let schema = json!({ "type": "array", "items": { "type": "string" }, "x-kubernetes-validations": rules });
    let answer = |count| answer(schema.clone(), (0..count).map(|n: u32| n.to_string()).collect());
    assert!(matches!(answer(2100), Answer::Unchecked(why) if why.contains("16 MiB")));
    assert!(matches!(answer(100), Answer::Errors(errors) if errors.is_empty()));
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
