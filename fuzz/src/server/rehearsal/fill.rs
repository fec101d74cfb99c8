//! Fills the old server with objects that are legacy, sloppy or at a limit.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::api::{Api, Request, refusal, text};
use crate::repository;
use crate::server::{Case, Gates, Generator, Operation, Oracle, Selection};

const RANDOM_CASES: u64 = 1500;
/// How many must be stored beside the seeds, for the rehearsal to mean something.
const LEAST_STORED: usize = 200;
const SEED: &str = "seeds as they are";

/// An object to offer, and the sort that it is counted under.
pub(super) type Candidate = (&'static str, Value);

pub(super) fn candidates(oracle: &mut Oracle) -> Result<Vec<Candidate>> {
    let (operations, gates) = (vec![Operation::Create], Some(Gates::new()));
    let generator =
        Generator::new(oracle, Selection { operations, gates, ..Selection::default() })?;
    let legacy = std::fs::read(repository().join("corpus/server/legacy.json"))?;
    let legacy: Vec<Value> = serde_json::from_slice(&legacy)?;
    let mut all = Vec::from_iter(legacy.into_iter().map(|it| ("legacy or at a limit", it)));
    for seed in &generator.seeds {
        all.push((SEED, seed.manifest.clone()));
        let loose = with_a_loose_address(&seed.manifest);
        all.extend(loose.into_iter().map(|it| ("with a loose address", it)));
    }
    let [written, ..] = generator.written_batches();
    let cases =
        [written].into_iter().chain(generator.batches(RANDOM_CASES, 0)).flat_map(|it| it.cases);
    let has_slip = |case: &Case| case.slips.len() > 1 && case.slips[1] != "no slip";
    let parsed = cases.filter(has_slip).flat_map(|case| serde_json::from_slice(&case.object.0));
    all.extend(parsed.map(|it| ("with slips", it)));
    // The server would try to reach the hosts that these name.
    all.retain(|(_, it)| {
        it["kind"] != "APIService" && it["spec"]["conversion"]["strategy"] != "Webhook"
    });
    // For a Service that an IPAddress cannot refer to, it tries every address before it refuses.
    let is_plain =
        |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains(['/', '%']);
    all.retain(|(_, it)| it["kind"] != "Service" || is_plain(text(&it["metadata"]["name"])));
    Ok(all)
}

/// Copies of a value, in each of which one IPv4 address or range is written as old releases allow.
fn with_a_loose_address(value: &Value) -> Vec<Value> {
    fn replacing<K: serde_json::value::Index>(whole: &Value, key: K) -> Vec<Value> {
        let replace = |part| {
            let mut copy = whole.clone();
            copy[&key] = part;
            copy
        };
        with_a_loose_address(&whole[&key]).into_iter().map(replace).collect()
    }
    match value {
        Value::Object(members) => members.keys().flat_map(|key| replacing(value, key)).collect(),
        Value::Array(items) => (0..items.len()).flat_map(|at| replacing(value, at)).collect(),
        Value::String(given) => {
            let (address, prefix) = given.split_at(given.find('/').unwrap_or(given.len()));
            let Ok(address) = address.parse::<Ipv4Addr>() else { return Vec::new() };
            let other = match prefix {
                "" => format!("::ffff:{address}"),
                _ => format!("{}{prefix}", Ipv4Addr::from_bits(address.to_bits() | 1)),
            };
            vec![format!("0{given}").into(), other.into()]
        }
        _ => Vec::new(),
    }
}

/// Offers each candidate and then its status, and prints how many of each sort the server took.
pub(super) fn store(api: &Api<'_>, candidates: Vec<Candidate>) -> Result<()> {
    let mut offered = Vec::new();
    for (number, (sort, mut object)) in candidates.into_iter().enumerate() {
        if let Some(resource) = api.resource_of(&object).filter(|_| object["metadata"].is_object())
        {
            set_apart(&mut object, number, resource.is_namespaced);
            offered.push((sort, resource, object));
        }
    }
    let answers = api.send(offered.iter().map(|(_, resource, object)| Request {
        method: "POST",
        path: resource.collection(object),
        body: object.clone(),
    }))?;
    let (mut counts, mut statuses) = (BTreeMap::<_, [usize; 2]>::new(), Vec::new());
    for ((sort, resource, object), stored) in offered.iter().zip(&answers) {
        let is_stored = refusal(stored).is_none();
        let [taken, all] = counts.entry(*sort).or_default();
        (*taken, *all) = (*taken + usize::from(is_stored), *all + 1);
        if is_stored && resource.has_status && object["status"].is_object() {
            let (path, body) =
                (resource.location(stored) + "/status", json!({ "status": object["status"] }));
            statuses.push(Request { method: "PATCH", path, body });
        }
    }
    api.send(statuses)?;
    counts.iter().for_each(|(sort, [taken, all])| println!("Stored {taken} of {all} {sort}"));
    counts.remove(SEED);
    ensure!(counts.values().map(|[taken, _]| taken).sum::<usize>() >= LEAST_STORED, "too few");
    Ok(())
}

/// Gives an object a namespace of its own, which need not exist without admission, or else a name.
fn set_apart(object: &mut Value, number: usize, is_namespaced: bool) {
    let is_named_for_its_content =
        matches!(text(&object["kind"]), "CustomResourceDefinition" | "IPAddress");
    let metadata = &mut object["metadata"];
    metadata["namespace"] = is_namespaced.then(|| format!("n{number}")).into();
    if !is_namespaced && !is_named_for_its_content {
        metadata["name"] = format!("{}-{number}", text(&metadata["name"])).into();
    }
}
