//! LimitRanges and ResourceQuotas.

use super::resource_names::{
    CONTAINER_RESOURCE_NAME, RESOURCE_NAME, can_overcommit, is_quota_resource,
};
use crate::common::formats::LABEL_KEY;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Format, Handle, Invalid, Node, Required, Row, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced("", "LimitRange", "limitranges").prepare(name_range).rules(limit_range),
        Kind::namespaced("", "ResourceQuota", "resourcequotas")
            .prepare(|e| e.keep("status"))
            .rules(quota)
            .status(|e| e.keep("spec"), quota_status),
    ],
    defaults: &[
        ("core.LimitRangeItem", limit_defaults),
        ("core.ResourceQuota", |e| e.round_up("{spec,status}.{hard,used}")),
    ],
};

const LIMIT_TYPE: Format =
    Format::new("Pod, Container, PersistentVolumeClaim or a name with a domain", |name| {
        matches!(name, "Pod" | "Container" | "PersistentVolumeClaim")
            || name.contains('/') && LABEL_KEY.admits(name)
    });

const QUOTA_RESOURCE_NAME: Format = Format::new(RESOURCE_NAME.noun, |name| {
    (name.contains('/') || is_quota_resource(name)) && LABEL_KEY.admits(name)
});

/// The scopes that take no values.
const PLAIN_SCOPES: [&str; 5] =
    ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];

/// The server gives a LimitRange without a name a UUID for one.
fn name_range(e: &Edits<'_>) {
    e.when(e.is_create(), |e| e.default("metadata.name", "00000000-0000-0000-0000-000000000000"));
}

fn limit_defaults(e: &Edits<'_>) {
    e.round_up("{max,min,default,defaultRequest,maxLimitRequestRatio}");
    e.when(e.is("type", "Container"), |e| {
        for (list, source) in
            [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")]
        {
            let (list, source) = (e.handle(list), e.handle(source));
            e.edit(move |limit| {
                let (given, entries) = (limit.get(list), limit.get(source).entries().iter());
                let missing = entries.filter(|it| given.get(it.key).is_none());
                limit.put(list, missing.map(|it| (it.key.as_str().unwrap_or_default(), it.value)));
            });
        }
    });
}

fn limit_range(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec.limits[]").rules(limit);
}

fn limit(t: &Table<'_>) {
    let (min, max) = (t.handle("min"), t.handle("max"));
    let is_for_containers = t.is_one_of("type", ["Pod", "Container"]);
    let names = |lists: &[&'static str], t: &Table<'_>| {
        t.fields(lists.iter().copied(), |f| {
            f.resource_name(RESOURCE_NAME)
                .then()
                .resource_name(CONTAINER_RESOURCE_NAME)
                .when(&is_for_containers)
        });
    };
    t.field("type").format(LIMIT_TYPE).unique();
    names(&["max[]", "min[]", "maxLimitRequestRatio[]"], t);
    t.field("min[]").holds("must not be above max", move |it| {
        amount(it, max).is_none_or(|max| it.nanos() <= max)
    });
    ratios(t);

    t.here()
        .only_if(t.is("type", "PersistentVolumeClaim"))
        .holds("must have a min or a max of storage for claims", move |limit| {
            [min, max].iter().any(|&list| limit.at(list).entry("storage").is_set())
        })
        .reported_as(Required);

    t.fields(["default", "defaultRequest"], |f| f.forbidden().when(t.is("type", "Pod")));
    t.stop_if(t.is("type", "Pod"));
    names(&["default[]", "defaultRequest[]"], t);
    let default = t.handle("default");
    for list in ["default[]", "defaultRequest[]"] {
        t.field(list)
            .holds("must not be below min", move |it| {
                amount(it, min).is_none_or(|min| it.nanos() >= min)
            })
            .holds("must not be above max", move |it| {
                amount(it, max).is_none_or(|max| it.nanos() <= max)
            });
    }
    t.field("defaultRequest[]")
        .holds("must not be above default", move |it| {
            amount(it, default).is_none_or(|default| it.nanos() <= default)
        })
        .then()
        .holds("must equal default, since this resource cannot be overcommitted", move |it| {
            can_overcommit(it.key())
                || amount(it, default).is_none_or(|default| it.nanos() == default)
        });
}

/// What another list of the same limit has for this entry's resource.
fn amount(entry: &Node<'_, '_>, list: Handle) -> Option<i128> {
    let other = entry.at(list).entry(entry.key());
    other.is_set().then(|| other.nanos())
}

fn ratios(t: &Table<'_>) {
    let (min, max) = (t.handle("min"), t.handle("max"));
    t.field("maxLimitRequestRatio[]").min(1).holds(
        "must not be above max divided by min",
        move |it| {
            let [min, max] = [min, max].map(|list| it.at(list).entry(it.key()));
            // The server divides floats, which it makes from thousandths where those fit.
            let all = [*it, min, max];
            let [ratio, least, most] =
                match all.iter().all(|it| it.wrapped_units() < i64::MAX / 1000) {
                    true => [
                        it.wrapped_millis() as f64 / 1000.0,
                        min.wrapped_millis() as f64,
                        max.wrapped_millis() as f64,
                    ],
                    false => all.map(|it| it.wrapped_units() as f64),
                };
            !(min.is_set() && max.is_set() && ratio > most / least)
        },
    );
}

#[track_caller]
fn allowance<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.resource_name(QUOTA_RESOURCE_NAME).resource_amount()
}

fn quota(t: &Table<'_>) {
    if t.is_create() {
        t.metadata(SUBDOMAIN_NAMES)
    } else {
        t.finalizer_names()
    }
    t.field("spec").rules(|t| {
        t.field("hard[]").with(allowance);
        t.field("scopes[]").one_of(scopes()).reported_as(Invalid).reported_at_list();
        t.field("scopes").with(|row| coherent_scopes(row, t, "scopes[]"));
        t.field("scopes").only_if(t.changed("scopes")).holds("must not change", |scopes| {
            let [mut new, mut old] = [scopes.new_set(), scopes.new_set()];
            new.extend(scopes.each().map(|scope| scope.text()));
            old.extend(scopes.old().each().map(|scope| scope.text()));
            new == old
        });
        t.field("scopeSelector.matchExpressions")
            .with(|row| coherent_scopes(row, t, "scopeSelector.matchExpressions[].scopeName"))
            .each()
            .rules(scope_requirement);
    });
}

fn scopes() -> impl Iterator<Item = &'static str> {
    PLAIN_SCOPES.into_iter().chain(["PriorityClass", "VolumeAttributesClass"])
}

/// The scopes that `path` selects from the spec agree with each other, and with its resources.
fn coherent_scopes<'t, 'b>(row: Row<'t, 'b>, spec: &Table<'b>, path: &'static str) -> Row<'t, 'b> {
    let has = |scope| spec.is(path, scope);
    let (named, hard) =
        (scopes().map(|scope| (scope, has(scope))).collect::<Vec<_>>(), spec.handle("hard"));
    row.optional()
        .refuse(Invalid, "must not have a scope and its opposite")
        .when(has("BestEffort") & has("NotBestEffort") | has("Terminating") & has("NotTerminating"))
        .holds("must have only scopes that apply to every resource in hard", move |it| {
            let mut present = named.iter().filter(|(_, is_named)| is_named.holds(it));
            present.all(|(scope, _)| it.items(hard).all(|limit| applies(scope, limit.key())))
        })
}

fn applies(scope: &str, resource: &str) -> bool {
    let unprefixed = ["requests.", "limits."].iter().find_map(|it| resource.strip_prefix(it));
    !is_quota_resource(resource)
        || match scope {
            "BestEffort" => resource == "pods",
            "VolumeAttributesClass" => {
                matches!(resource, "persistentvolumeclaims" | "requests.storage")
            }
            _ => resource == "pods" || matches!(unprefixed.unwrap_or(resource), "cpu" | "memory"),
        }
}

fn scope_requirement(t: &Table<'_>) {
    t.field("scopeName").one_of(scopes()).reported_as(Invalid);
    t.field("operator").one_of(["In", "NotIn", "Exists", "DoesNotExist"]).reported_as(Invalid);
    t.field("operator")
        .one_of(["Exists"])
        .reported_as(Invalid)
        .when(t.is_one_of("scopeName", PLAIN_SCOPES));
    t.field("values").required().when(t.is_one_of("operator", ["In", "NotIn"]));
    t.field("values")
        .forbidden()
        .when(t.is_one_of("operator", ["Exists", "DoesNotExist"]))
        .reported_as(Invalid);
}

fn quota_status(t: &Table<'_>) {
    t.finalizer_names();
    t.fields(["status.hard[]", "status.used[]"], allowance);
}
