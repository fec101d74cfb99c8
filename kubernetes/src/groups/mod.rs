//! The kinds of each API group: their defaults, what the server clears and drops, and their rules.

mod admissionregistration;
mod apiextensions;
mod apiregistration;
mod apiserverinternal;
mod apps;
mod autoscaling;
mod batch;
mod certificates;
mod coordination;
mod core;
mod discovery;
mod events;
mod flowcontrol;
mod lifecycle;
mod networking;
mod node;
mod policy;
mod rbac;
mod resource;
mod scheduling;
mod storage;
mod storagemigration;

use dv_compiler::ir;

use crate::kind::{Group, Kind, StateEdits};

const GROUPS: &[&Group] = &[
    &core::config::GROUP,
    &core::claims::GROUP,
    &core::namespaces::GROUP,
    &core::nodes::GROUP,
    &core::persistent_volumes::GROUP,
    &core::pod::GROUP,
    &core::quotas::GROUP,
    &core::services::GROUP,
    &core::volumes::GROUP,
    &admissionregistration::GROUP,
    &apiextensions::GROUP,
    &apiregistration::GROUP,
    &apiserverinternal::GROUP,
    &apps::GROUP,
    &autoscaling::GROUP,
    &batch::GROUP,
    &certificates::GROUP,
    &coordination::GROUP,
    &discovery::GROUP,
    &events::GROUP,
    &flowcontrol::GROUP,
    &lifecycle::GROUP,
    &networking::GROUP,
    &node::GROUP,
    &policy::GROUP,
    &rbac::GROUP,
    &resource::GROUP,
    &scheduling::GROUP,
    &storage::GROUP,
    &storagemigration::GROUP,
];

/// What is stated about a registered kind, if it fits the registered version.
pub(crate) fn kind(registration: &ir::Kind) -> Option<&'static Kind> {
    let ir::Kind { api_version, kind: name, removed, .. } = registration;
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    let mut kinds = GROUPS.iter().flat_map(|group| group.kinds);
    let kind = kinds.find(|kind| kind.name == name && kind.group == group)?;
    (!removed || kind.former_versions.contains(&version)).then_some(kind)
}

/// The defaults of the type with a full name, such as `k8s.io/api/core/v1.Container`.
pub(crate) fn defaults(type_name: &str) -> Option<StateEdits> {
    let (path, name) = type_name.strip_prefix("k8s.io/")?.rsplit_once(['.'])?;
    let package = path.rsplit(['/']).nth(1)?;
    let is_meant = |key: &str| {
        key.len() == package.len() + 1 + name.len()
            && key.starts_with(package)
            && key.ends_with(name)
    };
    GROUPS
        .iter()
        .flat_map(|group| group.defaults)
        .find(|(key, _)| is_meant(key))
        .map(|(_, state)| *state)
}
