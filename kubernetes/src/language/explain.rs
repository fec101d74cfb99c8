//! Lists a table's rules in words, for `rules explain` and `rules diff`.

use super::check::Source;
use super::run::{FieldOp, Op, Rows};

/// One of the server's rules, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The value that it is about, such as `spec.ports[*].name`. Empty for the object itself.
    pub path: String,
    /// What it demands, and when.
    pub text: String,
    /// Where it is stated, as `file:line`.
    pub position: String,
}

impl Rows {
    /// How many rules it has.
    pub(crate) fn count(&self) -> usize {
        fn count(op: &Op) -> usize {
            match op {
                Op::Check(_) | Op::Function(..) => 1,
                Op::Field(FieldOp { ops, .. }) | Op::Each(ops) | Op::Keys(ops) | Op::Table(ops) => {
                    ops.iter().map(count).sum()
                }
                Op::Optional | Op::OnlyIf(_) | Op::Then => 0,
            }
        }
        self.0.iter().map(count).sum()
    }
    pub(crate) fn explain(&self, statements: &mut Vec<Statement>) {
        explain(&self.0, "", "", statements);
    }
}

fn explain(ops: &[Op], path: &str, outer: &str, statements: &mut Vec<Statement>) {
    let mut conditions = outer.to_owned();
    for op in ops {
        let mut state = |source: &Source, words: &dyn std::fmt::Display| {
            let (rule, words) = source.get(words);
            let (text, position) =
                (format!("{words}{conditions}"), format!("{}:{}", rule.file, rule.line));
            statements.push(Statement { path: path.to_owned(), text, position });
        };
        match op {
            Op::Check(check) => state(&check.report.source, check),
            Op::Function(_, words, source) => state(source, words),
            Op::Field(field) => {
                let path = [path, field.field.name()].join(".");
                explain(&field.ops, path.trim_start_matches('.'), &conditions, statements);
            }
            Op::Each(ops) => explain(ops, &format!("{path}[*]"), &conditions, statements),
            Op::Keys(ops) => explain(ops, &format!("{path}[key]"), &conditions, statements),
            Op::Table(ops) => explain(ops, path, &conditions, statements),
            Op::OnlyIf(condition) if !condition.asks_about_faults() => {
                conditions += &format!("; if {condition}")
            }
            Op::OnlyIf(_) | Op::Optional | Op::Then => {}
        }
    }
}
