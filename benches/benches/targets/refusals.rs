//! How many of the server's refusals dv and its peers catch, on the same generated manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use dv_benches::{dv_audit, print_table};
use dv_fuzz::reference;
use dv_fuzz::server::{Gates, Generator, Operation, Oracle, Selection, Verdict};
use serde_json::Value;

use crate::Figure;
use crate::peers::Peers;

const CASES: u64 = 4000;
/// No rule was written or corrected from the cases of this seed.
const SEED: u64 = 2027;

pub(crate) fn count() -> Result<Vec<Figure>> {
    let (folder, peers) = (reference::scratch()?.join("refusals"), Peers::installed()?);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let mut oracle = Oracle::new()?;
    let (operations, gates) = (vec![Operation::Create], Some(Gates::new()));
    let selection = Selection { operations, gates, ..Selection::default() };

    let mut verdicts = BTreeMap::new();
    for mut batch in Generator::new(&mut oracle, selection)?.batches(CASES, SEED) {
        batch.cases.retain(|case| !case.protobuf && is_served_by_default(&case.object.0));
        for (case, reply) in batch.cases.iter().zip(oracle.ask(&batch)?) {
            if !matches!(reply.verdict, Verdict::None(_) | Verdict::AtLeast(_)) {
                let path = folder.join(format!("{}.json", verdicts.len()));
                fs::write(&path, &case.object.0)?;
                verdicts.insert(path.display().to_string(), reply.verdict);
            }
        }
    }
    let (refused, accepted): (BTreeSet<_>, BTreeSet<_>) =
        verdicts.keys().cloned().partition(|path| verdicts[path].is_refusal());

    let ask = |mut tool: Command, arguments: &[&str]| -> Result<Vec<Value>> {
        let output = tool.args(arguments).arg(&folder).output()?;
        let values = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        values.collect::<Result<_, _>>().with_context(|| format!("{tool:?} wrote no JSON"))
    };
    let text = |value: &Value| value.as_str().map(String::from);
    let of_dv = ask(Command::new(dv_audit()?), &["-o", "jsonl"])?;
    let blocks = |it: &&Value| it["record"] != "unchecked" && it["enforced"] != false;
    let of_dv = of_dv.iter().filter(blocks).filter_map(|it| text(&it["source"]));
    let of_conform = ask(peers.kubeconform(), &["-output", "json"])?;
    let of_conform = of_conform.iter().filter_map(|it| it["resources"].as_array()).flatten();
    let of_conform = of_conform.filter_map(|it| text(&it["filename"]));
    let of_validate = kubectl_validate(peers, &Vec::from_iter(verdicts.keys()))?;

    let of_dv: BTreeSet<_> = of_dv.collect();
    for path in refused.symmetric_difference(&of_dv) {
        print!("dv and the server differ on {path}, of which the server says:\n{}", verdicts[path]);
    }
    let row = |tool: &str, flagged: BTreeSet<String>| {
        let share = |of: &BTreeSet<_>| {
            let count = of.intersection(&flagged).count();
            format!("{count} ({:.1}%)", 100.0 * count as f64 / of.len() as f64)
        };
        vec![tool.to_owned(), share(&refused), share(&accepted)]
    };
    print_table(
        &[
            "Tool",
            &format!("Refuses, of {} that the server refuses", refused.len()),
            &format!("Of {} that it accepts", accepted.len()),
        ],
        &[
            row("dv", of_dv),
            row("kubectl-validate", of_validate),
            row("kubeconform", of_conform.collect()),
        ],
    );
    Ok(Vec::new())
}

/// The files for which it does not print OK. It crashes on some, and is then started on the rest.
fn kubectl_validate(peers: &Peers, mut files: &[&String]) -> Result<BTreeSet<String>> {
    let mut flagged = BTreeSet::new();
    while !files.is_empty() {
        let output = peers.kubectl_validate().args(files).output()?;
        let output = String::from_utf8_lossy(&output.stdout);
        let lines: Vec<_> = output.lines().filter(|line| !line.is_empty()).collect();
        ensure!(!lines.is_empty(), "kubectl-validate does not start");
        for (line, &file) in lines.iter().zip(files) {
            ensure!(line.contains(file), "kubectl-validate answers out of order");
            flagged.extend((!line.contains("mOK")).then(|| file.clone()));
        }
        files = &files[lines.len()..];
    }
    Ok(flagged)
}

/// dv refuses a version that is off by default whatever the object holds, which would flatter it.
fn is_served_by_default(json: &[u8]) -> bool {
    let object = serde_json::from_slice::<Value>(json).unwrap_or_default();
    let version = object["apiVersion"].as_str().and_then(|it| it.rsplit('/').next());
    matches!(version, Some("v1" | "v2"))
}
