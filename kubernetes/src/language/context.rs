//! The state of one judgement: what rules read values through, and report to.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use dv_engine::handle::{Nanos, Reading};
use dv_engine::{Path, Program, Reader, RuleSource, Size, Value, Violation};

use super::set::Map;
use crate::judgement::MAX_VIOLATIONS;

/// Stands in for a function's rule until the function returns.
pub(super) static PENDING: LazyLock<Arc<RuleSource>> = LazyLock::new(Arc::default);

/// The answers of conditions that search the object, by the condition and where it stood.
type Answers<'a> = RefCell<Map<'a, [usize; 3], bool>>;

pub(crate) struct Context<'a> {
    pub(crate) reader: Reader<'a>,
    /// The new object came as JSON.
    pub(crate) is_json: bool,
    /// How many faults there have been, counting those past the limit.
    pub(crate) faults: Cell<usize>,
    /// A gated field was dropped or a value was left to be generated, as would not happen in an update.
    pub(crate) may_hide_faults: Cell<bool>,
    // A valid object needs neither of these, and so does not pay for making and dropping them.
    findings: OnceCell<Box<RefCell<Findings>>>,
    answers: Cell<Option<&'a Answers<'a>>>,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) violations: Vec<Violation>,
    /// Why some rules could not be evaluated.
    pub(crate) unchecked: Vec<String>,
    /// The rules have gone on with a wrong number, so their violations count for nothing.
    pub(crate) has_lost_digits: bool,
    /// How much text the violations hold.
    text_bytes: usize,
    /// The paths of the first so many violations. It catches up when someone asks.
    faulty_paths: (usize, BTreeSet<String>),
}

impl<'a> Context<'a> {
    #[inline]
    pub(crate) fn new(reader: Reader<'a>, is_json: bool) -> Self {
        let (faults, may_hide_faults, findings, answers) = Default::default();
        Self { reader, is_json, faults, may_hide_faults, findings, answers }
    }

    /// Whether no rule has reported anything, not even that it could not be evaluated.
    #[inline]
    pub(crate) fn is_clean(&self) -> bool {
        self.findings.get().is_none()
    }

    /// See [`Node::equals`](super::Node::equals).
    pub(super) fn are_equal(&self, a: &Value<'a>, b: &Value<'a>, are_pointers: bool) -> bool {
        let reader = self.reader;
        match (a, b) {
            (Value::Nil, value) | (value, Value::Nil) if !are_pointers => match value {
                Value::Struct(_) => {
                    value.message().is_some_and(|id| reader.equal(*value, reader.empty(id)))
                }
                Value::Quantity(_) => Nanos::read(reader, *value) == 0,
                _ => !value.is_set(false),
            },
            (Value::Nil, value) | (value, Value::Nil) => value.is_nil(),
            _ => reader.same(a, b),
        }
    }

    /// A sum that more may be added to. If that were rounded, its errors could pile up.
    pub(crate) fn sum(&self, a: Size, b: Size) -> Size {
        a.checked_add(b).unwrap_or_else(|| {
            self.lose_digits();
            a
        })
    }

    /// Leaves the object unchecked, because the rules cannot compute with one of its numbers.
    #[cold]
    pub(crate) fn lose_digits(&self) {
        let mut findings = self.findings();
        if !std::mem::replace(&mut findings.has_lost_digits, true) {
            findings.unchecked.push("a quantity or a sum has more digits than dv keeps".into());
        }
    }

    pub(crate) fn findings(&self) -> RefMut<'_, Findings> {
        self.findings.get_or_init(Box::default).borrow_mut()
    }

    pub(super) fn answers(&self) -> &'a Answers<'a> {
        let arena = self.reader.arena();
        let answers = self.answers.get().unwrap_or_else(|| arena.alloc(Map::new(arena, 0).into()));
        self.answers.set(Some(answers));
        answers
    }

    /// Counts a fault, and keeps it unless there are too many.
    #[cold]
    pub(crate) fn add(&self, violation: impl FnOnce() -> Violation) {
        self.faults.set(self.faults.get() + 1);
        let has_room = self.findings().text_bytes <= Program::MAX_TEXT_BYTES;
        if has_room && self.faults.get() <= MAX_VIOLATIONS {
            let (violation, mut findings) = (violation(), self.findings());
            findings.text_bytes += violation.text_bytes();
            findings.violations.push(violation);
        }
    }

    /// Whether a violation has been kept at `path` or below.
    #[cold]
    pub(super) fn has_fault_within(&self, path: &Path) -> bool {
        let Findings { violations, faulty_paths: (known, paths), .. } = &mut *self.findings();
        let unknown = &violations[std::mem::replace(known, violations.len())..];
        paths.extend(unknown.iter().map(|it| it.field.clone()));
        let has_prefix = |mark| {
            let prefix = [path.as_str(), mark].concat();
            paths.range::<String, _>(&prefix..).next().is_some_and(|it| it.starts_with(&prefix))
        };
        path.steps().next().is_none()
            || has_prefix(".")
            || paths.contains(path.as_str())
            || has_prefix("[")
    }

    /// Gives `rule` the violations that a function has reported since there were `start` faults.
    #[cold]
    pub(crate) fn attribute(&self, start: usize, rule: &Arc<RuleSource>) {
        let mut findings = self.findings();
        let later = findings.violations.iter_mut().skip(start);
        later.filter(|it| Arc::ptr_eq(&it.rule, &PENDING)).for_each(|it| it.rule = rule.clone());
    }
}
