//! The valid objects in `corpus/server/seeds/`, in every version of their kinds.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::oracle::Kind;
use super::scripts::{self, Script};
use super::sites::{Member, Schema};
use super::{Case, Gates, Generator, Operation, Oracle, Selection, Verdict};
use crate::Encoded;
use crate::generate::ShapeId;
use crate::repository;

pub(super) struct Seed {
    pub(super) kind: Kind,
    pub(super) name: String,
    /// The folder that it came from, which is named for its API group.
    pub(super) group: String,
    pub(super) root: Member,
    /// What a user sends, with the status that a controller would add.
    pub(super) manifest: Value,
    /// What the server keeps, with the same status.
    pub(super) stored: Value,
    pub(super) scripts: Vec<Script>,
}

#[derive(Deserialize)]
struct Sowing {
    seeds: Vec<Sown>,
    error: String,
}

#[derive(Deserialize)]
struct Sown {
    manifest: Value,
    stored: Value,
}

/// Reads every seed. `gates` must let the server serve them all.
pub(super) fn load(oracle: &mut Oracle, schema: &Schema, gates: &Gates) -> Result<Vec<Seed>> {
    let mut seeds = Vec::new();
    // The seeds are written for the default release. Another may lack a kind, or refuse a value.
    let is_default = oracle.release() == dv_compiler::builtin::NEWEST;
    let folder = repository().join("corpus/server/seeds");
    for file in walkdir::WalkDir::new(&folder).min_depth(2).sort_by_file_name() {
        let path = file?.into_path();
        let group =
            path.parent().and_then(|parent| parent.file_name()?.to_str()).unwrap_or_default();
        let text = std::fs::read_to_string(&path)?;
        let documents: Vec<_> = text.split("\n---\n").collect();
        for (number, sowing) in (1..).zip(oracle.sow::<Sowing>(gates, &documents)?) {
            ensure!(
                sowing.error.is_empty() || !is_default,
                "{}, document {number}: {}",
                path.display(),
                sowing.error
            );
            for sown in sowing.seeds {
                seeds.push(Seed::new(sown, group, &oracle.release.kinds, schema)?);
            }
        }
    }
    scripts::attach(&mut seeds, is_default)?;
    Ok(seeds)
}

impl Seed {
    fn new(sown: Sown, group: &str, kinds: &[Kind], schema: &Schema) -> Result<Self> {
        let Sown { manifest, stored } = sown;
        let mut stored = if stored.is_null() { manifest.clone() } else { stored };
        if let Some(status) = manifest.get("status") {
            stored["status"] = status.clone();
        }
        let metadata = &manifest["metadata"];
        for field in ["deletionTimestamp", "deletionGracePeriodSeconds"] {
            if let Some(value) = metadata.get(field) {
                stored["metadata"][field] = value.clone();
            }
        }
        let is_its = |kind: &&Kind| {
            manifest["apiVersion"] == kind.api_version && manifest["kind"] == kind.kind
        };
        let kind = kinds.iter().find(is_its).context("the oracle made a seed of no kind")?.clone();
        let shape =
            schema.named(&kind.ty).with_context(|| format!("the pack lacks {}", kind.ty))?;
        let name =
            metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or_default();
        let name = format!("{} {} {name}", kind.api_version, kind.kind);
        let root = Member { shape, ..Member::default() };
        Ok(Self { kind, name, group: group.into(), root, manifest, stored, scripts: Vec::new() })
    }
}

/// The values that the seeds hold, by shape. An unnamed shape belongs to one field.
pub(super) fn pool(seeds: &[Seed], schema: &Schema) -> HashMap<ShapeId, Vec<Value>> {
    let (mut pool, mut seen) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
    for seed in seeds {
        for (site, value) in schema.sites(&seed.root, &seed.manifest).into_iter().skip(1) {
            if seen.insert((site.shape, value)) {
                pool.entry(site.shape).or_default().push(value.clone());
            }
        }
    }
    pool
}

/// Lists the kinds that have no seed, and the requests that a seed with no slip fails.
pub fn complaints(oracle: &mut Oracle) -> Result<Vec<String>> {
    let (seeds, gates) =
        (Generator::new(oracle, Selection::default())?.seeds, oracle.release.every_gate());
    let unsown = oracle
        .release
        .kinds
        .iter()
        .filter(|kind| kind.stored && seeds.iter().all(|seed| seed.kind.ty != kind.ty));
    let mut complaints: Vec<_> = unsown.map(|kind| format!("{} has no seed\n", kind.ty)).collect();
    for Seed { kind, name, manifest, stored, .. } in &seeds {
        // Only a subresource can add ephemeral containers.
        let can_be_created = manifest.pointer("/spec/ephemeralContainers").is_none();
        let requests = [
            (Operation::Create, manifest, can_be_created),
            (Operation::Update, stored, true),
            (Operation::Status, stored, kind.status),
        ];
        for (operation, object, _) in requests.into_iter().filter(|(.., is_possible)| *is_possible)
        {
            let object = Encoded(serde_json::to_vec(object)?);
            let case = Case { operation, old: object.clone(), object, ..Case::default() };
            let verdict = oracle.explain(&gates, &case)?.verdict;
            if verdict != Verdict::Faults(vec![]) {
                complaints.push(format!("{name}, {operation:?}:\n{verdict}"));
            }
        }
    }
    Ok(complaints)
}
