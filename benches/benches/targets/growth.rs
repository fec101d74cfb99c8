//! Runs each of `dv-audit`'s features on an input and on one of ten times the size.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use dv_benches::{dv_audit, peak_anonymous_memory, print_table, race};
use serde_json::json;

use crate::inputs::{self, config_map, template};
use crate::{Figure, Target, snapshot, time};

const ROUNDS: usize = 3;
/// About 20 MB.
const COPIES: usize = 10;
/// Nearly every object breaks this rule. It runs in shadow, so that the audit still exits with 0.
const SHORT_NAMES: &str = r#"
k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta:
  name: ['+k8s:alpha(since: "1.37")=+k8s:maxLength=3']
"#;
/// Each finalizer breaks this one, also in shadow.
const SHORT_FINALIZERS: &str = r#"
k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta:
  finalizers: ['+k8s:alpha(since: "1.37")=+k8s:eachVal=+k8s:maxLength=1']
"#;
/// The key that `reference grow encrypted` uses.
const ENCRYPTION: &str = r#"
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: ["*.*"]
  providers: [aesgcm: {keys: [{name: zero, secret: AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=}]}]
"#;

/// Makes the input of a scale, 1 or 10.
type Input = fn(usize) -> Result<PathBuf>;

const LIVE: Input = |scale| inputs::snapshot("plain", COPIES * scale, 1);
const HISTORY: Input = |scale| inputs::snapshot("plain", COPIES * scale, 10);
const LIST: Input = |scale| document("list", scale, &template(0..1000 * scale, "data"));
const FINDINGS: Input = |scale| many_findings(400 * scale);

/// What is measured, its input, and the arguments before that. `SCALE` there stands for the scale.
const CASES: [(&str, Input, &str); 22] = [
    (
        "A large snapshot",
        |scale| inputs::snapshot("plain", snapshot::COPIES * scale, 1),
        "--snapshot",
    ),
    ("A snapshot", LIVE, "--snapshot"),
    ("`--baseline`", LIVE, "--baseline 1.36 --snapshot"),
    ("gzip", |scale| packed("gzip", scale), "--snapshot"),
    ("zstd", |scale| packed("zstd", scale), "--snapshot"),
    (
        "Every value encrypted",
        |scale| inputs::snapshot("encrypted", COPIES * scale, 1),
        "--encryption-config keys.yaml --snapshot",
    ),
    ("Mostly custom resources", |scale| inputs::snapshot("custom", 1500 * scale, 1), "--snapshot"),
    ("Ten revisions of each key", HISTORY, "--snapshot"),
    ("The same, `--history`", HISTORY, "--history --snapshot"),
    ("A finding in nearly every object", LIVE, "--rules names.yaml --snapshot"),
    ("The same, `--baseline`", LIVE, "--rules names.yaml --baseline 1.37 --snapshot"),
    ("The same, `-o json`", LIVE, "--rules names.yaml -o json --snapshot"),
    ("The same, `-o jsonl`", LIVE, "--rules names.yaml -o jsonl --snapshot"),
    ("The same, `-o sarif`", LIVE, "--rules names.yaml -o sarif --snapshot"),
    ("The same, `-o html`", LIVE, "--rules names.yaml -o html --snapshot"),
    (
        "5,000 YAML manifests, and 50,000",
        |scale| Ok(inputs::manifests(5000 * scale)?[1].clone()),
        "",
    ),
    ("One ConfigMap", |scale| document("map", scale, &config_map(1000 * scale)), ""),
    ("1,000 keyed items, and 10,000", LIST, ""),
    ("The same, updated and reversed", LIST, "--old old-SCALE.json"),
    ("100 CRDs with Unicode patterns, and 1,000", |scale| many_crds(100 * scale), ""),
    ("400 objects with 2,000 findings each, and 4,000", FINDINGS, "--rules finalizers.yaml"),
    ("The same, `-o jsonl`", FINDINGS, "--rules finalizers.yaml -o jsonl"),
];

fn document(name: &str, scale: usize, object: &serde_json::Value) -> Result<PathBuf> {
    inputs::text(&format!("{name}-{scale}.json"), &object.to_string())
}

/// CRDs as a cloud provider ships them, each with one resource. One pattern is common to all, and
/// one is each CRD's own.
fn many_crds(count: usize) -> Result<PathBuf> {
    let tag = |most| json!({ "type": "string", "pattern": format!(r"^[\p{{L}}\p{{Z}}\p{{N}}_.:/=+\-@]{{0,{most}}}$") });
    let pair = |n: usize| {
        let (kind, plural) = (format!("Bucket{n}"), format!("bucket{n}s"));
        let name = json!({ "type": "string", "pattern": format!(r"^b{n}-\p{{L}}{{1,63}}$") });
        let schema = json!({ "type": "object", "properties": { "tag": tag(256), "name": name } });
        let version = json!({ "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } });
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.example.com") },
            "spec": {
                "group": "example.com",
                "scope": "Cluster",
                "names": { "kind": kind, "plural": plural },
                "versions": [version],
            },
        });
        let resource = json!({
            "apiVersion": "example.com/v1",
            "kind": kind,
            "metadata": { "name": "logs" },
            "tag": "Zürich 2",
            "name": format!("b{n}-logs"),
        });
        format!("{crd}\n{resource}\n")
    };
    inputs::text(&format!("crds-{count}.json"), &(0..count).map(pair).collect::<String>())
}

fn many_findings(objects: usize) -> Result<PathBuf> {
    let finalizers: Vec<_> = (0..2000).map(|n| format!("a.io/{n}")).collect();
    let object = |n| {
        let metadata = json!({ "name": format!("map-{n}"), "finalizers": finalizers });
        format!("{}\n", json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata }))
    };
    inputs::text(&format!("findings-{objects}.json"), &(0..objects).map(object).collect::<String>())
}

fn packed(packer: &str, scale: usize) -> Result<PathBuf> {
    inputs::kept(&format!("{packer}-{scale}"), |path| {
        let status = Command::new(packer)
            .stdin(File::open(LIVE(scale)?)?)
            .stdout(File::create(path)?)
            .status()?;
        ensure!(status.success(), "{packer} ended with {status}");
        Ok(())
    })
}

pub(crate) fn measure() -> Result<Vec<Figure>> {
    let (dv_audit, mut folder) = (dv_audit()?, inputs::text("names.yaml", SHORT_NAMES)?);
    folder.pop();
    inputs::text("keys.yaml", ENCRYPTION)?;
    inputs::text("finalizers.yaml", SHORT_FINALIZERS)?;
    let (mut rows, mut figures) = (Vec::new(), Vec::new());
    for (name, input, arguments) in CASES {
        let prepare = |scale: usize| -> Result<_> {
            document("old", scale, &template((0..1000 * scale).rev(), "data"))?;
            let (mut command, input) = (Command::new(&dv_audit), input(scale)?);
            let arguments = arguments.replace("SCALE", &scale.to_string());
            command.current_dir(&folder).args(arguments.split_whitespace()).arg(&input);
            // This run also brings the file into the page cache.
            let memory = peak_anonymous_memory(&mut command)?
                .map_or("unknown".into(), |bytes| (bytes >> 20).to_string());
            Ok((command, format!("{:.1}", fs::metadata(input)?.len() as f64 / 1e6), memory))
        };
        let (small, large) = (prepare(1)?, prepare(10)?);
        let times = race(&mut [small.0, large.0], ROUNDS)?;
        rows.push(vec![
            name.to_owned(),
            format!("{} / {}", small.1, large.1),
            times.map(time).join(" / "),
            format!("{:.1}x", times[1] / times[0]),
            format!("{} / {}", small.2, large.2),
        ]);
        let work = format!("The steepest growth to ten times the input: {name}");
        figures.push(Figure::timed(work, "dv on a tenth", times, Target::Within(10.0)));
    }
    print_table(&["Command line", "Input, MB", "Time", "Growth", "Anonymous memory, MiB"], &rows);
    Ok(figures.into_iter().max_by(|a, b| a.ratio.total_cmp(&b.ratio)).into_iter().collect())
}
