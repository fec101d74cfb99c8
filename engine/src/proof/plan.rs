//! Turns the steps that run on a message into a guard for each of its fields.
//!
//! A message gets a plan for each set of blocks that run on it. Where an operation is
//! opaque, the smallest value around it is decoded and handed to the closures.

use std::ops::RangeInclusive;

use ahash::AHashMap;

use super::requirements::Requirements;
use crate::Schema;
use crate::constraint::{Predicates, Span};
use crate::scan::protobuf::skip::{Hop, LEVELS, Node};
use crate::scan::protobuf::table::{Cardinality, Code, Element, Meaning, Table, WireField};
use crate::scan::protobuf::wire::{LEN, VARINT};
use crate::schema::{Int, IntEncoding, MessageId, Slot};
use crate::{BlockId, Constraint, Graph, Identity, Reader, Value};

/// Past this many, messages are decoded, which bounds the work of planning.
const MAX_PLANS: usize = 2048;

/// The plan for one program.
pub(crate) struct Proof {
    pub(super) root: Descent,
    pub(super) plans: Vec<MessagePlan>,
}

/// How the proof goes on inside a message.
#[derive(Clone, Copy)]
pub(super) enum Descent {
    /// No rule runs on it, and it has the table of this index.
    Plain(u32),
    /// Rules run on it, and the plan of this index has their guards.
    Guarded(u32),
}

/// A message, and what one set of blocks asks of it.
pub(super) struct MessagePlan {
    pub(super) node: Node,
    pub(super) guards: Box<[Guard]>,
    /// The bits of the fields that must be set.
    pub(super) required: u64,
    pub(super) counts: Box<[CountOfBits]>,
}

/// What one field must be. What every value needs comes first, to share a cache line.
#[repr(C)]
pub(super) struct Guard {
    /// Marks it as set, among the fields of its message.
    pub(super) bit: u64,
    /// Its bit again if a second occurrence must end the proof, and 0 if the field may repeat.
    pub(super) once: u64,
    /// Its factor in the fingerprint of an item, or 0 if it is no key.
    pub(super) weight: u64,
    /// For a field whose zero counts as unset: whether its rules accept that.
    pub(super) zero_passes: Option<bool>,
    pub(super) form: Form,
    // The rest is about its value, or each of its elements.
    pub(super) probe: Probe,
    pub(super) window: Span<u64>,
    pub(super) predicates: Predicates,
    pub(super) element: Element,
    /// What to run on a value that the probe cannot pass.
    pub(super) blocks: Box<[BlockId]>,
    /// The indices of a struct's key fields.
    pub(super) keys: Box<[u32]>,
    /// The field's name in JSON, unless it is a collection.
    pub(super) name: Box<str>,
}

impl Guard {
    pub(super) fn weight_of(field: u32) -> u64 {
        u64::from(field) * 2 + 1
    }
}

pub(super) enum Form {
    /// Each occurrence can be judged by itself.
    Each,
    List {
        count: Span<usize>,
        is_distinct: bool,
    },
    Map {
        count: Span<usize>,
        key: Box<Constraint>,
        key_code: Code,
    },
    /// It is decoded, as this field of this table.
    Whole {
        table: u32,
        field: u32,
    },
}

/// How to judge a value without decoding it.
#[derive(Clone, Copy)]
pub(super) enum Probe {
    /// A string passes if its length is in the window and the predicates hold.
    Text {
        is_ascii_only: bool,
    },
    /// A varint passes if it is in the window.
    Number,
    Message(Descent),
    /// The bytes do not tell, so the value is decoded and its closures run.
    None,
}

/// If all of `given` are set, the number of `members` that are set must be `allowed`.
pub(super) struct CountOfBits {
    pub(super) given: u64,
    pub(super) members: u64,
    pub(super) allowed: RangeInclusive<u32>,
}

impl Proof {
    /// The proof for `passes` over a `root`, unless they need all of it decoded.
    pub(crate) fn new(
        schema: &Schema,
        graph: &Graph,
        root: MessageId,
        passes: &[BlockId],
    ) -> Option<Self> {
        let (arena, plans, known) = Default::default();
        let mut planner =
            Planner { plans, reader: Reader::new(schema, &arena), graph, known, depth: 0 };
        let is_numbered = !schema.protobuf().message(root).unnumbered;
        let root = planner.message(Table::index_of(root), passes, &[]).filter(|_| is_numbered)?;
        Some(Self { root, plans: planner.plans })
    }
}

struct Planner<'a> {
    plans: Vec<MessagePlan>,
    reader: Reader<'a>,
    graph: &'a Graph,
    /// By table, blocks and the indices of key fields.
    known: AHashMap<(u32, Vec<BlockId>, Vec<u32>), Option<Descent>>,
    depth: u32,
}

impl Planner<'_> {
    fn message(&mut self, table: u32, blocks: &[BlockId], keys: &[u32]) -> Option<Descent> {
        if blocks.is_empty() && keys.is_empty() {
            return Some(Descent::Plain(table));
        }
        let (name, index) = ((table, blocks.to_vec(), keys.to_vec()), self.plans.len());
        if let Some(&known) = self.known.get(&name) {
            return known;
        }
        if index == MAX_PLANS || self.depth == LEVELS {
            return None;
        }
        // If its type is recursive, guards lead here even if it is then given up, so nothing may pass.
        let (guards, counts) = Default::default();
        self.plans.push(MessagePlan { node: Node::new(&[]), guards, required: 1, counts });
        let message = Descent::Guarded(index as u32);
        self.known.insert(name.clone(), Some(message));
        self.depth += 1;
        let plan = self.plan(table, &Requirements::of(self.graph, blocks), keys);
        self.depth -= 1;
        let message = plan.map(|plan| self.plans[index] = plan).map(|()| message);
        self.known.insert(name, message);
        message
    }

    fn plan(
        &mut self,
        table_index: u32,
        requirements: &Requirements<'_>,
        keys: &[u32],
    ) -> Option<MessagePlan> {
        let table = self.reader.schema.protobuf().get(table_index);
        let (Meaning::Struct(message), false) = (table.meaning, requirements.is_opaque) else {
            return None;
        };
        let mut guarded: Vec<_> =
            requirements.slots().map(|slot| slot.index).chain(keys.iter().copied()).collect();
        guarded.sort_unstable();
        guarded.dedup();
        let bit_of = |index: u32| 1u64.checked_shl(guarded.binary_search(&index).ok()? as u32);
        let (mut node, mut guards, mut required) = (Node::new(&table.ops), Vec::new(), 0);
        for &index in &guarded {
            let (wire, bit) = (&table.fields[index as usize], bit_of(index)?);
            let field = &self.reader.schema.message(message).fields[index as usize];
            let slot = Slot::of(index as usize, field);
            // What a conditional default is, only the whole struct can tell.
            let may_be_unset = field.default.iter().all(|default| default.siblings().count() == 0)
                && self.may_be_unset(message, slot, requirements);
            required |= if may_be_unset { 0 } else { bit };
            let blocks: Vec<_> =
                requirements.blocks_of(slot).filter_map(|[_, when_set]| when_set).collect();
            let mut guard = self.guard(wire, &blocks, bit).unwrap_or_else(|| {
                let form = Form::Whole { table: table_index, field: index };
                Guard { form, blocks: blocks.into(), ..self.of_value(bit, Element::Bool, &[], &[]) }
            });
            if wire.cardinality == Cardinality::One && matches!(guard.form, Form::Each) {
                guard.name = field.name[..].into();
                guard.weight = if keys.contains(&index) { Guard::weight_of(index) } else { 0 };
                guard.zero_passes = match wire.element {
                    _ if slot.pointer => None,
                    Element::Message(_) => None,
                    // Empty bytes are unset, but not nil as absent ones are.
                    element => Some(may_be_unset && element != Element::Bytes),
                };
            }
            let hop = Hop { code: Code::Guarded, target: guards.len() as u32 };
            guards.push(guard);
            node.divert(wire.number, hop);
        }
        let bits = |slots: &[Slot]| {
            slots.iter().try_fold(0, |bits, slot| {
                Some(bits | bit_of(slot.index).filter(|bit| !slot.defaulted && bits & bit == 0)?)
            })
        };
        let counts = requirements.counts.iter().map(|counted| {
            let (given, members) = (bits(counted.given.as_slice())?, bits(&counted.members)?);
            Some(CountOfBits { given, members, allowed: counted.allowed.clone() })
        });
        let counts = counts.collect::<Option<_>>()?;
        Some(MessagePlan { node, guards: guards.into(), required, counts })
    }

    /// Whether the rules of a field accept what it reads as when it is absent.
    fn may_be_unset(
        &self,
        message: MessageId,
        slot: Slot,
        requirements: &Requirements<'_>,
    ) -> bool {
        let zero = Value::Struct(&self.reader.schema.zeros[message.0 as usize]);
        let (value, is_set) = (self.reader.field(zero, slot), self.reader.is_set(&zero, slot));
        let blocks: Vec<_> =
            requirements.blocks_of(slot).filter_map(|blocks| blocks[usize::from(is_set)]).collect();
        // A struct that is no pointer is set even then, which its bit would not tell.
        !(is_set && requirements.is_counted(slot))
            && self.graph.accepts(self.reader, &blocks, value)
    }

    /// The guard of a field, unless all of it has to be decoded.
    fn guard(&mut self, wire: &WireField, blocks: &[BlockId], bit: u64) -> Option<Guard> {
        let (element, requirements) = (wire.element, Requirements::of(self.graph, blocks));
        if wire.cardinality == Cardinality::One {
            let has_varint = matches!(element.wire_type(), VARINT | LEN);
            return has_varint.then(|| self.of_value(bit, element, blocks, &[]));
        }
        if requirements.is_opaque || element.wire_type() != LEN {
            return None;
        }
        let count = requirements.constraint.count;
        if let Cardinality::Map(key) = wire.cardinality {
            let keys = Requirements::of(self.graph, &requirements.keys);
            // Entries may repeat a key, so their number is only an upper bound.
            let is_plain = matches!(key, Element::Str | Element::Utf8) && count.min <= 1;
            return (is_plain && keys.is_constraint_alone()).then(|| {
                let form =
                    Form::Map { count, key: Box::new(keys.constraint), key_code: key.code() };
                Guard { form, ..self.of_value(bit, element, &requirements.elements, &[]) }
            });
        }
        let (keys, weight) = match (&requirements.identities[..], element) {
            ([], _) => (Vec::new(), 0),
            ([Identity::Whole], Element::Str | Element::Utf8) => (Vec::new(), 1),
            ([Identity::Keys(keys)], Element::Message(table)) => (self.plain_keys(table, keys)?, 0),
            _ => return None,
        };
        let (is_distinct, item) = (
            !requirements.identities.is_empty(),
            self.of_value(bit, element, &requirements.elements, &keys),
        );
        Some(match !is_distinct && count.min <= 1 && count.has(usize::MAX) {
            true => Guard { once: 0, ..item },
            false => Guard { form: Form::List { count, is_distinct }, weight, ..item },
        })
    }

    /// Those of a list's keys that their bytes decide. Items that differ in them are distinct.
    fn plain_keys(&self, table: u32, keys: &[impl AsRef<[Slot]>]) -> Option<Vec<u32>> {
        let fields = &self.reader.schema.protobuf().get(table).fields;
        let direct = keys.iter().filter_map(|key| match *key.as_ref() {
            [Slot { index, defaulted: false, .. }] => Some(index),
            _ => None,
        });
        let is_plain = |&index: &u32| {
            matches!(fields[index as usize].element, Element::Str | Element::Utf8 | Element::Int(_))
        };
        Some(direct.filter(is_plain).collect::<Vec<_>>()).filter(|keys| !keys.is_empty())
    }

    /// The guard of a field that is one value.
    fn of_value(&mut self, bit: u64, element: Element, blocks: &[BlockId], keys: &[u32]) -> Guard {
        let requirements = Requirements::of(self.graph, blocks);
        let (is_plain, constraint) = (requirements.is_constraint_alone(), requirements.constraint);
        let (lengths, counts_characters) = constraint.ascii_lengths();
        let (probe, window) = match element {
            Element::Message(table) => {
                (self.message(table, blocks, keys).map_or(Probe::None, Probe::Message), lengths)
            }
            Element::Bytes if blocks.is_empty() => (Probe::Text { is_ascii_only: false }, lengths),
            Element::Str | Element::Utf8 if is_plain => (
                Probe::Text { is_ascii_only: counts_characters || element == Element::Utf8 },
                lengths,
            ),
            // Up to the sign bit, a varint is its own value.
            Element::Int(Int { bits, encoding: IntEncoding::Varint, .. }) if is_plain => {
                (Probe::Number, constraint.naturals_below(1 << (bits - 1)))
            }
            Element::Bool if is_plain => (Probe::Number, Constraint::default().naturals_below(2)),
            _ => (Probe::None, lengths),
        };
        Guard {
            bit,
            once: bit,
            weight: 0,
            zero_passes: None,
            form: Form::Each,
            probe,
            window,
            predicates: constraint.predicates,
            element,
            blocks: blocks.into(),
            keys: keys.into(),
            name: Box::default(),
        }
    }
}
