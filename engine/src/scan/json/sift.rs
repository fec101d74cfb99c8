//! Proves a new free-form object valid while it is tokenized, and builds values only where an
//! opaque operation needs them.
//!
//! It has no errors. At a null, at a member that would be dropped, and at any value that a rule
//! objects to, it gives up, and the object takes the long way.

use std::sync::atomic::Ordering::Relaxed;

use bumpalo::collections::Vec as BumpVec;

use super::Scanner;
use super::sieve::{Place, Plan, Slot};
use crate::prints::{Prints, print_of};
use crate::{Entry, Graph, Identity, Kinds, Reader, Value};

/// Past this depth it gives up, so that objects cannot have places planned without end.
const MAX_LEVELS: u32 = 48;

struct Sifter<'a> {
    scanner: Scanner<'a>,
    graph: &'a Graph,
    /// How many values have been handed to closures.
    decoded: usize,
    /// The members of the root among them.
    kept: BumpVec<'a, Entry<'a>>,
}

impl Place {
    /// The members that had to be decoded, if `input` is sure to be well formed and valid.
    pub(crate) fn sift<'a>(
        &'a self,
        reader: Reader<'a>,
        graph: &'a Graph,
        input: &'a [u8],
    ) -> Option<&'a [Entry<'a>]> {
        self.preparation.as_ref()?.begin();
        let mut sifter = Sifter::new(reader, graph, input);
        sifter.object(self.plan(graph))?;
        sifter.scanner.lexer.end().ok().map(|()| sifter.kept.into_bump_slice())
    }
}

impl<'a> Sifter<'a> {
    fn new(reader: Reader<'a>, graph: &'a Graph, input: &'a [u8]) -> Self {
        Self {
            scanner: Scanner::new(reader, input),
            graph,
            decoded: 0,
            kept: BumpVec::new_in(reader.arena),
        }
    }

    /// Sifts the next value. Its print is worked out only if `prints`, and for an object's keys.
    #[inline(always)]
    fn value(&mut self, place: &'a Place, prints: bool) -> Option<u64> {
        let next = self.scanner.lexer.peek().ok()?;
        if place.is_free() && !prints {
            return self.scanner.free_form().ok().map(|_| 0);
        }
        let plan = place.plan(self.graph);
        match next {
            b'"' => {
                let text = Value::Str(self.scanner.text().ok()?);
                if !plan.constraint.holds(&text) {
                    return self.run(place, plan, text);
                }
                if prints { print_of(text) } else { Some(0) }
            }
            b'{' if plan.constraint.admits(Kinds::MAP) => self.object(plan),
            b'[' if plan.constraint.admits(Kinds::LIST) => self.list(plan).map(|()| 0),
            _ => self.other(place, plan, prints),
        }
    }

    /// Sifts a scalar that is no string, or decodes a collection.
    #[inline(never)]
    fn other(&mut self, place: &'a Place, plan: &'a Plan, prints: bool) -> Option<u64> {
        let value = self.scanner.free_form().ok().filter(|value| !matches!(value, Value::Null))?;
        let print = if prints { print_of(value)? } else { 0 };
        if plan.constraint.holds(&value) { Some(print) } else { self.run(place, plan, value) }
    }

    /// Prepares a value and runs its closures.
    #[inline(never)]
    fn run(&mut self, place: &'a Place, plan: &'a Plan, value: Value<'a>) -> Option<u64> {
        self.decoded += 1;
        if let Some(member) = self.kept.last_mut().filter(|_| self.scanner.depth == 1) {
            member.value = value;
        }
        let (reader, preparation) = (self.scanner.reader, place.preparation.as_deref());
        self.graph.accepts(reader, preparation, &place.blocks, value).then_some(())?;
        let mut keys = plan.members.iter().filter(|member| member.weight != 0);
        keys.try_fold(print_of(value).unwrap_or(0), |print, key| {
            Some(print ^ print_of(value.member(&key.name))?.wrapping_mul(key.weight))
        })
    }

    #[inline(always)]
    fn descend(&mut self, open: u8, close: u8) -> Option<bool> {
        self.scanner.depth += 1;
        self.scanner.lexer.open(open, close).ok().filter(|_| self.scanner.depth <= MAX_LEVELS)
    }

    /// Sifts an object, and gives the print of its keys.
    #[inline(never)]
    fn object(&mut self, plan: &'a Plan) -> Option<u64> {
        let (mut more, mut seen, mut print, mut len) = (self.descend(b'{', b'}')?, 0, 0, 0);
        while more {
            let key = self.scanner.lexer.key().ok()?;
            let key = self.scanner.decode(key).ok()?;
            if self.scanner.depth == 1 {
                self.kept.push(Entry { key: Value::Str(key), value: Value::Nil });
            }
            let (place, bit, weight) = match plan.names.position(key) {
                Some(position) => {
                    let Slot { place, bit, weight, .. } = plan.members.get(position)?;
                    (place, *bit, *weight)
                }
                None => (plan.others.as_ref()?, 0, 0),
            };
            // Of a member that comes twice the last counts, which a print cannot follow.
            if seen & bit != 0 {
                return None;
            }
            print ^= self.value(place, weight != 0)?.wrapping_mul(weight);
            (seen, len) = (seen | bit, len + 1);
            more = self.scanner.lexer.more(b'}').ok()?;
        }
        self.scanner.depth -= 1;
        let missing = plan.expected & !(seen | plan.proven.load(Relaxed));
        (plan.constraint.count.has(len) && (missing == 0 || self.defaults_pass(plan, missing)))
            .then_some(print)
    }

    /// Whether each of the `missing` members has a default that passes.
    #[cold]
    fn defaults_pass(&mut self, plan: &'a Plan, missing: u64) -> bool {
        plan.members.iter().filter(|member| member.bit & missing != 0).all(|member| {
            let Some(json) = &member.default else { return false };
            let mut sifter = Sifter::new(self.scanner.reader, self.graph, json.as_bytes());
            sifter.scanner.depth = self.scanner.depth + 1;
            let passes = sifter.value(&member.place, false).is_some();
            // Closures may draw on a budget, so they run for every object.
            if passes && sifter.decoded == 0 {
                plan.proven.fetch_or(member.bit, Relaxed);
            }
            self.decoded += sifter.decoded;
            passes
        })
    }

    #[inline(never)]
    fn list(&mut self, plan: &'a Plan) -> Option<()> {
        let (mut more, mut len) = (self.descend(b'[', b']')?, 0);
        let mut prints = Prints::new(self.scanner.reader.arena, plan.identity.is_some());
        while more {
            if let Some(Identity::Members(_)) = plan.identity {
                (self.scanner.lexer.peek().ok()? == b'{').then_some(())?;
            }
            prints.push(self.value(&plan.items, matches!(plan.identity, Some(Identity::Whole)))?);
            len += 1;
            more = self.scanner.lexer.more(b']').ok()?;
        }
        self.scanner.depth -= 1;
        (plan.constraint.count.has(len) && prints.are_distinct()).then_some(())
    }
}
