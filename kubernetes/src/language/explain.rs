//! Lists a table's rules in words, for `rules explain` and `rules diff`.

use super::check::Source;
use super::op::Op;
use super::table::Table;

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

impl Table<'_> {
    /// How many rules it has so far.
    pub(crate) fn rule_count(&self) -> usize {
        fn count(op: &Op) -> usize {
            match op {
                Op::Check(_) | Op::Function(_) => 1,
                Op::Field(_, ops)
                | Op::Each(_, ops)
                | Op::Keys(ops)
                | Op::Table(ops)
                | Op::Met(_, ops) => ops.iter().map(count).sum(),
                Op::Optional | Op::OnlyIf(_) | Op::Then => 0,
            }
        }
        self.ops.borrow().iter().map(count).sum()
    }

    /// Those rules in words.
    pub(crate) fn explain(&self) -> Vec<Statement> {
        let mut statements = Vec::new();
        explain(&self.ops.borrow(), "", "", &mut statements);
        statements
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
            Op::Function(function) => state(&function.source, &function.words),
            Op::Field(field, ops) => {
                let path = [path, field.name()].join(".");
                explain(ops, path.trim_start_matches('.'), &conditions, statements);
            }
            Op::Each(_, ops) => explain(ops, &format!("{path}[*]"), &conditions, statements),
            Op::Keys(ops) => explain(ops, &format!("{path}[key]"), &conditions, statements),
            Op::Table(ops) | Op::Met(_, ops) => explain(ops, path, &conditions, statements),
            Op::OnlyIf(condition) if !condition.asks_about_faults() => {
                conditions += &format!("; if {condition}")
            }
            Op::OnlyIf(_) | Op::Optional | Op::Then => {}
        }
    }
}
