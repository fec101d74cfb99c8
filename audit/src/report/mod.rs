//! The report formats. Each writes findings as they arrive and the summary last.

mod advice;
mod html;
mod json;
mod junit;
mod plain;
mod rules;
mod sarif;
mod text;
mod topic;
mod wording;

use std::io::{self, Write};

use crate::finding::Flagged;
use crate::summary::Summary;

/// A way to write a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A screenful for a person, grouped by cause
    Text,
    /// One JSON object with every record and the summary
    Json,
    /// One record a line, and the summary last
    Jsonl,
    /// SARIF 2.1.0, for code scanners
    Sarif,
    /// JUnit XML, for the test reports of CI systems
    Junit,
    /// One self-contained page
    Html,
}

/// A report that is being written.
pub trait Report {
    /// Writes the findings of one object.
    fn add(&mut self, flagged: &Flagged) -> io::Result<()>;

    /// Ends the report.
    fn finish(&mut self, summary: &Summary) -> io::Result<()>;
}

impl Format {
    /// Starts a report. The text report holds ANSI styles, for `out` to keep or strip.
    /// `snapshot` is the path of the snapshot under audit, if there is one.
    pub fn report<'a>(
        self,
        out: &'a mut dyn Write,
        snapshot: Option<&str>,
    ) -> Box<dyn Report + 'a> {
        match self {
            Self::Text => Box::new(text::Text(out)),
            Self::Json => Box::new(json::Document::new(out)),
            Self::Jsonl => Box::new(json::Lines::new(out)),
            Self::Sarif => Box::new(sarif::Sarif::new(out, snapshot)),
            Self::Junit => Box::new(junit::Junit::new(out)),
            Self::Html => Box::new(html::Html::new(out)),
        }
    }
}

/// A JSON array in the middle of a document. Nothing is written before the first item, so an audit
/// that cannot start leaves no half of a document behind.
struct Array<'a> {
    out: &'a mut dyn Write,
    /// All that comes before the first item, until it has been written.
    opening: Option<&'static str>,
    buffer: Vec<u8>,
}

impl<'a> Array<'a> {
    fn new(out: &'a mut dyn Write, opening: &'static str) -> Self {
        Self { out, opening: Some(opening), buffer: Vec::new() }
    }

    fn push(&mut self, item: &impl serde::Serialize) -> io::Result<()> {
        self.out.write_all(self.opening.take().unwrap_or(",\n").as_bytes())?;
        write_json(self.out, item, &mut self.buffer)
    }

    /// Closes the array, then the object around it with the members of `rest`, then the document.
    fn close(&mut self, rest: &impl serde::Serialize, closing: &str) -> io::Result<()> {
        self.out.write_all(self.opening.take().unwrap_or_default().as_bytes())?;
        let mut object = Vec::new();
        write_json(&mut object, rest, &mut self.buffer)?;
        self.out.write_all(&[b"\n],", &object[1..], closing.as_bytes()].concat())
    }
}

/// Writes JSON that is also safe inside a `<script>` element and on a terminal.
fn write_json(
    out: &mut dyn Write,
    value: &impl serde::Serialize,
    buffer: &mut Vec<u8>,
) -> io::Result<()> {
    buffer.clear();
    serde_json::to_writer(&mut *buffer, value)?;
    let mut written = 0;
    for at in memchr::memchr3_iter(b'<', 0x7f, 0xc2, buffer) {
        let (code, len) = match buffer[at..] {
            [b'<', b'/' | b'!', ..] => (b'<', 1),
            [0x7f, ..] => (0x7f, 1),
            [0xc2, control @ 0x80..=0x9f, ..] => (control, 2),
            _ => continue,
        };
        out.write_all(&buffer[written..at])?;
        write!(out, "\\u{code:04x}")?;
        written = at + len;
    }
    out.write_all(&buffer[written..])
}
