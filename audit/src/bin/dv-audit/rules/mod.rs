//! `dv-audit rules`, and the loading of rules for an audit.

mod diff;
mod explain;
mod server;
mod tag_reference;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use clap::{Args, Subcommand, ValueEnum};
use dv_compiler::ir::Pack;
use dv_compiler::{Diagnostic, Diagnostics, Profile, Rules, Severity, builtin};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check tags for mistakes and against upstream's conventions; exit 1 on any finding
    Lint {
        /// Go packages, .proto files, descriptor sets, packs or overlays
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// The conventions to hold them to
        #[arg(long, value_enum, default_value_t)]
        profile: ProfileName,
        #[command(flatten)]
        release: Release,
    },
    /// Compile sources into a rule pack
    Build {
        /// Go packages, .proto files, descriptor sets, packs or overlays
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// Where to write the pack [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Include the built-in rules of this release
        #[arg(long, value_name = "RELEASE")]
        kubernetes: Option<String>,
        /// Build the Kubernetes release that the Go module PATH requires, given its kinds and gates
        #[arg(long, value_name = "FACTS", conflicts_with = "kubernetes")]
        release: Option<PathBuf>,
    },
    /// Show the rules of a kind or type in running order, each with its source
    Explain {
        /// Such as ResourceSlice, Pod.spec or shop.v1.Depot.bays
        #[arg(value_name = "KIND[.path]")]
        target: String,
        /// The kind's group and version [default: the most mature one that is served]
        #[arg(long, value_name = "GROUP/VERSION")]
        api_version: Option<String>,
        /// Rules to add to the built-in ones (repeatable)
        #[arg(long, value_name = "PATH")]
        rules: Vec<PathBuf>,
        #[command(flatten)]
        release: Release,
    },
    /// List the rules that were tightened, loosened or promoted between two rule sets
    Diff {
        /// A release such as 1.36, or a path as for --rules
        old: String,
        /// A release such as 1.37, or a path as for --rules
        new: String,
        #[command(flatten)]
        release: Release,
    },
    /// Print the catalogue of tags, as Markdown
    Tags {
        /// Only this tag, such as maxItems
        name: Option<String>,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Release {
    /// The release whose built-in rules paths add to [default: the newest]
    #[arg(long, value_name = "RELEASE")]
    kubernetes: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum ProfileName {
    /// The rules of validation-gen's linter
    #[default]
    Upstream,
    /// Those, and a presence tag and a bound on every field
    ProtoStyle,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let text = match self {
            Self::Lint { paths, profile, release } => return lint(&paths, profile, &release),
            Self::Build { paths, output, kubernetes, release } => {
                let pack = build(&paths, kubernetes.as_deref(), release.as_deref())?;
                match output {
                    Some(output) => return save(&pack, &output).map(|()| ExitCode::SUCCESS),
                    None => pack,
                }
            }
            Self::Explain { target, api_version, rules, release } => {
                let rules = load(release.kubernetes.as_deref(), &rules)?;
                explain::explain(&rules, &target, api_version.as_deref())?
            }
            Self::Diff { old, new, release } => {
                let side = |spec| load_baseline(spec, release.kubernetes.as_deref());
                diff::diff(&side(&old)?, &side(&new)?)
            }
            Self::Tags { name } => tag_reference::tag_reference(name.as_deref())?,
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The rules of a release, by default the newest, and of `paths` on top. Warnings are printed.
pub(crate) fn load(release: Option<&str>, paths: &[PathBuf]) -> anyhow::Result<Rules> {
    let rules = built_in_rules(release)?;
    if paths.is_empty() { Ok(rules) } else { usable(compile(rules.pack().clone(), paths)) }
}

/// The rules that `spec` names: another release, or a path on top of `release`.
pub(crate) fn load_baseline(spec: &str, release: Option<&str>) -> anyhow::Result<Rules> {
    let is_version = spec.trim_start_matches('v').split_once('.').is_some_and(|(major, rest)| {
        major.parse::<u32>().is_ok() && rest.split('.').all(|part| part.parse::<u32>().is_ok())
    });
    if is_version { load(Some(spec), &[]) } else { load(release, &[spec.into()]) }
}

fn built_in(release: Option<&str>) -> anyhow::Result<Pack> {
    Ok(built_in_rules(release)?.pack().clone())
}

fn built_in_rules(release: Option<&str>) -> anyhow::Result<Rules> {
    let release = release.unwrap_or(builtin::NEWEST);
    builtin::rules(release).ok_or_else(|| {
        let known = builtin::releases().collect::<Vec<_>>().join(", ");
        anyhow!("Kubernetes {release:?} is not built in; this dv has {known}")
    })
}

/// Adds `paths` to `pack`, and gathers every diagnostic about the result.
fn compile(mut pack: Pack, paths: &[PathBuf]) -> (Rules, Vec<Diagnostic>) {
    let mut found: Vec<_> =
        paths.iter().filter_map(|path| pack.add_source(path).err()).flatten().collect();
    found.append(&mut pack.warnings);
    let rules = Rules::new(pack);
    found.extend(rules.diagnostics());
    (rules, found)
}

fn usable((rules, found): (Rules, Vec<Diagnostic>)) -> anyhow::Result<Rules> {
    let found = Diagnostics::from(found);
    if !found.is_empty() {
        writeln!(io::stderr(), "{found}\n")?;
    }
    match count(&found, Severity::Error) {
        0 => Ok(rules),
        errors => bail!("the rules have {}", counted(errors, "error")),
    }
}

fn lint(paths: &[PathBuf], profile: ProfileName, release: &Release) -> anyhow::Result<ExitCode> {
    let mut pack = built_in(release.kubernetes.as_deref())?;
    pack.types.values_mut().for_each(|def| def.imported = true);
    let (rules, mut found) = compile(pack, paths);
    found.extend(rules.lint(match profile {
        ProfileName::Upstream => Profile::Upstream,
        ProfileName::ProtoStyle => Profile::ProtoStyle,
    }));
    let found = Diagnostics::from(found);
    let (errors, warnings) = (count(&found, Severity::Error), count(&found, Severity::Warning));
    let separator = if found.is_empty() { "" } else { "\n\n" };
    writeln!(
        io::stdout(),
        "{found}{separator}{}, {}",
        counted(errors, "error"),
        counted(warnings, "warning")
    )?;
    Ok(ExitCode::from(if errors > 0 { crate::COULD_NOT_RUN } else { u8::from(warnings > 0) }))
}

fn build(
    paths: &[PathBuf],
    kubernetes: Option<&str>,
    facts: Option<&Path>,
) -> anyhow::Result<String> {
    let compiled = match (facts, paths) {
        (Some(facts), [module]) => {
            let text = fs::read_to_string(facts)
                .with_context(|| format!("cannot read {}", facts.display()))?;
            match Pack::from_release(module, &text) {
                Ok(pack) => compile(pack, &[]),
                Err(errors) => (Rules::new(Pack::default()), errors.to_vec()),
            }
        }
        (Some(_), _) => bail!("--release takes one PATH: the folder of a Go module"),
        (None, _) => compile(kubernetes.map_or(Ok(Pack::default()), |r| built_in(Some(r)))?, paths),
    };
    Ok(usable(compiled)?.pack().to_json())
}

/// Writes a pack. A slip in the arguments must not cost a source file, so only a pack is replaced.
fn save(pack: &str, path: &Path) -> anyhow::Result<()> {
    let existing = if path.is_file() { fs::read(path)? } else { Vec::new() };
    if !existing.is_empty() && !existing.starts_with(b"{\"format\":") {
        bail!("{} exists and is not a rule pack, so it is left alone", path.display());
    }
    fs::write(path, pack).with_context(|| format!("cannot write {}", path.display()))
}

fn count(found: &[Diagnostic], severity: Severity) -> usize {
    found.iter().filter(|diagnostic| diagnostic.severity == severity).count()
}

fn counted(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}
