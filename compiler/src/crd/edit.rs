//! Changes to lists and objects, which are copied into the arena only if something does change.

use bumpalo::collections::Vec as BumpVec;
use dv_engine::{Entry, Reader, Value};

use super::schema::text;

/// The list with each item for which `replace` gives a value replaced, if there is such an item.
#[inline]
pub(super) fn map_items<'a>(
    reader: Reader<'a>,
    items: &[Value<'a>],
    mut replace: impl FnMut(usize, Value<'a>) -> Option<Value<'a>>,
) -> Option<Value<'a>> {
    let mut copy: Option<&mut [Value<'a>]> = None;
    for (index, &item) in items.iter().enumerate() {
        if let Some(item) = replace(index, item) {
            copy.get_or_insert_with(|| reader.arena().alloc_slice_copy(items))[index] = item;
        }
    }
    copy.map(|items| Value::List(items))
}

/// `object` with another value for one member. Nil removes it.
pub(super) fn with_member<'a>(
    reader: Reader<'a>,
    object: Value<'a>,
    name: &str,
    value: Value<'a>,
) -> Value<'a> {
    let mut edit = Edit::of(reader, object);
    match object.entries().iter().position(|entry| text(entry.key) == name.as_bytes()) {
        Some(index) => edit.set(index, value),
        None if value.is_nil() => {}
        None => edit.add(name, value),
    }
    edit.finish().unwrap_or(object)
}

/// Changes to an object, which is copied at the first of them.
pub(super) struct Edit<'a> {
    reader: Reader<'a>,
    entries: &'a [Entry<'a>],
    copy: Option<BumpVec<'a, Entry<'a>>>,
    is_changed: bool,
}

impl<'a> Edit<'a> {
    #[inline]
    pub(super) fn of(reader: Reader<'a>, object: Value<'a>) -> Self {
        Self { reader, entries: object.entries(), copy: None, is_changed: false }
    }

    /// Replaces the value at `index`. Nil removes the member.
    pub(super) fn set(&mut self, index: usize, value: Value<'a>) {
        self.copy()[index].value = value;
    }

    pub(super) fn add(&mut self, name: &str, value: Value<'a>) {
        let key = Value::Str(self.reader.arena().alloc_slice_copy(name.as_bytes()));
        self.copy().push(Entry { key, value });
    }

    fn copy(&mut self) -> &mut BumpVec<'a, Entry<'a>> {
        self.is_changed = true;
        self.copy.get_or_insert_with(|| {
            let mut copy = BumpVec::with_capacity_in(self.entries.len() + 2, self.reader.arena());
            copy.extend_from_slice_copy(self.entries);
            copy
        })
    }

    /// The object so far. Later indices count in it.
    #[inline]
    pub(super) fn current(&mut self) -> Value<'a> {
        if let Some(mut copy) = self.copy.take() {
            copy.retain(|entry| !entry.value.is_nil());
            if copy.len() > self.entries.len() {
                copy.sort_unstable_by_key(|entry| text(entry.key));
            }
            self.entries = copy.into_bump_slice();
        }
        Value::Map(self.entries)
    }

    /// The new object, if anything has changed.
    #[inline]
    pub(super) fn finish(mut self) -> Option<Value<'a>> {
        self.is_changed.then(|| self.current())
    }
}
