//! Decides a row from its field's value alone, without the node that a report would need.

use dv_engine::lowering::Presence;
use dv_engine::{Handle, Reader, Value};

use super::check::{Choices, Plain, RowCheck, Test};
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

/// A shortcut that a block takes for one of its rows before it runs any. Most structs pass all of
/// their screens, have no other row that is due, and so need no node.
pub(super) struct Screen {
    /// It applies to a struct that has this bit, which is its field's.
    pub(super) bit: Presence,
    /// The row's position in its block.
    pub(super) position: u8,
    field: Handle,
    test: Quick,
}

/// The commonest shortcuts leave nothing more to dispatch on.
enum Quick {
    Range(i64, i64),
    Format(fn(&[u8]) -> bool),
    OneOf(Choices),
    Other(Box<Shortcut>),
}

impl Screen {
    pub(super) fn of(field: Handle, ops: &[Op], position: u8) -> Option<Self> {
        let (bit, shortcut) =
            (field.presence()?, Shortcut::of(ops).filter(|it| it.unique.is_none())?);
        let test = match (&shortcut.own[..], &shortcut.keys[..], &shortcut.elements[..]) {
            (&[Plain::Range(min, max)], [], []) => Quick::Range(min, max),
            ([Plain::Format(format)], [], []) if let Some(test) = format.of_bytes_alone() => {
                Quick::Format(test)
            }
            ([Plain::OneOf(choices)], [], []) => Quick::OneOf(choices.clone()),
            _ => Quick::Other(Box::new(shortcut)),
        };
        Some(Self { bit, position, field, test })
    }

    #[inline(always)]
    pub(super) fn passes<'a>(&self, reader: &Reader<'a>, parent: &Value<'a>) -> bool {
        #[inline(never)]
        fn passes<'a>(shortcut: &Shortcut, reader: &Reader<'a>, value: &Value<'a>) -> bool {
            shortcut.passes(*reader, value, &mut { Seen::NOTHING })
        }
        match (&self.test, self.field.scanned(parent)) {
            (Quick::Format(admits), Value::Str(text)) => admits(text),
            (Quick::Range(min, max), Value::Int(n)) => (min..=max).contains(&n),
            (Quick::OneOf(choices), Value::Str(text)) => choices.contain(text),
            (Quick::Other(shortcut), value) => passes(shortcut, reader, value),
            _ => false,
        }
    }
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

    /// Whether it takes longer for a longer list or map.
    pub(super) fn loops(&self) -> bool {
        !self.keys.is_empty() || !self.elements.is_empty()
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
            (None, _) => !self.loops(),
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
