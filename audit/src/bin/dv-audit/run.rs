//! The audit command: flags in, a report and an exit status out.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use dv_audit::{
    Audit, Cluster, Error, Flagged, Format, Keyring, Options, Policy, Report, Sink, Snapshot,
    SnapshotOptions, Verdict,
};
use dv_compiler::printable;
use dv_engine::Lifecycle;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::{AuditArgs, Level};
use crate::{COULD_NOT_RUN, rules};

const BLOCKED: u8 = 1;
const NOT_FULLY_CHECKED: u8 = 3;
const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

pub(crate) fn audit(args: AuditArgs) -> anyhow::Result<ExitCode> {
    // The allocator's huge pages triple the memory that a cluster takes, from 61 to 184 MiB for
    // 50,000 objects and 16 workers, and gain nothing while the time goes to the server.
    #[cfg(target_os = "linux")]
    if args.cluster {
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
    start_workers(args.jobs)?;
    let bar = progress_bar(args.output);
    // First of all, so that its checksum is under way while the rules load.
    let snapshot = args.snapshot.as_deref().map(Snapshot::open).transpose()?;
    let release = args.kubernetes.as_deref();
    let (rules, baseline) = bar.suspend(|| -> anyhow::Result<_> {
        let baseline = args.baseline.as_deref().map(|spec| rules::load_baseline(spec, release));
        Ok((rules::load(release, &args.rules)?, baseline.transpose()?))
    })?;
    // A credential plugin may need the terminal.
    let connect = || bar.suspend(|| Cluster::connect(args.context.as_deref()));
    let cluster = args.cluster.then(connect).transpose()?;
    let options = Options {
        checks: args.checks,
        kinds: args.kind,
        namespaces: args.namespace,
        feature_gates: args.feature_gates,
        runtime_config: args.runtime_config,
        allow_unknown_fields: args.allow_unknown_fields,
        crds: args.crds,
        enforce: args.enforce.map(lifecycle),
        show_values: args.show_values,
        policy: Policy::load(&args.policy)?,
    };
    let baseline = args.baseline.as_deref().zip(baseline.as_ref());
    let audit = Audit { rules: &rules, baseline, options };

    let mut out = standard_output(args.output);
    let snapshot_name = args.snapshot.as_deref().map(|path| path.to_string_lossy());
    let snapshot_name = snapshot_name.or(cluster.as_ref().map(|cluster| cluster.server().into()));
    let mut sink = Console { report: args.output.report(&mut out, snapshot_name.as_deref()), bar };
    let summary = if let Some(snapshot) = &snapshot {
        let keyring = keyring(&args.encryption_config)?;
        let options =
            SnapshotOptions { history: args.history, keyring, prefixes: args.etcd_prefix };
        audit.snapshot(snapshot, &options, &mut sink)?
    } else if let Some(cluster) = &cluster {
        audit.cluster(cluster, &mut sink)?
    } else {
        audit.files(&args.paths, &args.files, &mut sink)?
    };
    sink.bar.finish_and_clear();
    sink.report.finish(&summary).map_err(Error::Write)?;
    drop(sink);
    out.flush().map_err(Error::Write)?;

    // On a terminal the text report has just said so.
    if args.output != Format::Text || !io::stdout().is_terminal() {
        for error in &summary.errors {
            let _ = writeln!(io::stderr(), "dv-audit: {}", printable(error));
        }
    }
    Ok(match summary.verdict() {
        Verdict::Untrusted => COULD_NOT_RUN.into(),
        Verdict::Blocked => BLOCKED.into(),
        Verdict::Incomplete if !args.allow_unchecked => NOT_FULLY_CHECKED.into(),
        Verdict::Incomplete | Verdict::Ready => ExitCode::SUCCESS,
    })
}

pub(crate) fn start_workers(jobs: Option<NonZeroUsize>) -> anyhow::Result<()> {
    // As one of the workers, this thread need not be woken after every wave.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from));
    // That makes the pool its own for good. Building the global one would wait for each thread to start.
    std::mem::forget(pool.use_current_thread().build()?);
    Ok(())
}

pub(crate) fn keyring(paths: &[PathBuf]) -> Result<Option<Keyring>, Error> {
    let Some((first, others)) = paths.split_first() else { return Ok(None) };
    others.iter().try_fold(Keyring::load(first)?, |keyring, path| keyring.and(path)).map(Some)
}

fn lifecycle(level: Level) -> Lifecycle {
    match level {
        Level::Stable => Lifecycle::Stable,
        Level::Beta => Lifecycle::Beta,
        Level::Alpha => Lifecycle::Alpha,
    }
}

fn standard_output(format: Format) -> Box<dyn Write> {
    let stdout = io::stdout().lock();
    match format {
        // This strips the styles unless a terminal wants them, and honours NO_COLOR.
        Format::Text => Box::new(anstream::AutoStream::auto(stdout)),
        _ => Box::new(BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, stdout)),
    }
}

/// A bar on standard error, if that is a terminal and no records are streaming onto it.
fn progress_bar(format: Format) -> ProgressBar {
    if !io::stderr().is_terminal() || format != Format::Text && io::stdout().is_terminal() {
        return ProgressBar::hidden();
    }
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::default_spinner());
    bar.enable_steady_tick(Duration::from_millis(100));
    bar.with_message("Opening")
}

struct Console<'a> {
    report: Box<dyn Report + 'a>,
    bar: ProgressBar,
}

impl Sink for Console<'_> {
    fn add(&mut self, flagged: &Flagged) -> io::Result<()> {
        self.report.add(flagged)
    }

    fn progress(&mut self, stage: &'static str, done: u64, total: Option<u64>) {
        if self.bar.is_hidden() {
            return;
        }
        if self.bar.message() != stage {
            let template = match total {
                Some(_) => "{msg} {wide_bar} {human_pos}/{human_len}",
                None => "{spinner} {msg} {human_pos}",
            };
            ProgressStyle::with_template(template)
                .into_iter()
                .for_each(|style| self.bar.set_style(style));
            self.bar.set_length(total.unwrap_or_default());
            self.bar.set_message(stage);
        }
        self.bar.set_position(done);
    }
}
