//! Rehearses an upgrade on real servers, and compares what breaks with what dv-audit foretold.
//!
//! The old server is filled with whatever it accepts ([`fill`], [`helm`]), and dv-audit reads a
//! snapshot of that. Then the new server takes over the store, and every object is put on [`trial`].

mod api;
mod fill;
mod helm;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use dv_testbed::Cluster;
use serde_json::Value;

use self::api::{Api, text};
use super::case::abridged;
use super::{Oracle, real};

/// What an operator of 1.34 may have switched on. The new server starts with its defaults.
const OLD_FLAGS: [&str; 2] = [
    "--runtime-config=storage.k8s.io/v1beta1=true,resource.k8s.io/v1alpha3=true,resource.k8s.io/v1beta1=true",
    "--feature-gates=DRADeviceTaints=true",
];

/// In the order of the report. `helm` stands for a release that cannot be upgraded.
const CONSEQUENCES: [&str; 6] = ["reads", "data", "updates", "edits", "pods", "helm"];

/// An object's kind, namespace and name.
type Name = [String; 3];

/// What fails, with the words of whoever says so.
#[derive(Default)]
struct Failures(BTreeMap<(Name, &'static str), String>);

impl Failures {
    fn add(&mut self, name: Name, consequence: &'static str, words: String) {
        self.0.entry((name, consequence)).or_insert(words);
    }

    /// An object that takes no update says nothing of its edits, nor one of those of its Pods.
    fn keep_worst(&mut self) {
        let all: BTreeSet<_> = self.0.keys().cloned().collect();
        self.0.retain(|(name, consequence), _| {
            let has = |worse| all.contains(&(name.clone(), worse));
            match *consequence {
                "edits" => !has("updates"),
                "pods" => !has("updates") && !has("edits"),
                _ => true,
            }
        });
    }
}

/// Prints the counts and each difference, and says whether there was none.
pub(super) fn rehearse(old_server: &Path, dv_audit: &Path) -> Result<bool> {
    let mut oracle = Oracle::new()?;
    let candidates = fill::candidates(&mut oracle)?;
    let mut cluster = real::launch(&old_server.canonicalize()?, &OLD_FLAGS, |program, flags| {
        Cluster::start_programs("etcd".as_ref(), program, flags)
    })?;
    let api = Api::discover(&cluster)?;
    fill::store(&api, candidates)?;
    helm::install(&cluster)?;
    let before = api.list()?.objects;

    let snapshot = crate::reference::scratch()?.join("rehearsal.db");
    cluster.etcdctl(&["snapshot", "save", &snapshot.to_string_lossy()], b"");
    let mut foretold = audit(dv_audit, &snapshot, oracle.release())?;
    println!(
        "The old server holds {} objects; its snapshot is {}",
        before.len(),
        snapshot.display()
    );

    real::launch(&real::program()?, &[], |program, flags| {
        cluster.replace_apiserver(program, flags)
    })?;
    let mut happened = trial::run(&Api::discover(&cluster)?, &before)?;
    helm::upgrade(&cluster, &mut happened)?;
    foretold.keep_worst();
    happened.keep_worst();
    Ok(report(&foretold, &happened))
}

fn audit(program: &Path, snapshot: &Path, release: &str) -> Result<Failures> {
    let mut command = Command::new(program);
    command.args(["--kubernetes", release, "-o", "jsonl", "--snapshot"]).arg(snapshot);
    let output = command.output()?;
    ensure!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut failures = Failures::default();
    for record in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let record = record?;
        if record["record"] == "unchecked" {
            println!("unchecked: {record}");
        }
        // The new server has its defaults, so a release in a version that is off fails as well.
        let word =
            if record["origin"] == "helm-release" { "helm" } else { text(&record["consequence"]) };
        if let Some(consequence) = CONSEQUENCES.into_iter().find(|&it| it == word) {
            let name = ["kind", "namespace", "name"].map(|member| text(&record[member]).to_owned());
            let words = ["field", "detail", "reason"].map(|member| text(&record[member]));
            failures.add(name, consequence, words.join(" "));
        }
    }
    Ok(failures)
}

fn report(Failures(foretold): &Failures, Failures(happened): &Failures) -> bool {
    let mut wrong = 0;
    for (who, own, other) in [("the server", happened, foretold), ("dv", foretold, happened)] {
        for ((name, consequence), words) in own.iter().filter(|(key, _)| !other.contains_key(key)) {
            println!("only {who}: {consequence}: {}: {}", name.join(" "), abridged(words));
            wrong += 1;
        }
    }
    println!("\n| Fails | On the server | Foretold | Both |\n|---|--:|--:|--:|");
    for consequence in CONSEQUENCES {
        let [real, ours] = [happened, foretold]
            .map(|all| BTreeSet::from_iter(all.keys().filter(|(_, own)| *own == consequence)));
        let both = real.intersection(&ours).count();
        println!("| `{consequence}` | {} | {} | {both} |", real.len(), ours.len());
    }
    println!("\n{wrong} differences");
    wrong == 0
}
