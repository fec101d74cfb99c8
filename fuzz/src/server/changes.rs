//! The cases in which another release answers otherwise than the default one, with both answers.
//!
//! They are in `corpus/server/changes/RELEASE.jsonl.gz`, for tests that run without Go.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::PathBuf;

use anyhow::Result;
use dv_compiler::builtin;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{Batch, Case, Comparison, Gates, Oracle, Subject, Tally, Verdict, recorded};
use crate::repository;

/// A case under default gates.
#[derive(Clone, Serialize, Deserialize)]
struct Change {
    case: Case,
    /// That of the other release, and that of the default one.
    verdicts: [Verdict; 2],
}

fn file(release: &str) -> PathBuf {
    repository().join(format!("corpus/server/changes/{release}.jsonl.gz"))
}

/// Puts the recorded cases and `random` ones to both oracles, and keeps the smallest case that
/// shows each difference between them.
pub(super) fn record(
    mut oracles: [&mut Oracle; 2],
    random: impl Iterator<Item = Batch>,
) -> Result<()> {
    let recorded = recorded::load()?.into_iter().map(|(batch, _)| batch);
    let (comparison, mut smallest) = (Comparison::literal(), BTreeMap::<String, Change>::new());
    let size = |case: &Case| case.object.0.len() + case.old.0.len();
    for mut batch in recorded.chain(random).filter(|batch| batch.gates.is_empty()) {
        // Field numbers may mean something else to another release.
        batch.cases.retain(|case| case.object.0.starts_with(b"{") && size(case) < 16 << 10);
        batch.cases.iter_mut().for_each(|case| case.protobuf = false);
        let [other, default] = oracles.each_mut().map(|oracle| oracle.ask(&batch));
        for ((case, other), default) in batch.cases.into_iter().zip(other?).zip(default?) {
            let verdicts = [other, default].map(|reply| reply.verdict.within_reach());
            if verdicts.iter().any(|it| matches!(it, Verdict::None(_) | Verdict::AtLeast(_))) {
                continue;
            }
            let differences = comparison.differences(&case.kind, &verdicts[0], &verdicts[1]);
            let is_decisive = verdicts[0].is_refusal() != verdicts[1].is_refusal();
            let change = Change { case, verdicts };
            for difference in differences.iter().filter(|_| is_decisive) {
                let name = format!(
                    "{} {:?} {}",
                    change.case.kind,
                    change.case.operation,
                    difference.signature()
                );
                if smallest.get(&name).is_none_or(|known| size(&change.case) < size(&known.case)) {
                    smallest.insert(name, change.clone());
                }
            }
        }
    }
    let mut lines = smallest.values().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    lines.sort();
    lines.dedup();
    let path = file(oracles[0].release());
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut out = GzEncoder::new(File::create(path)?, Compression::best());
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    println!("{} cases in {} bytes", lines.len(), out.finish()?.metadata()?.len());
    Ok(())
}

/// Compares dv, as a release and as the default one, with what was recorded for the two.
pub fn replay(release: &str) -> Result<Tally> {
    let (comparison, gates, mut tally) = (Comparison::new()?, Gates::new(), Tally::default());
    let mut subjects = [Subject::new(release)?, Subject::new(builtin::NEWEST)?];
    let text = std::io::read_to_string(GzDecoder::new(BufReader::new(File::open(file(release))?)))?;
    for line in text.lines() {
        let Change { case, verdicts } = serde_json::from_str(line)?;
        for (subject, expected) in subjects.iter_mut().zip(&verdicts) {
            tally.compare(&comparison, &gates, &case, expected, &subject.judge(&gates, &case)?);
        }
    }
    Ok(tally)
}
