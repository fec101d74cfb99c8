//! Builds and talks to the Go reference. `reference/oracle/serve.go` is the other end.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{Answer, Case, Encoded, Error, repository};

/// A running oracle.
pub struct Reference {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// The types that it validates.
    pub types: Vec<String>,
}

enum Task {
    Judge,
    Time,
    Decode,
}

/// A live object of a snapshot, as the reference encodes it.
pub struct Specimen {
    /// The full name of its type.
    pub ty: String,
    /// The object in protobuf, as stored.
    pub protobuf: Encoded,
    /// The object in JSON.
    pub json: Encoded,
    /// The revision before it, in protobuf.
    pub previous: Encoded,
}

/// The folder for everything that is built or generated.
pub fn scratch() -> Result<PathBuf> {
    let folder = repository().join("target/reference");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// The `go` command, in the reference's module.
pub fn go() -> Command {
    let mut go = Command::new("go");
    go.current_dir(repository().join("fuzz/reference"));
    go
}

/// Runs a command and returns what it prints, or fails with its complaints.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

/// Builds a package of the reference's module, if it is stale, and returns the program's path.
pub(crate) fn build(package: &str, name: &str) -> Result<PathBuf> {
    // Tests run side by side, and would each build the same program.
    static BUILDING: Mutex<()> = Mutex::new(());
    let (program, _turn) = (scratch()?.join(name), BUILDING.lock());
    output_of(go().args(["build", "-o"]).arg(&program).arg(package))?;
    Ok(program)
}

/// The reference program for the built-in kinds.
pub fn program() -> Result<PathBuf> {
    build(".", "reference")
}

/// Upstream's generator.
pub fn validation_gen() -> Result<PathBuf> {
    build("k8s.io/code-generator/cmd/validation-gen", "validation-gen")
}

/// Where the pinned version of a Go module is unpacked.
pub fn module_folder(module: &str) -> Result<PathBuf> {
    let facts: serde_json::Value =
        serde_json::from_slice(&output_of(go().args(["mod", "download", "-json", module]))?)?;
    Ok(facts["Dir"].as_str().with_context(|| format!("go did not say where {module} is"))?.into())
}

/// The live objects of built-in kinds in an uncompressed snapshot.
pub fn specimens(snapshot: &Path) -> Result<Vec<Specimen>> {
    let output = output_of(Command::new(program()?).arg("objects").arg(snapshot))?;
    let (mut rest, mut specimens) = (output.as_slice(), Vec::new());
    while !rest.is_empty() {
        let ty = read_text(&mut rest)?;
        let mut next = || read_bytes(&mut rest).map(Encoded);
        specimens.push(Specimen { ty, protobuf: next()?, json: next()?, previous: next()? });
    }
    Ok(specimens)
}

impl Reference {
    /// The oracle for the built-in kinds.
    pub fn builtin() -> Result<Self> {
        Self::start(Command::new(program()?).arg("serve"))
    }

    /// The oracle for custom resources in `$DV_CRD_ORACLE`, or else one that is built now.
    pub fn crds() -> Result<Self> {
        let given = std::env::var_os("DV_CRD_ORACLE").map(|path| Ok(path.into()));
        Self::start(&mut Command::new(given.unwrap_or_else(|| build("./crds", "crds"))?))
    }

    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut answers =
            BufReader::with_capacity(1 << 16, process.stdout.take().context("no pipe")?);
        let types = (0..read_number(&mut answers)?)
            .map(|_| read_text(&mut answers))
            .collect::<io::Result<_>>()?;
        Ok(Self { process, answers, types })
    }

    /// Upstream's answer to each case.
    pub fn ask(&mut self, cases: &[Case]) -> Result<Vec<Answer>> {
        self.send(Task::Judge, Duration::ZERO, cases)?;
        cases
            .iter()
            .map(|_| read_answer(&mut self.answers).context("the reference stopped"))
            .collect()
    }

    /// Repeats the cases for the time `given`, and returns the mean time from bytes to verdict.
    pub fn time(&mut self, cases: &[Case], given: Duration) -> Result<Duration> {
        self.send(Task::Time, given, cases)?;
        Ok(Duration::from_nanos(read_number(&mut self.answers)?.into()))
    }

    /// Each object as upstream holds it once decoded, in JSON; empty if it cannot be decoded.
    pub(crate) fn decode(&mut self, cases: &[Case]) -> Result<Vec<Encoded>> {
        self.send(Task::Decode, Duration::ZERO, cases)?;
        cases.iter().map(|_| Ok(Encoded(read_bytes(&mut self.answers)?))).collect()
    }

    fn send(&mut self, task: Task, given: Duration, cases: &[Case]) -> Result<()> {
        let out = &mut Vec::new();
        write_number(out, task as usize);
        write_number(out, given.as_millis().try_into()?);
        write_number(out, cases.len());
        for case in cases {
            write_bytes(out, &case.ty);
            write_bytes(out, &case.object.0);
            write_number(out, case.old.iter().len());
            case.old.iter().for_each(|old| write_bytes(out, &old.0));
            write_bytes(out, &case.subresource);
            write_switches(out, &case.options);
            write_number(out, case.defaults.into());
            write_number(out, case.metadata.into());
        }
        Ok(self.process.stdin.as_mut().context("no pipe")?.write_all(out)?)
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // It holds nothing worth saving, and may have exited already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn read_answer(input: &mut impl BufRead) -> io::Result<Answer> {
    let complaint = read_text(input)?;
    let errors = (0..read_number(input)?).map(|_| {
        let mut next = || read_text(input);
        Ok(Error {
            ty: next()?,
            field: next()?,
            origin: next()?,
            lifecycle: next()?,
            short_circuit: next()? == "true",
            body: next()?,
        })
    });
    let errors = errors.collect::<io::Result<_>>()?;
    Ok(if complaint.is_empty() { Answer::Errors(errors) } else { Answer::Undecodable(complaint) })
}

pub(crate) fn write_number(out: &mut Vec<u8>, number: usize) {
    out.extend((number as u32).to_le_bytes());
}

pub(crate) fn write_bytes(out: &mut Vec<u8>, bytes: impl AsRef<[u8]>) {
    write_number(out, bytes.as_ref().len());
    out.extend_from_slice(bytes.as_ref());
}

pub(crate) fn write_switches(out: &mut Vec<u8>, switches: &BTreeMap<String, bool>) {
    write_number(out, switches.len());
    for (name, &is_on) in switches {
        write_bytes(out, name);
        write_number(out, is_on.into());
    }
}

pub(crate) fn read_number(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

pub(crate) fn read_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; read_number(input)? as usize];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// A Go string may hold any bytes. dv's paths and messages are Rust strings.
pub(crate) fn read_text(input: &mut impl Read) -> io::Result<String> {
    let text = String::from_utf8(read_bytes(input)?);
    Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}
