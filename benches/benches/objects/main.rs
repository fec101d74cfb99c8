//! Creates, updates and JSON of each kind in `cluster.db`, with dv under criterion and with
//! upstream's code between its samples.
//!
//! Criterion's filter picks among names such as `create/Pod`, `update/Pod` and `json/Pod`.

mod race;

use std::time::Duration;

use anyhow::Result;
use criterion::{Criterion, SamplingMode};
use dv_benches::print_table;
use dv_fuzz::reference::Specimen;

use crate::race::{Race, Times, kinds, mean_and_least};

const WORK: [&str; 3] = ["create", "update", "json"];
const MEASUREMENT: Duration = Duration::from_secs(1);
const WARM_UP: Duration = Duration::from_millis(20);

fn main() -> Result<()> {
    let criterion = Criterion::default().sample_size(20).nresamples(2000).warm_up_time(WARM_UP);
    let mut criterion = criterion.measurement_time(MEASUREMENT).configure_from_args();
    let mut race = Race::new()?;

    let (mut rows, mut ratios) = (Vec::new(), WORK.map(|_| Vec::new()));
    for (kind, specimens) in &kinds()? {
        let bytes = specimens.iter().map(|specimen| specimen.protobuf.0.len()).sum::<usize>();
        let mut row = vec![kind.clone(), (bytes / specimens.len()).to_string()];
        for (work, ratios) in WORK.iter().zip(&mut ratios) {
            let times = run(&mut criterion, &mut race, work, kind, specimens)?;
            ratios.extend(times.map(Times::ratio));
            row.extend(times.map_or_else(Default::default, |times| {
                [
                    format!("{:.1?} / {:.1?}", times.upstream, times.dv),
                    format!("{:.1}x", times.ratio()),
                ]
            }));
        }
        rows.extend(row[2..].iter().any(|cell| !cell.is_empty()).then_some(row));
    }
    for (which, name) in ["Geometric mean", "Least"].into_iter().enumerate() {
        let cell = |all: &Vec<f64>| {
            if all.is_empty() {
                String::new()
            } else {
                format!("**{:.1}x**", mean_and_least(all)[which])
            }
        };
        let cells = ratios.iter().flat_map(|all| [String::new(), cell(all)]);
        rows.push([format!("**{name}**"), String::new()].into_iter().chain(cells).collect());
    }
    print_table(
        &[
            "Kind",
            "Bytes",
            "Create: Go / dv",
            "Faster",
            "Update: Go / dv",
            "Faster",
            "JSON: Go / dv",
            "Faster",
        ],
        &rows,
    );
    Ok(())
}

/// Each side's fastest sample, or `None` if criterion's filter leaves this one out.
fn run(
    criterion: &mut Criterion,
    race: &mut Race,
    work: &str,
    kind: &str,
    specimens: &[Specimen],
) -> Result<Option<Times>> {
    let heat = race.heat(specimens.iter().map(|specimen| {
        let object = if work == "json" { &specimen.json } else { &specimen.protobuf };
        (object.clone(), (work == "update").then(|| specimen.previous.clone()))
    }))?;
    let mut samples = Vec::new();
    let mut group = criterion.benchmark_group(work);
    group.sampling_mode(SamplingMode::Flat).bench_function(kind, |bencher| {
        // Criterion would count upstream's turn and ask for too few runs, so a sample fills a turn.
        bencher.iter_custom(|iterations| {
            let sample = race.sample(&heat);
            let dv = sample.as_ref().map_or(MEASUREMENT, |times| times.dv);
            samples.push(sample);
            dv.mul_f64(iterations as f64)
        });
    });
    Ok(samples.into_iter().collect::<Result<Vec<_>>>()?.into_iter().reduce(Times::best))
}
