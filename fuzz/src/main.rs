//! Runs the fuzz targets from a seed on stable Rust, and records upstream's answers in `corpus/`.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail};
use dv_fuzz::targets::{self, Tally};
use dv_fuzz::{corpus, seeded_bytes};

const USAGE: &str = "usage: dv-fuzz TARGET|all CASES [SEED]\n       dv-fuzz record";
/// About a hundred cases, so that talking to the reference costs little.
const BATCH_BYTES: usize = 1 << 13;
const MISMATCHES_SHOWN: usize = 5;
const MISMATCHES_SOUGHT: usize = 500;

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (name, cases, seed) = match &arguments[..] {
        [command] if command == "record" => return corpus::record().map(|()| ExitCode::SUCCESS),
        [name, cases] => (name, cases.parse()?, 0),
        [name, cases, seed] => (name, cases.parse()?, seed.parse()?),
        _ => bail!(USAGE),
    };
    let names = if name == "all" { targets::NAMES } else { &[name.as_str()] };
    let mut agrees = true;
    for name in names {
        agrees &= run(name, cases, seed)?;
    }
    Ok(if agrees { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(name: &str, cases: u64, seed: u64) -> Result<bool> {
    let (mut target, mut tally) = (targets::target(name, seed)?, Tally::default());
    let (start, mut seeds) = (Instant::now(), fastrand::Rng::with_seed(seed));
    while tally.cases < cases && tally.mismatches.len() < MISMATCHES_SOUGHT {
        target(&seeded_bytes(seeds.u64(..), BATCH_BYTES), &mut tally)?;
    }
    let Tally { cases, updates, invalid, refused, mut mismatches } = tally;
    // The smallest for each type, which is as good as shrinking when cases are this cheap.
    mismatches.sort_by_cached_key(|mismatch| mismatch.to_string().len());
    let mut shown = std::collections::BTreeSet::new();
    for mismatch in
        mismatches.iter().filter(|mismatch| shown.insert(&mismatch.case.ty)).take(MISMATCHES_SHOWN)
    {
        println!("{mismatch}");
    }
    println!(
        "{name}: {} mismatches in {cases} cases ({updates} updates, {invalid} invalid, {refused} refused), {:.0?}",
        mismatches.len(),
        start.elapsed()
    );
    Ok(mismatches.is_empty())
}
