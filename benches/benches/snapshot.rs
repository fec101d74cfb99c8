//! Audits a large snapshot with dv and with upstream's code, beside the time that hashing it takes.
//!
//! `cargo bench --bench snapshot -- [COPIES [REVISIONS]]` makes it of that many copies of the
//! objects in `cluster.db`, each with that many revisions, and keeps it under `target/`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use dv_benches::{arguments, dv_audit, peak_anonymous_memory, print_table, race};
use dv_fuzz::reference::{self, output_of};

/// About 800 MB.
const COPIES: &str = "416";
const TRAILER: u64 = 32;
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let arguments = arguments();
    let argument = |at: usize, default| arguments.get(at).map_or(default, String::as_str);
    let (dv_audit, peer) = (dv_audit()?, reference::program()?);
    let [sealed, bare] = snapshots(&peer, argument(0, COPIES), argument(1, "1"))?;

    let command = |program: &Path, arguments: &[&str], snapshot: &Path| {
        let mut command = Command::new(program);
        command.args(arguments).arg(snapshot);
        command
    };
    let tags = ["--allow-unchecked", "--checks", "tag", "--snapshot"];
    let all = ["--snapshot"];
    let (names, mut commands): (Vec<_>, Vec<_>) = [
        ("`openssl dgst -sha256`", command("openssl".as_ref(), &["dgst", "-sha256"], &sealed)),
        ("upstream Go", command(&peer, &["audit"], &sealed)),
        ("`dv-audit --checks tag`", command(&dv_audit, &tags, &sealed)),
        ("`dv-audit`", command(&dv_audit, &all, &sealed)),
        ("upstream Go, no trailer", command(&peer, &["audit"], &bare)),
        ("`dv-audit --checks tag`, no trailer", command(&dv_audit, &tags, &bare)),
        ("`dv-audit`, no trailer", command(&dv_audit, &all, &bare)),
    ]
    .into_iter()
    .unzip();

    // This pass also brings the files into the page cache.
    let memory = commands.iter_mut().map(peak_anonymous_memory).collect::<Result<Vec<_>>>()?;
    let seconds: Vec<_> =
        race(&mut commands, ROUNDS)?.iter().map(|time| time.as_secs_f64()).collect();
    let rows = names.iter().enumerate().map(|(at, name)| {
        let go = if name.ends_with("no trailer") { seconds[4] } else { seconds[1] };
        vec![
            name.to_string(),
            format!("{:.2} s", seconds[at]),
            format!("{:.2}x", seconds[at] / seconds[0]),
            format!("{:.1}x", go / seconds[at]),
            memory[at].map_or("unknown".into(), |bytes| format!("{} MiB", bytes >> 20)),
        ]
    });
    let summary = output_of(&mut command(&peer, &["audit"], &bare))?;
    let summary: serde_json::Value =
        serde_json::from_slice(&summary).context("the snapshot has findings")?;
    let title =
        format!("{} MB, {} keys", fs::metadata(&sealed)?.len() / 1_000_000, summary["keys"]);
    print_table(
        &[&title, "Time", "Of SHA-256", "Faster than Go", "Anonymous memory"],
        &rows.collect::<Vec<_>>(),
    );
    Ok(())
}

/// The snapshot with its trailer, and without.
fn snapshots(peer: &Path, copies: &str, revisions: &str) -> Result<[PathBuf; 2]> {
    let sealed = reference::scratch()?.join(format!("cluster-{copies}x{revisions}.db"));
    let bare = sealed.with_extension("bare.db");
    if !bare.exists() {
        let unfinished = sealed.with_extension("part");
        File::create(&sealed)?;
        output_of(
            Command::new(peer)
                .arg("grow")
                .arg(dv_fuzz::snapshot("cluster")?)
                .args([copies, revisions])
                .arg(&sealed),
        )?;
        let database = fs::metadata(&sealed)?.len() - TRAILER;
        io::copy(&mut File::open(&sealed)?.take(database), &mut File::create(&unfinished)?)?;
        fs::rename(unfinished, &bare)?;
    }
    Ok([sealed, bare])
}
