//! The labels of Nodes that are deprecated, and that a selector should no longer use.

use crate::language::Row;

const DEPRECATED: [(&str, &str); 8] = [
    ("beta.kubernetes.io/arch", "uses beta.kubernetes.io/arch; use kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "uses beta.kubernetes.io/os; use kubernetes.io/os"),
    ("beta.kubernetes.io/instance-type", "uses a beta label; use node.kubernetes.io/instance-type"),
    (
        "failure-domain.beta.kubernetes.io/region",
        "uses a beta label; use topology.kubernetes.io/region",
    ),
    (
        "failure-domain.beta.kubernetes.io/zone",
        "uses a beta label; use topology.kubernetes.io/zone",
    ),
    (
        "node-role.kubernetes.io/master",
        "uses the role master; use node-role.kubernetes.io/control-plane",
    ),
    ("scheduler.alpha.kubernetes.io/preferAvoidPods", "uses preferAvoidPods; use taints"),
    ("app.kubernetes.io/created-by", "uses the deprecated label app.kubernetes.io/created-by"),
];

impl Row<'_, '_> {
    /// Warns if the value is the key of a deprecated label of Nodes.
    #[track_caller]
    pub(crate) fn current_node_label(self) -> Self {
        self.rule("no deprecated label of Nodes is used", |key| {
            if let Some((_, advice)) =
                DEPRECATED.iter().find(|(it, _)| it.as_bytes() == key.bytes())
            {
                key.invalid(advice);
            }
        })
    }
}
