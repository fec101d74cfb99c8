//! The report for a person: the verdict, then the causes from worst to mildest, on one screen.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use dv_compiler::printable;
use dv_kubernetes::group_of;

use super::topic::{self, Section, Topic};
use super::wording::{self, count, number};
use super::{Report, advice, plain};
use crate::causes::{Cause, Example};
use crate::finding::{Consequence, Flagged, Place};
use crate::summary::{Summary, Verdict};

/// About how many lines the sections may take together.
const LINES_FOR_SECTIONS: usize = 48;
/// The warnings have at least this many, if they are shown.
const LINES_FOR_WARNINGS: usize = 16;
const LISTS_ALL: &str = "-o html or -o jsonl lists all";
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
        let sections = topic::sections(summary);
        let (blockers, others) =
            sections.split_at(sections.partition_point(|it| it.topic.blocks()));
        let layout = Layout::fit(blockers, LINES_FOR_SECTIONS);
        blockers.iter().try_for_each(|section| self.section(section, layout, summary))?;
        if layout.lists_all_of(blockers) {
            let room = LINES_FOR_SECTIONS.saturating_sub(layout.lines(blockers));
            let layout = Layout::fit(others, room.max(LINES_FOR_WARNINGS));
            others.iter().try_for_each(|section| self.section(section, layout, summary))?;
        } else {
            let hidden = match others.iter().map(Section::findings).sum() {
                0 => String::new(),
                n => format!(", which leaves no room for {}", count(n, "milder finding")),
            };
            writeln!(self.0, "\nThe blockers are cut short{hidden}; {LISTS_ALL}.")?;
        }
        writeln!(self.0)?;
        self.list(0, &mixed_versions(summary), KINDS_LISTED, "more kind")?;
        wording::caveats(summary)
            .iter()
            .try_for_each(|caveat| self.line(0, &format!("{caveat}.")))?;
        self.line(0, &wording::scope(summary))
    }
}

impl Text<'_> {
    fn section(
        &mut self,
        section: &Section<'_>,
        layout: Layout,
        summary: &Summary,
    ) -> io::Result<()> {
        let color = if section.topic.blocks() { AnsiColor::Red } else { AnsiColor::Yellow };
        self.heading(color, &section.heading())?;
        let (listed, others) = section.causes.split_at(layout.causes.min(section.causes.len()));
        for cause in listed {
            match section.topic {
                Topic::Deprecated => self.deprecation(cause)?,
                _ => self.cause(cause, layout, summary)?,
            }
        }
        if !others.is_empty() {
            let findings = count(others.iter().map(|cause| cause.own_findings()).sum(), "finding");
            let others = count(others.len() as u64, "more cause");
            self.line(2, &format!("and {others} with {findings}; {LISTS_ALL}"))?;
        }
        if section.topic == Topic::Deprecated {
            self.line(2, "Next: move away from these, in the manifests or charts that set them.")?;
        }
        Ok(())
    }

    fn cause(&mut self, cause: &Cause, layout: Layout, summary: &Summary) -> io::Result<()> {
        let (words, rule) = plain::describe(cause);
        self.line(2, &format!("{words}  [{rule}]"))?;
        layout.listed(cause).iter().try_for_each(|it| self.line(4, &example(it)))?;
        if let unlisted @ 1.. = layout.unlisted(cause) {
            self.line(4, &format!("and {} more", number(unlisted)))?;
        }
        if let Some(outage) = advice::outage(cause, summary) {
            self.line(4, &format!("{outage}."))?;
        }
        let Some(step) = advice::next_step(cause, summary) else { return Ok(()) };
        match step.command {
            // A command is never cut, since a part of it might do something else.
            Some(command) => writeln!(self.0, "    Next: {}: {command}", printable(&step.words)),
            None => self.line(4, &format!("Next: {}.", step.words)),
        }
    }

    fn deprecation(&mut self, cause: &Cause) -> io::Result<()> {
        let (words, rule) = plain::describe(cause);
        let first = cause.examples.first().map(whereabouts).unwrap_or_default();
        let such_as = if cause.own_objects() > 1 { "such as " } else { "" };
        self.line(2, &format!("{words} ({such_as}{first})  [{rule}]"))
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

/// How many causes of each section, and how many examples of each cause, are listed.
#[derive(Clone, Copy)]
struct Layout {
    causes: usize,
    examples: usize,
}

impl Layout {
    /// The fullest that takes no more than `room` lines. Examples go before causes do.
    fn fit(sections: &[Section<'_>], room: usize) -> Self {
        let all_causes = (1..room).rev().map(|examples| Self { causes: usize::MAX, examples });
        let fewer = (1..room).rev().map(|causes| Self { causes, examples: 1 });
        let fitting = all_causes.chain(fewer).find(|layout| layout.lines(sections) <= room);
        fitting.unwrap_or(Self { causes: 1, examples: 1 })
    }

    fn lines(self, sections: &[Section<'_>]) -> usize {
        let of_section = |Section { topic, causes, .. }: &Section<'_>| {
            let of_cause = |cause: &&Cause| match topic {
                Topic::Deprecated => 1,
                _ => 2 + self.listed(cause).len() + usize::from(self.unlisted(cause) > 0),
            };
            let listed: usize = causes.iter().take(self.causes).map(of_cause).sum();
            2 + listed + usize::from(causes.len() > self.causes)
        };
        sections.iter().map(of_section).sum()
    }

    /// A last example takes the place of the line that would count it.
    fn listed(self, cause: &Cause) -> &[Example] {
        let is_one_more = cause.examples.len() == self.examples + 1;
        cause.examples.get(..self.examples).filter(|_| !is_one_more).unwrap_or(&cause.examples)
    }

    /// How many of a cause's findings no listed example stands for.
    fn unlisted(self, cause: &Cause) -> u64 {
        let listed = self.listed(cause).iter().map(|example| example.objects);
        cause.own_findings() - listed.sum::<u64>()
    }

    fn lists_all_of(self, sections: &[Section<'_>]) -> bool {
        sections.iter().all(|Section { causes, .. }| {
            causes.len() <= self.causes && causes.iter().all(|cause| self.unlisted(cause) == 0)
        })
    }
}

/// How a person finds the object.
fn whereabouts(Example { subject, finding, objects }: &Example) -> String {
    let (name, location) = (subject.qualified_name(), subject.location(finding.line));
    // kubectl cannot reach an object that is unreadable, misfiled or of the past.
    let needs_key = finding.breach().is_none_or(|it| ["key", "leftover"].contains(&&*it.origin))
        || finding.consequence == Consequence::Reads
        || subject.is_update;
    match &subject.place {
        _ if *objects > 1 => {
            let objects = format!("{} of {}", count(*objects, &subject.kind), subject.owner);
            match &*subject.namespace {
                "" => objects,
                namespace => format!("{objects} in {namespace}"),
            }
        }
        _ if subject.name.is_empty() => location,
        Place::Document { .. } => format!("{location} ({name})"),
        Place::Key { .. } if needs_key => location,
        Place::Key { .. } => name,
    }
}

fn example(example @ Example { finding, .. }: &Example) -> String {
    let mut line = whereabouts(example);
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
