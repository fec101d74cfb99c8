//! Checks the oracle against a real kube-apiserver of the same release, on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use dv_testbed::Cluster;

use super::{Batch, Comparison, Gates, Oracle, Tally, Verdict, oracle};
use crate::reference::{build, output_of};

/// The program in `$DV_KUBE_APISERVER`, or else one that is built now.
pub(super) fn program() -> Result<PathBuf> {
    let built = || build("k8s.io/kubernetes/cmd/kube-apiserver", "kube-apiserver");
    std::env::var_os("DV_KUBE_APISERVER").map_or_else(built, |path| Ok(path.into()))
}

pub(super) fn start(flags: &[&str]) -> Result<Cluster> {
    launch(&program()?, flags, |program, flags| {
        Cluster::start_programs("etcd".as_ref(), program, flags)
    })
}

/// Has `run` start a server as the cluster that the oracle stands for: dual-stack, with privileged
/// containers and no admission.
pub(super) fn launch<T>(
    program: &Path,
    flags: &[&str],
    run: impl FnOnce(&Path, &[&str]) -> T,
) -> Result<T> {
    let help = String::from_utf8(output_of(Command::new(program).arg("--help"))?)?;
    let plugins = help
        .split_once("default enabled plugins list (")
        .and_then(|(_, rest)| rest.split_once(')'));
    let plugins = plugins
        .context("the server's help does not list its admission plugins")?
        .0
        .replace(' ', "");
    let own = [
        &format!("--disable-admission-plugins={plugins}"),
        "--allow-privileged",
        "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112",
        // Old objects are written straight to etcd, and must be read from there.
        "--watch-cache=false",
        // Without that cache, the server's own streamed list of an empty resource never ends.
        "--feature-gates=WatchListClient=false",
        "--enable-priority-and-fairness=false",
    ];
    Ok(run(program, &[&own, flags].concat()))
}

/// Tallies where the oracle, in dv's place, departs from the real server.
pub(super) fn compare(
    oracle: &mut Oracle,
    gates: &Gates,
    batches: impl Iterator<Item = Batch>,
) -> Result<Tally> {
    let switches =
        Vec::from_iter(gates.iter().map(|(name, is_on)| format!("{name}={is_on}"))).join(",");
    let cluster =
        start(&["--runtime-config=api/all=true", &format!("--feature-gates={switches}")])?;
    cluster.kubectl(
        &["label", "namespace", "default", "resource.kubernetes.io/admin-access=true"],
        "",
    );
    let mut server =
        Oracle::start(Command::new(oracle::program()?).arg("relay").args(cluster.access()))?;
    let (mut tally, comparison) = (Tally::default(), Comparison::literal());
    for batch in batches {
        let answers = server
            .ask(&batch)
            .with_context(|| last_lines(&cluster.log()))?
            .into_iter()
            .zip(oracle.ask(&batch)?);
        for (case, (real, ours)) in batch.cases.iter().zip(answers) {
            // The oracle's clock stands still, so both leave out what lies outside the verdict.
            let [real, ours] = [real, ours].map(|reply| reply.verdict.within_reach());
            let expected = match (real, &ours) {
                (Verdict::Faults(faults), Verdict::AtLeast(_)) => Verdict::AtLeast(faults),
                (real, _) => real,
            };
            tally.compare(&comparison, gates, case, &expected, &ours);
        }
    }
    Ok(tally)
}

fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    format!("the server's log ends:\n{}", lines[lines.len().saturating_sub(40)..].join("\n"))
}
