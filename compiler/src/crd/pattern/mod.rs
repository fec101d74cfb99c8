//! Go's regular expressions, compiled into little memory.

mod alphabet;
mod respell;
pub(super) mod verify;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak};

use ahash::AHashMap;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::Hir;

use self::alphabet::Alphabet;
use self::respell::respell;

const MAX_SOURCE_BYTES: usize = 64 << 10;
/// Each `\p` takes kilobytes to parse, however small the automaton turns out.
const MAX_UNICODE_CLASSES: usize = 1000;
const MAX_AUTOMATON_BYTES: usize = 2 << 20;
/// What all the patterns of a process may hold together. A cloud provider's CRDs need a few MiB.
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// The tables of a search, which each thread keeps for each pattern that it has used.
const SEARCH_CACHE_BYTES: usize = 512 << 10;
/// What a compiled pattern holds beyond the memory that it reports.
const OVERHEAD_BYTES: usize = 8 << 10;

const MALFORMED: &str = "cannot be compiled";
const TOO_LARGE: &str =
    "is past the limit of 64 KiB, of 1,000 Unicode classes or of 2 MiB compiled";
const NO_ROOM: &str = "does not fit in the limit of 256 MiB for all compiled patterns";

static TOTAL_BYTES: AtomicUsize = AtomicUsize::new(0);

/// A compiled pattern.
pub(super) struct Pattern {
    /// It searches text that `alphabet` has transcribed.
    regex: Regex,
    alphabet: Alphabet,
    /// About how much memory it holds.
    pub(super) bytes: usize,
}

impl Pattern {
    /// The error completes a sentence about the pattern.
    pub(super) fn compile(source: &str) -> Result<Self, &'static str> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(TOO_LARGE);
        } else if TOTAL_BYTES.load(Ordering::Relaxed) > MAX_TOTAL_BYTES {
            return Err(NO_ROOM);
        }
        let tree = parse(source)?;
        let alphabet = Alphabet::of(&tree);
        let config = Regex::config()
            .which_captures(WhichCaptures::Implicit)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES))
            .hybrid_cache_capacity(SEARCH_CACHE_BYTES);
        let built = Regex::builder().configure(config).build_from_hir(&alphabet.rewrite(&tree));
        let regex = built.map_err(|_| TOO_LARGE)?;
        let bytes = OVERHEAD_BYTES + regex.memory_usage() + alphabet.memory_usage();
        TOTAL_BYTES.fetch_add(bytes, Ordering::Relaxed);
        Ok(Self { regex, alphabet, bytes })
    }

    /// Whether it matches somewhere in `text`.
    #[inline]
    pub(super) fn is_match(&self, text: &[u8]) -> bool {
        if text.is_ascii() {
            return self.regex.is_match(text);
        }
        // `is_match` can miss a match once it has passed over an empty one within a character.
        self.alphabet.transcribe(&String::from_utf8_lossy(text), |it| self.regex.find(it).is_some())
    }

    /// The first `most` matches in `text`.
    #[cfg(feature = "cel")]
    pub(super) fn find_all<'t>(&self, text: &'t str, most: usize) -> Vec<&'t str> {
        self.alphabet.transcribe(text, |transcribed| {
            // The two texts have the same number of characters, and matches come in order.
            let mut offsets = transcribed.char_indices().zip(text.char_indices()).peekable();
            let mut in_text = |offset| {
                while offsets.next_if(|&((at, _), _)| at < offset).is_some() {}
                offsets.peek().map_or(text.len(), |&(_, (at, _))| at)
            };
            let found = self.regex.find_iter(transcribed).take(most);
            found.map(|it| &text[in_text(it.start())..in_text(it.end())]).collect()
        })
    }
}

fn parse(source: &str) -> Result<Hir, &'static str> {
    let respelled = respell(source).ok_or(MALFORMED)?;
    if respelled.matches("\\p{").count() > MAX_UNICODE_CLASSES {
        return Err(TOO_LARGE);
    }
    regex_syntax::ParserBuilder::new().utf8(false).build().parse(&respelled).map_err(|_| MALFORMED)
}

impl Drop for Pattern {
    fn drop(&mut self) {
        TOTAL_BYTES.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A pattern that is compiled when a value first needs it.
pub(super) struct LazyPattern {
    pub(super) source: String,
    compiled: OnceLock<Result<Pattern, String>>,
    /// How many bytes a match has at least. It is worked out only if the pattern does not compile.
    shortest_match: OnceLock<usize>,
}

impl LazyPattern {
    /// Schemas repeat a few patterns hundreds of times, within a CRD and across a provider's CRDs.
    pub(super) fn shared(source: &str) -> Arc<Self> {
        static IN_USE: LazyLock<Mutex<AHashMap<String, Weak<LazyPattern>>>> =
            LazyLock::new(Mutex::default);
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.get(source).and_then(Weak::upgrade).unwrap_or_else(|| {
            if in_use.len() == in_use.capacity() {
                in_use.retain(|_, pattern| pattern.strong_count() > 0);
            }
            let (compiled, shortest_match) = Default::default();
            let pattern = Arc::new(Self { source: source.to_owned(), compiled, shortest_match });
            in_use.insert(source.to_owned(), Arc::downgrade(&pattern));
            pattern
        })
    }

    /// Why it is not known whether the pattern matches `text`, if that is so.
    pub(super) fn obstacle(&self, text: &[u8]) -> Option<&str> {
        let why = self.compiled().as_ref().err()?;
        let shortest = self.shortest_match.get_or_init(|| {
            let tree = (self.source.len() <= verify::MAX_STEPS).then(|| parse(&self.source).ok());
            tree.flatten().and_then(|tree| tree.properties().minimum_len()).unwrap_or(0)
        });
        // A byte that is not UTF-8 is matched as U+FFFD, which takes three.
        (text.len() * 3 >= *shortest).then_some(why)
    }

    /// Whether it matches somewhere in `text`.
    #[inline]
    pub(super) fn is_match(&self, text: &[u8]) -> bool {
        self.compiled().as_ref().is_ok_and(|pattern| pattern.is_match(text))
    }

    #[inline]
    pub(super) fn compiled(&self) -> &Result<Pattern, String> {
        let refusal = |why| format!("the pattern '{}' {why}", super::abridged(&self.source));
        self.compiled.get_or_init(|| Pattern::compile(&self.source).map_err(refusal))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;

    #[test]
    fn a_repeated_unicode_class_stays_small() {
        let pattern = Pattern::compile(r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$").unwrap();
        assert!(pattern.bytes < 256 << 10, "{}", pattern.bytes);
        assert!(pattern.is_match("\u{5009}".repeat(256).as_bytes()));
        assert!(!pattern.is_match("\u{5009}".repeat(257).as_bytes()));
        assert!(!pattern.is_match("\u{2603}".as_bytes()));
    }

    #[test]
    fn a_pattern_past_the_limit_is_known_not_to_match_a_short_text() {
        let long = "a".repeat(MAX_SOURCE_BYTES + 1);
        assert_eq!(LazyPattern::shared(&long).obstacle(b"abc"), None);
        assert!(LazyPattern::shared(&long).obstacle(long.as_bytes()).is_some());
        assert!(LazyPattern::shared(&format!("{long}|abc")).obstacle(b"abc").is_some());
    }

    #[test]
    #[cfg(feature = "cel")]
    fn transcribing_changes_no_match() {
        let atoms = r"a k é 倉 . \pL \PL \p{Greek} [^é] [à-ÿ] [\x{80}-\x{100}] \w \b \B (?i:k) (?i:É) ^ $ (a|é)";
        let atom =
            (select(Vec::from_iter(atoms.split(' '))), select(&["", "", "*", "?", "{2}"][..]));
        let letters = Vec::from_iter("ak1 éÉÿλ倉☃\u{80}\u{81}\u{212a}\u{10ffff}\n".chars());
        let cases =
            (prop::collection::vec(atom, 1..4), prop::collection::vec(select(letters), 0..6));
        let config = Config {
            cases: 500,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let agree = |(atoms, letters): (Vec<(&str, &str)>, Vec<char>)| {
            let source: String = atoms.into_iter().flat_map(<[_; 2]>::from).collect();
            let (text, ours) = (String::from_iter(letters), Pattern::compile(&source).unwrap());
            let plain = regex::Regex::new(&respell(&source).unwrap()).unwrap();
            let expected: Vec<_> = plain.find_iter(&text).map(|found| found.as_str()).collect();
            prop_assert_eq!(ours.is_match(text.as_bytes()), !expected.is_empty());
            prop_assert_eq!(ours.find_all(&text, usize::MAX), expected);
            Ok(())
        };
        TestRunner::new(config).run(&cases, agree).unwrap();
    }
}
