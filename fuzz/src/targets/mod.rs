//! The fuzz targets. Each is a function of bytes, for libFuzzer and for the seeded runner alike.

mod differential;
mod parsers;
mod tally;

use std::cell::{OnceCell, RefCell};

use anyhow::{Result, bail};
use dv_compiler::ir::{Position, TagLine};

pub use tally::Tally;

use crate::seeded_bytes;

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
    "protos",
    "metadata",
    "crds",
    "encodings",
    "tags",
    "packs",
    "bbolt",
    "yaml",
];

/// Prepares a target. `seed` picks the types of those that make up their own.
pub fn target(name: &str, seed: u64) -> Result<Target> {
    match name {
        "builtin" => differential::builtin(),
        "defaults" => differential::defaults(),
        "damage" => differential::damage(),
        "schemas" => differential::random_schemas(seed),
        "output_tests" => differential::output_tests(),
        "protos" => differential::protos(),
        "metadata" => differential::metadata(),
        "crds" => crate::crds::target(),
        "encodings" => Ok(differential::encodings()),
        "tags" => parsers::tags(),
        "packs" => parsers::packs(),
        #[cfg(feature = "snapshots")]
        "bbolt" => parsers::bbolt(),
        #[cfg(feature = "snapshots")]
        "yaml" => crate::yaml::target(),
        _ => bail!("no target is called {name}; there are {}", NAMES.join(", ")),
    }
}

/// Feeds a target bytes from `seed` until it has tried that many `cases`, or has found plenty.
pub fn run(mut target: Target, cases: u64, seed: u64) -> Result<Tally> {
    /// About a hundred cases, so that talking to the reference costs little.
    const BATCH_BYTES: usize = 1 << 13;
    const PLENTY: usize = 500;
    let (mut tally, mut seeds) = (Tally::default(), fastrand::Rng::with_seed(seed));
    while tally.cases < cases && tally.mismatches.len() < PLENTY {
        target(&seeded_bytes(seeds.u64(..), BATCH_BYTES), &mut tally)?;
    }
    Ok(tally)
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

fn tag_line(text: String) -> TagLine {
    TagLine { text, at: Position(1, 1), file: None, overlay: false }
}
