//! What the compiler has to say about the rules, as opposed to the objects.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::pack::ir::Position;

/// What every tag starts with.
pub(crate) const TAG_PREFIX: &str = "+k8s:";

/// Whether a [`Diagnostic`] stops compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The rules cannot be used.
    Error,
    /// The rules work, though probably not as their author meant.
    Warning,
    /// Advice, which fails nothing.
    Note,
}

/// A problem in the rules, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// The file, as the front end names it. Empty if no file is to blame.
    pub file: String,
    /// Where the offending text starts.
    pub at: Position,
    /// The length of the offending text in bytes, or 0 to point at its start.
    pub len: usize,
    /// Whether it stops compilation.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error at a position in a file.
    pub fn error(file: &str, at: Position, message: impl Into<String>) -> Self {
        let (file, message) = (file.to_owned(), message.into());
        Self { file, at, len: 0, severity: Severity::Error, message, help: None }
    }

    /// A warning at a position in a file.
    pub fn warning(file: &str, at: Position, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(file, at, message) }
    }

    /// An error about a file or folder as a whole.
    pub(crate) fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self::error(&path.display().to_string(), Position::default(), message.to_string())
    }

    /// An error for which no file is to blame.
    pub fn general(message: impl Into<String>) -> Self {
        Self::error("", Position::default(), message)
    }

    /// Sets how many bytes the carets underline.
    pub(crate) fn spanning(self, len: usize) -> Self {
        Self { len, ..self }
    }

    /// Adds a suggestion.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_str(), self.at) {
            ("", _) => {}
            (file, Position(0, _)) => write!(f, "{file}: ")?,
            (file, Position(line, column)) => write!(f, "{file}:{line}:{column}: ")?,
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Diagnostic {}

/// Everything found in one run, in source order and without repeats.
///
/// It displays as a compiler's messages do, quoting the lines of those files that hold rules.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Fails if any of them is an error.
    pub fn into_result(self) -> Result<Self, Self> {
        if self.iter().any(|found| found.severity == Severity::Error) {
            Err(self)
        } else {
            Ok(self)
        }
    }
}

impl From<Vec<Diagnostic>> for Diagnostics {
    fn from(mut all: Vec<Diagnostic>) -> Self {
        all.sort();
        all.dedup();
        Self(all)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(only: Diagnostic) -> Self {
        Self(vec![only])
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for in_file in self.chunk_by(|a, b| a.file == b.file) {
            let source = quotable(Path::new(&in_file[0].file));
            let source = source.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
            let lines: Vec<_> = source.lines().collect();
            for diagnostic in in_file {
                f.write_str(std::mem::replace(&mut separator, "\n\n"))?;
                let line = diagnostic.at.0.checked_sub(1).and_then(|row| lines.get(row as usize));
                render(f, diagnostic, line.copied())?;
            }
        }
        Ok(())
    }
}

/// The text of a file that is known to hold rules. Any other may be a Secret given by mistake, or
/// one that a pack names as the place of its tags.
fn quotable(path: &Path) -> Option<String> {
    // A device or a pipe would never end.
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok())??;
    let is_source = path.extension().is_some_and(|its| its == "go" || its == "proto");
    (is_source || text.contains(TAG_PREFIX)).then_some(text)
}

/// The same as `Display`, which is what a build script shows when `main` returns the error.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}

fn render(f: &mut fmt::Formatter<'_>, diagnostic: &Diagnostic, line: Option<&str>) -> fmt::Result {
    let Diagnostic { file, at: Position(row, column), len, severity, message, help } = diagnostic;
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let (row, column, path) = (*row as usize, *column as usize, printable(file));
    let title = Group::with_title(level.primary_title(printable(message)));
    let start = column.saturating_sub(1);
    let group = match line.filter(|line| line.is_char_boundary(start)) {
        Some(line) => {
            let carets = AnnotationKind::Primary.span(start..line.floor_char_boundary(start + len));
            title.element(Snippet::source(line).line_start(row).path(path).annotation(carets))
        }
        None if file.is_empty() => title,
        None if row == 0 => title.element(Origin::path(path)),
        None => title.element(Origin::path(path).line(row).char_column(column)),
    };
    let help = help.as_deref().map(|help| Level::HELP.message(printable(help)));
    // The renderer escapes only some of the characters that a terminal would act on.
    let text = Renderer::plain().render(&[group.elements(help)]);
    f.write_str(&text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

/// Escapes the characters that a terminal would act on, or that reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape =
        |c: char| if is_unsafe(c) { c.escape_default().collect() } else { String::from(c) };
    text.chars().map(escape).collect()
}
