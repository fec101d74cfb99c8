//! Finds out what the new server does with each object. Every write is a dry run.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::api::{Api, Request, items, refusal, text};
use super::{Failures, Name};
use crate::server::sites::remove;

pub(super) fn run(api: &Api<'_>, before: &BTreeMap<Name, Value>) -> Result<Failures> {
    let (after, mut failures, mut asked) = (api.list()?, Failures::default(), Vec::new());
    for (name, old) in before {
        let Some(object) = after.objects.get(name) else {
            // The server deletes the APIServices of the versions that it no longer serves.
            if old["metadata"]["labels"]["kube-aggregator.kubernetes.io/automanaged"].is_string() {
                continue;
            }
            let why = after.refusals.get(&name[0]).map_or("it is not listed", String::as_str);
            failures.add(name.clone(), "reads", why.to_owned());
            continue;
        };
        if let Some(path) = lost(old, object) {
            failures.add(name.clone(), "data", path);
        }
        asked.extend(requests(api, object).into_iter().map(|(fails, it)| ((name, fails), it)));
    }
    let (questions, requests): (Vec<_>, Vec<_>) = asked.into_iter().unzip();
    println!("The new server is sent {} requests", requests.len());
    for ((name, consequence), answer) in questions.into_iter().zip(api.send(requests)?) {
        // The server looks for an object of the same name only once it has found this one valid.
        if let Some(why) = refusal(&answer).filter(|_| answer["reason"] != "AlreadyExists") {
            failures.add(name.clone(), consequence, why.to_owned());
        }
    }
    Ok(failures)
}

/// The requests about one object, each with what its refusal means.
fn requests(api: &Api<'_>, object: &Value) -> Vec<(&'static str, Request)> {
    let dry = |method, path: String, body| Request { method, path: path + "?dryRun=All", body };
    let create = |new: Value| Some(dry("POST", api.resource_of(&new)?.collection(&new), new));
    let Some(resource) = api.resource_of(object) else { return Vec::new() };
    let (location, label) =
        (resource.location(object), json!({ "metadata": { "labels": { "rehearsed": "yes" } } }));
    let status = resource.has_status.then(|| dry("PATCH", format!("{location}/status"), json!({})));
    let all = [
        ("updates", Some(dry("PATCH", location, label))),
        ("edits", create(as_restored(object))),
        ("edits", status),
        ("pods", pod_of(object).and_then(create)),
    ];
    all.into_iter().filter_map(|(consequence, request)| Some((consequence, request?))).collect()
}

/// The path of a value that `old` has and `new` lacks.
fn lost(old: &Value, new: &Value) -> Option<String> {
    match old {
        Value::Object(members) => (members.iter().filter(|(key, _)| *key != "managedFields"))
            .find_map(|(key, member)| Some(format!(".{key}{}", lost(member, &new[key])?))),
        Value::Array(all) => (all.iter().enumerate())
            .find_map(|(at, item)| Some(format!("[{at}]{}", lost(item, &new[at])?))),
        _ => (new.is_null() && !(old.is_null() || old == "" || old == 0 || old == false))
            .then(String::new),
    }
}

/// The object without its status, its owners and what the server generated.
fn as_restored(object: &Value) -> Value {
    let mut copy = object.clone();
    let mut clear = |holder: &str, names: &[&str]| {
        names.iter().for_each(|name| _ = remove(&mut copy, &format!("{holder}/{name}")));
    };
    clear("", &["status"]);
    clear("/metadata", &["resourceVersion", "uid", "managedFields", "ownerReferences"]);
    let spec = &object["spec"];
    match text(&object["kind"]) {
        "Service" => {
            if spec["clusterIP"] != "None" {
                clear("/spec", &["clusterIP", "clusterIPs"]);
            }
            clear("/spec", &["healthCheckNodePort"]);
            for at in 0..items(&spec["ports"]).len() {
                clear(&format!("/spec/ports/{at}"), &["nodePort"]);
            }
        }
        "Job" if spec["manualSelector"] != true => {
            clear("/spec", &["selector"]);
            for labels in ["/metadata/labels", "/spec/template/metadata/labels"] {
                if let Some(Value::Object(labels)) = copy.pointer_mut(labels) {
                    labels.retain(|key, _| !key.ends_with("controller-uid"));
                }
            }
        }
        "Pod" => forget_label_keys(&mut copy),
        _ => {}
    }
    copy
}

/// The server has merged these into the selectors beside them, and refuses to do that twice.
fn forget_label_keys(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, _| key != "matchLabelKeys" && key != "mismatchLabelKeys");
            members.values_mut().for_each(forget_label_keys);
        }
        Value::Array(all) => all.iter_mut().for_each(forget_label_keys),
        _ => {}
    }
}

/// The Pod that a workload's controller would ask for.
fn pod_of(workload: &Value) -> Option<Value> {
    let places = ["/spec/template", "/spec/jobTemplate/spec/template"];
    let mut pod = places.into_iter().find_map(|place| workload.pointer(place))?.clone();
    (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
    let given = &pod["metadata"];
    pod["metadata"] = json!({
        "name": "made",
        "namespace": workload["metadata"]["namespace"],
        "labels": given["labels"],
        "annotations": given["annotations"],
        "finalizers": given["finalizers"],
    });
    let claims = items(&workload["spec"]["volumeClaimTemplates"]).iter();
    let claimed = Vec::from_iter(claims.map(|claim| &claim["metadata"]["name"]));
    let own = items(&pod["spec"]["volumes"]).iter().filter(|it| !claimed.contains(&&it["name"]));
    let volume = |name| json!({ "name": name, "persistentVolumeClaim": { "claimName": "made" } });
    pod["spec"]["volumes"] = claimed.iter().map(volume).chain(own.cloned()).collect();
    Some(pod)
}
