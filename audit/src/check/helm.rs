//! The releases that Helm keeps in Secrets and ConfigMaps.
//!
//! `helm upgrade` first looks up the kind of every manifest in the deployed revision, and fails if
//! the server does not serve one in that version, whatever the new chart holds.
//!
//! A release's values and manifests are secrets. Nothing leaves this module but the name of the
//! release, and the kind, name and version of a manifest.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dv_engine::{Validated, ViolationKind};
use dv_kubernetes::{Route, Server};
use flate2::bufread::GzDecoder;
use serde::Deserialize;

use super::catalog::{Catalog, Target};
use crate::files::{self, Document};
use crate::finding::{Breach, Check, Consequence, Finding};
use crate::identity::Identity;
use crate::limits;

const NAME_PREFIX: &[u8] = b"sh.helm.release.v1.";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// Whether the object holds the revision that Helm's own query finds for an upgrade.
#[inline]
pub(super) fn is_deployed_release(target: &Target, object: Validated<'_>) -> bool {
    if !matches!((&*target.api_version, &*target.kind), ("v1", "Secret" | "ConfigMap")) {
        return false;
    }
    let metadata = object.get("metadata");
    let has = |label, value: &[u8]| metadata.get("labels").get(label).as_bytes() == Some(value);
    metadata.get("name").as_bytes().is_some_and(|name| name.starts_with(NAME_PREFIX))
        && has("owner", b"helm")
        && has("status", b"deployed")
}

/// A finding for each of the release's manifests that the target does not serve.
pub(super) fn findings(catalog: &Catalog<'_>, object: Validated<'_>) -> Vec<Finding> {
    let unchecked = |why| Finding::unchecked(format!("its Helm release {why}"), None);
    let manifest = match manifest(object.get("data").get("release").as_bytes().unwrap_or_default())
    {
        Ok(manifest) => manifest,
        Err(why) => return vec![unchecked(why)],
    };
    let not_yaml = || unchecked("has a manifest that cannot be read".to_owned());
    let Ok(documents) = files::documents_in(manifest.as_bytes()) else { return vec![not_yaml()] };
    let release = object.get("metadata").get("labels").get("name").as_str().unwrap_or_default();
    let finding = |document: Document| match document.kind.is_empty() {
        true => Some(not_yaml()),
        false => unserved(catalog, &release, &document),
    };
    documents.filter_map(finding).take(limits::VIOLATIONS_PER_OBJECT).collect()
}

/// The manifests in a record, which is JSON, packed with gzip, in base64. The error quotes none of it.
fn manifest(record: &[u8]) -> Result<String, String> {
    #[derive(Deserialize)]
    struct Release {
        #[serde(default)]
        manifest: String,
    }
    let damaged = || "is damaged".to_owned();
    let mut json = BASE64_STANDARD.decode(record.trim_ascii()).map_err(|_| damaged())?;
    // Helm also reads a record that is not packed.
    if json.starts_with(GZIP_MAGIC) {
        let (packed, limit) = (std::mem::take(&mut json), limits::HELM_RELEASE_BYTES);
        let mut unpacked = GzDecoder::new(&packed[..]).take(limit as u64 + 1);
        if unpacked.read_to_end(&mut json).map_err(|_| damaged())? > limit {
            return Err(format!("unpacks past the limit of {} MiB", limit >> 20));
        }
    }
    serde_json::from_slice(&json).map(|Release { manifest }| manifest).map_err(|_| damaged())
}

/// What keeps Helm from finding a manifest's kind on a server.
struct Obstacle {
    consequence: Consequence,
    remedy: String,
}

impl Obstacle {
    fn on(server: &Server, catalog: &Catalog<'_>, document: &Document) -> Option<Self> {
        let Document { api_version, kind, .. } = document;
        let change = match server.route(api_version, kind) {
            Route::Served => return None,
            Route::Off(flags) => {
                let remedy = format!("`helm upgrade` fails unless the server has {flags}");
                return Some(Self { consequence: Consequence::None, remedy });
            }
            Route::Removed(served) | Route::Undecodable(served) => format!("uses {served}"),
            Route::Gone => "does without it".to_owned(),
            Route::Custom => {
                let is_earlier = !std::ptr::eq(server, &catalog.servers.target);
                let crds =
                    catalog.crds.of_kind(catalog.options, server, api_version, kind, is_earlier);
                crds.of(None)?.version_objection(false).filter(|it| it.consequence.blocks())?;
                "uses a version that the CRD serves".to_owned()
            }
        };
        let remedy = format!("first upgrade to a chart that {change}, or run `helm mapkubeapis`");
        Some(Self { consequence: Consequence::Updates, remedy })
    }
}

fn unserved(catalog: &Catalog<'_>, release: &str, document: &Document) -> Option<Finding> {
    let servers = &catalog.servers;
    let Obstacle { consequence, remedy } = Obstacle::on(&servers.target, catalog, document)?;
    let is_as_bad = |server: &&Server| {
        Obstacle::on(server, catalog, document).is_some_and(|it| it.consequence <= consequence)
    };
    if servers.baseline.iter().any(|baseline| is_as_bad(&baseline)) {
        return None;
    }
    let release_of = |server: &Server| server.rules().heading().release.clone();
    let first = release_of(servers.between.iter().find(is_as_bad).unwrap_or(&servers.target));
    let since = first.filter(|_| {
        servers.baseline.as_ref().is_some_and(|it| release_of(it) != release_of(&servers.target))
    });

    let Document { api_version, kind, .. } = document;
    let rule = match consequence.blocks() {
        true => format!("`helm upgrade` fails, since {api_version} {kind} is not served"),
        false => format!("`helm upgrade` needs {api_version} {kind}, which is switched off"),
    };
    let name = Identity::of(document.input()).name;
    let breach = Breach {
        kind: ViolationKind::NotSupported,
        detail: format!("release {release} has {kind} {name} in {api_version}; {remedy}"),
        ..Breach::of_audit(Check::StoredVersion, "helm-release", rule, "data.release")
    };
    Some(Finding { since, ..Finding::violation(breach, consequence) })
}
