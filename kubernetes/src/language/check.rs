//! The tests that a row can put to one value, and the words for them.

use std::fmt;
use std::ops::RangeInclusive;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use dv_engine::handle::{Bytes, Integer, Nanos, Reading, Text};
use dv_engine::lowering::is_among;
use dv_engine::{Handle, Reader, RuleSource, Value, ViolationKind};

use super::condition::{Cond, Predicate};
use super::node::{Node, UNIT};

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

    /// The same for bytes, which have a format of text only if they are UTF-8.
    #[inline]
    pub(crate) fn admits_bytes(self, bytes: &[u8]) -> bool {
        match self.test {
            FormatTest::Bytes(test) => test(bytes),
            FormatTest::Text(test) => str::from_utf8(bytes).is_ok_and(test),
        }
    }

    /// Whether the string at a node has the format.
    #[inline(always)]
    pub(crate) fn fits(self, node: &Node<'_, '_>) -> bool {
        self.admits_value(node.cx.reader, node.value)
    }

    #[inline(always)]
    pub(crate) fn admits_value<'a>(self, reader: Reader<'a>, value: &Value<'a>) -> bool {
        match self.test {
            FormatTest::Bytes(test) => test(Bytes::read(reader, *value)),
            FormatTest::Text(test) => test(Text::read(reader, *value)),
        }
    }

    pub(super) fn of_bytes_alone(self) -> Option<fn(&[u8]) -> bool> {
        if let FormatTest::Bytes(test) = self.test { Some(test) } else { None }
    }
}

/// A test that needs nothing but the value. A nil pointer passes all but `Set`.
#[derive(Clone)]
pub(super) enum Plain {
    Set,
    Unset,
    /// Inclusive bounds on an integer.
    Range(i64, i64),
    /// Inclusive bounds on a quantity, in billionths.
    Amount(Box<RangeInclusive<i128>>),
    OneOf(Choices),
    Format(Format),
    MaxBytes(usize),
    /// Inclusive bounds on the number of items or entries.
    Count(usize, usize),
}

#[derive(Clone)]
pub(super) struct Choices {
    pub(super) texts: Arc<[&'static str]>,
    /// A bit for the length of each, modulo 64. Most texts that are none of them differ in that.
    lengths: u64,
}

impl FromIterator<&'static str> for Choices {
    fn from_iter<I: IntoIterator<Item = &'static str>>(texts: I) -> Self {
        let texts: Arc<[_]> = texts.into_iter().collect();
        Self { lengths: texts.iter().fold(0, |all, it| all | 1 << (it.len() % 64)), texts }
    }
}

impl Choices {
    #[inline(always)]
    pub(super) fn contain(&self, text: &[u8]) -> bool {
        self.lengths >> (text.len() % 64) & 1 == 1 && is_among(text, &self.texts)
    }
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
            Self::Set => value.is_set(is_pointer),
            Self::Unset => !value.is_set(is_pointer),
            _ if is_pointer && value.is_nil() => true,
            Self::Range(min, max) => (*min..=*max).contains(&Integer::read(reader, *value)),
            // Most bounds only rule out what is negative, which takes no parsing.
            Self::Amount(range)
                if **range == (0..=i128::MAX)
                    && matches!(value, Value::Quantity([b'0'..=b'9', ..])) =>
            {
                true
            }
            Self::Amount(range) => range.contains(&Nanos::read(reader, *value)),
            Self::OneOf(choices) => choices.contain(Bytes::read(reader, *value)),
            Self::Format(format) => format.admits_value(reader, value),
            Self::MaxBytes(max) => Bytes::read(reader, *value).len() <= *max,
            Self::Count(min, max) => (*min..=*max).contains(&value.count()),
        }
    }

    /// Whether each of some keys or items passes.
    #[inline(always)]
    pub(super) fn admits_all<'a>(
        &self,
        reader: Reader<'a>,
        mut values: impl Iterator<Item = &'a Value<'a>>,
    ) -> bool {
        match self {
            // Labels come this way, and are worth a loop of their own.
            Self::Format(Format { test: FormatTest::Bytes(test), .. }) => {
                for value in values {
                    if !test(Bytes::read(reader, *value)) {
                        return false;
                    }
                }
                true
            }
            _ => values.all(|value| self.admits(reader, value, false)),
        }
    }

    /// Whether the zero value of its type passes.
    pub(super) fn admits_zero(&self) -> bool {
        match self {
            Self::Set => false,
            Self::Unset | Self::MaxBytes(_) => true,
            Self::Range(min, max) => (*min..=*max).contains(&0),
            Self::Amount(range) => range.contains(&0),
            Self::OneOf(choices) => choices.contain(b""),
            Self::Format(format) => format.admits(""),
            Self::Count(min, _) => *min == 0,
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
pub(super) struct RowCheck {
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

impl RowCheck {
    /// Reports that the test has failed, unless the check is excused.
    #[inline(always)]
    pub(super) fn fail(&self, node: &Node<'_, '_>) {
        if self.report.condition.holds(node) {
            self.report(node);
        }
    }

    #[cold]
    fn report(&self, node: &Node<'_, '_>) {
        let Report { kind, elsewhere, source, .. } = &*self.report;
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
            Test::Plain(Plain::Range(..) | Plain::Amount(_)) => "range",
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
impl fmt::Display for RowCheck {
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
            Self::Range(0, i64::MAX) => f.write_str("must not be negative"),
            Self::Range(min, i64::MAX) => write!(f, "must be at least {min}"),
            Self::Range(i64::MIN, max) => write!(f, "must be at most {max}"),
            Self::Range(min, max) if min == max => write!(f, "must be {min}"),
            Self::Range(min, max) => write!(f, "must be from {min} to {max}"),
            Self::Amount(ref range) => match (*range.start(), *range.end()) {
                (0, i128::MAX) => f.write_str("must not be negative"),
                (1, i128::MAX) => f.write_str("must be more than 0"),
                (min, i128::MAX) => write!(f, "must be at least {}", min / UNIT),
                (i128::MIN, max) => write!(f, "must be at most {}", max / UNIT),
                (min, max) => write!(f, "must be from {} to {}", min / UNIT, max / UNIT),
            },
            Self::OneOf(Choices { texts: ref choices, .. }) => {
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
