//! The tests that a row can put to one value, and the words for them.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use dv_engine::handle::{Bytes, Integer, Nanos, Reading, Text};
use dv_engine::{Handle, Reader, RuleSource, Value, ViolationKind};

use super::condition::{Cond, Predicate};
use super::node::{Node, UNIT, is_set};

/// A syntax for strings.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// What a string of this format is, to follow "must be".
    pub(crate) noun: &'static str,
    test: FormatTest,
}

#[derive(Clone, Copy)]
enum FormatTest {
    Bytes(fn(&[u8]) -> bool),
    Text(fn(&str) -> bool),
}

impl Format {
    pub(crate) const fn new(noun: &'static str, test: fn(&str) -> bool) -> Self {
        Self { noun, test: FormatTest::Text(test) }
    }

    /// A format that every object meets many times, and that is spared the check for UTF-8.
    pub(crate) const fn of_bytes(noun: &'static str, test: fn(&[u8]) -> bool) -> Self {
        Self { noun, test: FormatTest::Bytes(test) }
    }

    #[inline]
    pub(crate) fn admits(self, text: &str) -> bool {
        match self.test {
            FormatTest::Bytes(test) => test(text.as_bytes()),
            FormatTest::Text(test) => test(text),
        }
    }
}

/// A test that needs nothing but the value. A nil pointer passes all but `Set`.
pub(super) enum Plain {
    Set,
    Unset,
    /// Inclusive bounds on an integer.
    Range(i64, i64),
    /// Inclusive bounds on a quantity, in billionths.
    Amount(i128, i128),
    OneOf(Box<[&'static str]>),
    Format(Format),
    MaxBytes(usize),
    /// Inclusive bounds on the number of items or entries.
    Count(usize, usize),
}

impl Plain {
    #[inline(always)]
    pub(super) fn admits<'a>(
        &self,
        reader: Reader<'a>,
        value: &Value<'a>,
        is_pointer: bool,
    ) -> bool {
        match self {
            Self::Set => is_set(value, is_pointer),
            Self::Unset => !is_set(value, is_pointer),
            _ if is_pointer && value.is_nil() => true,
            Self::Range(min, max) => (*min..=*max).contains(&Integer::read(reader, *value)),
            Self::Amount(min, max) => (*min..=*max).contains(&Nanos::read(reader, *value)),
            Self::OneOf(choices) => {
                let text = Bytes::read(reader, *value);
                choices.iter().any(|choice| dv_engine::is_same_name(choice.as_bytes(), text))
            }
            Self::Format(format) => match format.test {
                FormatTest::Bytes(test) => test(Bytes::read(reader, *value)),
                FormatTest::Text(test) => test(Text::read(reader, *value)),
            },
            Self::MaxBytes(max) => Bytes::read(reader, *value).len() <= *max,
            Self::Count(min, max) => (*min..=*max).contains(&value.count()),
        }
    }
}

pub(super) enum Test {
    Plain(Plain),
    /// The value equals its old counterpart.
    Unchanged,
    /// No earlier item has the same value, or the same values in these fields.
    Unique(Box<[Handle]>),
    Function(Predicate),
    /// No value passes, so the check's condition alone decides.
    Never,
}

/// Where a fault is reported, if not at the value that was tested.
#[derive(Clone, Copy)]
pub(super) enum Elsewhere {
    Field(Handle),
    Parent,
    Collection,
}

/// A test, and what to say if it fails.
pub(super) struct Check {
    pub(super) test: Test,
    /// A failure ends the row, even where it is excused.
    pub(super) stops: bool,
    pub(super) report: Box<Report>,
}

/// What only a failure needs.
pub(super) struct Report {
    pub(super) kind: ViolationKind,
    pub(super) detail: Option<&'static str>,
    /// The failure counts only where this holds.
    pub(super) condition: Cond,
    pub(super) elsewhere: Option<Elsewhere>,
    pub(super) source: Source,
}

/// Where a rule is stated. Its text is put together when it first fails.
pub(super) struct Source {
    pub(super) check: &'static str,
    pub(super) location: &'static Location<'static>,
    /// The field that the rule is about. Empty for a struct's own rule.
    pub(super) subject: &'static str,
    made: OnceLock<(Arc<RuleSource>, String)>,
}

impl Source {
    #[track_caller]
    pub(super) fn new(check: &'static str, subject: &'static str) -> Self {
        Self { check, location: Location::caller(), subject, made: OnceLock::new() }
    }

    /// The rule for reports, and its `words` without the subject.
    pub(super) fn get(&self, words: impl fmt::Display) -> &(Arc<RuleSource>, String) {
        self.made.get_or_init(|| {
            let words = words.to_string();
            let text = [self.subject, &words].join(" ").trim_start().to_owned();
            // The compiler names a file by the path that it was built from, which means nothing elsewhere.
            let path = self.location.file().replace('\\', "/");
            let file =
                format!("dv-kubernetes/src/{}", path.rsplit("src/").next().unwrap_or_default());
            (
                Arc::new(RuleSource { check: self.check, text, file, line: self.location.line() }),
                words,
            )
        })
    }
}

impl Check {
    #[cold]
    pub(super) fn fail(&self, node: &Node<'_, '_>) {
        let Report { kind, condition, elsewhere, source, .. } = &*self.report;
        if !condition.holds(node) {
            return;
        }
        node.cx.add(|| {
            let path = match elsewhere {
                None => node.path(),
                Some(Elsewhere::Field(field)) => node.at(*field).path(),
                Some(Elsewhere::Parent) => node.parent().path(),
                Some(Elsewhere::Collection) => {
                    let mut chain = std::iter::successors(Some(node), |it| it.outer());
                    chain.find(|it| it.is_item()).unwrap_or(node).collection().path()
                }
            };
            let (rule, detail) = source.get(self);
            node.fault(*kind, detail).origin(self.origin()).of_rule(path, rule.clone())
        });
    }

    /// A short name for the sort of test, as upstream's tags have.
    fn origin(&self) -> &'static str {
        match &self.test {
            Test::Plain(Plain::Range(..) | Plain::Amount(..)) => "range",
            Test::Plain(Plain::OneOf(_)) => "enum",
            Test::Plain(Plain::Format(_)) => "format",
            Test::Plain(Plain::MaxBytes(_)) => "maxBytes",
            Test::Plain(Plain::Count(..)) => "count",
            Test::Unchanged => "immutable",
            Test::Unique(_) => "unique",
            Test::Plain(Plain::Set | Plain::Unset) | Test::Function(_) | Test::Never => "",
        }
    }
}

/// The rule in words, to follow the field's name.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(detail) = self.report.detail {
            return f.write_str(detail);
        }
        match &self.test {
            Test::Plain(test) => write!(f, "{test}")?,
            Test::Unchanged => f.write_str("must not change")?,
            Test::Unique(keys) if keys.is_empty() => {
                f.write_str("must not repeat an earlier one")?
            }
            Test::Unique(keys) => {
                let names: Vec<_> = keys.iter().map(Handle::name).collect();
                write!(f, "must not repeat the {} of an earlier item", names.join(" and "))?;
            }
            Test::Function(_) | Test::Never => f.write_str("is not allowed")?,
        }
        let condition = &self.report.condition;
        if condition.constant().is_none() { write!(f, " when {condition}") } else { Ok(()) }
    }
}

impl fmt::Display for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items =
            |count: usize| if count == 1 { "1 item".into() } else { format!("{count} items") };
        match *self {
            Self::Set => f.write_str("must be set"),
            Self::Unset => f.write_str("must not be set"),
            Self::Range(0, i64::MAX) | Self::Amount(0, i128::MAX) => {
                f.write_str("must not be negative")
            }
            Self::Amount(1, i128::MAX) => f.write_str("must be more than 0"),
            Self::Range(min, i64::MAX) => write!(f, "must be at least {min}"),
            Self::Range(i64::MIN, max) => write!(f, "must be at most {max}"),
            Self::Range(min, max) if min == max => write!(f, "must be {min}"),
            Self::Range(min, max) => write!(f, "must be from {min} to {max}"),
            Self::Amount(min, i128::MAX) => write!(f, "must be at least {}", min / UNIT),
            Self::Amount(i128::MIN, max) => write!(f, "must be at most {}", max / UNIT),
            Self::Amount(min, max) => write!(f, "must be from {} to {}", min / UNIT, max / UNIT),
            Self::OneOf(ref choices) => {
                let shown: Vec<_> =
                    choices.iter().map(|it| if it.is_empty() { "empty" } else { it }).collect();
                match &shown[..] {
                    [others @ .., last] if !others.is_empty() => {
                        write!(f, "must be {} or {last}", others.join(", "))
                    }
                    _ => write!(f, "must be {}", shown.concat()),
                }
            }
            Self::Format(format) => write!(f, "must be {}", format.noun),
            Self::MaxBytes(max) => write!(f, "must have at most {max} bytes"),
            Self::Count(0, max) => write!(f, "must have at most {}", items(max)),
            Self::Count(min, usize::MAX) => write!(f, "must have at least {}", items(min)),
            Self::Count(min, max) if min == max => write!(f, "must have {}", items(max)),
            Self::Count(min, max) => write!(f, "must have {min} to {max} items"),
        }
    }
}
