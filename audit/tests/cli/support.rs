//! Runs the real binary in a temporary folder, and reads its records.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Every Secret in the corpus holds this.
pub(crate) const CANARY: &str = "CANARY-SECRET-VALUE";
pub(crate) const FORMATS: [&str; 6] = ["text", "json", "jsonl", "sarif", "junit", "html"];

pub(crate) fn corpus(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus/snapshots").join(name)
}

pub(crate) fn corpus_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(corpus(name)).unwrap()).unwrap()
}

/// The bytes of `cluster`, `planted` or `encrypted`.
pub(crate) fn snapshot(name: &str) -> Vec<u8> {
    let (file, mut bytes) = (fs::File::open(corpus(&format!("{name}.db.gz"))).unwrap(), Vec::new());
    flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A ReplicationController in namespace `shop`. It is valid unless `replicas` is negative.
pub(crate) fn controller(name: &str, replicas: i32) -> Value {
    serde_json::json!({
        "apiVersion": "v1",
        "kind": "ReplicationController",
        "metadata": { "name": name, "namespace": "shop" },
        "spec": { "replicas": replicas, "template": template() },
    })
}

/// The least that a server takes as the template of a Pod.
fn template() -> Value {
    serde_json::json!({
        "metadata": { "labels": { "app": "web" } },
        "spec": { "containers": [{ "name": "main", "image": "web" }] },
    })
}

/// A valid Deployment in namespace `shop`.
pub(crate) fn deployment(name: &str) -> Value {
    serde_json::json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": name, "namespace": "shop" },
        "spec": { "selector": { "matchLabels": { "app": "web" } }, "template": template() },
    })
}

/// A working folder, which is also where temporary files go.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        Self::new().and(name, content)
    }

    pub(crate) fn and(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `dv-audit` with arguments that are separated by spaces.
    pub(crate) fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dv-audit"));
        command
            .args(args.split_whitespace())
            .current_dir(self.0.path())
            .env("TMPDIR", self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, args: &str) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs with `-o jsonl`.
    pub(crate) fn audit(&self, args: &str) -> Run {
        self.run(&format!("{args} -o jsonl"))
    }
}

/// Audits these bytes as a snapshot, with `-o jsonl`.
pub(crate) fn audit_snapshot(bytes: &[u8], args: &str) -> Run {
    Folder::with("etcd.db", bytes).audit(&format!("--snapshot etcd.db {args}"))
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit 2, and the cause on standard error.
    #[track_caller]
    pub(crate) fn fails_with(self, cause: &str) -> Self {
        assert!(self.stderr.contains(cause), "expected {cause:?} in {:?}", self.stderr);
        self.exits(2)
    }

    pub(crate) fn records(&self, kind: &str) -> Vec<Value> {
        let records = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter(|record| record["record"] == kind).collect()
    }

    /// The given members of each record of one kind, joined by spaces, in the report's order.
    pub(crate) fn rows(&self, kind: &str, members: &str) -> Vec<String> {
        self.records(kind).iter().map(|record| row(record, members)).collect()
    }

    /// The last record, once its counts are seen to add up.
    #[track_caller]
    pub(crate) fn summary(&self) -> Value {
        let summary: Value =
            serde_json::from_str(self.stdout.lines().last().expect(&self.stderr)).unwrap();
        let counts = ["checked", "undecodable", "unchecked", "filtered", "foreign"];
        assert_eq!(
            summary["keys"],
            counts.iter().map(|name| summary[name].as_u64().unwrap()).sum::<u64>()
        );
        summary
    }
}

pub(crate) fn row(record: &Value, members: &str) -> String {
    let text = |name| record[name].as_str().map_or_else(|| record[name].to_string(), str::to_owned);
    members.split(' ').map(text).collect::<Vec<_>>().join(" ")
}
