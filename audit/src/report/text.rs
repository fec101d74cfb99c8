//! The report for a person: the verdict, then the causes from worst to mildest, on one screen.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use dv_compiler::printable;

use super::Report;
use super::wording::{self, count};
use crate::check::group_of;
use crate::finding::{Consequence, Flagged, Place};
use crate::summary::{Cause, Example, Summary, Verdict};

/// About how many lines the causes and their examples may take together.
const LINES_FOR_CAUSES: usize = 36;
const LINE_CHARS: usize = 240;
const ERRORS_LISTED: usize = 10;
const KINDS_LISTED: usize = 4;

pub(super) struct Text<'a>(pub(super) &'a mut dyn Write);

impl Report for Text<'_> {
    fn add(&mut self, _: &Flagged) -> io::Result<()> {
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        let style = bold(match summary.verdict() {
            Verdict::Ready => AnsiColor::Green,
            Verdict::Incomplete => AnsiColor::Yellow,
            Verdict::Blocked | Verdict::Untrusted => AnsiColor::Red,
        });
        let (word, rest) = wording::headline(summary);
        writeln!(self.0, "{style}{word}{style:#}{}", printable(&rest))?;
        self.line(0, &wording::accounting(summary))?;
        if !summary.errors.is_empty() {
            self.heading(AnsiColor::Red, "Cannot be trusted")?;
            self.list(2, &summary.errors, ERRORS_LISTED, "more error")?;
        }
        let sections: Vec<_> =
            summary.causes.chunk_by(|a, b| a.id.consequence == b.id.consequence).collect();
        let (shown, examples) = fit(&sections);
        for causes in sections {
            self.section(causes, shown, examples, summary)?;
        }
        writeln!(self.0)?;
        self.list(0, &mixed_versions(summary), KINDS_LISTED, "more kind")?;
        wording::caveats(summary)
            .iter()
            .try_for_each(|caveat| self.line(0, &format!("{caveat}.")))?;
        self.line(0, wording::SCOPE)
    }
}

impl Text<'_> {
    fn section(
        &mut self,
        causes: &[Cause],
        shown: usize,
        examples: usize,
        summary: &Summary,
    ) -> io::Result<()> {
        let consequence = causes[0].id.consequence;
        let color = if consequence.blocks() { AnsiColor::Red } else { AnsiColor::Yellow };
        self.heading(color, wording::heading(consequence, summary))?;
        let (listed, others) = causes.split_at(shown.min(causes.len()));
        for cause in listed {
            self.line(2, &wording::describe(cause, summary))?;
            cause.examples.iter().take(examples).try_for_each(|one| self.line(4, &example(one)))?;
        }
        if !others.is_empty() {
            let findings = count(others.iter().map(|cause| cause.findings).sum(), "finding");
            let others = count(others.len() as u64, "more cause");
            self.line(2, &format!("and {others} with {findings}; -o html or -o jsonl lists all"))?;
        }
        let step = wording::next_step(consequence, summary);
        step.map_or(Ok(()), |step| self.line(2, &format!("Next: {step}.")))
    }

    fn heading(&mut self, color: AnsiColor, heading: &str) -> io::Result<()> {
        let style = bold(color);
        writeln!(self.0, "\n{style}{heading}{style:#}")
    }

    fn list(&mut self, indent: usize, lines: &[String], most: usize, noun: &str) -> io::Result<()> {
        lines.iter().take(most).try_for_each(|line| self.line(indent, line))?;
        match lines.len().saturating_sub(most) {
            0 => Ok(()),
            others => self.line(indent, &format!("and {}", count(others as u64, noun))),
        }
    }

    /// The one way for users' text to reach the terminal.
    fn line(&mut self, indent: usize, text: &str) -> io::Result<()> {
        let (text, cut) = match text.char_indices().nth(LINE_CHARS) {
            Some((end, _)) => (&text[..end], "..."),
            None => (text, ""),
        };
        writeln!(self.0, "{:indent$}{}{cut}", "", printable(text))
    }
}

fn bold(color: AnsiColor) -> Style {
    color.on_default().bold()
}

/// How many causes of each section, and how many examples of each cause, fit the screen.
fn fit(sections: &[&[Cause]]) -> (usize, usize) {
    let lines = |(shown, examples): (usize, usize)| -> usize {
        let causes = sections.iter().flat_map(|causes| causes.iter().take(shown));
        causes.map(|cause| 1 + cause.examples.len().min(examples)).sum()
    };
    let everything = [(usize::MAX, 3), (usize::MAX, 2)];
    let mut layouts =
        everything.into_iter().chain((2..LINES_FOR_CAUSES).rev().map(|shown| (shown, 1)));
    layouts.find(|&layout| lines(layout) <= LINES_FOR_CAUSES).unwrap_or((1, 1))
}

fn example(Example { subject, finding, objects }: &Example) -> String {
    let mut line = match &subject.place {
        _ if *objects > 1 => {
            format!(
                "{} of {} in {}",
                count(*objects, &subject.kind),
                subject.owner,
                subject.namespace
            )
        }
        Place::Document { .. } if !subject.name.is_empty() => {
            format!("{} ({})", subject.location(finding.line), subject.name)
        }
        _ => subject.location(finding.line),
    };
    if finding.consequence != Consequence::Unknown {
        line += &format!("  {}", finding.problem);
    }
    let manager = finding.breach().map(|breach| &breach.manager).filter(|name| !name.is_empty());
    line.extend(manager.map(|manager| format!(" (set by {manager})")));
    line
}

/// The kinds that a snapshot holds in more than one version, which a storage migration would end.
fn mixed_versions(summary: &Summary) -> Vec<String> {
    let kinds = summary
        .kinds
        .chunk_by(|a, b| a.kind == b.kind && group_of(&a.api_version) == group_of(&b.api_version));
    let mixed = kinds.filter(|versions| versions.len() > 1 && summary.snapshot.is_some());
    mixed
        .map(|versions| {
            let counts = versions
                .iter()
                .map(|v| format!("{} ({})", v.api_version, wording::number(v.objects)));
            format!(
                "{} is stored as {}.",
                versions[0].kind,
                counts.collect::<Vec<_>>().join(" and ")
            )
        })
        .collect()
}
