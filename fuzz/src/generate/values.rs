//! Draws values of a shape, and edits them as an update would.

use super::shapes::{Field, Form, Hints, ShapeId, Shapes};
use super::special::Special;
use super::text::{near_size, text};
use super::{Manner, Value};
use crate::Choices;

/// How many fields and elements a value gets, about. Small cases are cheap and easy to read.
const BUDGET: usize = 32;
const MAX_ELEMENTS: usize = 1100;

/// JSON that few types accept.
const MISFITS: &[&str] = &[
    "1",
    "-0",
    "1.0",
    "1e2",
    "-1",
    "2147483648",
    "9223372036854775808",
    "1e999",
    "\"1\"",
    "\"\"",
    "\"YQ\"",
    "\"Y\\nQ==\"",
    "\"YR==\"",
    "\"\\ud800\"",
    "\"-Infinity\"",
    "\"1e2\"",
    "\" 1\"",
    "1e39",
    "150e-1",
    "100e-2",
    "\"PHASE_DONE\"",
    "\"-_8\"",
    "true",
    "[]",
    "[1,256]",
    "[1,2]",
    "[null]",
    "{}",
    "{\"a\":1}",
];

/// Makes the values of one case.
pub(crate) struct Generator<'s, 'c, 'b> {
    shapes: &'s Shapes,
    choices: &'c mut Choices<'b>,
    manner: Manner,
    budget: usize,
    /// The hints on the way from the root, since `subfield`, `item` and `eachVal` reach downwards.
    hints: Vec<&'s Hints>,
}

impl<'s, 'c, 'b> Generator<'s, 'c, 'b> {
    pub(crate) fn new(shapes: &'s Shapes, choices: &'c mut Choices<'b>, manner: Manner) -> Self {
        Self { shapes, choices, manner, budget: BUDGET, hints: Vec::new() }
    }

    /// A value of the named type, and if it is an update, the value that it replaces.
    pub(crate) fn request(mut self, ty: &str, is_update: bool) -> (Value<'s>, Option<Value<'s>>) {
        let root = self.shapes.named[ty];
        let mut value = self.value(root);
        let old = is_update.then(|| value.clone());
        for _ in 0..if is_update { self.choices.below(5) } else { 0 } {
            self.budget = BUDGET / 4;
            self.edit(root, &mut value);
        }
        (value, old)
    }

    fn under<T>(&mut self, hints: &'s Hints, work: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.hints.len();
        self.hints.extend((!hints.is_empty()).then_some(hints));
        let result = work(self);
        self.hints.truncate(depth);
        result
    }

    /// Mostly the nearest hints.
    fn hints(&mut self) -> &'s Hints {
        static NONE: Hints = Hints { words: Vec::new(), numbers: Vec::new(), has_format: false };
        let choices = &mut *self.choices;
        self.hints.iter().rev().find(|_| !choices.one_in(4)).copied().unwrap_or(&NONE)
    }

    fn is_wild(&mut self, one_in: usize) -> bool {
        self.manner > Manner::Portable && self.choices.one_in(one_in)
    }

    /// A field's value or an element.
    fn member(&mut self, id: ShapeId) -> Value<'s> {
        self.budget = self.budget.saturating_sub(1);
        if self.manner == Manner::Broken && self.choices.one_in(24) {
            let misfit = self.choices.pick(MISFITS).as_bytes();
            return Value::Spelled(misfit.into(), misfit.into());
        }
        // After another value, a null makes a quantity zero but still prints as that value.
        let is_quantity = matches!(self.shapes.table[id].form, Form::Special(Special::Quantity));
        if self.is_wild(16) && !is_quantity { Value::Null } else { self.value(id) }
    }

    fn value(&mut self, id: ShapeId) -> Value<'s> {
        let shape = &self.shapes.table[id];
        self.under(&shape.hints, |this| match shape.form {
            Form::Nothing => Value::Null,
            Form::Bool => Value::Bool(this.choices.one_in(2)),
            Form::Integer { min, max, wire } => Value::Integer(this.integer(min, max), wire),
            Form::Float(wire) => {
                Value::Float(this.choices.pick(&[0.0, 1.0, -1.5, 0.25, -0.0]), wire)
            }
            Form::Text => {
                let hints = this.hints();
                Value::Text(text(this.choices, hints, this.manner))
            }
            Form::Bytes => {
                Value::Bytes((0..this.length()).map(|_| this.choices.pick(&[0, 1, 255])).collect())
            }
            Form::Pointer(target) => this.value(target),
            Form::List(element) => Value::List(this.list(element)),
            Form::Map(key, value) => {
                let mut entries = Vec::new();
                (0..this.length()).for_each(|_| this.add_entry(key, value, &mut entries));
                Value::Map(entries)
            }
            Form::Struct { ref fields, ref tagged } => {
                let mut members = Vec::new();
                let count = this.choices.pick(&[0, 1, 1, 2, 2, 3, 4, 8])
                    + usize::from(this.budget > BUDGET - 4);
                for _ in 0..count.min(this.budget) {
                    this.add_field(fields, tagged, &mut members);
                }
                if !this.choices.one_in(3) {
                    members.sort_by_key(|(field, _)| field.number);
                }
                Value::Struct(members)
            }
            Form::Special(special) => special.value(this.choices, this.manner),
        })
    }

    fn integer(&mut self, min: i128, max: i128) -> i128 {
        let hints = self.hints();
        let centre = match self.choices.below(8) {
            0..=3 => self.choices.any(&hints.numbers).map_or(1, |&number| number.into()),
            4 => self.choices.pick(&[min, max]),
            _ => 0,
        };
        let number = centre + self.choices.pick(&[0, 1, -1]);
        if self.manner == Manner::Broken { number } else { number.clamp(min, max) }
    }

    fn length(&mut self) -> usize {
        let hints = self.hints();
        let limit = if self.choices.one_in(16) { MAX_ELEMENTS } else { 10 };
        let hinted = if self.budget > 0 && self.choices.one_in(3) {
            near_size(self.choices, hints, limit)
        } else {
            None
        };
        let length = hinted.unwrap_or_else(|| self.choices.pick(&[1, 1, 2, 2, 3, 0]));
        // Protobuf cannot tell an empty collection from none, and messages that quote a value can.
        length.max(usize::from(self.manner == Manner::Portable))
    }

    fn list(&mut self, element: ShapeId) -> Vec<Value<'s>> {
        let mut items = Vec::new();
        (0..self.length()).for_each(|_| self.add_item(element, &mut items));
        items
    }

    fn add_item(&mut self, element: ShapeId, items: &mut Vec<Value<'s>>) {
        let item = match self.choices.any(items) {
            // A copy is a duplicate, or once edited, often has the same key.
            Some(twin) if self.budget > 0 && self.choices.one_in(4) => {
                let mut twin = twin.clone();
                self.budget /= 2;
                if self.choices.one_in(2) {
                    self.edit(element, &mut twin);
                }
                twin
            }
            _ => self.member(element),
        };
        items.insert(items.len() - self.choices.below(items.len().min(2) + 1), item);
    }

    fn add_entry(
        &mut self,
        key: ShapeId,
        value: ShapeId,
        entries: &mut Vec<(Value<'s>, Value<'s>)>,
    ) {
        let Value::Text(mut key) = self.value(key) else { return };
        // In a path, digits alone would pass for an index.
        if !key.is_empty() && key.iter().all(u8::is_ascii_digit) {
            key.push(b'k');
        }
        if entries.iter().any(|(other, _)| matches!(other, Value::Text(other) if *other == key))
            && !self.is_wild(2)
        {
            key.extend(format!("k{}", entries.len()).bytes());
        }
        entries.push((Value::Text(key), self.member(value)));
    }

    fn add_field(
        &mut self,
        fields: &'s [Field],
        tagged: &[usize],
        members: &mut Vec<(&'s Field, Value<'s>)>,
    ) {
        let field = match self.choices.any(tagged) {
            Some(&at) if !self.choices.one_in(4) => Some(&fields[at]),
            _ => self.choices.any(fields),
        };
        let Some(field) = field else { return };
        if members.iter().all(|(other, _)| !std::ptr::eq(*other, field)) || self.is_wild(3) {
            members.push((field, self.under(&field.hints, |this| this.member(field.shape))));
        }
    }

    /// Changes one place, mostly a deep one, so that the rest can ratchet.
    fn edit(&mut self, id: ShapeId, value: &mut Value<'s>) {
        let shape = &self.shapes.table[id];
        self.under(&shape.hints, |this| match (&shape.form, &mut *value) {
            (&Form::Pointer(target), _) => this.edit(target, value),
            (Form::Struct { fields, tagged }, Value::Struct(members)) => {
                match this.rearrange(members, 0) {
                    Some((field, member)) => {
                        this.under(&field.hints, |this| this.edit(field.shape, member))
                    }
                    None if this.choices.one_in(3) => {}
                    None => this.add_field(fields, tagged, members),
                }
            }
            (&Form::List(element), Value::List(items)) => {
                match this.rearrange(items, this.fewest()) {
                    Some(item) => this.edit(element, item),
                    None if this.choices.one_in(2) => {}
                    None => this.add_item(element, items),
                }
            }
            (&Form::Map(key, element), Value::Map(entries)) => {
                match this.rearrange(entries, this.fewest()) {
                    Some((_, item)) => this.edit(element, item),
                    None if this.choices.one_in(2) => {}
                    None => this.add_entry(key, element, entries),
                }
            }
            _ => *value = this.value(id),
        });
    }

    fn fewest(&self) -> usize {
        usize::from(self.manner == Manner::Portable)
    }

    /// Either hands out an item to edit, or removes, moves or leaves one.
    fn rearrange<'v, T>(&mut self, items: &'v mut Vec<T>, fewest: usize) -> Option<&'v mut T> {
        let at = self.choices.below(items.len());
        match self.choices.below(10) {
            0..=5 => return items.get_mut(at),
            6 | 7 if items.len() > fewest => drop(items.remove(at)),
            8 => items.rotate_left(at),
            _ => {}
        }
        None
    }
}
