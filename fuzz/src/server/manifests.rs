//! Compares dv-audit with kubectl and a real server, on each document in a folder of manifests.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::case::abridged;
use super::real;

struct Document {
    /// Its file, and its place there.
    origin: String,
    /// The file that holds it alone.
    copy: String,
    is_definition: bool,
}

fn split(folder: &Path, into: &Path) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for file in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = file?.into_path();
        if !path.extension().is_some_and(|extension| {
            ["yaml", "yml", "json"].iter().any(|known| extension == *known)
        }) {
            continue;
        }
        let text = std::fs::read_to_string(&path)?;
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let has_content = |lines: &&[&str]| {
            lines.iter().any(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
        };
        for (index, lines) in
            lines.split(|line| line.starts_with("---")).filter(has_content).enumerate()
        {
            let copy = into.join(format!("{}.yaml", documents.len())).display().to_string();
            std::fs::write(&copy, lines.concat())?;
            let is_definition = lines
                .iter()
                .any(|line| line.replace('"', "").trim_end() == "kind: CustomResourceDefinition");
            documents.push(Document {
                origin: format!("{}, document {index}", path.display()),
                copy,
                is_definition,
            });
        }
    }
    Ok(documents)
}

/// For each file, the first of dv-audit's records that blocks it, or else that leaves it unchecked.
fn audit(program: &Path, folder: &Path) -> Result<BTreeMap<String, Value>> {
    let output = Command::new(program).arg(folder).args(["-o", "jsonl"]).output()?;
    ensure!(
        !output.stdout.is_empty(),
        "dv-audit failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let mut findings = BTreeMap::new();
    for record in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let record = record?;
        if let (Some(source), true) = (record["source"].as_str(), record["enforced"] != false) {
            let first = findings.entry(source.to_owned()).or_insert_with(|| record.clone());
            if first["record"] == "unchecked" {
                *first = record;
            }
        }
    }
    Ok(findings)
}

/// Prints each document on which the two differ, and says whether there was none.
pub(super) fn compare(folder: &Path, program: &Path) -> Result<bool> {
    let cluster = real::start(&[])?;
    let copies = cluster.folder().join("documents");
    std::fs::create_dir(&copies)?;
    let documents = split(folder, &copies)?;
    let findings = audit(program, &copies)?;
    for definition in documents.iter().filter(|document| document.is_definition) {
        if cluster.try_kubectl(&["create", "-f", &definition.copy], "").status.success() {
            cluster.try_kubectl(
                &["wait", "--for=condition=Established", "--timeout=10s", "-f", &definition.copy],
                "",
            );
        }
    }
    let (mut compared, mut refused, mut unchecked, mut wrong) = (0, 0, 0, 0);
    for Document { origin, copy, .. } in &documents {
        let output = cluster.try_kubectl(&["create", "--dry-run=server", "-f", copy], "");
        let complaint = String::from_utf8_lossy(&output.stderr);
        if complaint.contains("apiVersion not set, kind not set") {
            continue;
        }
        compared += 1;
        // The server looks for an object of the same name only once it has found this one valid.
        let is_refused = !output.status.success() && !complaint.contains("(AlreadyExists)");
        refused += u64::from(is_refused);
        let difference = match findings.get(copy) {
            Some(record) if record["record"] == "unchecked" => {
                unchecked += 1;
                continue;
            }
            Some(record) if !is_refused => format!("only dv refuses it: {record}"),
            None if is_refused => format!("only the server refuses it: {}", abridged(&complaint)),
            _ => continue,
        };
        println!("{origin}: {difference}");
        wrong += 1;
    }
    println!(
        "{wrong} wrong verdicts in {compared} objects; the server refused {refused}, and dv left {unchecked} unchecked"
    );
    Ok(wrong == 0)
}
