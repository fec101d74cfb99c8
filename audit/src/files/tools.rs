//! Tells the YAML and JSON of other tools from manifests, by their content.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use serde_json::Value;

use super::{Document, SkipReason, decode_text, yaml};
use crate::json_path::JsonLevels;
use crate::limits;

/// The groups of configuration files that have an `apiVersion` and a `kind`, but that no API
/// server serves. So are all groups that end in `.config.k8s.io`.
const TOOL_GROUPS: [&str; 15] = [
    "audit.k8s.io",
    "backstage.io",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "ctlptl.dev",
    "deploy.cloud.google.com",
    "eksctl.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "kuttl.dev",
    "scaffolder.backstage.io",
    "scorecard.operatorframework.io",
    "skaffold",
];
/// By this annotation Kustomize and kpt know that an object is never sent to a cluster.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// Where a kustomization names files that are not whole objects for a cluster. Lists on the way
/// are entered.
const KUSTOMIZE_INPUTS: [&[&str]; 17] = [
    &["patches"],
    &["patches", "path"],
    &["patchesJson6902", "path"],
    &["patchesStrategicMerge"],
    &["replacements", "path"],
    &["configMapGenerator", "files"],
    &["secretGenerator", "files"],
    &["configMapGenerator", "envs"],
    &["secretGenerator", "envs"],
    &["configurations"],
    &["crds"],
    &["generators"],
    &["transformers"],
    &["validators"],
    &["openapi", "path"],
    &["helmCharts", "valuesFile"],
    &["helmCharts", "additionalValuesFiles"],
];

/// Why a document that names its kind is still not meant for an API server.
pub(super) fn reason_in_object(document: &Document) -> Option<SkipReason> {
    let group = document.api_version.split_once('/').map_or("", |(group, _)| group);
    let is_local = || {
        static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(LOCAL_CONFIG));
        FINDER.find(&document.bytes)?;
        let (mut levels, text) = (JsonLevels::default(), str::from_utf8(&document.bytes).ok()?);
        let mut path = ["metadata", "annotations", LOCAL_CONFIG].into_iter();
        Some(path.try_fold(text, |node, name| levels.child(node, name))? == r#""true""#)
    };
    if group == "kustomize.config.k8s.io" || document.api_version == "builtin" {
        return Some(SkipReason::Kustomize);
    }
    let is_kubeconfig = document.api_version == "v1" && document.kind == "Config";
    let is_known =
        is_kubeconfig || TOOL_GROUPS.contains(&group) || group.ends_with(".config.k8s.io");
    (is_known || is_local() == Some(true)).then_some(SkipReason::OtherTool)
}

/// Whether text that cannot be parsed may be a manifest that was mistyped or damaged.
pub(super) fn may_be_manifest(text: &[u8]) -> bool {
    let starts_with_key = |line: &[u8]| {
        let indent = line.iter().take_while(|byte| b" \t-{\"'".contains(byte)).count();
        let starts = |key: &[u8]| {
            line[indent..].get(..key.len()).is_some_and(|it| it.eq_ignore_ascii_case(key))
        };
        starts(b"apiVersion") || line.starts_with(b"kind:") || line.starts_with(b"metadata:")
    };
    // No tool's text holds a zero byte.
    text.contains(&0)
        || memmem::find(text, br#""apiVersion""#).is_some()
        || text.split(|&byte| byte == b'\n').any(starts_with_key)
}

/// The real paths of the patches and other inputs that the kustomization at `path` names.
pub(super) fn kustomize_inputs(path: &Path) -> Result<Vec<PathBuf>, String> {
    let mut text = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| decode_text(file.take(limits::OBJECT_BYTES as u64)).read_to_end(&mut text))
        .map_err(|error| error.to_string())?;
    let json = yaml::convert(&text, 1)
        .map_err(|error| format!("line {}: {}", error.line, error.reason))?;
    let kustomization = json.document.and_then(|json| serde_json::from_slice(&json.bytes).ok());
    let (kustomization, mut names) = (kustomization.unwrap_or_default(), Vec::new());
    KUSTOMIZE_INPUTS.iter().for_each(|steps| gather(&kustomization, steps, &mut names));
    // A generator's file may be given as `KEY=FILE`.
    let files = names.into_iter().map(|name| name.split_once('=').map_or(name, |(_, file)| file));
    Ok(files.filter_map(|file| path.with_file_name(file).canonicalize().ok()).collect())
}

fn gather<'a>(value: &'a Value, steps: &[&str], names: &mut Vec<&'a str>) {
    match (value, steps) {
        (Value::Array(items), _) => items.iter().for_each(|item| gather(item, steps, names)),
        (Value::Object(_), [step, rest @ ..]) => gather(&value[step], rest, names),
        (Value::String(name), []) => names.push(name),
        _ => {}
    }
}
