//! StorageVersionMigrations.

use crate::common::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::meta::{CONDITION_REASON, SUBDOMAIN_NAMES, condition};
use crate::kind::{Group, Kind};
use crate::language::{Format, Invalid, Node, Table};

const NAME: &str = "storagemigration.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide(NAME, "StorageVersionMigration", "storageversionmigrations")
        .prepare(|e| e.keep("status"))
        .rules(migration)
        .status(|e| e.status_only(), status)],
    defaults: &[],
};

const RESOURCE_VERSION: Format = Format::new("a number without leading zeros", |text| {
    text.starts_with(|c| c != '0') && text.bytes().all(|byte| byte.is_ascii_digit())
});

const ALPHA_RESOURCE_VERSION: Format =
    Format::new("a number that is not negative", |text| text.parse().is_ok_and(|n: i64| n >= 0));

fn migration(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    if t.version() == "v1alpha1" {
        t.field("spec.resource").rules(|t| {
            t.field("group").immutable();
            t.fields(["version", "resource"], |f| f.immutable().required());
        });
    } else {
        t.field("spec").immutable();
        t.field("spec.resource.resource").required().format(DNS_1035_LABEL);
        t.field("spec.resource.group").optional().format(DNS_SUBDOMAIN);
    }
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
        if t.version() == "v1alpha1" {
            t.field("resourceVersion").optional().format(ALPHA_RESOURCE_VERSION);
            t.field("conditions[]").rules(alpha_condition);
        } else {
            // 1.35 wants one in every write to the status. A stored object may have had none yet.
            let is_checked = t.has("resourceVersion") | !(t.since(36) || t.build.is_stored);
            t.field("resourceVersion").format(RESOURCE_VERSION).when(is_checked);
            t.field("conditions[]").rules(condition);
        }
        t.field("resourceVersion").immutable().when(t.had("resourceVersion"));
        t.field("conditions")
            .refuse(Invalid, "must not have Running beside Succeeded or Failed")
            .when(is("Running") & (is("Succeeded") | is("Failed")) & !t.since(36))
            .refuse(Invalid, "must not have both Succeeded and Failed")
            .when(is("Succeeded") & is("Failed"))
            .refuse(Invalid, "must keep Succeeded or Failed once it is true")
            .when(ends("Succeeded") | ends("Failed"));
    });
}

fn alpha_condition(t: &Table<'_>) {
    t.field("type").unique().format(LABEL_KEY);
    t.field("status").one_of(["True", "False", "Unknown"]);
    t.field("lastUpdateTime").required();
    t.field("reason").required().format(CONDITION_REASON).max_bytes(1024);
    t.field("message").max_bytes(32 << 10);
}
