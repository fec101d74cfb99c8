//! The words in which a kind states its edits.

use std::cell::RefCell;
use std::ops::Deref;

use dv_engine::lowering::Cue;
use dv_engine::schema::{Field, Shape};
use dv_engine::{Handle, Value};

use super::round_up::round_up;
use super::{Body, Constant, Draft, Edit, Inner, Rewrite};
use crate::language::condition::Cond;
use crate::language::literal::Literal;
use crate::language::scope::{Build, NO_MESSAGE, Scope};
use crate::language::selector::Branch;

/// The edits of one struct, as they are being stated. They are made in that order.
///
/// Paths are [selectors](super::Selector). An edit is not made below a nil pointer.
pub(crate) struct Edits<'b> {
    scope: Scope<'b>,
    edits: RefCell<Vec<Edit>>,
}

impl<'b> Deref for Edits<'b> {
    type Target = Scope<'b>;

    fn deref(&self) -> &Scope<'b> {
        &self.scope
    }
}

impl<'b> Scope<'b> {
    /// Builds edits for this struct.
    pub(crate) fn rewrite(&self, state: impl FnOnce(&Edits<'b>)) -> Rewrite {
        Rewrite(Body::new(self.edits(state), self.message))
    }

    pub(super) fn edits(&self, state: impl FnOnce(&Edits<'b>)) -> Vec<Edit> {
        let edits = Edits { scope: *self, edits: RefCell::default() };
        if self.message != NO_MESSAGE {
            state(&edits);
        }
        edits.edits.into_inner()
    }
}

impl<'b> Edits<'b> {
    /// Sets a field that is unset.
    #[track_caller]
    pub(crate) fn default(&self, path: &'static str, value: impl Into<Literal>) {
        let value = value.into();
        self.at_each(path, &|field| Edit::Defaults(vec![(field, self.constant(field, &value))]));
    }

    #[track_caller]
    pub(crate) fn set(&self, path: &'static str, value: impl Into<Literal>) {
        let value = value.into();
        self.at_each(path, &|field| Edit::Set(field, self.constant(field, &value)));
    }

    #[track_caller]
    pub(crate) fn clear(&self, path: &'static str) {
        self.at_each(path, &Edit::Clear);
    }

    /// A request cannot write the field: an update keeps the old value, and a create has none.
    #[track_caller]
    pub(crate) fn keep(&self, path: &'static str) {
        self.at_each(path, if self.is_update() { &Edit::Keep } else { &Edit::Clear });
    }

    /// Drops fields while their feature gate is off, unless the old object has any of them.
    #[track_caller]
    pub(crate) fn gated(&self, gate: &'static str, paths: &[&'static str]) {
        if self.enabled(gate) {
            return;
        }
        let mut is_kept = Cond::from(false);
        for path in paths {
            is_kept = is_kept | self.had(path);
        }
        self.drop_unless(is_kept, paths);
    }

    /// Drops the fields of a feature unless a condition holds, for a gate that is not so simple.
    #[track_caller]
    pub(crate) fn drop_unless(&self, is_kept: impl Into<Cond>, paths: &[&'static str]) {
        let is_kept = is_kept.into();
        if is_kept.constant() == Some(true) {
            return;
        }
        let (drops, mut is_used) =
            (Edits { scope: self.scope, edits: RefCell::default() }, Cond::from(false));
        for path in paths {
            is_used = is_used | self.has(path);
            drops.at_each(path, &Edit::Drop);
        }
        self.push_when(is_used & !is_kept, drops.edits.into_inner());
    }

    /// Rounds the quantities of a resource list away from zero, to a thousandth.
    #[track_caller]
    pub(crate) fn round_up(&self, path: &'static str) {
        self.at_each(path, &|list| Edit::OfOddNumber(list, Box::new(move |it| round_up(it, list))));
    }

    /// Sets an integer that is negative.
    #[track_caller]
    pub(crate) fn replace_negative(&self, path: &'static str, value: i64) {
        self.at_each(path, &|field| {
            let replace = move |holder: &mut Draft<'_, '_>| {
                if matches!(field.scanned(holder.value), Value::Int(..0)) {
                    holder.set(field, Value::Int(value));
                }
            };
            Edit::OfOddNumber(field, Box::new(replace))
        });
    }

    /// States the edits of the structs that a path selects.
    #[track_caller]
    pub(crate) fn within(&self, path: &'static str, state: impl Fn(&Edits<'b>)) {
        let build = self.build;
        let leaf = |it: &Branch| within(build, it, Scope::new(build, it.message).edits(&state));
        self.edits.borrow_mut().extend(along(build, &self.branches(path), &leaf));
    }

    /// States edits that are made only where a condition holds.
    pub(crate) fn when(&self, condition: impl Into<Cond>, state: impl FnOnce(&Edits<'b>)) {
        let condition = condition.into();
        if condition.constant() != Some(false) {
            self.push_when(condition, self.scope.edits(state));
        }
    }

    /// States an edit as a function. A fault that it reports means that the object cannot be
    /// converted, if this is among a type's defaults, and otherwise that no rule runs.
    pub(crate) fn edit(&self, function: impl Fn(&mut Draft<'_, '_>) + Send + Sync + 'static) {
        self.edits.borrow_mut().push(Edit::Function(Cue::ALWAYS, Box::new(function)));
    }

    /// States a function that has nothing to do unless one of this struct's fields is set.
    pub(crate) fn edit_if_set(
        &self,
        field: Handle,
        function: impl Fn(&mut Draft<'_, '_>) + Send + Sync + 'static,
    ) {
        self.edits
            .borrow_mut()
            .push(Edit::Function(Cue::set(field.presence()), Box::new(function)));
    }

    fn push_when(&self, condition: Cond, edits: Vec<Edit>) {
        match condition.constant() {
            Some(true) => self.edits.borrow_mut().extend(edits),
            None if !edits.is_empty() => {
                self.edits.borrow_mut().push(Edit::When(condition, Body::new(edits, self.message)));
            }
            _ => {}
        }
    }

    #[track_caller]
    fn at_each(&self, path: &'static str, edit: &dyn Fn(Handle) -> Edit) {
        let edits = along(self.build, &self.branches(path), &|branch| Some(edit(branch.field)));
        self.edits.borrow_mut().extend(edits);
    }

    fn constant(&self, field: Handle, value: &Literal) -> Constant {
        let json = match value {
            Literal::Text(text) => serde_json::Value::from(*text).to_string(),
            other => other.to_string(),
        };
        Constant::new(json, self.build.shape(&field).unwrap_or(Shape::Any))
    }
}

/// The edits that lead along the branches to what `leaf` makes of their ends.
fn along(
    build: &Build<'_>,
    branches: &[Branch],
    leaf: &dyn Fn(&Branch) -> Option<Edit>,
) -> Vec<Edit> {
    let edit = |branch: &Branch| match &*branch.below {
        [] => leaf(branch),
        below => within(build, branch, along(build, below, leaf)),
    };
    branches.iter().filter_map(edit).collect()
}

fn within(build: &Build<'_>, branch: &Branch, edits: Vec<Edit>) -> Option<Edit> {
    let &Branch { field, is_each, message, .. } = branch;
    let is_needed = !edits.is_empty();
    is_needed.then(|| Edit::Within {
        field,
        is_each,
        inner: Inner::stated(edits, Scope::new(build, message)),
    })
}

impl Edits<'_> {
    /// States the plain defaults that the pack has for this struct. They are taken out of the
    /// schema, which would apply them on every read, so that a field that is dropped stays unset.
    pub(crate) fn take_defaults_from_pack(&self) {
        let (mut messages, id) = (self.build.messages.borrow_mut(), self.message.0 as usize);
        for index in 0..messages[id].fields.len() {
            let field = &mut messages[id].fields[index];
            if let Some(default) =
                field.default.take().filter(|it| it.when.is_none() && it.with.is_none())
            {
                let constant = Constant::new(default.json, field.shape.clone());
                let field = Handle::of_field(&mut messages, self.message, index);
                self.edits.borrow_mut().push(Edit::Defaults(vec![(field, constant)]));
            }
        }
    }

    /// Gives the struct one more field, unless it has one with that number.
    pub(crate) fn add_field(&self, field: Field) -> Option<Handle> {
        let mut messages = self.build.messages.borrow_mut();
        let fields = &mut messages[self.message.0 as usize].fields;
        let index = fields.iter().all(|own| own.number != field.number).then_some(fields.len())?;
        fields.push(field);
        Some(Handle::of_field(&mut messages, self.message, index))
    }
}
