//! Whether a container that has ended may run again.

use super::gates;
use crate::language::{Handle, Node, Scope, Table, Text};

pub(super) fn rules(t: &Table<'_>) {
    let spec = t.scope("spec");
    let by_rules = match t.since(35) {
        true => gates::has_restart_rules(&spec),
        false => t.enabled("ContainerRestartRules").into(),
    };
    let actions = "spec.{containers,initContainers}[].restartPolicyRules[].action";
    let all_restart = t.is(actions, "RestartAllContainers") & t.since(35);
    let (policy, status) = (Policy::new(spec), t.scope("status.containerStatuses[]"));
    let (name, state) = (status.bytes("name"), status.handle("state"));
    let (ended, exit_code) =
        (status.handle("state.terminated"), status.int("state.terminated.exitCode"));
    let own_name = spec.bytes("containers[].name");
    let spec_field = t.handle("spec");
    for (statuses, containers) in [
        ("status.containerStatuses", Some("containers")),
        ("status.initContainerStatuses", Some("initContainers")),
        ("status.ephemeralContainerStatuses", None),
    ] {
        let is_init = containers == Some("initContainers");
        let (by_rules, all_restart) = (&by_rules & (t.since(35) || !is_init), all_restart.clone());
        let (statuses, containers) = (t.handle(statuses), containers.map(|list| spec.handle(list)));
        t.rule("a container that has ended for good does not start again", move |pod| {
            let (statuses, spec) = (pod.at(statuses), pod.at(spec_field));
            let (mut live, mut declared) = (pod.new_set(), pod.new_map());
            live.extend(statuses.each().filter(|it| !it.has(ended)).map(|it| it.get(name)));
            let by_rules = by_rules.holds(&spec);
            if containers.is_some() && by_rules && all_restart.holds(pod) {
                return;
            }
            let all = containers.into_iter().flat_map(|list| spec.items(list).rev());
            declared.extend(all.map(|it| (it.get(own_name), it)));
            for old in
                statuses.old().each().filter(|it| it.has(ended) && live.contains(it.get(name)))
            {
                let (container, code) = (declared.get(old.get(name)), old.get(exit_code));
                let may_restart = match by_rules {
                    _ if containers.is_none() => false,
                    true => container.is_some_and(|it| policy.restarts(it, code)),
                    false => {
                        restarts_under(spec.get(policy.of_pod), code) == Some(true)
                            || is_init && container.is_some_and(|it| it.get(policy.own) == "Always")
                    }
                };
                if !may_restart {
                    let status = statuses.item(old.index());
                    status
                        .at(state)
                        .forbidden("must stay terminated, since the container does not restart");
                }
            }
        });
    }
}

/// Reads what decides whether a container restarts.
#[derive(Clone, Copy)]
struct Policy {
    of_pod: Handle<Text>,
    own: Handle<Text>,
    rules: Handle,
    action: Handle<Text>,
    operator: Handle<Text>,
    codes: Handle,
}

impl Policy {
    fn new(spec: Scope<'_>) -> Self {
        let rule = spec.scope("containers[].restartPolicyRules[]");
        Self {
            of_pod: spec.text("restartPolicy"),
            own: spec.text("containers[].restartPolicy"),
            rules: spec.handle("containers[].restartPolicyRules"),
            action: rule.text("action"),
            operator: rule.text("exitCodes.operator"),
            codes: rule.handle("exitCodes.values"),
        }
    }

    fn restarts(&self, container: &Node<'_, '_>, code: i64) -> bool {
        let rule = container.items(self.rules).find(|rule| {
            let is_listed = rule.items(self.codes).any(|listed| listed.int() == code);
            rule.get(self.operator) == if is_listed { "In" } else { "NotIn" }
        });
        let under = |policy| restarts_under(container.get(policy), code);
        container.has(self.own) && rule.is_some_and(|rule| rule.get(self.action) == "Restart")
            || under(self.own).or(under(self.of_pod)).unwrap_or(true)
    }
}

fn restarts_under(policy: &str, exit_code: i64) -> Option<bool> {
    match policy {
        "Always" => Some(true),
        "OnFailure" => Some(exit_code != 0),
        "Never" => Some(false),
        _ => None,
    }
}
