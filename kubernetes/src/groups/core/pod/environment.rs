//! A container's environment variables.

use crate::common::formats::{DATA_KEY, DNS_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::downward;
use crate::groups::core::volumes::sources::PATH_WITHOUT_BACKSTEPS;
use crate::language::{Format, Invalid, Table};

const VARIABLE_NAME: Format = Format::of_bytes("printable ASCII without '='", |name| {
    name.iter().all(|byte| matches!(byte, b' '..=b'~') && *byte != b'=')
});

pub(super) fn rules(t: &Table<'_>) {
    t.field("env[]").rules(|t| {
        t.field("name").required().format(VARIABLE_NAME);
        t.field("valueFrom").forbidden().when(t.has("value")).reported_as(Invalid).rules(source);
    });
    t.field("envFrom[]").rules(|t| {
        let sources = "{configMapRef,secretRef}";
        t.field("prefix").format(VARIABLE_NAME);
        t.fields(["configMapRef.name", "secretRef.name"], |f| {
            f.required().format(SUBDOMAIN_NAMES.prefix)
        });
        t.here()
            .refuse(Invalid, "must have either configMapRef or secretRef in each item")
            .when(!t.has(sources) | t.several(sources))
            .reported_at_list();
    });
}

fn source(t: &Table<'_>) {
    let sources = "{fieldRef,secretKeyRef,configMapKeyRef,resourceFieldRef,fileKeyRef}";
    t.here()
        .refuse(Invalid, "must have exactly one source")
        .when(!t.has(sources) | t.several(sources));
    t.field("fieldRef").rules(downward::variable_field);
    t.field("resourceFieldRef").rules(downward::variable_resource);
    t.fields(["configMapKeyRef", "secretKeyRef"], |f| f.rules(key_of_object));
    t.field("fileKeyRef").rules(|t| {
        t.field("volumeName").required().format(DNS_LABEL);
        t.field("path").required().format(PATH_WITHOUT_BACKSTEPS);
        t.field("key").required().format(VARIABLE_NAME);
    });
}

fn key_of_object(t: &Table<'_>) {
    t.field("name").format(DNS_SUBDOMAIN);
    t.field("key").required().format(DATA_KEY);
}
