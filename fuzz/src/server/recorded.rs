//! Upstream's answers in `corpus/server/cases.jsonl.gz`, for tests that run without Go.
//!
//! The file holds the types and paths of faults, and none of upstream's words.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::compare::blanked;
use super::{Batch, Case, Comparison, Fault, Gates, Oracle, Reply, Subject, Tally, Verdict};
use crate::repository;

/// A line of the file. Each case runs under the last gates before it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Gates(Gates),
    Case(Case, Verdict),
}

fn file() -> PathBuf {
    repository().join("corpus/server/cases.jsonl.gz")
}

/// The recorded requests, with upstream's verdict on each.
pub fn load() -> Result<Vec<(Batch, Vec<Verdict>)>> {
    let mut batches: Vec<(Batch, Vec<_>)> = Vec::new();
    let text = std::io::read_to_string(GzDecoder::new(BufReader::new(File::open(file())?)))?;
    for line in text.lines() {
        match (serde_json::from_str(line)?, batches.last_mut()) {
            (Line::Gates(gates), _) => batches.push((Batch { gates, cases: vec![] }, vec![])),
            (Line::Case(case, verdict), Some((batch, verdicts))) => {
                batch.cases.push(case);
                verdicts.push(verdict);
            }
            (Line::Case(..), None) => anyhow::bail!("a case comes before any gates"),
        }
    }
    Ok(batches)
}

/// Compares dv with the recorded answers for some kinds, or for all if none is given.
pub fn replay(kinds: &[String]) -> Result<Tally> {
    let (mut subject, comparison) = (Subject::new("1.37")?, Comparison::new()?);
    let mut tally = Tally::default();
    for (Batch { gates, cases }, verdicts) in load()? {
        for (case, expected) in cases.iter().zip(verdicts) {
            if kinds.is_empty() || kinds.contains(&case.kind) {
                tally.compare(&comparison, &gates, case, &expected, &subject.judge(&gates, case)?);
            }
        }
    }
    Ok(tally)
}

struct Candidate {
    gates: Rc<Gates>,
    case: Case,
    verdict: Verdict,
    traits: Vec<String>,
    /// Each set of gates makes a replay compile dv's rules again, so the common sets cost least.
    cost: (bool, usize),
}

/// Asks upstream about the written cases, the recorded ones and the random ones. Keeps the written
/// ones, and of the others the smallest that shows each trait.
pub(super) fn record(
    oracle: &mut Oracle,
    written: impl Iterator<Item = Batch>,
    random: impl Iterator<Item = Batch>,
) -> Result<()> {
    let earlier = if file().exists() { load()? } else { Vec::new() };
    let others = earlier.into_iter().map(|(batch, _)| batch).chain(random);
    let (mut common, mut best) = (Vec::new(), HashMap::<String, Rc<Candidate>>::new());
    for (batch, is_written) in
        written.map(|batch| (batch, true)).chain(others.map(|batch| (batch, false)))
    {
        let (replies, gates) = (oracle.ask(&batch)?, Rc::new(batch.gates));
        if is_written {
            common.push(gates.clone());
        }
        let is_rare = !common.contains(&gates);
        for (case, reply) in batch.cases.into_iter().zip(replies) {
            let Some(candidate) =
                Candidate::new(&gates, is_rare, is_written, case, reply).map(Rc::new)
            else {
                continue;
            };
            for name in &candidate.traits {
                if best.get(name).is_none_or(|other| candidate.cost < other.cost) {
                    best.insert(name.clone(), candidate.clone());
                }
            }
        }
    }
    // A case with many faults often shows the traits of several smaller ones.
    let mut candidates: Vec<_> = best.iter().collect();
    candidates.sort_by_key(|(name, candidate)| (std::cmp::Reverse(candidate.cost), *name));
    let (mut shown, mut kept) = (HashSet::new(), BTreeMap::<_, Vec<_>>::new());
    for (name, candidate) in candidates {
        if !shown.contains(name) {
            shown.extend(&candidate.traits);
            kept.entry(&candidate.gates).or_default().push(candidate);
        }
    }
    let mut out = GzEncoder::new(File::create(file())?, Compression::best());
    let mut write = |line| anyhow::Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?);
    for (gates, candidates) in &mut kept {
        write(Line::Gates(Gates::clone(gates)))?;
        // Neighbours from one seed compress well.
        candidates.sort_by_key(|candidate| {
            (&candidate.case.slips[0], candidate.case.operation, &candidate.case.slips)
        });
        candidates
            .iter()
            .try_for_each(|kept| write(Line::Case(kept.case.clone(), kept.verdict.clone())))?;
    }
    let (cases, bytes) =
        (kept.values().map(Vec::len).sum::<usize>(), out.finish()?.metadata()?.len());
    println!(
        "{cases} cases under {} sets of gates show {} traits in {bytes} bytes",
        kept.len(),
        best.len()
    );
    Ok(())
}

impl Candidate {
    fn new(
        gates: &Rc<Gates>,
        is_rare: bool,
        is_written: bool,
        case: Case,
        reply: Reply,
    ) -> Option<Self> {
        if matches!(reply.verdict, Verdict::None(_)) {
            return None;
        }
        let case = match reply.transcoded {
            Some(transcoded) => Case { slips: case.slips, ..transcoded },
            None => Case { protobuf: false, ..case },
        };
        let mut traits = traits(&case, &reply.verdict);
        if is_written {
            traits.push(format!("{:?} {:?} {}", case.slips, case.operation, gates.len()));
        }
        let cost = (
            is_rare,
            case.object.0.len()
                + case.old.0.len()
                + 200 * reply.verdict.faults().len()
                + gates.len(),
        );
        Some(Self {
            gates: gates.clone(),
            case,
            verdict: reply.verdict.within_reach(),
            traits,
            cost,
        })
    }
}

/// What a case shows: each rule that it breaks, or the slip that the server lets pass.
fn traits(case: &Case, verdict: &Verdict) -> Vec<String> {
    let Case { kind, operation, slips, .. } = case;
    let version = slips[0].split(' ').next().unwrap_or_default();
    let is_json = case.object.0.starts_with(b"{");
    let mut traits =
        vec![format!("{version} {kind} {operation:?} {is_json} {}", verdict.is_refusal())];
    for Fault { ty, path, message, .. } in verdict.faults() {
        let path = blanked(path);
        let steps: Vec<_> = path.split('.').collect();
        // The rules of a pod spec or of metadata need not be shown again for each kind.
        let (head, tail) = (&steps[..steps.len().min(2)], &steps[steps.len().saturating_sub(3)..]);
        let is_plain = |step: &&str| {
            step.len() < 50
                && step.bytes().all(|byte| byte.is_ascii_alphabetic() || b"[]-3".contains(&byte))
        };
        let [head, tail] =
            [head, tail].map(|steps| Vec::from_iter(steps.iter().copied().filter(is_plain)));
        traits.push(format!("{kind} {operation:?} {ty} {head:?}"));
        let is_shared = kind == "Pod" || path.contains("template.") || path.starts_with("metadata");
        let owner = if is_shared { "" } else { kind };
        traits.push(format!("{owner} {ty} {tail:?} {}", gist(message)));
    }
    if let (false, [_, slip]) = (verdict.is_refusal(), &slips[..]) {
        let mut words = slip.split(' ');
        let (side, pointer) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let fields = pointer.rsplit('/').filter(|step| step.parse::<usize>().is_err());
        let is_tolerated = side == "both:";
        traits.push(format!("passes {:?} {is_tolerated}", Vec::from_iter(fields.take(2))));
    }
    traits
}

/// A few of a message's own words, which tell apart two rules at one path.
fn gist(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let value_end = ["}: ", "]: "].iter().filter_map(|end| line.rfind(end)).max().unwrap_or(0);
    let unquoted = line[value_end..].replace("\\\"", "");
    let words = unquoted.split('"').step_by(2).flat_map(|piece| piece.split(' '));
    let is_word = |word: &&str| {
        (2..16).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    Vec::from_iter(words.filter(is_word).take(14)).join(" ")
}
