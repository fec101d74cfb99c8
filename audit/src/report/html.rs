//! One self-contained page. Users' text reaches it only as JSON, which the page's script shows
//! through `textContent`, so no name can become markup.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::json;

use super::json::summary_record;
use super::{Array, Report, wording};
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
}

impl<'a> Html<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self { rows: Array::new(out, OPENING), listed: BTreeMap::new() }
    }
}

impl Report for Html<'_> {
    fn add(&mut self, Flagged { subject, findings }: &Flagged) -> io::Result<()> {
        for finding in findings {
            let listed = self.listed.entry(finding.consequence).or_default();
            if *listed < limits::HTML_ROWS {
                *listed += 1;
                let breach = finding.breach();
                // In the order that page.js names them.
                self.rows.push(&(
                    finding.consequence,
                    &subject.kind,
                    subject.location(finding.line),
                    subject.qualified_name(),
                    &subject.owner,
                    finding.problem.to_string(),
                    breach.map_or("", |breach| &breach.rule.text),
                    breach.map_or("", |breach| &breach.manager),
                ))?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        let (word, headline) = wording::headline(summary);
        let sections = summary.causes.chunk_by(|a, b| a.id.consequence == b.id.consequence);
        let sections = sections.map(|causes| {
            let consequence = causes[0].id.consequence;
            json!({
                "consequence": consequence,
                "heading": wording::heading(consequence, summary),
                "causes": causes.iter().map(|c| wording::describe(c, summary)).collect::<Vec<_>>(),
                "next": wording::next_step(consequence, summary),
            })
        });
        let mut notes = wording::caveats(summary);
        notes.push(wording::SCOPE.to_owned());
        let rest = json!({
            "word": word,
            "source": summary.snapshot,
            "headline": headline,
            "accounting": wording::accounting(summary),
            "sections": sections.collect::<Vec<_>>(),
            "notes": notes,
            "summary": summary_record(summary),
        });
        self.rows.close(&rest, CLOSING)
    }
}
