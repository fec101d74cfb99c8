//! The fuzz targets. Each is a function of bytes, for libFuzzer and for the seeded runner alike.

mod differential;
mod parsers;

use std::cell::OnceCell;
use std::cell::RefCell;

use anyhow::{Result, bail};

use crate::{Answer, Case, Mismatch};

pub use differential::builtin_against;

/// Checks the cases that its bytes describe. It fails only if the harness does.
pub type Target = Box<dyn FnMut(&[u8], &mut Tally) -> Result<()>>;

/// The names that [`target`] knows.
pub const NAMES: &[&str] = &[
    "builtin",
    "defaults",
    "damage",
    "schemas",
    "output_tests",
    "encodings",
    "tags",
    "packs",
    "bbolt",
];

/// Prepares a target. `seed` picks the types of those that make up their own.
pub fn target(name: &str, seed: u64) -> Result<Target> {
    match name {
        "builtin" => differential::builtin(),
        "defaults" => differential::defaults(),
        "damage" => differential::damage(),
        "schemas" => differential::random_schemas(seed),
        "output_tests" => differential::output_tests(),
        "encodings" => Ok(differential::encodings()),
        "tags" => parsers::tags(),
        "packs" => parsers::packs(),
        #[cfg(feature = "snapshots")]
        "bbolt" => parsers::bbolt(),
        _ => bail!("no target is called {name}; there are {}", NAMES.join(", ")),
    }
}

/// libFuzzer's way in: prepares the target once, and panics on a mismatch.
pub fn fuzz(name: &str, bytes: &[u8]) {
    thread_local!(static PREPARED: OnceCell<RefCell<Target>> = const { OnceCell::new() });
    let mut tally = Tally::default();
    PREPARED.with(|prepared| {
        let target = prepared
            .get_or_init(|| RefCell::new(target(name, 0).expect("the target can be prepared")));
        target.borrow_mut()(bytes, &mut tally).expect("the harness works");
    });
    if let Some(mismatch) = tally.mismatches.first() {
        panic!("{mismatch}");
    }
}

/// What a run has covered and found.
#[derive(Debug, Default)]
pub struct Tally {
    /// Inputs that were tried.
    pub cases: u64,
    /// Those that were updates.
    pub updates: u64,
    /// Those with at least one error.
    pub invalid: u64,
    /// Those that could not be decoded, parsed or compiled.
    pub refused: u64,
    /// Those on which dv was wrong.
    pub mismatches: Vec<Mismatch>,
}

impl Tally {
    fn count(&mut self, is_refused: bool) {
        self.cases += 1;
        self.refused += u64::from(is_refused);
    }

    fn compare(&mut self, case: Case, expected: &Answer, actual: Answer) {
        self.count(matches!(expected, Answer::Undecodable(_)));
        self.updates += u64::from(case.old.is_some());
        self.invalid += u64::from(!expected.errors().is_empty());
        if !actual.agrees_with(expected) {
            self.mismatches.push(Mismatch { case, expected: expected.clone(), actual });
        }
    }
}
