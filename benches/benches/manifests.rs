//! Audits YAML manifests with dv and with kubeconform, which gets its schemas from local files.
//!
//! `cargo bench --bench manifests -- [COUNT]` makes that many from `corpus/yaml/application.yaml`
//! and keeps them under `target/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use dv_benches::{arguments, dv_audit, print_table, race};
use dv_fuzz::reference::{self, output_of};
use serde_json::{Value, json};

const KUBECONFORM: &str = "github.com/yannh/kubeconform/cmd/kubeconform@v0.8.0";
const TYPES: [&str; 3] = ["apps.v1.Deployment", "core.v1.Service", "core.v1.ConfigMap"];
const FILES_PER_FOLDER: usize = 500;
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let count = arguments().first().map_or(Ok(50_000), |count| count.parse())?;
    let (dv_audit, scratch) = (dv_audit()?, reference::scratch()?);
    output_of(reference::go().args(["install", KUBECONFORM]).env("GOBIN", &scratch))?;
    let schemas = write_schemas(&scratch)?.join("{{.ResourceKind}}.json");
    let [folder, file] = write_manifests(&scratch, count)?;

    let mut rows = Vec::new();
    for (name, input) in [
        (format!("{count} files"), &folder),
        (format!("{count} documents in one file"), &file),
        ("one Deployment, start-up included".to_owned(), &folder.join("0/0.yaml")),
    ] {
        let mut commands = [Command::new(scratch.join("kubeconform")), Command::new(&dv_audit)];
        commands[0].arg("-schema-location").arg(&schemas).arg(input);
        commands[1].arg(input);
        let seconds: Vec<_> =
            race(&mut commands, ROUNDS)?.iter().map(|time| time.as_secs_f64()).collect();
        let [peer, dv] = [seconds[0], seconds[1]];
        rows.push(vec![
            name,
            format!("{peer:.3} s"),
            format!("{dv:.3} s"),
            format!("{:.1}x", peer / dv),
        ]);
    }
    print_table(&["YAML manifests", "kubeconform", "dv-audit", "Faster"], &rows);
    Ok(())
}

/// The same manifests as a tree of files, and as one file.
fn write_manifests(scratch: &Path, count: usize) -> Result<[PathBuf; 2]> {
    let folder = scratch.join(format!("manifests-{count}"));
    let file = folder.with_extension("yaml");
    if !file.exists() {
        let application =
            fs::read_to_string(dv_fuzz::repository().join("corpus/yaml/application.yaml"))?;
        let templates = application.split("---\n").cycle().take(count).enumerate();
        let manifests: Vec<_> =
            templates.map(|(n, template)| template.replace("NUMBER", &n.to_string())).collect();
        for (n, manifest) in manifests.iter().enumerate() {
            let subfolder = folder.join((n / FILES_PER_FOLDER).to_string());
            fs::create_dir_all(&subfolder)?;
            fs::write(subfolder.join(format!("{n}.yaml")), manifest)?;
        }
        fs::write(&file, manifests.join("---\n"))?;
    }
    Ok([folder, file])
}

/// Self-contained schemas, the form that kubeconform downloads, from the release's OpenAPI document.
fn write_schemas(scratch: &Path) -> Result<PathBuf> {
    let openapi =
        reference::module_folder("k8s.io/kubernetes")?.join("api/openapi-spec/swagger.json");
    let definitions = &serde_json::from_slice::<Value>(&fs::read(openapi)?)?["definitions"];
    let folder = scratch.join("kubeconform-schemas");
    fs::create_dir_all(&folder)?;
    for name in TYPES {
        let schema = definitions.get(format!("io.k8s.api.{name}")).context(name)?;
        let kind = name.rsplit('.').next().unwrap_or(name).to_lowercase();
        fs::write(folder.join(format!("{kind}.json")), inlined(schema, definitions).to_string())?;
    }
    Ok(folder)
}

fn inlined(schema: &Value, definitions: &Value) -> Value {
    match (schema["$ref"].as_str().and_then(|to| to.rsplit('/').next()), schema) {
        (Some(name), _) if name.ends_with(".IntOrString") || name.ends_with(".Quantity") => {
            json!({ "type": ["string", "number"] })
        }
        (Some(name), _) => inlined(&definitions[name], definitions),
        (None, Value::Object(members)) => members
            .iter()
            .map(|(name, member)| (name.clone(), inlined(member, definitions)))
            .collect(),
        (None, other) => other.clone(),
    }
}
