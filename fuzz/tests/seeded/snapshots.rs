//! dv-audit's findings against those of upstream's code, on whole snapshots.

use std::process::Command;

use dv_audit::{Audit, Check, Flagged, Options, Place, Problem, Snapshot, SnapshotOptions};
use dv_compiler::{Rules, builtin};
use dv_fuzz::reference::{self, output_of};
use serde_json::Value;

/// The key of each undecodable object, and the key and error of each violation.
fn assert_same_findings(name: &str) -> usize {
    let path = dv_fuzz::snapshot(name).unwrap();
    let output =
        output_of(Command::new(reference::program().unwrap()).arg("audit").arg(&path)).unwrap();
    let mut expected = Vec::new();
    for record in
        serde_json::Deserializer::from_slice(&output).into_iter::<Value>().map(Result::unwrap)
    {
        let members: &[_] = match record["record"].as_str().unwrap() {
            "violation" => &["key", "field", "type", "origin", "detail", "lifecycle"],
            "undecodable" => &["key"],
            _ => continue,
        };
        expected.push(
            members.iter().map(|name| record[name].as_str().unwrap()).collect::<Vec<_>>().join("|"),
        );
    }

    let options = Options { checks: vec![Check::Tag], show_values: true, ..Options::default() };
    let audit = Audit { rules: &Rules::new(builtin::newest()), baseline: None, options };
    let (mut flagged, mut actual) = (Vec::<Flagged>::new(), Vec::new());
    audit
        .snapshot(&Snapshot::open(&path).unwrap(), &SnapshotOptions::default(), &mut flagged)
        .unwrap();
    for Flagged { subject, findings } in flagged {
        let Place::Key { key, .. } = subject.place else { panic!("a snapshot has keys") };
        actual.extend(findings.into_iter().filter_map(|finding| match finding.problem {
            Problem::Violation(v) => Some(
                [&key, &v.field, v.kind.name(), &v.origin, &v.detail, v.lifecycle.name()].join("|"),
            ),
            Problem::Undecodable(_) => Some(key.clone()),
            Problem::Unchecked { .. } => None,
        }));
    }
    expected.sort();
    actual.sort();
    assert_eq!(actual, expected);
    actual.len()
}

#[test]
#[ignore = "needs Go"]
fn both_find_nothing_in_a_healthy_cluster() {
    assert_eq!(assert_same_findings("cluster"), 0);
}

#[test]
#[ignore = "needs Go"]
fn both_find_the_thirty_planted_violations_and_two_damaged_objects() {
    assert_eq!(assert_same_findings("planted"), 32);
}
