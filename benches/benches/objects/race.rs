//! Takes built-in objects from stored bytes to a verdict on one thread, with dv and with upstream's
//! decoder and validators in turn.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dv_compiler::{Config, Operation, Rules, builtin};
use dv_engine::{Program, Scratch};
use dv_fuzz::reference::{self, Reference, Specimen};
use dv_fuzz::{Case, Encoded, open};

const TURN: Duration = Duration::from_millis(10);
/// How much input to go through between two readings of the clock.
const BYTES_PER_READING: usize = 128 << 10;

/// The mean time of an object.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    /// With upstream's code.
    pub(crate) upstream: Duration,
    /// With dv.
    pub(crate) dv: Duration,
}

impl Times {
    /// How many times faster dv is.
    pub(crate) fn ratio(self) -> f64 {
        self.upstream.div_duration_f64(self.dv)
    }

    /// Each side's fastest: a busy neighbour can halve the speed of a core, and only ever adds time.
    #[must_use]
    pub(crate) fn best(self, other: Self) -> Self {
        Self { upstream: self.upstream.min(other.upstream), dv: self.dv.min(other.dv) }
    }
}

/// The live objects of `cluster.db`, by kind.
pub(crate) fn kinds() -> Result<BTreeMap<String, Vec<Specimen>>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for specimen in reference::specimens(&dv_fuzz::snapshot("cluster")?)? {
        let kind = specimen.ty.rsplit('.').next().unwrap_or_default().to_owned();
        kinds.entry(kind).or_default().push(specimen);
    }
    Ok(kinds)
}

/// The geometric mean and the least of some ratios.
pub(crate) fn mean_and_least(ratios: &[f64]) -> [f64; 2] {
    let mean = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64;
    [mean.exp(), ratios.iter().copied().fold(f64::INFINITY, f64::min)]
}

/// Both sides.
pub(crate) struct Race {
    reference: Reference,
    rules: Rules,
    scratch: Scratch,
}

/// Objects of one kind on which both sides agree.
pub(crate) struct Heat {
    cases: Vec<Case>,
    program: Program,
}

impl Race {
    /// Starts the reference.
    pub(crate) fn new() -> Result<Self> {
        let (reference, rules) = (Reference::builtin()?, Rules::new(builtin::newest()));
        Ok(Self { reference, rules, scratch: Scratch::default() })
    }

    /// Prepares objects, which must all be creates or all have an old object.
    pub(crate) fn heat(
        &mut self,
        objects: impl IntoIterator<Item = (Encoded, Option<Encoded>)>,
    ) -> Result<Heat> {
        let options = &self.rules.pack().options;
        let case =
            |(object, old)| Case { object, old, options: options.clone(), ..Case::default() };
        let cases: Vec<_> = objects.into_iter().map(case).collect();
        let (meta, _) = open(&cases[0].object.0)?;
        let kind = self.rules.kind(&meta.api_version, &meta.kind).context("unknown kind")?;
        let operation = if cases[0].old.is_some() { Operation::Update } else { Operation::Create };
        let config = Config { operation, max_violations: usize::MAX, ..Config::default() };
        let program = self.rules.compile(&kind.ty, &config)?.program;
        for (case, answer) in cases.iter().zip(self.reference.ask(&cases)?) {
            let violations = self.validate(&program, case)?;
            ensure!(
                violations == answer.errors().len(),
                "dv and upstream disagree on a {}",
                meta.kind
            );
        }
        Ok(Heat { cases, program })
    }

    /// One turn of each side.
    pub(crate) fn sample(&mut self, Heat { cases, program }: &Heat) -> Result<Times> {
        let bytes: usize = cases.iter().map(|case| case.object.0.len()).sum();
        let round = cases.len() * BYTES_PER_READING.div_ceil(bytes);
        let (start, mut runs) = (Instant::now(), 0);
        while start.elapsed() < TURN {
            for case in cases.iter().cycle().take(round) {
                black_box(self.validate(program, black_box(case)).ok());
            }
            runs += round as u32;
        }
        let dv = start.elapsed() / runs;
        Ok(Times { upstream: self.reference.time(cases, TURN)?, dv })
    }

    /// All that upstream's side does: unwrap the value, look its kind up, decode it and validate it.
    #[inline(always)]
    fn validate(&mut self, program: &Program, case: &Case) -> Result<usize> {
        let (meta, new) = open(&case.object.0)?;
        black_box(self.rules.kind(&meta.api_version, &meta.kind).context("unknown kind")?);
        let old = case.old.as_ref().map(|old| open(&old.0)).transpose()?.map(|(_, old)| old);
        Ok(program.validate(&mut self.scratch, new, old)?.violations.len())
    }
}
