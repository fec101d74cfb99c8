//! A set of messages, made ready for the scanners.

use std::sync::OnceLock;

use super::{json, protobuf};
use crate::presence::PresenceMap;
use crate::schema::{Dialect, Message, MessageId};
use crate::{Presence, Record, Value};

/// Messages, with the tables that the scanners derive from them.
#[derive(Debug)]
pub struct Schema {
    pub(crate) messages: Box<[Message]>,
    pub(crate) dialect: Dialect,
    /// Each message's zero value, so that reading an absent struct allocates nothing.
    pub(crate) zeros: Box<[Record<'static>]>,
    pub(crate) presence_maps: Box<[PresenceMap]>,
    /// Equal bytes imply equal values, which a Go NaN would spoil.
    pub(crate) bytes_decide_equality: bool,
    // Most programs only ever see one encoding, and one manifest has few of a kind's structs.
    protobuf: OnceLock<protobuf::Tables>,
    json: Box<[OnceLock<Box<json::Layout>>]>,
}

impl Schema {
    /// A schema of `messages`. No message may contain itself by value or inline itself.
    pub fn new(messages: Vec<Message>, dialect: Dialect) -> Self {
        let has_floats = messages.iter().flat_map(|m| &m.fields).any(|f| f.shape.is_float());
        let zero = |(id, message): (_, &Message)| Record {
            marks: message.marking.of(Presence::ITSELF),
            ..Record::zero(MessageId(id))
        };
        Self {
            zeros: (0..).zip(&messages).map(zero).collect(),
            presence_maps: messages.iter().map(PresenceMap::of).collect(),
            bytes_decide_equality: dialect == Dialect::Proto || !has_floats,
            json: messages.iter().map(|_| OnceLock::new()).collect(),
            messages: messages.into(),
            dialect,
            protobuf: OnceLock::new(),
        }
    }

    pub(crate) fn message(&self, id: MessageId) -> &Message {
        &self.messages[id.0 as usize]
    }

    /// A struct that has no bytes, and whose slots hold everything.
    pub(crate) fn record<'a>(&self, message: MessageId, slots: &'a [Value<'a>]) -> Record<'a> {
        self.sparse_record(message, slots, u64::MAX)
    }

    /// The same, if the first 64 slots are nil but for those that are `given`.
    #[inline(always)]
    pub(crate) fn sparse_record<'a>(
        &self,
        message: MessageId,
        slots: &'a [Value<'a>],
        given: u64,
    ) -> Record<'a> {
        let (presence, below) = self.presence_maps[message.0 as usize].read(slots, given);
        let marks = below | self.message(message).marking.of(presence);
        Record { slots, presence, marks, ..Record::zero(message) }
    }

    #[inline]
    pub(crate) fn protobuf(&self) -> &protobuf::Tables {
        self.protobuf.get_or_init(|| protobuf::Tables::new(self))
    }

    #[inline(always)]
    pub(crate) fn json(&self, id: MessageId) -> &json::Layout {
        self.json[id.0 as usize].get_or_init(|| json::Layout::new(self, id).into())
    }
}
