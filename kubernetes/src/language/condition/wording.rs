//! A condition in words, for `rules explain` and for messages.

use std::fmt;

use super::{Cond, Match, Question};
use crate::language::literal::Literal;
use crate::language::selector::Selector;

/// The condition as a clause.
impl fmt::Display for Cond {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, true)
    }
}

impl Cond {
    /// Writes the clause, or its negation. Negation moves inwards, which reads better.
    fn write(&self, f: &mut fmt::Formatter<'_>, is_true: bool) -> fmt::Result {
        let Some(question) = self.question() else {
            return f.write_str(if self.constant() == Some(is_true) { "always" } else { "never" });
        };
        let not = if is_true { "" } else { "not " };
        match question {
            Question::Any(Selector { text, .. }, test, in_old) => {
                let (verb, old) = if *in_old { ("was", "old ") } else { ("is", "") };
                match test {
                    Match::Set => write!(f, "{text} {verb} {not}set"),
                    Match::OneOf(values) => {
                        let values: Vec<_> = values.iter().map(Literal::to_string).collect();
                        write!(f, "{text} {verb} {not}{}", values.join(" or "))
                    }
                    Match::Function(words, _) if is_true => write!(f, "{old}{text} {words}"),
                    Match::Function(words, _) => write!(f, "no {old}{text} {words}"),
                }
            }
            Question::AmongOld(_) => write!(f, "it was {not}there before"),
            Question::Changed(field) => write!(f, "{} is {not}changed", field.name()),
            Question::Clean(selector) => write!(f, "{} is {not}valid", selector.text),
            Question::Several(selector) if is_true => {
                write!(f, "several of {} are set", selector.text)
            }
            Question::Several(selector) => write!(f, "at most one of {} is set", selector.text),
            Question::Function(_, words, _) if is_true => f.write_str(words),
            Question::Function(_, words, _) => write!(f, "it is not so that {words}"),
            Question::Not(inner) => inner.write(f, !is_true),
            Question::Either(first, second) if first.to_string() == second.to_string() => {
                first.write(f, is_true)
            }
            Question::Both(first, second) | Question::Either(first, second) => {
                let is_and = matches!(question, Question::Both(..)) == is_true;
                let operand = |f: &mut fmt::Formatter<'_>, cond: &Cond| {
                    let is_mixed = cond.connective(is_true).is_some_and(|own| own != is_and);
                    f.write_str(if is_mixed { "(" } else { "" })?;
                    cond.write(f, is_true)?;
                    f.write_str(if is_mixed { ")" } else { "" })
                };
                operand(f, first)?;
                f.write_str(if is_and { " and " } else { " or " })?;
                operand(f, second)
            }
        }
    }

    /// Whether it is written with "and" or with "or", if it has two parts.
    fn connective(&self, is_true: bool) -> Option<bool> {
        match self.question()? {
            Question::Both(..) => Some(is_true),
            Question::Either(..) => Some(!is_true),
            Question::Not(inner) => inner.connective(!is_true),
            _ => None,
        }
    }
}
