//! Takes built-in objects from stored bytes to a verdict on one thread, with dv and with upstream's
//! decoder, defaults, conversion and strategy in turn.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dv_engine::Envelope;
use dv_fuzz::Encoded;
use dv_fuzz::reference::{self, Specimen};
use dv_fuzz::server::{Batch, Case, Operation, Oracle, Verdict};
use dv_kubernetes::{Object, Refusal, Server};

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

/// Both sides.
pub(crate) struct Race {
    oracle: Oracle,
    server: Server,
}

/// Requests for one kind on which both sides agree.
pub(crate) struct Heat(Batch);

impl Race {
    /// Starts the oracle.
    pub(crate) fn new() -> Result<Self> {
        let oracle = Oracle::new()?;
        let server = Server::release(oracle.release())?.with_runtime_config("api/all=true")?;
        Ok(Self { oracle, server })
    }

    /// Prepares those of the requests that the server accepts, or those that it finds faults in.
    pub(crate) fn heat(
        &mut self,
        objects: impl IntoIterator<Item = (Encoded, Option<Encoded>)>,
        are_valid: bool,
    ) -> Result<Option<Heat>> {
        let case = |(object, old): (_, Option<_>)| {
            let operation = if old.is_some() { Operation::Update } else { Operation::Create };
            Case { operation, object, old: old.unwrap_or_default(), ..Case::default() }
        };
        let all = Batch { cases: objects.into_iter().map(case).collect(), ..Batch::default() };
        let mut cases = Vec::new();
        for (reply, case) in self.oracle.ask(&all)?.into_iter().zip(all.cases) {
            if matches!(&reply.verdict, Verdict::Faults(faults) if faults.is_empty() == are_valid) {
                let answer = self.answer(&case);
                ensure!(
                    answer.is_ok() == are_valid,
                    "upstream says {}and dv {answer:?}",
                    reply.verdict
                );
                cases.push(case);
            }
        }
        Ok((!cases.is_empty()).then(|| Heat(Batch { cases, ..Batch::default() })))
    }

    /// One turn of each side.
    pub(crate) fn sample(&mut self, Heat(batch): &Heat) -> Result<Times> {
        let bytes: usize = batch.cases.iter().map(|case| case.object.0.len()).sum();
        let round = batch.cases.len() * BYTES_PER_READING.div_ceil(bytes);
        let (start, mut runs) = (Instant::now(), 0);
        while start.elapsed() < TURN {
            for case in batch.cases.iter().cycle().take(round) {
                black_box(self.answer(black_box(case)).is_ok());
            }
            runs += round as u32;
        }
        let dv = start.elapsed() / runs;
        Ok(Times { upstream: self.oracle.time(batch, TURN)?, dv })
    }

    #[inline(always)]
    fn answer(&self, case: &Case) -> Result<(), Refusal> {
        match case.operation {
            Operation::Create => self.server.create(object(&case.object)),
            _ => self.server.update(object(&case.object), object(&case.old)),
        }
    }
}

fn object(Encoded(bytes): &Encoded) -> Object<'_> {
    if bytes.starts_with(Envelope::MAGIC) { Object::protobuf(bytes) } else { Object::json(bytes) }
}
