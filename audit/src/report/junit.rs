//! The JUnit XML report: a test case for each finding, and one for the audit as a whole.

use std::fmt::{self, Write as _};
use std::io::{self, Seek, Write};

use dv_compiler::printable;
use tempfile::SpooledTempFile;

use super::{Report, wording};
use crate::finding::{Consequence, Flagged, Place};
use crate::summary::Summary;

/// The counts come first in the document, so the cases wait: in memory up to this size.
const BUFFER_BYTES: usize = 4 << 20;

pub(super) struct Junit<'a> {
    out: &'a mut dyn Write,
    cases: io::BufWriter<SpooledTempFile>,
    tests: u64,
    failures: u64,
    skipped: u64,
}

impl<'a> Junit<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        let cases = io::BufWriter::new(SpooledTempFile::new(BUFFER_BYTES));
        Self { out, cases, tests: 0, failures: 0, skipped: 0 }
    }
}

impl Report for Junit<'_> {
    fn add(&mut self, Flagged { subject, findings }: &Flagged) -> io::Result<()> {
        for finding in findings {
            let (rule, location) = (finding.rule_id(), subject.location(finding.line));
            let field = finding.breach().map_or("", |breach| &breach.field);
            let name = [&subject.title(), &rule, field].join(" ");
            let (class, file) = match &subject.place {
                Place::Key { .. } => (&*location, String::new()),
                Place::Document { source, .. } => {
                    (&**source, format!(r#" file="{}""#, Xml(source)))
                }
            };
            let message = wording::message(finding);
            let (name, class, message) = (Xml(name.trim()), Xml(class), Xml(&message));
            let (rule, location) = (Xml(&rule), Xml(&location));
            let outcome = if finding.fails() {
                self.failures += 1;
                format!(
                    r#"<failure type="{rule}" message="{message}">{location}: {message}</failure>"#
                )
            } else if finding.waiver().is_some() || finding.consequence == Consequence::Unknown {
                self.skipped += 1;
                format!(r#"<skipped message="{message}"/>"#)
            } else {
                format!("<system-out>{location}: warning: {message}</system-out>")
            };
            self.tests += 1;
            writeln!(
                self.cases,
                r#"<testcase classname="{class}" name="{name}"{file}>{outcome}</testcase>"#
            )?;
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<()> {
        let Self { out, cases, tests, failures, skipped } = self;
        let (tests, errors) = (*tests + 1, u8::from(!summary.errors.is_empty()));
        let counts =
            format!(r#"name="dv-audit" tests="{tests}" failures="{failures}" errors="{errors}""#);
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, "<testsuites {counts}>\n<testsuite {counts} skipped=\"{skipped}\">")?;
        cases.rewind()?;
        io::copy(cases.get_mut(), out)?;
        write!(out, r#"<testcase classname="dv-audit" name="audit">"#)?;
        if errors > 0 {
            write!(out, r#"<error message="{}"/>"#, Xml(&summary.errors.join("; ")))?;
        }
        let (word, headline) = wording::headline(summary);
        writeln!(out, "<system-out>{word}{}", Xml(&headline))?;
        for line in [wording::accounting(summary)].iter().chain(&wording::caveats(summary)) {
            writeln!(out, "{}", Xml(line))?;
        }
        writeln!(out, "</system-out></testcase>\n</testsuite>\n</testsuites>")
    }
}

/// Text for an element or a quoted attribute. XML 1.0 cannot hold control characters at all.
struct Xml<'a>(&'a str);

impl fmt::Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            c => f.write_char(c),
        })
    }
}
