//! Decides a row from its field's value alone, without the node that a report would need.

use dv_engine::{Reader, Value};

use super::check::{Plain, RowCheck, Test};
use super::op::Op;
use super::unique::{CheckId, Seen};

/// The tests of a row that has nothing else. A value that is set and passes them all has no fault.
/// One that fails may still be excused, so the whole row then runs.
#[derive(Default)]
pub(super) struct Shortcut {
    own: Vec<Plain>,
    keys: Vec<Plain>,
    elements: Vec<Plain>,
    /// It comes last, so that only a value which the row would have noted is noted.
    unique: Option<CheckId>,
}

impl Shortcut {
    pub(super) fn of(ops: &[Op]) -> Option<Self> {
        let (mut shortcut, mut is_conditional) = (Self::default(), false);
        for op in ops {
            match op {
                Op::Check(RowCheck { test: Test::Plain(Plain::Set), .. }) => {}
                Op::Check(RowCheck { test: Test::Plain(Plain::Unset), .. }) => return None,
                Op::Check(check @ RowCheck { test: Test::Unique(keys), .. })
                    if keys.is_empty() && shortcut.unique.is_none() =>
                {
                    shortcut.unique = Some(CheckId::of(check));
                }
                Op::Each(_, ops) => gather(ops, &mut shortcut.elements)?,
                Op::Keys(ops) => gather(ops, &mut shortcut.keys)?,
                op => gather(std::slice::from_ref(op), &mut shortcut.own)?,
            }
            is_conditional |= matches!(op, Op::OnlyIf(_));
        }
        (!is_conditional || shortcut.unique.is_none()).then_some(shortcut)
    }

    /// Its test, if it has just one, of the value itself.
    pub(super) fn only_test(&self) -> Option<&Plain> {
        let is_alone = self.keys.is_empty() && self.elements.is_empty() && self.unique.is_none();
        self.own.first().filter(|_| is_alone && self.own.len() == 1)
    }

    /// Whether a value that is set passes.
    #[inline(always)]
    pub(super) fn passes<'a>(
        &self,
        reader: Reader<'a>,
        value: &Value<'a>,
        seen: &mut Seen<'a>,
    ) -> bool {
        for test in &self.own {
            if !test.admits(reader, value, false) {
                return false;
            }
        }
        match (self.unique, *value) {
            (Some(check), Value::Str(text)) => seen.is_first_text(check, text),
            (Some(_), _) => false,
            (None, Value::List(_) | Value::Map(_)) => self.passes_within(reader, value),
            (None, _) => self.keys.is_empty() && self.elements.is_empty(),
        }
    }

    #[inline(never)]
    fn passes_within<'a>(&self, reader: Reader<'a>, value: &Value<'a>) -> bool {
        let (items, entries) = (value.items(), value.entries());
        self.keys.iter().all(|test| test.admits_all(reader, entries.iter().map(|it| &it.key)))
            && self.elements.iter().all(|test| {
                test.admits_all(reader, items.iter())
                    && test.admits_all(reader, entries.iter().map(|it| &it.value))
            })
    }
}

/// Adds the tests among `ops`, unless something else among them can report.
fn gather(ops: &[Op], tests: &mut Vec<Plain>) -> Option<()> {
    for op in ops {
        match op {
            Op::Check(RowCheck { test: Test::Plain(test), .. }) => tests.push(test.clone()),
            Op::Optional | Op::Then | Op::OnlyIf(_) => {}
            _ => return None,
        }
    }
    Some(())
}
