//! Audits YAML manifests with dv, with kubeconform on local schemas, and with upstream's code.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use dv_benches::{dv_audit, race};
use dv_fuzz::reference::{self, output_of};
use serde_json::{Value, json};

use crate::Target::Faster;
use crate::{Figure, inputs};

const KUBECONFORM: &str = "github.com/yannh/kubeconform/cmd/kubeconform@v0.8.0";
const TYPES: [&str; 3] = ["apps.v1.Deployment", "core.v1.Service", "core.v1.ConfigMap"];

pub(crate) fn measure() -> Result<Vec<Figure>> {
    let (dv_audit, scratch) = (dv_audit()?, reference::scratch()?);
    output_of(reference::go().args(["install", KUBECONFORM]).env("GOBIN", &scratch))?;
    let schemas = write_schemas(&scratch)?.join("{{.ResourceKind}}.json");
    let [folder, file] = inputs::manifests(50_000)?;
    let against = |mut peer: Command, input: &Path, rounds| {
        let mut dv = Command::new(&dv_audit);
        peer.arg(input);
        dv.arg(input);
        race(&mut [peer, dv], rounds)
    };
    let kubeconform = || {
        let mut command = Command::new(scratch.join("kubeconform"));
        command.arg("-schema-location").arg(&schemas);
        command
    };
    let mut upstream = Command::new(reference::program()?);
    upstream.arg("manifest");
    Ok(vec![
        Figure::timed(
            "50,000 YAML files",
            "kubeconform",
            against(kubeconform(), &folder, 5)?,
            Faster(10.0),
        ),
        Figure::timed(
            "50,000 YAML documents in one file",
            "kubeconform",
            against(kubeconform(), &file, 3)?,
            Faster(10.0),
        ),
        Figure::timed(
            "One small manifest, start-up included",
            "upstream Go",
            against(upstream, &folder.join("0/0.yaml"), 21)?,
            Faster(1.0),
        ),
    ])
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
