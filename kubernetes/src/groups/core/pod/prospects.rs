//! What the server takes in a template, but refuses in the Pods that are made from it.
//!
//! Admission gives such a Pod a service account, and its controller gives it a name, so the rules
//! on those are not here.

use super::placement::{self, PREFERRED, REQUIRED};
use super::{annotations, containers, defaults, label_keys, resources, totals};
use crate::common::formats::LABEL_KEY;
use crate::language::{Cond, Edits, Table};

impl Table<'_> {
    /// States rules whose faults mean that a workload can make no new Pods.
    pub(crate) fn for_new_pods(&self, rules: impl FnOnce(&Table<'_>)) {
        let earlier = self.build.check.replace("pods");
        self.group(rules);
        self.build.check.set(earlier);
    }

    /// States rules for the struct as it is after some edits, where a condition holds.
    #[track_caller]
    fn as_in_pod(
        &self,
        condition: Cond,
        words: &'static str,
        edits: fn(&Edits<'_>),
        rules: fn(&Table<'_>),
    ) {
        let (rewrite, rows) = (self.rewrite(edits), self.table(rules));
        self.here().only_if(condition).rule(words, move |it| rows.run(&rewrite.apply(*it)));
    }
}

/// `t` is of a `PodTemplateSpec`. Where the template's own rules found a fault, that is enough.
pub(crate) fn refusals_of_pods(t: &Table<'_>) {
    t.for_new_pods(|t| {
        t.field("metadata.finalizers[]").format(LABEL_KEY);
        t.finalizer_names();
        let deletes_both_ways = t.is("metadata.finalizers[]", "orphan")
            & t.is("metadata.finalizers[]", "foregroundDeletion");
        t.field("metadata.finalizers")
            .forbidden()
            .when(deletes_both_ways)
            .because("must not have both orphan and foregroundDeletion");
        t.field("spec.resourceClaims").forbidden().when(annotations::is_mirror(t));
        t.field("spec").rules(spec);
        let is_sound = t.clean("spec.{affinity,topologySpreadConstraints}");
        let is_used = t.has("spec.affinity.{podAffinity,podAntiAffinity}")
            | t.has("spec.topologySpreadConstraints[].matchLabelKeys");
        let words = "a label that joins a selector is not there already";
        t.as_in_pod(is_used & is_sound, words, label_keys::merge, merged_selectors);
    });
}

fn spec(t: &Table<'_>) {
    t.fields(["containers[].image", "initContainers[].image"], containers::unpadded);
    placement::unbound_while_gated(t);
    t.when(!t.since(37), |t| _ = t.field("volumes[].image.reference").required());

    let on_host = t.has("hostNetwork") & t.clean("{containers,initContainers}[].ports");
    let words = "the ports of a Pod on its Node's network do not collide";
    t.as_in_pod(on_host, words, defaults::host_ports, containers::distinct_host_ports);

    let is_sound = t.clean("resources") & t.clean("{containers,initContainers}[].resources");
    let is_bounded = t.has("resources") & t.enabled("PodLevelResources") & is_sound;
    let complete = |e: &Edits<'_>| {
        defaults::requests_from_limits(e);
        totals::complete(e);
    };
    let words = "the Pod's resources hold once requests are taken from limits";
    t.as_in_pod(is_bounded, words, complete, resources::pod_level);
}

fn merged_selectors(t: &Table<'_>) {
    t.fields(["spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"], |f| {
        f.rules(|t| {
            t.field(REQUIRED).each().rules(label_keys::not_repeated);
            t.field(PREFERRED).each().field("podAffinityTerm").rules(label_keys::not_repeated);
        })
    });
    t.field("spec.topologySpreadConstraints[]").rules(label_keys::not_repeated);
}

#[cfg(test)]
mod tests {
    use dv_engine::Input;
    use serde_json::{Value, json};

    use crate::{Object, Request, Server};

    /// The paths of the faults of one check in a workload with this template.
    fn faults(check: &str, kind: &str, template: &Value) -> Vec<String> {
        let mut spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
        if kind == "StatefulSet" {
            let size = json!({"requests": {"storage": "1Gi"}});
            let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": size});
            spec["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
        }
        let workload = json!({"metadata": {"name": "web"}, "spec": spec}).to_string();
        let (server, arena) =
            (Server::release("1.37").unwrap().with_advice(), bumpalo::Bump::new());
        let plan = server.endpoint("apps/v1", kind).unwrap().plan(Request::Create).unwrap();
        let judgement =
            plan.judge(&arena, Input::Json(workload.as_bytes()), None).unwrap().judgement();
        let violations = judgement.objections.into_iter().map(|it| it.violation);
        violations.filter(|it| it.rule.check == check).map(|it| it.field.to_string()).collect()
    }

    /// A template with one container, and with more fields in its spec and in that container.
    fn template(mut spec: Value, mut container: Value) -> Value {
        container["name"] = "app".into();
        container.as_object_mut().unwrap().entry("image").or_insert("app".into());
        let containers = spec.as_object_mut().unwrap().entry("containers").or_insert(json!([]));
        containers.as_array_mut().unwrap().push(container);
        json!({"metadata": {"labels": {"app": "web"}}, "spec": spec})
    }

    /// The rules for Pods are compared with upstream's, so they can stand in for it here.
    #[test]
    fn a_template_is_faulted_exactly_where_its_pod_is() {
        let port = json!([{"containerPort": 80}]);
        let other = json!([{"name": "other", "image": "app", "ports": port}]);
        let memory = |amount: &str| json!({"limits": {"memory": amount}});
        let bounded = json!({"resources": {"requests": {"memory": "1Gi"}}});
        let spread = |key: &str| {
            json!({"topologySpreadConstraints": [{
                "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": {key: "web"}}, "matchLabelKeys": [key],
            }]})
        };
        let cases = [
            (true, json!({}), json!({"image": "app "})),
            (true, json!({"hostNetwork": true, "containers": other}), json!({"ports": port})),
            (false, json!({"containers": other}), json!({"ports": port})),
            (true, bounded.clone(), json!({"resources": memory("2Gi")})),
            (false, bounded, json!({"resources": memory("1Gi")})),
            (true, json!({"nodeName": "a", "schedulingGates": [{"name": "wait"}]}), json!({})),
            (true, spread("app"), json!({})),
            (false, spread("tier"), json!({})),
        ];
        let server = Server::release("1.37").unwrap();
        for (is_refused, spec, container) in cases {
            let template = template(spec, container);
            let mut pod = template.clone();
            (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
            pod["metadata"]["name"] = "web".into();
            let refusal = server.create(Object::json(&pod.to_string())).err();
            let violations = refusal.iter().flat_map(|it| it.violations());
            let expected: Vec<_> =
                violations.map(|it| format!("spec.template.{}", it.field)).collect();
            assert_eq!(!expected.is_empty(), is_refused, "{pod}");
            assert_eq!(faults("server", "Deployment", &template), [""; 0], "{pod}");
            assert_eq!(faults("pods", "Deployment", &template), expected, "{pod}");
        }
    }

    #[test]
    fn what_the_cluster_adds_to_a_pod_is_taken_for_granted() {
        let token = json!({"sources": [{"serviceAccountToken": {"path": "token"}}]});
        let template = template(
            json!({"hostname": "Replaced", "volumes": [{"name": "token", "projected": token}]}),
            json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}),
        );
        for check in ["server", "pods", "deprecation"] {
            assert_eq!(faults(check, "StatefulSet", &template), [""; 0], "{check}");
        }
    }

    #[test]
    fn deprecations_are_kept_apart_from_refusals() {
        let template = template(
            json!({"nodeSelector": {"beta.kubernetes.io/os": "linux"}}),
            json!({"resources": {"limits": {"memory": "100m"}}}),
        );
        let expected = ["nodeSelector", "containers[0].resources.limits[memory]"];
        let expected = expected.map(|path| format!("spec.template.spec.{path}"));
        assert_eq!(faults("deprecation", "DaemonSet", &template), expected);
        assert_eq!(faults("pods", "DaemonSet", &template), [""; 0]);
    }
}
