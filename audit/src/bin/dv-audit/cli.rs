//! The command line. Help, the man page and shell completions all come from these definitions.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use dv_audit::{Check, Format};

const EXAMPLES: &str = "\
Examples:
  dv-audit --snapshot etcd.db
      Will everything in this backup load, and still be valid, under the newest release?
  dv-audit --snapshot etcd.db --kubernetes 1.37 --baseline 1.36
      What does the upgrade newly reject?
  dv-audit --snapshot etcd.db --rules tighter.yaml --baseline 1.37 --history
      Which objects and which past updates would a tighter rule reject?
  dv-audit --cluster --context production
      Audit a managed cluster, which gives no snapshot.
  dv-audit get /registry/pods/shop/web --snapshot etcd.db --revisions
      Which revisions of this object can still be read?
  dv-audit manifests/ -o sarif > dv.sarif
      Check a folder of manifests for a code scanner.

Exit status:
  0  everything was checked and nothing blocks
  1  a blocker, or with --fail-on warning a warning
  2  could not run, or the input is damaged
  3  nothing blocks, but some objects were not fully checked";

/// Audits etcd snapshots, live clusters and manifests against Kubernetes declarative validation
#[derive(Debug, Parser)]
#[command(name = "dv-audit", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true, disable_help_subcommand = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) audit: AuditArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show what takes the room in a snapshot: counts, bytes, history and the largest objects
    Ls(crate::incident::Ls),
    /// Print one object of a snapshot as kubectl would, or list its revisions
    Get(crate::incident::Get),
    /// Lint, build, explain and compare rules
    #[command(subcommand)]
    Rules(crate::rules::Command),
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(Debug, Args)]
pub(crate) struct AuditArgs {
    /// Manifests, folders of them, kubectl output or Velero archives; - is standard input
    #[arg(value_name = "PATH", required_unless_present_any = ["snapshot", "cluster"])]
    #[arg(conflicts_with_all = ["snapshot", "cluster"])]
    pub(crate) paths: Vec<PathBuf>,

    /// An etcd snapshot, or a member's or k3s's database: plain, gzip, zstd or zip
    #[arg(long, value_name = "FILE", help_heading = "Snapshots")]
    pub(crate) snapshot: Option<PathBuf>,
    /// Also replay each key's consecutive revisions as updates
    #[arg(long, conflicts_with = "paths", help_heading = "Snapshots")]
    pub(crate) history: bool,
    /// The API server's EncryptionConfiguration, to read encrypted values (repeat for each server)
    #[arg(long, value_name = "FILE", conflicts_with = "paths", help_heading = "Snapshots")]
    pub(crate) encryption_config: Vec<PathBuf>,
    /// A key prefix of an API server, beside those found in the snapshot (repeatable)
    #[arg(long, value_name = "PREFIX", conflicts_with = "paths", help_heading = "Snapshots")]
    pub(crate) etcd_prefix: Vec<String>,

    /// Read a live cluster, through the kubeconfig or the Pod's own account
    #[arg(long, help_heading = "Clusters")]
    #[arg(conflicts_with_all = ["snapshot", "history", "encryption_config", "etcd_prefix"])]
    #[arg(conflicts_with = "FileOptions")]
    pub(crate) cluster: bool,
    /// The kubeconfig's context to use [default: the current one]
    #[arg(long, value_name = "NAME", requires = "cluster", help_heading = "Clusters")]
    #[arg(conflicts_with_all = ["paths", "snapshot"])]
    pub(crate) context: Option<String>,

    #[command(flatten)]
    pub(crate) files: dv_audit::FileOptions,

    /// The target release [default: the newest final one]
    #[arg(long, value_name = "RELEASE", help_heading = "Rules")]
    pub(crate) kubernetes: Option<String>,
    /// More rules: Go or .proto sources, a descriptor set, a pack or an overlay (repeatable)
    #[arg(long, value_name = "PATH", help_heading = "Rules")]
    pub(crate) rules: Vec<PathBuf>,
    /// CRDs to check custom resources against, in place of those of the same name (repeatable)
    #[arg(long, value_name = "PATH", help_heading = "Rules")]
    pub(crate) crds: Vec<PathBuf>,
    /// Report only what these earlier rules did not already reject
    #[arg(long, value_name = "RELEASE|PATH", help_heading = "Rules")]
    pub(crate) baseline: Option<String>,
    /// The API server's feature gates, which are also the options of ifEnabled and ifDisabled
    #[arg(long, value_name = "A=true,B=false", value_delimiter = ',', value_parser = parse_gate)]
    #[arg(help_heading = "Rules")]
    pub(crate) feature_gates: Vec<(String, bool)>,
    /// The API versions that the API server switches on or off, as in its flag of this name
    #[arg(long, value_name = "GROUP/VERSION=true", value_delimiter = ',', help_heading = "Rules")]
    pub(crate) runtime_config: Vec<String>,
    /// Let unknown fields pass, as for a client that does not ask the server to refuse them
    #[arg(long, help_heading = "Rules")]
    pub(crate) allow_unknown_fields: bool,
    /// The least mature tags that fail the run [default: beta; alpha for rules from .proto]
    #[arg(long, value_name = "LEVEL", help_heading = "Rules")]
    pub(crate) enforce: Option<Level>,

    /// Only objects of these kinds, named as for kubectl
    #[arg(long, value_name = "KIND", value_delimiter = ',', help_heading = "Filters")]
    pub(crate) kind: Vec<String>,
    /// Only objects in these namespaces
    #[arg(long, short, value_name = "NAME", value_delimiter = ',', help_heading = "Filters")]
    pub(crate) namespace: Vec<String>,
    /// Only these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', help_heading = "Filters")]
    pub(crate) checks: Vec<Check>,

    /// The report's format
    #[arg(long, short, value_name = "FORMAT", default_value = "text", help_heading = "Output")]
    pub(crate) output: Format,
    /// Print offending text and structures; a Secret's content stays hidden
    #[arg(long, help_heading = "Output")]
    pub(crate) show_values: bool,
    /// Exit with 0 in place of 3
    #[arg(long, help_heading = "Output")]
    pub(crate) allow_unchecked: bool,
    #[command(flatten)]
    pub(crate) policy: dv_audit::PolicyOptions,
    /// Worker threads [default: one per core]
    #[arg(long, short, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Level {
    Stable,
    Beta,
    Alpha,
}

/// Reads `Name=true` with the spellings of Go's `strconv.ParseBool`, as Kubernetes does.
fn parse_gate(text: &str) -> Result<(String, bool), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=true or NAME=false")?;
    let enabled = match value.trim() {
        "true" | "True" | "TRUE" | "t" | "T" | "1" => true,
        "false" | "False" | "FALSE" | "f" | "F" | "0" => false,
        _ => return Err("a gate is either true or false"),
    };
    Ok((name.trim().to_owned(), enabled))
}
