//! kubeconform and kubectl-validate, each with the default release's schemas on disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use dv_fuzz::reference::{self, output_of};
use serde_json::{Value, json};

const MODULES: [&str; 2] =
    ["github.com/yannh/kubeconform/cmd/kubeconform@v0.8.0", "sigs.k8s.io/kubectl-validate@v0.0.4"];

/// The folder in which both are installed.
pub(crate) struct Peers(PathBuf);

impl Peers {
    /// Installs them, once in a run.
    pub(crate) fn installed() -> Result<&'static Self> {
        static PEERS: OnceLock<Peers> = OnceLock::new();
        match PEERS.get() {
            Some(peers) => Ok(peers),
            None => Self::install().map(|peers| PEERS.get_or_init(|| peers)),
        }
    }

    fn install() -> Result<Self> {
        let folder = reference::scratch()?;
        for module in MODULES {
            output_of(reference::go().args(["install", module]).env("GOBIN", &folder))?;
        }
        let openapi = reference::module_folder("k8s.io/kubernetes")?.join("api/openapi-spec");
        write_json_schemas(&openapi.join("swagger.json"), &folder.join("json-schemas"))?;
        copy_openapi(&openapi.join("v3"), &folder.join("openapi"))?;
        Ok(Self(folder))
    }

    pub(crate) fn kubeconform(&self) -> Command {
        let schema = self.0.join("json-schemas/{{.ResourceKind}}-{{.ResourceAPIVersion}}.json");
        let mut command = Command::new(self.0.join("kubeconform"));
        command.arg("-strict").arg("-schema-location").arg(schema);
        command
    }

    pub(crate) fn kubectl_validate(&self) -> Command {
        let mut command = Command::new(self.0.join("kubectl-validate"));
        command.arg("--local-schemas").arg(self.0.join("openapi"));
        // It would otherwise ask whatever cluster this machine is set up for.
        command.env("KUBECONFIG", self.0.join("no-cluster")).env_remove("KUBERNETES_SERVICE_HOST");
        command
    }
}

/// Copies `apis__apps__v1_openapi.json` to `apis/apps/v1.json`, and so on for each version.
fn copy_openapi(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let segments: Vec<_> = name.trim_end_matches("_openapi.json").split("__").collect();
        if let ["api", _] | ["apis", _, _] = segments[..] {
            let copy = to.join(segments.join("/") + ".json");
            copy.parent().map(fs::create_dir_all).transpose()?;
            fs::write(copy, fs::read(&path)?)?;
        }
    }
    Ok(())
}

/// Writes a strict, self-contained schema for each kind, which is the form that kubeconform downloads.
fn write_json_schemas(swagger: &Path, to: &Path) -> Result<()> {
    let definitions = &serde_json::from_slice::<Value>(&fs::read(swagger)?)?["definitions"];
    fs::create_dir_all(to)?;
    for (name, schema) in definitions.as_object().context("no definitions")? {
        let registered = &schema["x-kubernetes-group-version-kind"][0];
        if let [Some(kind), Some(version)] = ["kind", "version"].map(|it| registered[it].as_str()) {
            // The core group's Event comes first, and is the one that manifests mean.
            let path = to.join(format!("{}-{version}.json", kind.to_lowercase()));
            if !name.starts_with("io.k8s.api.events.") {
                fs::write(path, inlined(schema, definitions, &mut vec![name]).to_string())?;
            }
        }
    }
    Ok(())
}

/// `open` names the definitions that are being inlined. One that holds itself admits anything there.
fn inlined<'s>(schema: &'s Value, definitions: &'s Value, open: &mut Vec<&'s str>) -> Value {
    if let Some(name) = schema["$ref"].as_str().and_then(|to| to.rsplit('/').next()) {
        if name.ends_with(".IntOrString") || name.ends_with(".Quantity") {
            return json!({ "type": ["string", "number", "null"] });
        } else if open.contains(&name) {
            return json!({});
        }
        open.push(name);
        let whole = inlined(&definitions[name], definitions, open);
        open.pop();
        return whole;
    }
    let mut whole = schema.clone();
    for keyword in ["items", "additionalProperties"].into_iter().filter(|it| schema[it].is_object())
    {
        whole[keyword] = inlined(&schema[keyword], definitions, open);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        whole["properties"][name] = inlined(property, definitions, open);
        whole["additionalProperties"] = false.into();
    }
    if schema["type"].is_string() {
        whole["type"] = json!([schema["type"], "null"]);
    }
    whole
}
