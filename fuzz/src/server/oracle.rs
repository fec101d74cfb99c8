//! Talks to upstream's storages. `reference/server/main.go` is the other end.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Batch, Case, Fault, Gates, Verdict};
use crate::Encoded;
use crate::reference::{
    build, read_bytes, read_number, read_text, write_bytes, write_number, write_switches,
};

/// A running oracle.
pub struct Oracle {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub(super) release: Release,
}

#[derive(Clone, Deserialize)]
pub(super) struct Release {
    #[serde(rename = "release")]
    pub(super) name: String,
    pub(super) gates: BTreeMap<String, Gate>,
    pub(super) kinds: Vec<Kind>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Gate {
    pub(super) default: bool,
    pub(super) locked: bool,
    #[serde(default)]
    pub(super) requires: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kind {
    pub(super) api_version: String,
    pub(super) kind: String,
    #[serde(rename = "type")]
    pub(super) ty: String,
    pub(super) stored: bool,
    pub(super) status: bool,
    #[serde(default)]
    pub(super) gates: Vec<String>,
}

/// Upstream's answer to a case.
pub struct Reply {
    /// The verdict, with every fault that the server lists.
    pub verdict: Verdict,
    /// The warnings that come with it.
    pub warnings: Vec<String>,
    /// The case in protobuf, if it asked for that and a client could have encoded it.
    pub transcoded: Option<Case>,
}

enum Task {
    Judge,
    Explain,
    Time,
    Sow,
}

/// The program in `$DV_SERVER_ORACLE`, or else one that is built now.
pub(super) fn program() -> Result<PathBuf> {
    std::env::var_os("DV_SERVER_ORACLE")
        .map_or_else(|| build("./server", "server"), |path| Ok(path.into()))
}

impl Oracle {
    /// Starts the oracle in `$DV_SERVER_ORACLE`, or else builds one.
    pub fn new() -> Result<Self> {
        Self::start(Command::new(program()?).arg("serve"))
    }

    pub(super) fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = spawned.with_context(|| format!("cannot run {command:?}"))?;
        let mut answers =
            BufReader::with_capacity(1 << 16, process.stdout.take().context("no pipe")?);
        let mut release: Release = serde_json::from_slice(&read_bytes(&mut answers)?)?;
        // Libraries in the server's binary register gates of their own, which no rule reads.
        if let Some(pack) = dv_compiler::builtin::release(&release.name) {
            for (name, gate) in &mut release.gates {
                gate.locked |= !pack.options.contains_key(name);
                // dv refuses this gate in the releases where it has an effect.
                gate.locked |= name == "DeclarativeValidationTakeover";
            }
        }
        Ok(Self { process, answers, release })
    }

    /// The release that it stands for, such as `1.37`.
    pub fn release(&self) -> &str {
        &self.release.name
    }

    /// Upstream's answer to each case.
    pub fn ask(&mut self, batch: &Batch) -> Result<Vec<Reply>> {
        self.send(Task::Judge, Duration::ZERO, &batch.gates, &batch.cases)?;
        batch.cases.iter().map(|case| self.reply(case).context("the oracle stopped")).collect()
    }

    /// Upstream's answer to one case, with the origin of each fault.
    pub fn explain(&mut self, gates: &Gates, case: &Case) -> Result<Reply> {
        self.send(Task::Explain, Duration::ZERO, gates, std::slice::from_ref(case))?;
        self.reply(case).context("the oracle stopped")
    }

    /// Repeats the cases for the time `given`, and returns the mean time of decoding, defaults,
    /// conversion and `BeforeCreate` or `BeforeUpdate`.
    pub fn time(&mut self, batch: &Batch, given: Duration) -> Result<Duration> {
        self.send(Task::Time, given, &batch.gates, &batch.cases)?;
        Ok(Duration::from_nanos(read_number(&mut self.answers)?.into()))
    }

    /// What upstream makes of each YAML document, in every version of its kind.
    pub(super) fn sow<T: DeserializeOwned>(
        &mut self,
        gates: &Gates,
        documents: &[&str],
    ) -> Result<Vec<T>> {
        let case =
            |text: &&str| Case { object: Encoded(text.as_bytes().into()), ..Case::default() };
        self.send(Task::Sow, Duration::ZERO, gates, &Vec::from_iter(documents.iter().map(case)))?;
        let mut next = || Ok(serde_json::from_slice(&read_bytes(&mut self.answers)?)?);
        documents.iter().map(|_| next()).collect()
    }

    fn send(&mut self, task: Task, given: Duration, gates: &Gates, cases: &[Case]) -> Result<()> {
        let out = &mut Vec::new();
        write_number(out, task as usize);
        write_number(out, given.as_millis().try_into()?);
        write_switches(out, gates);
        write_number(out, cases.len());
        for case in cases {
            write_number(out, case.operation as usize);
            write_number(out, case.protobuf.into());
            write_bytes(out, &case.object.0);
            write_bytes(out, &case.old.0);
        }
        Ok(self.process.stdin.as_mut().context("no pipe")?.write_all(out)?)
    }

    fn reply(&mut self, case: &Case) -> Result<Reply> {
        let input = &mut self.answers;
        let (object, old) = (Encoded(read_bytes(input)?), Encoded(read_bytes(input)?));
        let (kind, operation) = (case.kind.clone(), case.operation);
        let transcoded = (!object.0.is_empty()).then(|| Case {
            kind,
            operation,
            object,
            old,
            ..Case::default()
        });
        let (outcome, reason) = (read_number(input)?, read_text(input)?);
        let faults = (0..read_number(input)?).map(|_| {
            let mut next = || read_text(input);
            Ok(Fault { ty: next()?, path: next()?, origin: next()?, message: next()? })
        });
        let faults = faults.collect::<Result<_>>()?;
        let warnings = (0..read_number(input)?).map(|_| read_text(input));
        let verdict = match outcome {
            0 => Verdict::Faults(faults),
            1 => Verdict::Refused(reason),
            _ => Verdict::None(reason),
        };
        Ok(Reply { verdict, warnings: warnings.collect::<Result<_, _>>()?, transcoded })
    }
}

impl Drop for Oracle {
    fn drop(&mut self) {
        // When its input ends it writes its coverage, if it has any, and exits.
        drop(self.process.stdin.take());
        let _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        let _ = self.process.wait();
    }
}
