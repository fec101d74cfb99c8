//! `dv-audit ls` and `dv-audit get`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, ValueEnum};
use dv_audit::{Contents, Form, Grouping, Lookup, Request, Selection, Snapshot, SnapshotOptions};
use dv_compiler::printable;

use crate::{COULD_NOT_RUN, rules, run};

#[derive(Debug, Args)]
struct Source {
    /// An etcd snapshot, or a member's or k3s's database: plain, gzip, zstd or zip
    #[arg(long, value_name = "FILE")]
    snapshot: PathBuf,
    /// A key prefix of an API server, beside those found in the snapshot (repeatable)
    #[arg(long, value_name = "PREFIX")]
    etcd_prefix: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Ls {
    /// Only keys that start with this, such as /registry/pods/
    #[arg(value_name = "START")]
    start: Option<String>,
    #[command(flatten)]
    source: Source,
    /// What to add the keys up by
    #[arg(long, value_enum, default_value_t)]
    by: Grouping,
    /// Only keys in these namespaces
    #[arg(long, short, value_name = "NAME", value_delimiter = ',')]
    namespace: Vec<String>,
    /// How many of the largest objects to name
    #[arg(long, value_name = "N", default_value_t = 10)]
    largest: usize,
    /// The format
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Listing,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Listing {
    Text,
    Json,
}

#[derive(Debug, Args)]
pub(crate) struct Get {
    /// The etcd key, such as /registry/deployments/shop/web
    key: String,
    #[command(flatten)]
    source: Source,
    /// Read the key as it stood at this revision of the store
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    /// List the key's revisions, and whether each can be read
    #[arg(long, conflicts_with_all = ["revision", "output"])]
    revisions: bool,
    /// The format
    #[arg(long, short, value_name = "FORMAT", value_enum, default_value_t)]
    output: Form,
    /// Print a Secret, with its content
    #[arg(long)]
    show_secrets: bool,
    /// The API server's EncryptionConfiguration, to read encrypted values (repeat for each server)
    #[arg(long, value_name = "FILE")]
    encryption_config: Vec<PathBuf>,
    /// The release whose types and defaults to decode with [default: the newest final one]
    #[arg(long, value_name = "RELEASE")]
    kubernetes: Option<String>,
    /// More types: Go or .proto sources, a descriptor set or a pack (repeatable)
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

impl Ls {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        run::start_workers(None)?;
        let selection = Selection {
            start: self.start.unwrap_or_default(),
            namespaces: self.namespace,
            by: self.by,
            largest: self.largest,
            prefixes: self.source.etcd_prefix,
        };
        let contents = Contents::read(&self.source.snapshot, &selection)?;
        let text = match self.output {
            Listing::Text => contents.to_string(),
            Listing::Json => serde_json::to_string(&contents)? + "\n",
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(status(&contents.errors))
    }
}

impl Get {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        ensure!(
            self.output != Form::Raw || !io::stdout().is_terminal(),
            "-o raw writes binary data; send it to a file or a pipe"
        );
        run::start_workers(None)?;
        let snapshot = Snapshot::open(&self.source.snapshot)?;
        let rules = rules::load(self.kubernetes.as_deref(), &self.rules)?;
        let keyring = run::keyring(&self.encryption_config)?;
        let options =
            SnapshotOptions { keyring, prefixes: self.source.etcd_prefix, history: false };
        let lookup = Lookup::new(&snapshot, &rules, &options)?;
        let Self { key, revision, output: form, show_secrets, .. } = self;
        let printed = match self.revisions {
            true => lookup.revisions(&key).map(String::into_bytes),
            false => lookup.get(&Request { key: &key, revision, form, show_secrets }),
        };
        // Damage comes first, since it may be the reason why a key is missing.
        let status = status(&lookup.damage()?);
        let mut out = io::stdout().lock();
        out.write_all(&printed?)?;
        out.flush()?;
        Ok(status)
    }
}

/// Names the damage, if there is any.
fn status(damage: &[String]) -> ExitCode {
    for error in damage {
        let _ = writeln!(io::stderr(), "dv-audit: {}", printable(error));
    }
    if damage.is_empty() { ExitCode::SUCCESS } else { COULD_NOT_RUN.into() }
}
