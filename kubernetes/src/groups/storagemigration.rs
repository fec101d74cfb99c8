//! StorageVersionMigrations.

use crate::common::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::{SUBDOMAIN_NAMES, condition};
use crate::kind::{Group, Kind};
use crate::language::{Edits, Format, Invalid, Node, Table};

const NAME: &str = "storagemigration.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide(NAME, "StorageVersionMigration", "storageversionmigrations")
        .prepare(|e| e.keep("status"))
        .rules(migration)
        .status(|e| e.status_only(), status)],
    defaults: &[],
};

const RESOURCE_VERSION: Format = Format::new("a number without leading zeros", |text| {
    !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
});

fn migration(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").immutable();
    t.field("spec.resource.resource").required().format(DNS_1035_LABEL);
    t.field("spec.resource.group").optional().format(DNS_SUBDOMAIN);
}

fn status(t: &Table<'_>) {
    t.finalizer_names();
    t.field("status").rules(|t| {
        let (type_, status) = (t.text("conditions[].type"), t.text("conditions[].status"));
        let is_in = move |state: &'static str| {
            move |conditions: &Node<'_, '_>| {
                let found = conditions.each().find(|it| it.get(type_) == state);
                found.is_some_and(|it| it.get(status) == "True")
            }
        };
        let is = |state| t.any("conditions", "holds", is_in(state));
        let ends = |state| t.any_old("conditions", "holds", is_in(state)) & !is(state);
        t.field("resourceVersion").format(RESOURCE_VERSION);
        t.field("resourceVersion").immutable().when(t.had("resourceVersion"));
        t.field("conditions[]").rules(condition);
        t.field("conditions")
            .refuse(Invalid, "must not have both Succeeded and Failed")
            .when(is("Succeeded") & is("Failed"))
            .refuse(Invalid, "must keep Succeeded or Failed once it is true")
            .when(ends("Succeeded") | ends("Failed"));
    });
}
