//! Takes the objects of `cluster.db` from stored bytes to a verdict on one thread, with dv under
//! criterion and with upstream's decoder and validators between its samples.
//!
//! Each figure is the mean over all objects of a kind, in that side's fastest sample: a busy
//! neighbour can halve the speed of one core, and only ever adds time.
//! Criterion's filter picks among names such as `create/Pod`, `update/Pod` and `json/Pod`.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use criterion::{Criterion, SamplingMode};
use dv_benches::print_table;
use dv_compiler::{Config, Operation, Rules, builtin};
use dv_engine::{Program, Scratch};
use dv_fuzz::reference::{self, Reference, Specimen};
use dv_fuzz::{Case, open};

const WORK: [&str; 3] = ["create", "update", "json"];
const MEASUREMENT: Duration = Duration::from_secs(1);
const TURN: Duration = Duration::from_millis(10);
const RUNS_PER_READING: usize = 256;
const WARM_UP: Duration = Duration::from_millis(20);

/// The mean time of an object for upstream and for dv.
#[derive(Clone, Copy)]
struct Times {
    upstream: Duration,
    dv: Duration,
}

impl Times {
    fn ratio(self) -> f64 {
        self.upstream.div_duration_f64(self.dv)
    }
}

struct Race {
    criterion: Criterion,
    reference: Reference,
    rules: Rules,
}

fn main() -> Result<()> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for specimen in reference::specimens(&dv_fuzz::snapshot("cluster")?)? {
        let kind = specimen.ty.rsplit('.').next().unwrap_or_default().to_owned();
        kinds.entry(kind).or_default().push(specimen);
    }
    let criterion = Criterion::default().sample_size(20).nresamples(2000).warm_up_time(WARM_UP);
    let criterion = criterion.measurement_time(MEASUREMENT).configure_from_args();
    let mut race =
        Race { criterion, reference: Reference::builtin()?, rules: Rules::new(builtin::newest()) };

    let (mut rows, mut ratios) = (Vec::new(), WORK.map(|_| Vec::new()));
    for (kind, specimens) in &kinds {
        let bytes = specimens.iter().map(|specimen| specimen.protobuf.0.len()).sum::<usize>();
        let mut row = vec![kind.clone(), (bytes / specimens.len()).to_string()];
        for (work, ratios) in WORK.iter().zip(&mut ratios) {
            let times = race.run(work, kind, specimens)?;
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
    let geometric_mean =
        |all: &[f64]| (all.iter().map(|ratio| ratio.ln()).sum::<f64>() / all.len() as f64).exp();
    let least = |all: &[f64]| all.iter().copied().fold(f64::INFINITY, f64::min);
    for (name, summary) in
        [("Geometric mean", &geometric_mean as &dyn Fn(&[f64]) -> f64), ("Least", &least)]
    {
        let cell = |all: &Vec<f64>| {
            if all.is_empty() { String::new() } else { format!("**{:.1}x**", summary(all)) }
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

impl Race {
    /// `None` if criterion's filter leaves this one out.
    fn run(&mut self, work: &str, kind: &str, specimens: &[Specimen]) -> Result<Option<Times>> {
        let case = |specimen: &Specimen| Case {
            object: if work == "json" { &specimen.json } else { &specimen.protobuf }.clone(),
            old: (work == "update").then(|| specimen.previous.clone()),
            options: self.rules.pack().options.clone(),
            ..Case::default()
        };
        let cases: Vec<_> = specimens.iter().map(case).collect();
        let operation = if work == "update" { Operation::Update } else { Operation::Create };
        let program = self
            .rules
            .compile(&specimens[0].ty, &Config { operation, ..Config::default() })?
            .program;
        let mut scratch = Scratch::default();
        for (case, answer) in cases.iter().zip(self.reference.ask(&cases)?) {
            let violations = validate(&self.rules, &program, &mut scratch, case)?;
            ensure!(violations == answer.errors().len(), "dv and upstream disagree on a {kind}");
        }

        let mut samples = Vec::new();
        let mut group = self.criterion.benchmark_group(work);
        group.sampling_mode(SamplingMode::Flat).bench_function(kind, |bencher| {
            bencher.iter_custom(|iterations| {
                // Criterion would count upstream's turn and ask for too few, so a sample fills a turn.
                let (start, mut runs) = (Instant::now(), 0);
                while start.elapsed() < TURN {
                    let round = cases.len() * RUNS_PER_READING.div_ceil(cases.len());
                    for case in cases.iter().cycle().take(round) {
                        black_box(
                            validate(&self.rules, &program, &mut scratch, black_box(case)).ok(),
                        );
                    }
                    runs += round as u32;
                }
                let dv = start.elapsed() / runs;
                // Upstream takes its turn after each sample, so that one slow spell cannot cover either side.
                let upstream = self.reference.time(&cases, TURN);
                samples.push(upstream.map(|upstream| Times { upstream, dv }));
                dv.mul_f64(iterations as f64)
            });
        });
        let samples = samples.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(samples
            .into_iter()
            .reduce(|a, b| Times { upstream: a.upstream.min(b.upstream), dv: a.dv.min(b.dv) }))
    }
}

/// All that upstream's side does: unwrap the value, look its kind up, decode it and validate it.
#[inline]
fn validate(rules: &Rules, program: &Program, scratch: &mut Scratch, case: &Case) -> Result<usize> {
    let (meta, new) = open(&case.object.0)?;
    black_box(rules.kind(&meta.api_version, &meta.kind).context("unknown kind")?);
    let old = case.old.as_ref().map(|old| open(&old.0)).transpose()?.map(|(_, old)| old);
    Ok(program.validate(scratch, new, old)?.violations.len())
}
