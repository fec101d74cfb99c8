//! StorageVersions, in which API servers publish how they encode each resource.

use crate::common::api_names::API_VERSION;
use crate::common::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::meta::Names;
use crate::kind::{Group, Kind};
use crate::language::{Format, Invalid, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide("internal.apiserver.k8s.io", "StorageVersion", "storageversions")
        .prepare(|e| e.keep("status"))
        .rules(storage_version)
        .status(|e| e.status_only(), |t| _ = t.field("status").rules(status))],
    defaults: &[],
};

const NAME: Format = Format::new("a group, '.' and a resource, such as 'apps.deployments'", |it| {
    it.rsplit_once('.').is_some_and(|(group, resource)| {
        DNS_SUBDOMAIN.admits(group) && DNS_1035_LABEL.admits(resource)
    })
});

fn storage_version(t: &Table<'_>) {
    if t.is_create() {
        t.metadata(Names { name: NAME, prefix: NAME, fit_in_paths: false });
    }
}

fn status(t: &Table<'_>) {
    let (servers, encoding) =
        (t.handle("storageVersions"), t.text("storageVersions[].encodingVersion"));
    t.field("storageVersions[]").rules(server);
    t.field("commonEncodingVersion").rule(
        "must be the one that all servers share",
        move |common| {
            let mut versions = common.items(servers).map(|server| server.get(encoding));
            let shared = versions.next().filter(|first| versions.all(|other| other == *first));
            if shared != common.is_set().then(|| common.text()) {
                common.invalid(
                    "must be the encodingVersion of all servers, or unset if they share none",
                );
            }
        },
    );
    t.field("conditions[]").rules(|t| {
        t.field("type").format(LABEL_KEY).unique().reported_as(Invalid);
        t.field("status").format(LABEL_KEY);
        t.fields(["reason", "message"], |f| f.required());
    });
}

fn server(t: &Table<'_>) {
    let (encoding, decodable) = (t.text("encodingVersion"), t.handle("decodableVersions"));
    t.field("apiServerID").unique().format(DNS_SUBDOMAIN);
    t.fields(["encodingVersion", "decodableVersions[]", "servedVersions[]"], |f| {
        f.format(API_VERSION)
    });
    t.field("decodableVersions").holds("must include the encodingVersion", move |versions| {
        versions.each().any(|it| it.text() == versions.get(encoding))
    });
    t.field("servedVersions").optional().rule("must all be decodable", move |served| {
        let mut known = served.new_set();
        known.extend(served.items(decodable).map(|it| it.bytes()));
        for version in served.each().filter(|it| !known.contains(it.bytes())) {
            version.invalid("must be among the decodableVersions");
        }
    });
}
