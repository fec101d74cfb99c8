//! Proves a new object valid while it is skimmed, and records nothing.
//!
//! It has no errors. At anything that encoders do not write, and at any value that a rule might
//! object to, it gives up, and the object takes the long way.

use bumpalo::collections::Vec as BumpVec;

use super::Scanner;
use super::check::check_text;
use super::record::number;
use super::sieve::{Form, Guard, Message, Place, Probe, Sieve, Tally};
use super::skim::{Guards, Header, LEVELS, plain_entry};
use super::table::{Element, Tables};
use super::wire::Wire;
use crate::names::is_ascii;
use crate::prints::{Prints, print_of};
use crate::{Entry, Graph, Reader, Value};

struct Sifter<'a> {
    sieve: &'a Sieve,
    tables: &'a Tables,
    graph: &'a Graph,
    reader: Reader<'a>,
    /// A digest of the keys of the innermost item under way. Items that are the same have the same.
    print: u64,
    /// The fields of the root that have been decoded.
    kept: BumpVec<'a, Entry<'a>>,
}

impl Sieve {
    /// The fields that had to be decoded, if `input` is sure to be well formed and valid.
    #[inline]
    pub(crate) fn sift<'a>(
        &'a self,
        reader: Reader<'a>,
        graph: &'a Graph,
        input: &'a [u8],
    ) -> Option<&'a [Entry<'a>]> {
        let (tables, kept) = (reader.schema.protobuf(), BumpVec::new_in(reader.arena));
        let mut sifter = Sifter { sieve: self, tables, graph, reader, print: 0, kept };
        sifter.passes(self.root, input, LEVELS + 1).then(|| sifter.kept.into_bump_slice())
    }
}

/// The sifting of one message.
struct Within<'s, 'a> {
    sifter: &'s mut Sifter<'a>,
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
            && let Some(passes) = guard.blank
        {
            return passes.then_some(header.after);
        }
        self.seen |= guard.bit;
        match guard.form {
            Form::Each => self.sifter.element(guard, header, levels),
            _ => self.sifter.run(guard, start, levels),
        }
    }
}

impl<'a> Sifter<'a> {
    #[inline(always)]
    fn passes(&mut self, message: Message, body: &'a [u8], levels: u32) -> bool {
        match message {
            Message::Plain(node) => self.tables.is_plain(node, body, levels),
            Message::Guarded(place) => {
                levels > 0 && self.guarded(&self.sieve.places[place as usize], body, levels - 1)
            }
        }
    }

    #[inline(never)]
    fn guarded(&mut self, place: &'a Place, body: &'a [u8], levels: u32) -> bool {
        let (tables, guards) = (self.tables, &place.guards[..]);
        let mut within = Within { sifter: self, guards, seen: 0 };
        tables.skim_guarded(&mut within, &place.node, Wire(body), levels) == 0
            && within.seen & place.required == place.required
            && (place.tallies.is_empty() || add_up(&place.tallies, within.seen))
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

    /// Adds a key to the print. The order of keys makes no difference, and nor does a zero.
    #[inline(always)]
    fn note(&mut self, weight: u64, key: Value<'_>) {
        self.print ^= print_of(key).unwrap_or(0).wrapping_mul(weight);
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
        let passes = !(guard.blank.is_some() && value.is_zero())
            && self.graph.accepts(self.reader, None, blocks, value);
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
        (is_plain && self.graph.accepts(self.reader, None, &guard.blocks, value)).then_some(rest)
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
        let (tag, outer, mut len) = ({ wire }.short_varint(), self.print, 0);
        let mut prints = Prints::new(self.reader.arena, is_distinct);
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
            self.print = 0;
            self.element(guard, header, levels)?;
            prints.push(self.print);
            len += 1;
        }
        self.print = outer;
        (count.has(len) && prints.are_distinct()).then_some(wire)
    }
}

#[inline(never)]
fn add_up(tallies: &[Tally], seen: u64) -> bool {
    let mut due = tallies.iter().filter(|tally| seen & tally.given == tally.given);
    due.all(|tally| tally.allowed.contains(&(seen & tally.members).count_ones()))
}
