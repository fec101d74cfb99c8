//! One self-contained page. Users' text reaches it only as JSON, which the page's script shows
//! through `textContent`, so no name can become markup.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::json::summary_record;
use super::topic::{self, Section, Topic};
use super::{Array, Report, advice, plain, wording};
use crate::causes::{CauseId, brood_of};
use crate::finding::{Consequence, Flagged};
use crate::limits;
use crate::summary::Summary;

const OPENING: &str = concat!(
    include_str!("page.html"),
    "<style>\n",
    include_str!("page.css"),
    "</style>\n<script type=\"application/json\" id=\"data\">{\"rows\":[\n"
);
const CLOSING: &str = concat!("</script>\n<script>\n", include_str!("page.js"), "</script>\n");

pub(super) struct Html<'a> {
    rows: Array<'a>,
    /// Each consequence has its own room, so that mild findings cannot crowd out the blockers.
    listed: BTreeMap<Consequence, usize>,
    /// The number by which rows refer to each cause.
    numbers: BTreeMap<CauseId, usize>,
}

impl<'a> Html<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self { rows: Array::new(out, OPENING), listed: BTreeMap::new(), numbers: BTreeMap::new() }
    }

    fn section(&self, section: &Section<'_>, summary: &Summary) -> Value {
        let causes = section.causes.iter().map(|cause| {
            let (words, rule) = plain::describe(cause);
            json!({
                "number": self.numbers.get(&cause.id),
                "kind": cause.id.kind,
                "findings": cause.own_findings(),
                "words": words,
                "rule": rule,
                "outage": advice::outage(cause, summary),
                "next": advice::next_step(cause, summary),
            })
        });
        json!({
            "tone": section.causes[0].id.consequence,
            "heading": section.heading(),
            "severity": section.topic as u8,
            "isOpen": section.topic.blocks() || section.topic == Topic::Unchecked,
            "causes": causes.collect::<Vec<_>>(),
        })
    }
}

/// JavaScript's numbers have too few digits for a hash.
fn label(brood: u64) -> String {
    format!("{brood:x}")
}

impl Report for Html<'_> {
    fn add(&mut self, Flagged { subject, findings }: &Flagged) -> io::Result<()> {
        for finding in findings.iter().filter(|finding| finding.waiver().is_none()) {
            let listed = self.listed.entry(finding.consequence).or_default();
            if *listed < limits::HTML_ROWS {
                *listed += 1;
                let next = self.numbers.len();
                // In the order that page.js names them.
                self.rows.push(&(
                    *self.numbers.entry(CauseId::of(subject, finding)).or_insert(next),
                    brood_of(subject, finding).map(label),
                    subject.location(finding.line),
                    subject.qualified_name(),
                    &subject.owner,
                    finding.problem.to_string(),
                    finding.breach().map_or("", |breach| &breach.manager),
                ))?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        let (word, headline) = wording::headline(summary);
        let sections = topic::sections(summary);
        let mut inherited: Vec<_> = summary.inherited.iter().copied().map(label).collect();
        inherited.sort_unstable();
        let mut notes = wording::caveats(summary);
        notes.push(wording::scope(summary));
        let rest = json!({
            "word": word,
            "source": summary.snapshot,
            "headline": headline,
            "accounting": wording::accounting(summary),
            "sections": sections.iter().map(|it| self.section(it, summary)).collect::<Vec<_>>(),
            "inherited": inherited,
            "notes": notes,
            "summary": summary_record(summary),
        });
        self.rows.close(&rest, CLOSING)
    }
}
