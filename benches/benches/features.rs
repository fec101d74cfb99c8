//! What each of `dv-audit`'s features costs on a snapshot, beside a plain audit of the same one.
//!
//! `cargo bench --bench features -- [COPIES]` makes the snapshot of that many copies of the objects
//! in `cluster.db`, and keeps it under `target/`. It needs `gzip` and `zstd`.

use std::fs;
use std::process::Command;

use anyhow::Result;
use dv_benches::{arguments, dv_audit, peak_anonymous_memory, print_table, race};
use dv_fuzz::reference::{self, output_of};

const ROUNDS: usize = 3;
/// Nearly every object breaks this rule. It runs in shadow, so that the audit still exits with 0.
const SHORT_NAMES: &str = r#"
k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta:
  name: ['+k8s:alpha(since: "1.37")=+k8s:maxLength=3']
"#;

const CASES: [(&str, &str); 12] = [
    ("every check", "live.db"),
    ("`--baseline`", "live.db --baseline 1.36"),
    ("gzip", "live.db.gz"),
    ("zstd", "live.db.zst"),
    ("ten revisions of each key", "history.db"),
    ("ten revisions, `--history`", "history.db --history"),
    ("a finding in nearly every object", "live.db --rules names.yaml"),
    ("the same, `--baseline`", "live.db --rules names.yaml --baseline 1.37"),
    ("the same, `-o json`", "live.db --rules names.yaml -o json"),
    ("the same, `-o jsonl`", "live.db --rules names.yaml -o jsonl"),
    ("the same, `-o sarif`", "live.db --rules names.yaml -o sarif"),
    ("the same, `-o html`", "live.db --rules names.yaml -o html"),
];

fn main() -> Result<()> {
    let copies = arguments().pop().unwrap_or_else(|| "100".to_owned());
    let (dv_audit, folder) =
        (dv_audit()?, reference::scratch()?.join(format!("features-{copies}")));
    if !folder.join("names.yaml").exists() {
        fs::create_dir_all(&folder)?;
        for (revisions, name) in [("1", "live.db"), ("10", "history.db")] {
            fs::File::create(folder.join(name))?;
            let mut grow = Command::new(reference::program()?);
            grow.arg("grow").arg(dv_fuzz::snapshot("cluster")?).args([&copies, revisions, name]);
            output_of(grow.current_dir(&folder))?;
        }
        for packer in ["gzip", "zstd"] {
            output_of(Command::new(packer).args(["-kf", "live.db"]).current_dir(&folder))?;
        }
        fs::write(folder.join("names.yaml"), SHORT_NAMES)?;
    }

    let mut commands = CASES.map(|(_, arguments)| {
        let mut command = Command::new(&dv_audit);
        command
            .current_dir(&folder)
            .args(["--allow-unchecked", "--snapshot"])
            .args(arguments.split(' '));
        command
    });
    let memory = commands.iter_mut().map(peak_anonymous_memory).collect::<Result<Vec<_>>>()?;
    let times = race(&mut commands, ROUNDS)?;
    let rows = CASES.iter().zip(&times).zip(memory).map(|(((name, _), time), memory)| {
        vec![
            name.to_string(),
            format!("{:.2} s", time.as_secs_f64()),
            format!("{:.2}x", time.div_duration_f64(times[0])),
            memory.map_or("unknown".into(), |bytes| format!("{} MiB", bytes >> 20)),
        ]
    });
    let title =
        format!("{} MB of live objects", fs::metadata(folder.join("live.db"))?.len() / 1_000_000);
    print_table(
        &[&title, "Time", "Of a plain audit", "Anonymous memory"],
        &rows.collect::<Vec<_>>(),
    );
    Ok(())
}
