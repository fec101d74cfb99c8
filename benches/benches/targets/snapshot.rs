//! Audits a large snapshot with dv and with upstream's code, beside the time that hashing it takes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use dv_benches::{dv_audit, race};
use dv_fuzz::reference;

use crate::Target::{Faster, Within};
use crate::{Figure, inputs};

/// About 800 MB.
pub(crate) const COPIES: usize = 416;
const TRAILER: u64 = 32;
const ROUNDS: usize = 11;

pub(crate) fn measure() -> Result<Vec<Figure>> {
    let (dv_audit, peer, sealed) =
        (dv_audit()?, reference::program()?, inputs::snapshot("plain", COPIES, 1)?);
    let size = fs::metadata(&sealed)?.len();
    let bare = inputs::kept("bare.db", |path| {
        Ok(io::copy(&mut File::open(&sealed)?.take(size - TRAILER), &mut File::create(path)?)
            .map(drop)?)
    })?;
    let command = |program: &Path, arguments: &[&str], snapshot: &Path| {
        let mut command = Command::new(program);
        command.args(arguments).arg(snapshot);
        command
    };
    let tags = ["--allow-unchecked", "--checks", "tag", "--snapshot"];
    let mut commands = [
        command("openssl".as_ref(), &["dgst", "-sha256"], &sealed),
        command(&dv_audit, &tags, &sealed),
        command(&dv_audit, &["--snapshot"], &sealed),
        command(&peer, &["audit"], &bare),
        command(&dv_audit, &tags, &bare),
    ];
    let [hash, tags, all, go, bare_tags] = race(&mut commands, ROUNDS)?;
    let work = |what| format!("Snapshot of {} MB, {what}", size / 1_000_000);
    Ok(vec![
        Figure::timed(work("`--checks tag`"), "its SHA-256", [hash, tags], Within(1.15)),
        Figure::timed(work("every check"), "its SHA-256", [hash, all], Within(1.35)),
        Figure::timed(
            work("no trailer, `--checks tag`"),
            "upstream Go",
            [go, bare_tags],
            Faster(8.0),
        ),
    ])
}
