//! The audit of a live cluster: its CRDs first, then every other resource, as a snapshot's rows.

use ahash::AHashMap;
use dv_compiler::crd::Crd;
use dv_kubernetes::group_of;

use super::{Audit, Run, Sink};
use crate::check::Catalog;
use crate::cluster::{Cluster, Discovery, Failure, Listing, Page, Resource};
use crate::error::Error;
use crate::finding::{Finding, Flagged, Place, Subject};
use crate::snapshot::{Servers, Survey};
use crate::summary::Summary;

const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// The storage version of each CRD, by its name.
type StorageVersions = AHashMap<String, String>;

impl Audit<'_> {
    /// Audits the objects that a cluster serves, resource by resource.
    ///
    /// A resource that cannot be listed counts as one unchecked object, of its list's kind.
    pub fn cluster(&self, cluster: &Cluster, sink: &mut dyn Sink) -> Result<Summary, Error> {
        let catalog = Catalog::new(self, None, None)?;
        sink.progress("Finding resources", 0, None);
        let Discovery { resources, unavailable } = cluster.discover()?;
        let servers = Survey::new(&[], None).finish(&[]);
        let mut pages = Pages { run: Run::new(&catalog, sink), servers: &servers, done: 0 };
        for api_version in unavailable {
            let reason = format!("the server of {api_version} is not available");
            let place = Place::Key { key: format!("/apis/{api_version}"), revision: 0 };
            let subject = Subject {
                place,
                api_version,
                kind: "APIResourceList".into(),
                ..Subject::default()
            };
            pages.unchecked(subject, Finding::unchecked(reason, None))?;
        }

        let (crds, others): (Vec<_>, Vec<_>) = resources.iter().partition(|it| it.name() == CRDS);
        let crds: Vec<_> = crds.iter().map(|it| Listing::new(it, &it.versions[0], true)).collect();
        let mut storage = StorageVersions::new();
        cluster.list(&crds, |listing, page| {
            let Ok(page) = page else {
                let is_wanted = self.options.namespaces.is_empty() && selects(&catalog, listing);
                return if is_wanted { pages.check(listing, page) } else { Ok(()) };
            };
            let rows = page.rows();
            catalog.crds.learn_rows(&rows, &servers);
            storage.extend(rows.iter().filter_map(|row| storage_version(row.value)));
            pages.check(listing, Ok(page))
        })?;

        let listings = others.into_iter().flat_map(|resource| self.listings(resource, &storage));
        let listings: Vec<_> = listings.filter(|listing| selects(&catalog, listing)).collect();
        cluster.list(&listings, |listing, page| pages.check(listing, page))?;
        let summary = Summary {
            snapshot: Some(cluster.server().to_owned()),
            cluster: Some(cluster.release().to_owned()),
            ..Summary::default()
        };
        Ok(pages.run.finish(self, summary))
    }

    /// One listing for the whole cluster, or one for each selected namespace, which a Role allows.
    fn listings<'r>(
        &'r self,
        resource: &'r Resource,
        storage: &StorageVersions,
    ) -> Vec<Listing<'r>> {
        let stored = storage.get(&resource.name());
        let mut kinds = self.rules.kinds().iter();
        let is_built_in =
            stored.is_none() && kinds.any(|it| group_of(&it.api_version) == resource.group);
        // In its storage version a custom resource needs no conversion webhook, as a rule.
        let version =
            stored.filter(|it| resource.versions.contains(it)).unwrap_or(&resource.versions[0]);
        let listing =
            |namespace| Listing { namespace, ..Listing::new(resource, version, is_built_in) };
        let mut namespaces: Vec<_> = self.options.namespaces.iter().map(|it| Some(&**it)).collect();
        namespaces.sort_unstable();
        namespaces.dedup();
        match (namespaces.is_empty(), resource.is_namespaced) {
            (true, _) => vec![listing(None)],
            (false, true) => namespaces.into_iter().map(listing).collect(),
            (false, false) => Vec::new(),
        }
    }
}

fn selects(catalog: &Catalog<'_>, listing: &Listing<'_>) -> bool {
    catalog.selects_type(&listing.api_version, &listing.resource.kind, listing.is_protobuf)
}

fn storage_version(crd: &[u8]) -> Option<(String, String)> {
    let crd = Crd::from_json(crd).ok()?;
    let version = crd.versions.iter().find(|version| version.storage)?;
    Some((crd.name.clone(), version.name.clone()))
}

/// Checks pages as they come.
struct Pages<'a> {
    run: Run<'a>,
    servers: &'a Servers<'a>,
    done: u64,
}

impl Pages<'_> {
    fn check(&mut self, listing: &Listing<'_>, page: Result<Page, Failure>) -> Result<(), Error> {
        let rows = match &page {
            Ok(page) => page.rows(),
            Err(failure) => {
                let reason = format!("{} cannot be listed: {failure}", listing.resource.name());
                let subject = Subject {
                    place: Place::Key {
                        key: listing.folder.clone() + listing.namespace.unwrap_or_default(),
                        revision: 0,
                    },
                    api_version: listing.api_version.clone(),
                    kind: format!("{}List", listing.resource.kind),
                    namespace: listing.namespace.unwrap_or_default().to_owned(),
                    ..Subject::default()
                };
                return self.unchecked(subject, Finding::unchecked(reason, failure.remedy()));
            }
        };
        self.run.sink.progress("Checking objects", self.done, None);
        self.done += rows.len() as u64;
        self.run.wave(rows.len(), |checker, at| checker.row(&rows[at], self.servers, None))
    }

    fn unchecked(&mut self, subject: Subject, finding: Finding) -> Result<(), Error> {
        let flagged = Flagged { subject, findings: vec![finding] };
        self.run.wave(1, |checker, _| Ok(checker.unlisted(flagged.clone())))
    }
}
