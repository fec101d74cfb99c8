//! Custom resources: random CRDs and objects, for dv and for `k8s.io/apiextensions-apiserver`.
//!
//! A case's type is an `openAPIV3Schema` in JSON, and its options are those that
//! `reference/crds/main.go` lists. An option such as `1.36` names a release other than the default.

mod cbor;
mod rules;
mod schemas;
mod specimens;
mod strings;
mod subject;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use dv_compiler::crd::CrdConfig;
use serde_json::{Value, json};

pub use self::specimens::Specimen;
pub use self::subject::{CrdSubject, compile, is_right};
use crate::choices::each;
use crate::corpus;
use crate::reference::Reference;
use crate::targets::{Tally, Target};
use crate::{Case, Choices, Encoded, repository, seeded_bytes};

/// The bytes of choices that the recorded cases are picked from, a CRD at a time.
const EFFORT: (u64, usize) = (6000, 300);
const LARGEST_RECORDED: usize = 700;

/// Enough for one CRD and a dozen or two cases. More cases would seldom try anything new.
const BYTES_PER_CRD: usize = 512;

/// The `crds` target. Each input is some CRDs, each with as many cases as its bytes last for.
pub(crate) fn target() -> Result<Target> {
    let (mut reference, mut subject) = (Reference::crds()?, CrdSubject::default());
    let release = other_release(&reference).map(|release| (release, true));
    Ok(Box::new(move |bytes, tally: &mut Tally| {
        let mut cases: Vec<_> = bytes.chunks(BYTES_PER_CRD).flat_map(draw).collect();
        cases.iter_mut().for_each(|case| case.options.extend(release.clone()));
        for (expected, case) in reference.ask(&cases)?.into_iter().zip(cases) {
            let actual = subject.answer(&case);
            match is_right(&case, &actual, &expected) {
                None => tally.unjudged += 1,
                Some(is_right) => tally.record(case, &expected, actual, is_right),
            }
        }
        Ok(())
    }))
}

/// The oracle's release, such as `1.36`, unless that is the one that dv follows by default.
fn other_release(reference: &Reference) -> Option<String> {
    let default = format!("1.{}", CrdConfig::default().minor);
    reference.types.first().filter(|release| **release != default).cloned()
}

fn draw(bytes: &[u8]) -> Vec<Case> {
    let (for_crd, for_objects) = bytes.split_at(bytes.len().min(256));
    let choices = &mut Choices::new(for_crd);
    let in_root = |spec| json!({ "type": "object", "properties": { "spec": spec } });
    let alone = |schema: &Value, object| Case {
        ty: schema.to_string(),
        object: Encoded(object),
        ..Case::default()
    };
    match choices.below(16) {
        0..=7 => structured(&schemas::root(false, choices), choices, for_objects),
        8..=12 => structured(&schemas::root(true, choices), choices, for_objects),
        13 | 14 => {
            let (schema, samples) = strings::schema(choices);
            let schema = in_root(schema);
            each(for_objects, |choices| {
                alone(&schema, resource(json!({ "spec": strings::near(samples, choices) })).0)
            })
        }
        _ => {
            // No value is in this enum, so the message shows what was decoded.
            let schema = in_root(json!({
                "x-kubernetes-preserve-unknown-fields": true, "nullable": true, "enum": [{ "no": 0 }],
            }));
            each(for_objects, |choices| alone(&schema, cbor::resource(choices)))
        }
    }
}

/// Creates and updates under a whole schema.
fn structured(schema: &Value, choices: &mut Choices<'_>, bytes: &[u8]) -> Vec<Case> {
    let odds = [("stored", 2), ("status", 3), ("scale", 8), ("legacy", 16)];
    let chosen = odds.into_iter().filter(|&(_, odds)| choices.one_in(odds));
    let options: BTreeMap<_, _> = chosen.map(|(name, _)| (name.to_owned(), true)).collect();
    // Upstream garbles the paths into a status that is a list.
    let serves_status = options.contains_key("status")
        && !options.contains_key("stored")
        && schema["properties"]["status"]["type"] != "array";
    let ty = schema.to_string();
    each(bytes, |choices| {
        let object = values::draw(schema, choices);
        let old = choices.one_in(2).then(|| values::edited(&object, schema, choices));
        let is_status = serves_status && old.is_some() && choices.one_in(2);
        let object = match choices.below(8) {
            0 => with_repeats(object, schema, choices),
            1 if old.is_none() => with_odd_metadata(object, choices),
            _ => resource(object),
        };
        Case {
            ty: ty.clone(),
            object,
            old: old.map(resource),
            subresource: if is_status { "/status".into() } else { String::new() },
            options: options.clone(),
            ..Case::default()
        }
    })
}

/// The members of `content`, with the type and metadata that every resource needs.
fn resource(content: Value) -> Encoded {
    Encoded(complete(content).to_string().into())
}

fn with_repeats(content: Value, schema: &Value, choices: &mut Choices<'_>) -> Encoded {
    Encoded(values::spelled_with_repeats(&complete(content), schema, choices).into())
}

fn with_odd_metadata(content: Value, choices: &mut Choices<'_>) -> Encoded {
    let odd = [
        ("name", json!("A")),
        ("name", json!("")),
        ("labels", json!({ "a b": "c" })),
        ("labels", json!({ "a": "b" })),
        ("finalizers", json!(["-"])),
    ];
    let (mut object, (name, value)) = (complete(content), &odd[choices.below(odd.len())]);
    object["metadata"][name] = value.clone();
    Encoded(object.to_string().into())
}

fn complete(content: Value) -> Value {
    let mut object = if content.is_object() { content } else { json!({}) };
    object["apiVersion"] = "a.b/v1".into();
    object["kind"] = "K".into();
    object["metadata"] = json!({ "name": "n", "resourceVersion": "1" });
    object
}

/// The folder of the recorded cases.
pub fn folder() -> PathBuf {
    repository().join("corpus/crds")
}

/// Records upstream's answers to the named cases, and to the smallest drawn case for each pair of a
/// word in a schema and an outcome. Another release has only named cases, in a folder of its own.
pub fn record() -> Result<()> {
    let (mut reference, mut subject) = (Reference::crds()?, CrdSubject::default());
    if let Some(release) = other_release(&reference) {
        return corpus::rewrite(&folder().join(release), Vec::new(), &mut reference);
    }
    let mut smallest = BTreeMap::<_, (usize, Case)>::new();
    for seed in 0..EFFORT.0 {
        let cases = draw(&seeded_bytes(seed, EFFORT.1));
        let size = |case: &Case| {
            case.ty.len() + case.object.0.len() + case.old.as_ref().map_or(0, |old| old.0.len())
        };
        let cases: Vec<_> =
            cases.into_iter().filter(|case| size(case) < LARGEST_RECORDED).collect();
        for (answer, case) in reference.ask(&cases)?.iter().zip(cases) {
            if is_right(&case, &subject.answer(&case), answer).is_none() {
                continue;
            }
            let outcome = answer.errors().iter().map(|error| error.ty.clone()).min();
            let words = case.ty.split(|c: char| !c.is_ascii_alphanumeric());
            for word in words.filter(|word| word.len() > 2 && word.starts_with(char::is_alphabetic))
            {
                let best = smallest.entry((word.to_owned(), outcome.clone()));
                let best = best.or_insert_with(|| (usize::MAX, Case::default()));
                if size(&case) < best.0 {
                    *best = (size(&case), case.clone());
                }
            }
        }
    }
    let mut seen = BTreeSet::new();
    let drawn = smallest
        .into_values()
        .map(|(_, case)| case)
        .filter(|case| seen.insert(format!("{case:?}")));
    corpus::rewrite(&folder(), drawn.collect(), &mut reference)
}
