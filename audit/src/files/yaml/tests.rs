use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use super::{Writer, simple};

/// Numbers keep their text apart: `1` fits an integer field and `1.0` does not.
#[test]
fn reads_as_kubectl_does() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/yaml/cases.jsonl");
    let mut differences = Vec::new();
    for case in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(case).unwrap();
        let ours = crate::objects_in(case["text"].as_str().unwrap().as_bytes())
            .map(|(objects, _)| Value::from(objects))
            .ok();
        if ours.as_ref() != case.get("objects") {
            differences.push(format!("{case}: {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

const PLAIN_KEYS: &[&str] =
    &["a:", "b:", "c.d/e:", "- a:", "- ", "\"q\":", "'s':", "on:", "items:"];
const ODD_KEYS: &[&str] = &[
    "", "-", "- - ", "-   b:", "a :", "a", "1:", "~:", "<<:", "? ", "a b:", "a#b:", "-a:", "--- ",
    "---", "...", "... a:", "#", "%a:", "é:", "\"q\" :", "[a]:", "a::", "&x a:", "on:", "NO:",
    "y:", "False:", "null:", "note:", "a/b.c-d:", "a:b",
];
const PLAIN_VALUES: &[&str] = &[
    " x",
    " 1",
    " -1",
    " no",
    " x y",
    " 'a'",
    " \"b\"",
    " []",
    " {}",
    " [a, 'b']",
    " {a: [1], b: c}",
    " x # c",
];
const ODD_VALUES: &[&str] = &[
    " ",
    " #c",
    "#c",
    " |",
    " |-",
    " |+",
    " >",
    " | # c",
    " -",
    " - x",
    " --x",
    " -- x",
    " x:",
    " x: y",
    " x:y",
    " x#y",
    " x, y]",
    " 'a''b'",
    " 'a' b",
    " 'a'#b",
    " 'a",
    " \"a\\nb\\\"\"",
    " \"\\x41\"",
    " \"\\ud83d\\ude00\"",
    " \"\\ud83d\"",
    " \"a\":b",
    " [a,]",
    " [,]",
    " [a b]",
    " [a: b]",
    " [a:b]",
    " [-]",
    " [-, -a]",
    " [a #b]",
    " [a?]",
    " {a}",
    " {a: }",
    " {a:1}",
    " {\"a\":1}",
    " {a:",
    " [a]b",
    " [a}",
    " [---]",
    " &x 1",
    " *x",
    " !!str 1",
    " ~",
    " .inf",
    " xé☃",
    " x\u{85}",
    " x\u{2028}",
    " x\t",
    " $(x)",
    " @x",
    "  x  ",
];

/// Lines that mostly fit together, so that many documents are simple and many are nearly so.
fn documents() -> impl Strategy<Value = String> {
    let key = prop_oneof![8 => select(PLAIN_KEYS), 1 => select(ODD_KEYS)];
    let value = prop_oneof![4 => Just(""), 4 => select(PLAIN_VALUES), 1 => Just(" |"), 2 => select(ODD_VALUES)];
    let lines = prop::collection::vec((0..12_usize, key, value), 1..6);
    (lines, select(&["\n", "\r\n", "\n\n", "\n   \n"][..]), any::<bool>()).prop_map(
        |(lines, ending, is_closed)| {
            let (mut text, mut indent) = (String::new(), 0_usize);
            for (shift, key, value) in lines {
                indent =
                    [indent + 1, indent.saturating_sub(2), 0].get(shift).copied().unwrap_or(indent);
                text += &format!("{:indent$}{key}{value}{ending}", "");
                indent += if matches!(value, "" | " |" | " |-") { 2 } else { 0 };
            }
            if is_closed { text } else { text.trim_end().to_owned() }
        },
    )
}

#[test]
fn the_fast_path_gives_the_full_parsers_bytes_or_declines() {
    let cases = Config::default().cases.max(20_000);
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let accepted = std::cell::Cell::new(0);
    let agree = |text: String| {
        let (text, mut writer) = (text + "\n", Writer::new(1000));
        if simple::parse(&text, 1, &mut writer).is_some() {
            accepted.set(accepted.get() + 1);
            let parts = |json: super::Json| (json.line, String::from_utf8(json.bytes), json.header);
            let full = super::parse(&text, 1).unwrap();
            prop_assert_eq!(writer.finish().map(parts), full.document.map(parts));
            prop_assert_eq!(full.ignored_from, None);
        }
        Ok(())
    };
    TestRunner::new(config).run(&documents(), agree).unwrap();
    assert!(accepted.get() > cases / 10, "only {} documents took the fast path", accepted.get());
}
