//! What a cluster stores, from the two documents of aggregated discovery.

use serde::Deserialize;

use super::Cluster;
use crate::error::Error;

/// `v2` is served since 1.30, and its beta, which has the same shape, since 1.27.
const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                      application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Default)]
pub(crate) struct Discovery {
    /// In order of group and name.
    pub(crate) resources: Vec<Resource>,
    /// Each `apiVersion` whose resources the server cannot tell, since an aggregated server is down.
    pub(crate) unavailable: Vec<String>,
}

pub(crate) struct Resource {
    pub(crate) group: String,
    /// The versions that serve it, the preferred one first.
    pub(crate) versions: Vec<String>,
    pub(crate) plural: String,
    pub(crate) kind: String,
    pub(crate) is_namespaced: bool,
}

impl Resource {
    /// As kubectl and CRDs name it: `pods`, `deployments.apps`.
    pub(crate) fn name(&self) -> String {
        [&*self.plural, &self.group].join(".").trim_end_matches('.').to_owned()
    }
}

pub(super) fn api_version(group: &str, version: &str) -> String {
    [group, version].join("/").trim_start_matches('/').to_owned()
}

impl Cluster {
    pub(crate) fn discover(&self) -> Result<Discovery, Error> {
        let mut discovery = Discovery::default();
        for path in ["/api", "/apis"] {
            let groups: Groups = self.connection.document(path, ACCEPT)?;
            groups.items.into_iter().for_each(|group| discovery.add(group));
        }
        let resources = &mut discovery.resources;
        // The sort is stable, which keeps the order of preference.
        resources.sort_by(|a, b| (&a.group, &a.plural).cmp(&(&b.group, &b.plural)));
        resources.dedup_by(|later, first| {
            let is_same = (&later.group, &later.plural) == (&first.group, &first.plural);
            if is_same {
                first.versions.append(&mut later.versions);
            }
            is_same
        });
        // Two groups serve the same stored Events.
        if resources.iter().any(|resource| resource.name() == "events") {
            resources.retain(|resource| resource.name() != "events.events.k8s.io");
        }
        Ok(discovery)
    }
}

impl Discovery {
    fn add(&mut self, Group { metadata: Named { name: group }, versions }: Group) {
        for Version { version, resources, freshness } in versions {
            if freshness == "Stale" {
                self.unavailable.push(api_version(&group, &version));
                continue;
            }
            // What cannot be watched is computed for each request, as metrics are, and not stored.
            let is_stored = |it: &Served| {
                ["list", "watch"].iter().all(|verb| it.verbs.iter().any(|own| own == verb))
            };
            self.resources.extend(resources.into_iter().filter(is_stored).map(|served| Resource {
                group: group.clone(),
                versions: vec![version.clone()],
                plural: served.resource,
                kind: served.response_kind.unwrap_or_default().kind,
                is_namespaced: served.scope == "Namespaced",
            }));
        }
    }
}

#[derive(Deserialize)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Named,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Served>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Served {
    resource: String,
    response_kind: Option<Kind>,
    scope: String,
    /// Null for an entry that only has subresources.
    #[serde(deserialize_with = "super::page::or_empty")]
    verbs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind {
    kind: String,
}
