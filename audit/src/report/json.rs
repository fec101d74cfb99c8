//! The `json` and `jsonl` reports, whose records docs/report-format.md describes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::{Array, Report, write_json};
use crate::finding::{Finding, Flagged, Place, Problem, Subject};
use crate::summary::{Summary, Verdict};

/// Raised when a member changes its meaning or goes away.
const FORMAT: u32 = 1;

pub(super) struct Lines<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self { out, buffer: Vec::new() }
    }

    fn line(&mut self, record: &impl Serialize) -> io::Result<()> {
        write_json(self.out, record, &mut self.buffer)?;
        self.out.write_all(b"\n")
    }
}

impl Report for Lines<'_> {
    fn add(&mut self, Flagged { subject, findings }: &Flagged) -> io::Result<()> {
        findings.iter().try_for_each(|finding| self.line(&Record(subject, finding)))
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        self.line(&summary_record(summary))
    }
}

pub(super) struct Document<'a>(Array<'a>);

impl<'a> Document<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self(Array::new(out, "{\"records\":[\n"))
    }
}

impl Report for Document<'_> {
    fn add(&mut self, Flagged { subject, findings }: &Flagged) -> io::Result<()> {
        findings.iter().try_for_each(|finding| self.0.push(&Record(subject, finding)))
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        self.0.close(&BTreeMap::from([("summary", summary_record(summary))]), "\n")
    }
}

pub(super) fn summary_record(summary: &Summary) -> impl Serialize {
    #[derive(Serialize)]
    struct SummaryRecord<'a> {
        record: &'static str,
        format: u32,
        verdict: Verdict,
        #[serde(flatten)]
        summary: &'a Summary,
    }
    SummaryRecord { record: "summary", format: FORMAT, verdict: summary.verdict(), summary }
}

struct Record<'a>(&'a Subject, &'a Finding);

#[derive(Serialize)]
struct Rule<'a> {
    text: &'a str,
    at: String,
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(subject, finding) = self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("record", finding.problem.name())?;
        if let Some(breach) = finding.breach() {
            map.serialize_entry("check", &breach.check)?;
        }
        match &subject.place {
            Place::Key { key, revision } => {
                map.serialize_entry("key", key)?;
                map.serialize_entry("revision", revision)?;
            }
            Place::Document { source, index } => {
                map.serialize_entry("source", &**source)?;
                map.serialize_entry("index", index)?;
                finding.line.iter().try_for_each(|line| map.serialize_entry("line", line))?;
            }
        }
        let optional = |map: &mut S::SerializeMap, name, text: &str| match text {
            "" => Ok(()),
            _ => map.serialize_entry(name, text),
        };
        optional(&mut map, "apiVersion", &subject.api_version)?;
        optional(&mut map, "kind", &subject.kind)?;
        optional(&mut map, "namespace", &subject.namespace)?;
        optional(&mut map, "name", &subject.name)?;
        optional(&mut map, "owner", &subject.owner)?;
        optional(&mut map, "operation", if subject.is_update { "update" } else { "" })?;
        match &finding.problem {
            Problem::Undecodable(reason) | Problem::Unchecked { reason, .. } => {
                map.serialize_entry("reason", reason)?;
            }
            Problem::Violation(breach) => {
                map.serialize_entry("field", &breach.field)?;
                map.serialize_entry("type", breach.kind.name())?;
                map.serialize_entry("origin", &breach.origin)?;
                map.serialize_entry("detail", &breach.detail)?;
                optional(&mut map, "value", breach.value.as_deref().unwrap_or_default())?;
                map.serialize_entry("lifecycle", breach.lifecycle.name())?;
                map.serialize_entry("enforced", &finding.fails())?;
                let rule = Rule { text: &breach.rule.text, at: breach.rule_position() };
                map.serialize_entry("rule", &rule)?;
                optional(&mut map, "manager", &breach.manager)?;
            }
        }
        map.serialize_entry("consequence", &finding.consequence)?;
        map.serialize_entry("ruleId", &finding.rule_id())?;
        optional(&mut map, "since", finding.since.as_deref().unwrap_or_default())?;
        optional(&mut map, "waived", finding.waiver().unwrap_or_default())?;
        map.end()
    }
}
