//! CEL expressions inside objects. Their syntax is checked; their types and cost are not.

use dv_compiler::crd::syntax::{self, Unparsed};

use crate::language::{Format, Node, Required, Row};

/// What a failed expression tells the client.
pub(crate) const MESSAGE: Format = Format::new("one line that is not blank", |message| {
    !message.trim().is_empty() && !has_line_break(message.trim())
});

impl Row<'_, '_> {
    /// The string holds more than white space. If it does not, the rest does not run.
    #[track_caller]
    pub(crate) fn not_blank(self) -> Self {
        self.holds("must be set", |it| !it.text().trim().is_empty()).reported_as(Required).then()
    }

    /// The string is a CEL expression.
    #[track_caller]
    pub(crate) fn expression(self) -> Self {
        self.rule("must be a CEL expression", |it| _ = parse(it, it.text()))
    }

    /// The same, once the white space around it is taken off. CEL knows fewer sorts of that.
    #[track_caller]
    pub(crate) fn padded_expression(self) -> Self {
        self.rule("must be a CEL expression", |it| _ = parse(it, it.text().trim()))
    }
}

/// Parses the expression of a field, and reports there if that fails.
pub(crate) fn parse<'a>(field: &Node<'_, 'a>, source: &'a str) -> Option<syntax::Expression<'a>> {
    let report = |why: &Unparsed| match why {
        Unparsed::Malformed => field.invalid("must be a CEL expression, but has a syntax error"),
        Unparsed::TooLong => field.invalid("must have at most 100,000 characters"),
        Unparsed::TooDeep => field.unchecked("a CEL expression is nested too deeply to be parsed"),
    };
    syntax::Expression::parse(source, field.arena()).inspect_err(report).ok()
}

/// Whether the text spans lines, as CEL counts them.
pub(crate) fn has_line_break(text: &str) -> bool {
    text.contains(['\n', '\r'])
}
