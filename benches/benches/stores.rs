//! Measures `ls` beside the snapshot's SHA-256, and `--cluster` beside kubectl on a real server.
//!
//! `cargo bench --bench stores` needs Go, `openssl`, `etcd`, `etcdctl`, `kube-apiserver` and
//! `kubectl`. The argument `ls` or `cluster` picks one part.

#[allow(dead_code, reason = "only its snapshots are needed here")]
#[path = "targets/inputs.rs"]
mod inputs;

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use dv_benches::{arguments, dv_audit, peak_anonymous_memory, print_table, race};
use dv_testbed::Cluster;
use serde_json::Value;

/// Of the objects in `cluster.db`: about 800 MB, and a little over 50,000 objects.
const COPIES_TO_LIST: usize = 416;
const COPIES_TO_SERVE: usize = 73;

fn row(work: String, peer: &str, [theirs, ours]: [f64; 2], memory: Option<u64>) -> Vec<String> {
    let memory = memory.map(|bytes| format!("{} MiB", bytes >> 20)).unwrap_or_default();
    let [theirs, ours, ratio] =
        [format!("{theirs:.2} s"), format!("{ours:.2} s"), format!("{:.2}x", ours / theirs)];
    vec![work, peer.to_owned(), theirs, ours, ratio, memory]
}

fn ls() -> Result<Vec<String>> {
    let snapshot = inputs::snapshot("plain", COPIES_TO_LIST, 1)?;
    let mut commands = [Command::new("openssl"), Command::new(dv_audit()?)];
    commands[0].args(["dgst", "-sha256"]).arg(&snapshot);
    commands[1].args(["ls", "--snapshot"]).arg(&snapshot);
    let work = format!("`ls` on {} MB", fs::metadata(&snapshot)?.len() / 1_000_000);
    let times = race(&mut commands, 5)?;
    Ok(row(work, "its SHA-256", times, peak_anonymous_memory(&mut commands[1])?))
}

fn cluster() -> Result<Vec<String>> {
    let dv_audit = dv_audit()?;
    let cluster = Cluster::restore(&inputs::snapshot("plain", COPIES_TO_SERVE, 1)?);
    let kubectl = |args: &str| cluster.kubectl(&args.split(' ').collect::<Vec<_>>(), "");
    kubectl("create serviceaccount bench");
    kubectl(
        "create clusterrolebinding bench --clusterrole=cluster-admin --serviceaccount=default:bench",
    );
    // The same resources as dv reads: those that are stored, and Events only once.
    let resources = kubectl("api-resources --verbs=list,watch -o name");
    let resources: Vec<_> = resources.lines().filter(|&it| it != "events.events.k8s.io").collect();

    let kubeconfig = cluster.kubeconfig_of("default", "bench");
    let command = |program: &OsStr, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).env("KUBECONFIG", &kubeconfig).env("HOME", cluster.folder());
        command.env("NO_PROXY", "127.0.0.1");
        command
    };
    let audit = || command(dv_audit.as_ref(), &["--cluster", "-o", "jsonl"]);
    let report = String::from_utf8(audit().output()?.stdout)?;
    let summary: Value = serde_json::from_str(report.lines().last().context("no report")?)?;
    ensure!(
        summary["checked"].as_u64() >= Some(50_000) && !report.contains("cannot be listed"),
        "{summary}"
    );

    // Copies may break a rule by their new names. Any verdict will do; only 2 means that there is none.
    let mut ours = command("sh".as_ref(), &["-c", r#""$0" --cluster -o jsonl; [ $? != 2 ]"#]);
    ours.arg(&dv_audit);
    let theirs = command("kubectl".as_ref(), &["get", &resources.join(","), "-A", "-o", "json"]);
    let times = race(&mut [theirs, ours], 3)?;
    let work = format!("`--cluster` on {} objects", summary["keys"]);
    Ok(row(work, "`kubectl get -o json`", times, peak_anonymous_memory(&mut audit())?))
}

fn main() -> Result<()> {
    type Part = fn() -> Result<Vec<String>>;
    let (parts, wanted): ([(_, Part); 2], _) = ([("ls", ls), ("cluster", cluster)], arguments());
    let parts =
        parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name));
    let rows = parts.map(|(_, measure)| measure()).collect::<Result<Vec<_>>>()?;
    print_table(
        &["Work", "Peer", "Its time", "dv's time", "Ratio (at most 1)", "dv's peak memory"],
        &rows,
    );
    Ok(())
}
