//! The steps that move from a value to those within it, pairing each with its old counterpart.
//!
//! On update they ratchet: a value that equals its counterpart is passed over.

use crate::schema::Slot;
use crate::step::Op;
use crate::{
    Agenda, At, BlockId, Cue, Cx, Entry, Flow, Identity, Index, Presence, Segment, Step, Value,
    step,
};

/// How a field appears in paths.
#[derive(Debug)]
pub enum Label {
    /// By its JSON name.
    Name(Box<str>),
    /// It has no JSON name, and this is the name of its type.
    Unnamed(Box<str>),
}

/// A field of a struct, and what to run on it.
#[derive(Debug)]
pub struct Field {
    /// Where its value is.
    pub slot: Slot,
    /// The bit that tells whether it is set, if it [has one](crate::schema::Message::presence_of).
    pub presence: Option<Presence>,
    /// What paths call it.
    pub label: Label,
    /// What to run if it is set.
    pub when_set: Option<BlockId>,
    /// What to run if it is not.
    pub when_unset: Option<BlockId>,
    /// It is a struct with rules only on its fields. Each of those ratchets by itself, so there is no
    /// need to find out whether the whole is equal, which would open all that has no rules.
    pub is_transparent: bool,
}

impl Field {
    fn cue(&self) -> Cue {
        match (self.presence, self.when_set, self.when_unset) {
            (Some(bit), _, None) => Cue::set(bit),
            (Some(bit), None, _) => Cue::unset(bit),
            _ => Cue::ALWAYS,
        }
    }
}

/// Runs each field's block. Most fields have none to run, and cost nothing.
pub fn each_field(fields: Box<[Field]>) -> Step {
    let branches = fields.iter().map(|field| (field.slot, [field.when_unset, field.when_set]));
    let op = Op::Fields(branches.collect());
    let fields: Agenda<_> = fields.into_iter().map(|field| (field.cue(), field)).collect();
    let cue = fields.cue();
    step(move |cx, at| {
        for field in fields.due(at.new.presence()) {
            let new = cx.reader.lend(&at.new, field.slot);
            let block = if field.slot.is_set(*new) { field.when_set } else { field.when_unset };
            if let Some(block) = block.filter(|&block| !cx.is_sure_to_pass(block, new)) {
                enter(cx, at, field, block, new);
            }
        }
        Flow::Continue
    })
    .doing(op)
    .waiting_for(cue)
}

#[inline(never)]
fn enter<'a>(cx: &mut Cx<'a>, at: &At<'_, 'a>, field: &Field, block: BlockId, new: &Value<'a>) {
    let segment = match &field.label {
        Label::Name(name) => Segment::Field(name),
        Label::Unnamed(name) => Segment::Unnamed(name),
    };
    let old = cx.reader.lend(&at.old, field.slot);
    if !field.is_transparent || new.is_nil() {
        ratchet(cx, block, !at.old.is_nil(), &at.child(segment, *new, *old));
    } else if !cx.reader.identical(new, old) {
        cx.run(block, &at.child(segment, *new, *old));
    }
}

/// Runs `block` at `at`, unless the value there is `correlated` with an equal old one.
#[inline(always)]
pub fn ratchet<'a>(cx: &mut Cx<'a>, block: BlockId, correlated: bool, at: &At<'_, 'a>) -> Flow {
    if correlated && cx.reader.same(&at.new, &at.old) { Flow::Continue } else { cx.run(block, at) }
}

/// Runs `block` on each item of a list. Items pair with old ones by `identity`, or not at all.
pub fn each_item(identity: Option<Identity>, block: BlockId) -> Step {
    step(move |cx, at| {
        let (reader, mut flow) = (cx.reader, Flow::Continue);
        let identity_for_olds = identity.as_ref().filter(|_| !at.old.is_nil());
        let olds =
            identity_for_olds.map(|identity| Index::new(reader, identity, reader.items(at.old)));
        for (index, item) in
            reader.items(at.new).iter().enumerate().filter(|(_, item)| !item.is_nil())
        {
            if cx.is_sure_to_pass(block, item) {
                continue;
            }
            flow |= match olds.as_ref().and_then(|olds| olds.find(*item)) {
                None => cx.run(block, &at.child(Segment::Index(index), *item, Value::Nil)),
                // In a set, to be found is to be equal.
                Some(_) if matches!(identity, Some(Identity::Whole)) => Flow::Continue,
                Some(old) => ratchet(cx, block, true, &at.child(Segment::Index(index), *item, old)),
            };
        }
        flow
    })
    .doing(Op::Elements(block))
}

/// Runs `block` on each value of a map. With `pointers`, nil values are passed over.
pub fn each_value(pointers: bool, block: BlockId) -> Step {
    step(move |cx, at| {
        let (has_olds, mut flow) = (at.old.count() > 0, Flow::Continue);
        for Entry { key, value } in
            at.new.entries().iter().filter(|e| !(pointers && e.value.is_nil()))
        {
            flow |= match has_olds.then(|| at.old.get(*key)) {
                Some(Some(old)) => {
                    ratchet(cx, block, true, &at.child(Segment::Key(key), *value, old))
                }
                _ => cx.run(block, &at.child(Segment::Key(key), *value, Value::Nil)),
            };
        }
        flow
    })
    .doing(Op::Elements(block))
}

/// Runs `block` on each key of a map that the old one lacks, at the map's own path.
pub fn each_key(block: BlockId) -> Step {
    step(move |cx, at| {
        let mut flow = Flow::Continue;
        for entry in at
            .new
            .entries()
            .iter()
            .filter(|entry| at.old.is_nil() || at.old.get(entry.key).is_none())
        {
            flow |= cx.run(block, &at.child(Segment::Same, entry.key, Value::Nil));
        }
        flow
    })
    .doing(Op::Keys(block))
}
