//! Paths that select many values, such as `{containers,initContainers}[].ports[].name`.
//!
//! `[]` stands for each item of a list or value of a map, and braces list alternative names.

use std::ops::Deref;

use dv_engine::lowering::{Cue, Marks, Presence};
use dv_engine::schema::MessageId;
use dv_engine::{Handle, Value};

use super::node::Node;
use super::scope::{Build, NO_MESSAGE, Scope, cut, parts};

/// The values that a path leads to from one struct.
pub(crate) struct Selector {
    pub(super) text: &'static str,
    pub(super) owner: MessageId,
    /// The time that it takes depends on the object's size.
    pub(super) searches: bool,
    pub(super) branches: Branches,
    /// The way to its value, if the path leads to only one.
    pub(super) only: Option<Handle>,
}

/// The ways on from one struct.
#[derive(Default)]
pub(super) struct Branches {
    all: Box<[Branch]>,
    /// The bits of the fields at which the path ends.
    ends: Presence,
    /// Those of the other fields. The struct's own stands in for a field that has none.
    ways: Presence,
    /// The struct's own bit, if the path ends at a field that has none.
    blind_ends: Presence,
    /// A struct has one of these if the path ends at something that is set further down.
    marks: Marks,
}

/// One field on the way.
pub(super) struct Branch {
    pub(super) field: Handle,
    pub(super) is_each: bool,
    /// The type of the struct that is reached.
    pub(super) message: MessageId,
    /// Empty at the end of the path.
    pub(super) below: Branches,
}

impl Scope<'_> {
    #[track_caller]
    pub(crate) fn select(&self, path: &'static str) -> Selector {
        let mut branches = self.branches(path);
        branches.mark(self.build);
        let searches = cut(path, b'[').is_some();
        let only = match &*branches {
            _ if searches || cut(path, b'{').is_some() => None,
            [branch] if branch.below.is_empty() => Some(branch.field),
            _ => Some(self.build.try_bind(self.message, path)).filter(Handle::is_bound),
        };
        Selector { text: path, owner: self.message, searches, branches, only }
    }

    /// The ways along a path, for building on. They cannot be searched.
    #[track_caller]
    pub(super) fn branches(&self, path: &'static str) -> Branches {
        branches(self.build, self.message, path)
    }
}

#[track_caller]
fn branches(build: &Build<'_>, owner: MessageId, path: &'static str) -> Branches {
    let (first, rest) = cut(path, b'.').unwrap_or((path, ""));
    let names = first.strip_suffix("[]").unwrap_or(first);
    // Most steps have one name, and a list of exactly that length need not be shrunk.
    let mut found = Vec::with_capacity(1);
    for name in parts(names.trim_matches(['{', '}']), b',') {
        let (field, is_each) = (build.try_bind(owner, name), names.len() < first.len());
        build.note(name, field.is_bound());
        let message = match is_each {
            true => build.item_type(build.shape(&field).as_ref()),
            false => field.target().unwrap_or(NO_MESSAGE),
        };
        let below =
            if rest.is_empty() { Branches::default() } else { branches(build, message, rest) };
        if field.is_bound() && rest.is_empty() == below.is_empty() {
            found.push(Branch { field, is_each, message, below });
        }
    }
    found.into_iter().collect()
}

impl Selector {
    /// Whether `test` holds for a selected field that is set, or for a selected item.
    #[inline]
    pub(crate) fn any<'a>(
        &self,
        from: &Node<'_, 'a>,
        mut test: impl FnMut(&Node<'_, 'a>) -> bool,
    ) -> bool {
        self.branches.may_find(from.anchor(self.owner).1)
            && self.branches.visit(&from.ancestor(self.owner), &mut test)
    }

    /// The same for a test of the bare value, which spares the making of nodes.
    #[inline]
    pub(crate) fn any_value(
        &self,
        from: &Node<'_, '_>,
        mut test: impl FnMut(&Value<'_>) -> bool,
    ) -> bool {
        let from = from.anchor(self.owner).1;
        self.branches.may_find(from) && self.branches.any_value(from, &mut test)
    }

    /// Calls `action` on each of those values.
    #[inline]
    pub(crate) fn for_each<'a>(&self, from: &Node<'_, 'a>, mut action: impl FnMut(&Node<'_, 'a>)) {
        self.any(from, |node| {
            action(node);
            false
        });
    }
}

impl FromIterator<Branch> for Branches {
    fn from_iter<I: IntoIterator<Item = Branch>>(branches: I) -> Self {
        let mut all = Self { all: branches.into_iter().collect(), ..Self::default() };
        for branch in &all.all {
            match branch.field.presence() {
                Some(bit) if branch.below.is_empty() => all.ends = all.ends | bit,
                None if branch.below.is_empty() => all.blind_ends = Presence::ITSELF,
                bit => all.ways = all.ways | bit.unwrap_or(Presence::ITSELF),
            }
        }
        all
    }
}

impl Deref for Branches {
    type Target = [Branch];

    fn deref(&self) -> &[Branch] {
        &self.all
    }
}

impl Branches {
    /// Has the scanner mark the structs in which the path can end.
    fn mark(&mut self, build: &Build<'_>) {
        for Branch { message, below, .. } in self.all.iter_mut().filter(|it| !it.below.is_empty()) {
            below.mark(build);
            self.marks |=
                below.marks | build.mark(*message, Cue::set(below.ends | below.blind_ends));
        }
    }

    /// What a struct must have for anything to be selected.
    pub(super) fn cue(&self) -> Cue {
        Cue::set(self.ends | self.ways | self.blind_ends)
    }

    /// The bits of the selected fields, if those bits alone tell whether anything is selected.
    pub(super) fn bits(&self) -> Option<Presence> {
        (self.ways | self.blind_ends == Presence::NONE).then_some(self.ends)
    }

    /// Whether anything is selected.
    #[inline(always)]
    pub(super) fn finds(&self, parent: &Value<'_>) -> bool {
        parent.presence().meets(self.ends) || self.may_find(parent) && self.finds_below(parent)
    }

    /// Whether a search is worth starting.
    #[inline(always)]
    pub(super) fn may_find(&self, parent: &Value<'_>) -> bool {
        let (bits, marks) = self.signs();
        parent.presence().meets(bits) || parent.marks().meets(marks)
    }

    /// A struct in which something is selected has one of these bits or marks.
    #[inline(always)]
    pub(super) fn signs(&self) -> (Presence, Marks) {
        (self.ends | self.blind_ends, self.marks)
    }

    fn finds_below(&self, parent: &Value<'_>) -> bool {
        let presence = parent.presence();
        for Branch { field, is_each, below, .. } in &self.all {
            if field.presence().is_some_and(|bit| !presence.meets(bit)) {
                continue;
            }
            let is_found = match field.scanned(parent) {
                value if below.is_empty() => value.is_set(field.is_pointer()),
                Value::List(items) if *is_each => below.finds_in_any(items),
                Value::Map(entries) if *is_each => entries.iter().any(|it| below.finds(&it.value)),
                value => below.finds(value),
            };
            if is_found {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn finds_in_any(&self, items: &[Value<'_>]) -> bool {
        for item in items {
            if self.finds(item) {
                return true;
            }
        }
        false
    }

    /// Whether `test` holds for a selected value. This is [`Selector::any`] without the cost of nodes.
    pub(super) fn any_value(
        &self,
        parent: &Value<'_>,
        test: &mut impl FnMut(&Value<'_>) -> bool,
    ) -> bool {
        for Branch { field, is_each, below, .. } in &self.all {
            let value = field.scanned(parent);
            let mut go_on = |it| {
                if below.is_empty() {
                    test(it)
                } else {
                    below.may_find(it) && below.any_value(it, test)
                }
            };
            if value.is_set(field.is_pointer())
                && if *is_each { value.elements().any(go_on) } else { go_on(value) }
            {
                return true;
            }
        }
        false
    }

    fn visit<'a>(&self, node: &Node<'_, 'a>, test: &mut dyn FnMut(&Node<'_, 'a>) -> bool) -> bool {
        for branch in &self.all {
            let value = branch.field.scanned(node.value);
            if value.is_set(branch.field.is_pointer()) && branch.visit(node, value, test) {
                return true;
            }
        }
        false
    }
}

impl Branch {
    /// Goes on from `parent` to its field, which holds `value`.
    fn visit<'a>(
        &self,
        parent: &Node<'_, 'a>,
        value: &'a Value<'a>,
        test: &mut dyn FnMut(&Node<'_, 'a>) -> bool,
    ) -> bool {
        let Self { field, is_each, message, below } = self;
        let child = parent.child(field, value, field.scanned(parent.old_value));
        let mut go_on = |node: &Node<'_, 'a>| {
            if below.is_empty() { test(node) } else { below.visit(node, test) }
        };
        match value {
            _ if !is_each => (below.is_empty() || below.may_find(value)) && go_on(&child),
            Value::List(items) => items.iter().enumerate().any(|(index, item)| {
                (below.is_empty() || below.may_find(item))
                    && go_on(&child.list_item(index, item, *message))
            }),
            _ => child.each().any(|entry| go_on(&entry)),
        }
    }
}
