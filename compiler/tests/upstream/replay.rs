//! Replays the answers that `cargo run -p dv-fuzz record` took from upstream.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dv_compiler::{Pack, tags};
use dv_fuzz::corpus::{self, Recorded};
use dv_fuzz::{Mismatch, Subject};

use crate::corpus_packs;

fn mismatches(folder: &Path, pack: Pack) -> Vec<String> {
    let (recorded, mut subject) = (corpus::read(folder).unwrap(), Subject::new(pack));
    assert!(!recorded.is_empty(), "{} has no cases", folder.display());
    let differs = |Recorded { name, case, answer }| {
        let (expected, actual) =
            (answer.expect("run `cargo run -p dv-fuzz record`"), subject.answer(&case));
        (!actual.agrees_with(&expected))
            .then(|| format!("{name}\n{}", Mismatch { case, expected, actual }))
    };
    recorded.into_iter().filter_map(differs).collect()
}

#[test]
fn every_recorded_answer_is_reproduced() {
    let all: Vec<_> =
        corpus_packs().into_iter().flat_map(|(folder, pack)| mismatches(&folder, pack)).collect();
    assert!(all.is_empty(), "{} mismatches:\n{}", all.len(), all[..all.len().min(10)].concat());
}

#[test]
fn the_corpus_uses_every_tag_and_format() {
    let source =
        |folder: PathBuf| std::fs::read_to_string(folder.join("doc.go")).unwrap_or_default();
    let sources: String = corpus::schema_folders().unwrap().into_iter().map(source).collect();
    let words: BTreeSet<_> = sources.split(['+', ':', '(', '=', '\n']).collect();
    let names = tags::ALL.iter().map(|tag| tag.name).chain(tags::FORMATS.iter().map(|f| f.name));
    // Only built-in kinds have custom rules, and `validateError` never compiles.
    // `eq` and the format are newer than the generator that the corpus is checked against.
    let unused: Vec<_> = names.filter(|name| !words.contains(name)).collect();
    assert_eq!(unused, ["customValidation", "eq", "validateError", "k8s-condition-reason"]);
}

/// The comparison is only worth running if it catches a broken rule.
#[test]
fn dropping_any_rule_from_a_field_is_caught() {
    let never_fail = ["optional", "listType=atomic", "validateTrue", "+default"];
    let can_fail = |tag: &str| !never_fail.iter().any(|quiet| tag.contains(quiet));
    let mut unnoticed = Vec::new();
    for folder in corpus::schema_folders().unwrap() {
        let pack = Pack::from_source(&folder).unwrap();
        for (name, def) in &pack.types {
            for (at, field) in def.fields.iter().enumerate() {
                let tags = field.tags.iter().enumerate();
                for (position, tag) in tags.filter(|(_, tag)| can_fail(&tag.text)) {
                    let mut broken = pack.clone();
                    broken.types.get_mut(name).unwrap().fields[at].tags.remove(position);
                    // Only upstream needs this one, to get past a type that it refuses.
                    let is_for_upstream = name == "protos.WellKnown" && tag.text.contains("opaque");
                    if !is_for_upstream && mismatches(&folder, broken).is_empty() {
                        unnoticed.push(format!("{name}.{} {}", field.name, tag.text));
                    }
                }
            }
        }
    }
    assert_eq!(unnoticed, [""; 0]);
}
