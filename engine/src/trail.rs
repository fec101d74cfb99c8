//! Marks the structs in which a pass has something to do, so that it need not walk through the rest.
//!
//! Tags are sparse. A Pod has dozens of structs whose types lead to some tag, but hardly one of them
//! sets a field that has any. This follows a pass along the steps that only lead on, and has the
//! scanner give the pass's [mark](Marks) to a struct wherever another step would be due.

use std::collections::HashMap;

use crate::schema::{Message, MessageId, Shape, Slot};
use crate::step::{Branches, Op};
use crate::{BlockId, Cue, FailsOnlyIf, Graph, Identity, Marks, Presence};

/// The blocks that a pass runs on structs. One finds nothing in a new struct that lacks the marks.
pub(crate) struct Trail<'g> {
    graph: &'g Graph,
    messages: &'g mut [Message],
    mark: Marks,
    /// Those of the scanner's own marks that some step on the trail waits for.
    minded: Marks,
    /// For each block and the type that it runs on: what such a struct must meet by itself.
    cues: HashMap<(BlockId, MessageId), Cue>,
}

impl<'g> Trail<'g> {
    /// Lays the trail of a pass, and gives its blocks and their marks.
    pub(crate) fn lay(
        graph: &'g Graph,
        messages: &'g mut [Message],
        (pass, root): (BlockId, MessageId),
        mark: Marks,
    ) -> (Vec<(BlockId, MessageId)>, Marks) {
        let mut trail = Self { graph, messages, mark, minded: Marks::NONE, cues: HashMap::new() };
        if trail.fields_of(pass).is_some() {
            trail.follow(pass, root);
        }
        (trail.cues.into_keys().collect(), mark | trail.minded)
    }

    /// The fields that a block leads to, if it does nothing else.
    fn fields_of(&self, block: BlockId) -> Option<&'g [(Slot, Branches)]> {
        if let [Op::Fields(fields)] = self.graph.ops(block) { Some(fields) } else { None }
    }

    fn follow(&mut self, block: BlockId, id: MessageId) -> Cue {
        if let Some(&cue) = self.cues.get(&(block, id)) {
            return cue;
        }
        // A type can hold itself only behind a pointer or in a list, where this is not asked.
        self.cues.insert((block, id), Cue::ALWAYS);
        let cue = match self.fields_of(block) {
            Some(fields) => fields.iter().fold(Cue::NEVER, |all, it| all.or(self.field(id, *it))),
            None => self.graph.cue(block),
        };
        self.messages[id.0 as usize].mark_with(cue, self.mark);
        self.cues.insert((block, id), cue);
        cue
    }

    /// What a struct must meet for a field's blocks to find something that has no mark of its own.
    fn field(&mut self, id: MessageId, (slot, [when_unset, when_set]): (Slot, Branches)) -> Cue {
        let (message, index) = (&self.messages[id.0 as usize], slot.index as usize);
        let (bit, shape) = (message.presence_of(index), message.fields[index].shape.clone());
        let absent = Cue::unset(message.bit(index));
        let if_set = match when_set.filter(|_| !slot.defaulted).map(|it| (it, self.graph.ops(it))) {
            None if when_set.is_none() => Cue::NEVER,
            Some((block, _)) if let Some(inner) = shape.message() => {
                let fails_if_empty = self.follow(block, inner).is_met(Presence::ITSELF);
                // A struct that is no pointer is there even if the input leaves it out.
                match shape {
                    Shape::Message(_) => return if fails_if_empty { absent } else { Cue::NEVER },
                    _ => Cue::NEVER,
                }
            }
            Some((_, ops))
                if let Some(inner) = shape.element().and_then(Shape::message)
                    && self.follow_items(ops, (id, index), inner) =>
            {
                Cue::NEVER
            }
            Some((_, [Op::Require(constraint)]))
                if matches!(shape.pointee(), Shape::Int(int) if int.signed)
                    && constraint.admits_any_natural() =>
            {
                self.minded |= Marks::ODD_NUMBER;
                Cue::NEVER
            }
            _ => Cue::set(bit),
        };
        if when_unset.is_some() { if_set.or(Cue::unset(bit)) } else { if_set }
    }

    /// Follows the steps on a struct's list or map, and tells whether marks stand for them all.
    fn follow_items(
        &mut self,
        ops: &[Op],
        (id, index): (MessageId, usize),
        item: MessageId,
    ) -> bool {
        ops.iter().all(|op| match op {
            Op::Elements(block) => {
                self.follow(*block, item);
                true
            }
            // Items that differ in their first key differ.
            Op::Only(FailsOnlyIf::ItemRepeats(Identity::Keys(keys)))
                if let Some([key]) = keys.first().map(|slots| &slots[..]) =>
            {
                self.messages[id.0 as usize].watch_key(index, key.index as usize);
                self.minded |= Marks::REPEATED_KEY;
                true
            }
            _ => false,
        })
    }
}
