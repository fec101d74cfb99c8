//! Shrinks Unicode to the distinctions that one pattern makes.
//!
//! An automaton over UTF-8 needs hundreds of states for `\p{L}`, and has them again for each
//! repetition: `\p{L}{0,256}` takes over 10 MB. But that pattern sees only two groups of characters
//! beyond ASCII, the letters and the others. So each group gets one character to stand for it, and
//! both the pattern and the text are written in those. ASCII stands for itself.

use std::cell::RefCell;

use ahash::{AHashMap, AHashSet};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

const FIRST_BEYOND_ASCII: u32 = 0x80;
const PAST_UNICODE: u32 = char::MAX as u32 + 1;

/// The code points from a first one up to, and without, a second.
type Span = (u32, u32);

pub(super) struct Alphabet {
    /// In order, where each run of like characters starts, and what stands for them.
    runs: Vec<(u32, char)>,
}

impl Alphabet {
    pub(super) fn of(pattern: &Hir) -> Self {
        let mut sets = AHashSet::new();
        gather(pattern, &mut sets);
        let edges = sets.iter().flatten().flat_map(|&(start, end)| [start, end]);
        let mut starts: Vec<_> =
            edges.chain([FIRST_BEYOND_ASCII]).filter(|&at| at < PAST_UNICODE).collect();
        starts.sort_unstable();
        starts.dedup();

        // Each set splits every group into the runs that it holds and those that it does not.
        let (mut groups, mut count) = (vec![0_usize; starts.len()], 1);
        let run_at = |point| starts.partition_point(|&start| start < point);
        for set in &sets {
            let mut split = AHashMap::new();
            for &(start, end) in set {
                for group in &mut groups[run_at(start)..run_at(end)] {
                    let fresh = count + split.len();
                    *group = *split.entry(*group).or_insert(fresh);
                }
            }
            count += split.len();
        }

        let (mut unused, mut chosen) = ('\u{80}'..=char::MAX, AHashMap::new());
        let mut stand_in =
            |group| *chosen.entry(group).or_insert_with(|| unused.next().unwrap_or(char::MAX));
        Self { runs: starts.iter().zip(groups).map(|(&at, group)| (at, stand_in(group))).collect() }
    }

    pub(super) fn memory_usage(&self) -> usize {
        size_of_val(&self.runs[..])
    }

    /// The pattern for transcribed text.
    pub(super) fn rewrite(&self, pattern: &Hir) -> Hir {
        let each = |parts: &[Hir]| parts.iter().map(|part| self.rewrite(part)).collect();
        match pattern.kind() {
            HirKind::Literal(literal) => self
                .transcribe(&String::from_utf8_lossy(&literal.0), |it| Hir::literal(it.as_bytes())),
            HirKind::Class(Class::Unicode(class)) => {
                let ascii = class.iter().filter(|range| range.start().is_ascii());
                let ascii = ascii
                    .map(|range| ClassUnicodeRange::new(range.start(), range.end().min('\x7f')));
                let run_at = |point| self.runs.partition_point(|&(start, _)| start < point);
                let runs =
                    spans(class).flat_map(|(start, end)| &self.runs[run_at(start)..run_at(end)]);
                let stand_ins = runs.map(|&(_, c)| ClassUnicodeRange::new(c, c));
                Hir::class(Class::Unicode(ClassUnicode::new(ascii.chain(stand_ins))))
            }
            HirKind::Repetition(repetition) => Hir::repetition(Repetition {
                sub: self.rewrite(&repetition.sub).into(),
                ..*repetition
            }),
            HirKind::Capture(capture) => self.rewrite(&capture.sub),
            HirKind::Concat(parts) => Hir::concat(each(parts)),
            HirKind::Alternation(parts) => Hir::alternation(each(parts)),
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => pattern.clone(),
        }
    }

    /// Shows `read` the text in this alphabet, character for character.
    pub(super) fn transcribe<T>(&self, text: &str, read: impl FnOnce(&str) -> T) -> T {
        // Kept, so that a valid object allocates nothing.
        thread_local!(static BUFFER: RefCell<String> = const { RefCell::new(String::new()) });
        if text.is_ascii() {
            return read(text);
        }
        let stand_in = |c: char| match self.runs.partition_point(|&(start, _)| start <= c.into()) {
            0 => c,
            after => self.runs[after - 1].1,
        };
        BUFFER.with_borrow_mut(|buffer| {
            buffer.clear();
            buffer.extend(text.chars().map(stand_in));
            read(buffer)
        })
    }
}

/// Collects the sets of characters beyond ASCII that `pattern` tests for.
fn gather(pattern: &Hir, sets: &mut AHashSet<Vec<Span>>) {
    match pattern.kind() {
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            let points = text.chars().filter(|c| !c.is_ascii()).map(u32::from);
            sets.extend(points.map(|point| vec![(point, point + 1)]));
        }
        HirKind::Class(Class::Unicode(class)) => _ = sets.insert(spans(class).collect()),
        other => other.subs().iter().for_each(|part| gather(part, sets)),
    }
}

/// The part of a class that lies beyond ASCII.
fn spans(class: &ClassUnicode) -> impl Iterator<Item = Span> {
    let beyond = class.iter().filter(|range| !range.end().is_ascii());
    beyond.map(|range| (FIRST_BEYOND_ASCII.max(range.start().into()), u32::from(range.end()) + 1))
}
