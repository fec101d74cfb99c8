//! Maps the members of a JSON object to slots, including those of the structs that it inlines.
//!
//! While an object is scanned, its slots and those of its inlined structs lie in one flat slice.

use crate::Schema;
use crate::schema::{JsonForm, MessageId, Shape};
use crate::{Names, Reader, Record, Value};

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub(super) name: Box<str>,
    pub(super) slot: usize,
    pub(super) shape: Shape,
    /// The slot of the inlined struct that it belongs to.
    pub(super) holder: Option<usize>,
}

/// A struct whose slots start at `start`, and which goes in the flat slot `parent`.
#[derive(Debug)]
struct Inlined {
    parent: usize,
    start: usize,
    message: MessageId,
}

#[derive(Debug)]
pub(crate) struct Layout {
    pub(super) form: JsonForm,
    /// The number of flat slots.
    pub(super) width: usize,
    members: Box<[Member]>,
    names: Names,
    /// Outer ones first.
    inlined: Box<[Inlined]>,
}

impl Layout {
    pub(crate) fn new(schema: &Schema, id: MessageId) -> Self {
        let mut width = schema.message(id).fields.len();
        let (mut members, mut inlined) = (Vec::<(usize, Member)>::new(), Vec::new());
        let mut pending = std::collections::VecDeque::from([(id, 0, 0, None)]);
        while let Some((message, start, depth, holder)) = pending.pop_front() {
            for (slot, field) in (start..).zip(&schema.message(message).fields) {
                if let (true, &Shape::Message(message)) = (field.inline, field.shape.pointee()) {
                    inlined.push(Inlined { parent: slot, start: width, message });
                    pending.push_back((message, width, depth + 1, Some(slot)));
                    width += schema.message(message).fields.len();
                }
                let alias = field.alias.iter().filter(|&alias| *alias != field.name);
                for name in alias.chain([&field.name]).filter(|name| !name.is_empty()) {
                    let member =
                        Member { name: name[..].into(), slot, shape: field.shape.clone(), holder };
                    members.push((depth, member));
                }
            }
        }
        // As in Go, the shallowest member of a name hides the others, and a tie hides them all.
        members.sort_by(|a, b| (&a.1.name, a.0).cmp(&(&b.1.name, b.0)));
        let visible = members.chunk_by(|a, b| a.1.name == b.1.name).filter_map(|namesakes| {
            let (depth, first) = &namesakes[0];
            namesakes.get(1).is_none_or(|rival| rival.0 > *depth).then(|| first.clone())
        });
        let members: Box<_> = visible.collect();
        Self {
            form: schema.message(id).form,
            width,
            names: members.iter().map(|member| &*member.name).collect(),
            members,
            inlined: inlined.into(),
        }
    }

    #[inline(always)]
    pub(super) fn find(&self, name: &[u8]) -> Option<&Member> {
        self.members.get(self.names.position(name)?)
    }

    /// Spreads a struct over flat slots, so that a repeated key can add to it.
    #[cold]
    pub(super) fn unpack<'a>(&self, record: &Record<'a>, slots: &mut [Value<'a>]) {
        slots[..record.slots.len()].copy_from_slice(record.slots);
        for inlined in &self.inlined {
            if let Value::Struct(record) = slots[inlined.parent] {
                slots[inlined.start..][..record.slots.len()].copy_from_slice(record.slots);
            }
        }
    }

    /// Turns flat slots into the struct's own. Both come with the bits of those that are given, or
    /// with all bits.
    #[inline(always)]
    pub(super) fn pack<'a>(
        &self,
        (mut slots, mut given): (&'a mut [Value<'a>], u64),
        reader: Reader<'a>,
    ) -> (&'a [Value<'a>], u64) {
        for &Inlined { parent, start, message } in self.inlined.iter().rev() {
            let inner;
            (slots, inner) = slots.split_at_mut(start);
            if !slots[parent].is_nil() || inner.iter().any(|slot| !slot.is_nil()) {
                // The bits that come round lie past the last of these slots.
                let record =
                    reader.schema.sparse_record(message, inner, given.rotate_right(start as u32));
                slots[parent] = Value::Struct(reader.arena.alloc(record));
                given |= 1_u64.wrapping_shl(parent as u32);
            }
        }
        (slots, given)
    }
}
