//! The SARIF 2.1.0 report. Results come before the tool's list of rules, which they fill.

use std::collections::BTreeMap;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Array, Report, json::summary_record, rules, wording};
use crate::finding::{Consequence, Flagged, Place};
use crate::summary::{Summary, Verdict};

const OPENING: &str = r#"{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{"results":[
"#;
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) struct Sarif<'a> {
    results: Array<'a>,
    snapshot: String,
    rules: BTreeMap<String, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult<'a> {
    rule_id: &'a str,
    level: &'static str,
    message: Message,
    locations: [Location<'a>; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressions: Option<Value>,
    properties: Properties<'a>,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
struct Properties<'a> {
    consequence: Consequence,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location<'a> {
    physical_location: PhysicalLocation<'a>,
    logical_locations: [LogicalLocation<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation<'a> {
    artifact_location: Artifact<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
}

#[derive(Serialize)]
struct Artifact<'a> {
    uri: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LogicalLocation<'a> {
    fully_qualified_name: &'a str,
    kind: &'static str,
}

impl<'a> Sarif<'a> {
    pub(super) fn new(out: &'a mut dyn Write, snapshot: Option<&str>) -> Self {
        let snapshot = uri(snapshot.unwrap_or_default());
        Self { results: Array::new(out, OPENING), snapshot, rules: BTreeMap::new() }
    }
}

impl Report for Sarif<'_> {
    fn add(&mut self, Flagged { subject, findings }: &Flagged) -> io::Result<()> {
        let title = subject.title();
        let (uri, name) = match &subject.place {
            Place::Key { key, .. } => (&self.snapshot, key),
            Place::Document { source, .. } => (&uri(source), &title),
        };
        for finding in findings {
            let rule_id = finding.rule_id();
            let physical_location = PhysicalLocation {
                artifact_location: Artifact { uri },
                region: finding.line.map(|start_line| Region { start_line }),
            };
            let logical_locations =
                [LogicalLocation { fully_qualified_name: name, kind: "resource" }];
            let colon = if title.is_empty() { "" } else { ": " };
            self.results.push(&SarifResult {
                rule_id: &rule_id,
                level: match finding.consequence {
                    _ if finding.fails() => "error",
                    // GitHub does not read suppressions.
                    _ if finding.waiver().is_some() => "note",
                    Consequence::Unknown => "note",
                    _ => "warning",
                },
                message: message(format!("{title}{colon}{}", wording::message(finding))),
                locations: [Location { physical_location, logical_locations }],
                suppressions: finding
                    .waiver()
                    .map(|reason| json!([{ "kind": "external", "justification": reason }])),
                properties: Properties {
                    consequence: finding.consequence,
                    since: finding.since.as_deref(),
                },
            })?;
            self.rules.entry(rule_id).or_insert_with(|| rules::descriptor(finding));
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        let rules: Vec<_> = self.rules.values().collect();
        let errors = summary.errors.iter().map(|error| ("error", error.clone()));
        let notes = wording::caveats(summary).into_iter().map(|note| ("note", note));
        let notify = |(level, text)| json!({ "level": level, "message": message(text) });
        let rest = json!({
            "tool": {
                "driver": { "name": "dv-audit", "version": env!("CARGO_PKG_VERSION"), "rules": rules },
            },
            "invocations": [{
                "executionSuccessful": summary.verdict() != Verdict::Untrusted,
                "toolExecutionNotifications": errors.chain(notes).map(notify).collect::<Vec<_>>(),
            }],
            "properties": { "summary": summary_record(summary) },
        });
        self.results.close(&rest, "]}\n")
    }
}

/// Keeps text from being read as SARIF's placeholders (`{0}`) or links (`[text](uri)`).
fn message(mut text: String) -> Message {
    if text.contains(['{', '}']) {
        text = text.replace('{', "{{").replace('}', "}}");
    }
    if text.contains("](") {
        text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    }
    Message { text }
}

fn uri(path: &str) -> String {
    let path = path.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), ESCAPED_IN_PATHS))
}
