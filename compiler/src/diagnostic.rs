//! What the compiler has to say about the rules, as opposed to the objects.

use std::fmt;

use crate::ir::Position;

/// Whether a [`Diagnostic`] stops compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The rules cannot be used.
    Error,
    /// The rules work, though probably not as their author meant.
    Warning,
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
