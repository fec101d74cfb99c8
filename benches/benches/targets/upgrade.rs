//! What an audit before an upgrade costs beyond a plain one: a baseline, and Helm's releases.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dv_benches::{dv_audit, race};
use dv_fuzz::reference::{self, output_of};
use flate2::write::GzEncoder;
use serde_json::json;

use crate::Target::Within;
use crate::{Figure, inputs, snapshot};

const ROUNDS: usize = 5;
const RELEASES: usize = 5000;
const MANIFESTS_PER_RELEASE: usize = 30;

pub(crate) fn measure() -> Result<Vec<Figure>> {
    let (program, healthy) = (dv_audit()?, inputs::snapshot("plain", snapshot::COPIES, 1)?);
    let (releases, records) = releases()?;
    let audit = |snapshot: &Path, options: &[&str]| {
        let mut command = Command::new(&program);
        command.args(options).arg("--snapshot").arg(snapshot);
        command
    };
    let mut gunzip = Command::new("gzip");
    gunzip.arg("--test").arg(records);
    let mut commands = [
        audit(&healthy, &[]),
        audit(&healthy, &["--baseline", "1.34"]),
        gunzip,
        audit(&releases, &[]),
    ];
    let [plain, baseline, unpacking, helm] = race(&mut commands, ROUNDS)?;
    Ok(vec![
        Figure::timed(
            "That snapshot, `--baseline 1.34`",
            "a plain run",
            [plain, baseline],
            Within(1.1),
        ),
        Figure::timed(
            format!("Snapshot of 5,000 Helm releases of {MANIFESTS_PER_RELEASE} manifests"),
            "`gzip --test` of their records",
            [unpacking, helm],
            Within(1.5),
        ),
    ])
}

/// A snapshot of deployed releases, and a file of their packed records one after another.
fn releases() -> Result<(PathBuf, PathBuf)> {
    let record = record()?;
    let snapshot = inputs::kept("releases.db", |path| {
        let labels = json!({ "owner": "helm", "name": "web", "status": "deployed" });
        let secret = inputs::protobuf(&json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": "sh.helm.release.v1.web.v1", "namespace": "shop", "labels": labels },
            "type": "helm.sh/release.v1",
            "data": { "release": BASE64_STANDARD.encode(BASE64_STANDARD.encode(&record)) },
        }))?;
        let stored = inputs::kept("release.pb", |path| Ok(fs::write(path, secret.0)?))?;
        fs::File::create(path)?;
        let mut grow = Command::new(reference::program()?);
        grow.args(["grow", "secret"]).arg(stored).args([&RELEASES.to_string(), "1"]);
        output_of(grow.arg(path)).map(drop)
    })?;
    Ok((
        snapshot,
        inputs::kept("records.gz", |path| Ok(fs::write(path, record.repeat(RELEASES))?))?,
    ))
}

/// As in a real record, the chart's own files take more room than the manifests.
fn record() -> Result<Vec<u8>> {
    let [_, manifest] = inputs::manifests(MANIFESTS_PER_RELEASE)?;
    let manifest = fs::read_to_string(manifest)?;
    let file = json!({ "name": "templates/all.yaml", "data": BASE64_STANDARD.encode(&manifest) });
    let chart = json!({ "templates": [file], "files": [file] });
    let release = json!({ "name": "web", "chart": chart, "manifest": manifest, "version": 1 });
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::best());
    packer.write_all(release.to_string().as_bytes())?;
    Ok(packer.finish()?)
}
