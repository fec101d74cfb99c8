//! The group `apps`: the workloads whose Pods keep running, and their revisions.

mod daemon_sets;
mod deployments;
mod rollouts;
mod stateful_sets;

use dv_engine::Input;

use crate::common::embedded_json;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Table, Value};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        deployments::DEPLOYMENT,
        deployments::REPLICA_SET,
        daemon_sets::KIND,
        stateful_sets::KIND,
        Kind::namespaced("apps", "ControllerRevision", "controllerrevisions").rules(revision),
    ],
    defaults: &[
        ("apps.Deployment", deployments::defaults),
        ("apps.ReplicaSet", |e| e.default("spec.replicas", 1)),
        ("apps.DaemonSet", daemon_sets::defaults),
        ("apps.StatefulSet", stateful_sets::defaults),
    ],
};

fn revision(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("revision").min(0);
    t.field("data").immutable();
    t.field("data").only_if(t.is_create()).rule("is a JSON object", |data| {
        let json = data.raw_json();
        if Input::Json(json).is_plain_json_object() {
            return;
        }
        match embedded_json::parse(data, json) {
            Some(Value::Map(_)) => {}
            None => data.invalid("must be JSON"),
            _ => data.required("must be a JSON object"),
        }
    });
}
