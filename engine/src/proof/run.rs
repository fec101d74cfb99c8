//! Proves a new object valid while it skips over its fields, and keeps nothing.
//!
//! It has no errors. At anything that encoders do not write, and at any value that a rule might
//! object to, it gives up, and the object takes the long way.

use bumpalo::collections::Vec as BumpVec;

use super::fingerprints::{Fingerprints, fingerprint_of};
use super::plan::{CountOfBits, Descent, Form, Guard, MessagePlan, Probe, Proof};
use crate::names::is_ascii;
use crate::scan::protobuf::Scanner;
use crate::scan::protobuf::decode::number;
use crate::scan::protobuf::diagnose::check_text;
use crate::scan::protobuf::skip::{Guards, Header, LEVELS, plain_entry};
use crate::scan::protobuf::table::{Element, Tables};
use crate::scan::protobuf::wire::Wire;
use crate::{Entry, Graph, Reader, Value};

struct Prover<'a> {
    proof: &'a Proof,
    tables: &'a Tables,
    graph: &'a Graph,
    reader: Reader<'a>,
    /// A digest of the keys of the list item that is being read. Items with equal keys get equal digests.
    fingerprint: u64,
    /// The fields of the root that have been decoded.
    kept: BumpVec<'a, Entry<'a>>,
}

impl Proof {
    /// The fields that had to be decoded, if `input` is sure to be well formed and valid.
    #[inline]
    pub(crate) fn prove<'a>(
        &'a self,
        reader: Reader<'a>,
        graph: &'a Graph,
        input: &'a [u8],
    ) -> Option<&'a [Entry<'a>]> {
        let (tables, kept) = (reader.schema.protobuf(), BumpVec::new_in(reader.arena));
        let mut prover = Prover { proof: self, tables, graph, reader, fingerprint: 0, kept };
        prover.passes(self.root, input, LEVELS + 1).then(|| prover.kept.into_bump_slice())
    }
}

/// The proof's progress through one message.
struct Within<'s, 'a> {
    prover: &'s mut Prover<'a>,
    guards: &'a [Guard],
    /// The bits of the fields that are set.
    seen: u64,
}

impl<'a> Guards<'a> for Within<'_, 'a> {
    #[inline(always)]
    fn field(
        &mut self,
        guard: u32,
        start: Wire<'a>,
        header: Header<'a>,
        levels: u32,
    ) -> Option<Wire<'a>> {
        let guard = self.guards.get(guard as usize)?;
        // A field that comes again is merged with what came before.
        if self.seen & guard.once != 0 {
            return None;
        }
        if header.varint == 0
            && let Some(passes) = guard.zero_passes
        {
            return passes.then_some(header.after);
        }
        self.seen |= guard.bit;
        match guard.form {
            Form::Each => self.prover.element(guard, header, levels),
            _ => self.prover.run(guard, start, levels),
        }
    }
}

impl<'a> Prover<'a> {
    #[inline(always)]
    fn passes(&mut self, message: Descent, body: &'a [u8], levels: u32) -> bool {
        match message {
            Descent::Plain(node) => self.tables.is_plain(node, body, levels),
            Descent::Guarded(plan) => {
                levels > 0 && self.guarded(&self.proof.plans[plan as usize], body, levels - 1)
            }
        }
    }

    #[inline(never)]
    fn guarded(&mut self, plan: &'a MessagePlan, body: &'a [u8], levels: u32) -> bool {
        let (tables, guards) = (self.tables, &plan.guards[..]);
        let mut within = Within { prover: self, guards, seen: 0 };
        tables.skip_guarded(&mut within, &plan.node, Wire(body), levels) == 0
            && within.seen & plan.required == plan.required
            && (plan.counts.is_empty() || add_up(&plan.counts, within.seen))
    }

    /// What follows one value, if it passes.
    #[inline(always)]
    fn element(&mut self, guard: &'a Guard, header: Header<'a>, levels: u32) -> Option<Wire<'a>> {
        match guard.probe {
            Probe::Message(message) => {
                let (body, rest) = header.split()?;
                return self.passes(message, body, levels).then_some(rest);
            }
            Probe::Text { is_ascii_only } if guard.window.has(header.varint) => {
                let (text, rest) = header.split()?;
                if !is_ascii_only || is_ascii(text) {
                    if guard.weight != 0 {
                        self.note(guard.weight, Value::Str(text));
                    }
                    return guard.predicates.hold_for(text).then_some(rest);
                }
            }
            Probe::Number if guard.window.has(header.varint) => {
                self.note(guard.weight, Value::Int(header.varint as i64));
                return Some(header.after);
            }
            _ => {}
        }
        self.decode(guard, header.varint, header.after, levels)
    }

    /// Adds a key to the fingerprint. The order of keys makes no difference, and nor does a zero.
    #[inline(always)]
    fn note(&mut self, weight: u64, key: Value<'_>) {
        self.fingerprint ^= fingerprint_of(key).wrapping_mul(weight);
    }

    /// Decodes a value and runs its closures.
    #[inline(never)]
    fn decode(
        &mut self,
        guard: &'a Guard,
        varint: u64,
        after: Wire<'a>,
        levels: u32,
    ) -> Option<Wire<'a>> {
        let (Guard { blocks, keys, .. }, header) = (guard, Header { varint, after });
        let (value, rest) = match guard.element {
            Element::Int(_) | Element::Bool => (number(guard.element, header.varint), header.after),
            element => {
                let (body, rest) = header.split()?;
                let mut scanner = Scanner::new(self.reader, body);
                let value = scanner.payload::<false>(element, body, LEVELS - levels).ok()?;
                // Overruns are limited for the whole object.
                (Some(value).filter(|_| scanner.overruns == 0)?, rest)
            }
        };
        self.note(guard.weight, value);
        if let Value::Struct(record) = value {
            keys.iter()
                .for_each(|&key| self.note(Guard::weight_of(key), record.slot(key as usize)));
        }
        // Bits that its type drops can hide a zero.
        let passes = !(guard.zero_passes.is_some() && value.is_zero())
            && self.graph.accepts(self.reader, blocks, value);
        if levels == LEVELS && !guard.name.is_empty() {
            self.kept.push(Entry { key: Value::Str(guard.name.as_bytes()), value });
        }
        passes.then_some(rest)
    }

    /// Decodes the field at `start`, with all of its items, and runs its closures.
    #[inline(never)]
    fn whole(
        &mut self,
        guard: &Guard,
        table: u32,
        field: u32,
        start: Wire<'a>,
        levels: u32,
    ) -> Option<Wire<'a>> {
        let slots = self.reader.arena.alloc_slice_fill_copy(field as usize + 1, Value::Nil);
        let mut scanner = Scanner::new(self.reader, start.0);
        let (rest, _) = scanner
            .field::<false>(self.tables.get(table), start, slots, 0, LEVELS - levels)
            .ok()?;
        let value = slots[field as usize];
        let is_plain = scanner.overruns == 0 && !value.is_zero();
        (is_plain && self.graph.accepts(self.reader, &guard.blocks, value)).then_some(rest)
    }

    /// What follows the run of items or entries at `start`, if it passes.
    #[inline(never)]
    fn run(&mut self, guard: &'a Guard, mut wire: Wire<'a>, levels: u32) -> Option<Wire<'a>> {
        let (count, is_distinct) = match guard.form {
            Form::List { count, is_distinct } => (count, is_distinct),
            Form::Map { count, .. } => (count, false),
            Form::Whole { table, field } => return self.whole(guard, table, field, wire, levels),
            Form::Each => return None,
        };
        let (tag, outer, mut len) = ({ wire }.short_varint(), self.fingerprint, 0);
        let mut fingerprints = Fingerprints::new(self.reader.arena, is_distinct);
        while let mut after = wire
            && after.short_varint() == tag
        {
            let mut header = Header { varint: after.varint().ok()?, after };
            let body;
            (body, wire) = header.split()?;
            if let Form::Map { key, key_code, .. } = &guard.form {
                let (text, value) = plain_entry(body)?;
                (check_text(*key_code, text).is_ok() && key.holds_for_text(text)).then_some(())?;
                header = Header { varint: value.len() as u64, after: Wire(value) };
            }
            self.fingerprint = 0;
            self.element(guard, header, levels)?;
            fingerprints.push(self.fingerprint);
            len += 1;
        }
        self.fingerprint = outer;
        (count.has(len) && fingerprints.are_distinct()).then_some(wire)
    }
}

#[inline(never)]
fn add_up(counts: &[CountOfBits], seen: u64) -> bool {
    let mut due = counts.iter().filter(|counted| seen & counted.given == counted.given);
    due.all(|counted| counted.allowed.contains(&(seen & counted.members).count_ones()))
}
