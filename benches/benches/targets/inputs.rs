//! Makes the inputs, and keeps the large ones under `target/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use dv_fuzz::Encoded;
use dv_fuzz::reference::{self, output_of};
use serde_json::{Value, json};

const FILES_PER_FOLDER: usize = 500;

/// The file or folder of this name, which `make` writes if it is not there yet.
pub(crate) fn kept(name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = reference::scratch()?.join("inputs");
    let (path, unfinished) = (folder.join(name), folder.join(format!("unfinished-{name}")));
    if !path.exists() {
        fs::create_dir_all(&folder)?;
        make(&unfinished)?;
        fs::rename(unfinished, &path)?;
    }
    Ok(path)
}

/// A snapshot of `copies` of the objects in `cluster.db`, in a style that `reference grow` knows.
pub(crate) fn snapshot(style: &str, copies: usize, revisions: usize) -> Result<PathBuf> {
    kept(&format!("{style}-{copies}x{revisions}.db"), |path| {
        fs::File::create(path)?;
        let mut grow = Command::new(reference::program()?);
        grow.args(["grow", style]).arg(dv_fuzz::snapshot("cluster")?);
        output_of(grow.args([copies, revisions].map(|n| n.to_string())).arg(path)).map(drop)
    })
}

/// Deployments, Services and ConfigMaps in YAML, as a tree of files and as one file.
pub(crate) fn manifests(count: usize) -> Result<[PathBuf; 2]> {
    let application =
        fs::read_to_string(dv_fuzz::repository().join("corpus/yaml/application.yaml"))?;
    let templates = application.split("---\n").cycle().take(count).enumerate();
    let manifests: Vec<_> =
        templates.map(|(n, template)| template.replace("NUMBER", &n.to_string())).collect();
    let folder = kept(&format!("manifests-{count}"), |folder| {
        manifests.iter().enumerate().try_for_each(|(n, manifest)| {
            let subfolder = folder.join((n / FILES_PER_FOLDER).to_string());
            fs::create_dir_all(&subfolder)?;
            Ok(fs::write(subfolder.join(format!("{n}.yaml")), manifest)?)
        })
    })?;
    Ok([folder, text(&format!("manifests-{count}.yaml"), &manifests.join("---\n"))?])
}

pub(crate) fn text(name: &str, text: &str) -> Result<PathBuf> {
    kept(name, |path| Ok(fs::write(path, text)?))
}

/// A ConfigMap of about 100 bytes a key.
pub(crate) fn config_map(keys: usize) -> Value {
    let entry = |n| (format!("setting-{n:06}"), Value::from(format!("{n:080}")));
    let data: Value = (0..keys).map(entry).collect();
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "settings" }, "data": data })
}

/// A PodTemplate, whose volumes are a keyed list with rules of their own and no limit. Their names
/// start with `prefix`.
pub(crate) fn template(keys: impl Iterator<Item = usize>, prefix: &str) -> Value {
    let volume = |n| json!({ "name": format!("{prefix}-{n}"), "configMap": { "name": "settings", "defaultMode": 292 } });
    let containers = json!([{ "name": "web", "image": "web" }]);
    let template = json!({ "spec": { "containers": containers, "volumes": keys.map(volume).collect::<Value>() } });
    json!({ "apiVersion": "v1", "kind": "PodTemplate", "metadata": { "name": "web" }, "template": template })
}

/// An object as the API server stores it.
pub(crate) fn protobuf(object: &Value) -> Result<Encoded> {
    let path = reference::scratch()?.join("object.json");
    fs::write(&path, object.to_string())?;
    output_of(Command::new(reference::program()?).arg("encode").arg(path)).map(Encoded)
}
