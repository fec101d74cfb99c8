//! Takes custom resources from JSON bytes to a verdict on one thread: dv, upstream's decoder and
//! strategy, and the `jsonschema` crate, which parses and validates but neither prunes nor defaults.
//!
//! The resources are those of `cluster.db`. An argument names another file like `specimens.jsonl`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dv_benches::{arguments, median, print_table};
use dv_engine::{Input, Scratch};
use dv_fuzz::Case;
use dv_fuzz::crds::{self, Specimen};
use dv_fuzz::reference::Reference;

const ROUNDS: usize = 7;
const TURN: Duration = Duration::from_millis(40);

fn main() -> Result<()> {
    let mut reference = Reference::crds()?;
    let mut rows = Vec::new();
    for specimen in Specimen::read(arguments().first().map(AsRef::as_ref))? {
        let plain = specimen.without_rules();
        rows.push(race(&plain, false, &mut reference)?);
        if plain.schema != specimen.schema {
            rows.push(race(&specimen, true, &mut reference)?);
        }
    }
    print_table(&["Kind", "Bytes", "dv", "Upstream Go", "Faster", "jsonschema", "Faster"], &rows);
    Ok(())
}

/// One row of the table. The three take turns, so that a slow spell falls on all alike.
fn race(specimen: &Specimen, has_rules: bool, reference: &mut Reference) -> Result<Vec<String>> {
    let cases = specimen.cases();
    let (program, mut scratch) = (crds::compile(&cases[0])?, Scratch::default());
    let mut dv = |json: &[u8]| {
        let verdict = program.validate(&mut scratch, Input::Json(json), None);
        verdict.is_ok_and(|verdict| verdict.violations.is_empty() && verdict.unchecked.is_empty())
    };
    let validator = jsonschema::draft4::new(&specimen.schema)?;
    let mut peer =
        |json: &[u8]| serde_json::from_slice(json).is_ok_and(|it| validator.is_valid(&it));
    for (case, answer) in cases.iter().zip(reference.ask(&cases)?) {
        let is_valid = answer.errors().is_empty() && dv(&case.object.0) && peer(&case.object.0);
        ensure!(is_valid, "a {} is not valid for all three", specimen.kind);
    }

    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(mean_time(&cases, &mut dv));
        times[1].push(reference.time(&cases, TURN)?);
        times[2].push(mean_time(&cases, &mut peer));
    }
    let [dv, upstream, peer] = times.map(median);
    let beside =
        |other: Duration| [format!("{other:.1?}"), format!("{:.1}x", other.div_duration_f64(dv))];
    let bytes = cases.iter().map(|case| case.object.0.len()).sum::<usize>() / cases.len();
    let kind = format!("{} {} CEL", specimen.kind, if has_rules { "with" } else { "without" });
    let peer = if has_rules { Default::default() } else { beside(peer) };
    Ok([kind, bytes.to_string(), format!("{dv:.1?}")]
        .into_iter()
        .chain(beside(upstream))
        .chain(peer)
        .collect())
}

fn mean_time(cases: &[Case], validate: &mut impl FnMut(&[u8]) -> bool) -> Duration {
    const RUNS_PER_READING: u32 = 64;
    let (start, mut runs, mut cases) = (Instant::now(), 0, cases.iter().cycle());
    while start.elapsed() < TURN {
        for case in cases.by_ref().take(RUNS_PER_READING as usize) {
            black_box(validate(black_box(&case.object.0)));
        }
        runs += RUNS_PER_READING;
    }
    start.elapsed() / runs
}
