//! LimitRanges and ResourceQuotas.

use super::resource_names::{
    CONTAINER_RESOURCE_NAME, RESOURCE_NAME, can_overcommit, is_quota_resource, is_whole_enough,
};
use crate::common::formats::LABEL_KEY;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{
    Edits, Forbidden, Format, Handle, Invalid, Node, Required, Row, Size, Table, UNIT,
};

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
    let (min, max, default) = (t.handle("min"), t.handle("max"), t.handle("default"));
    t.field("type").format(LIMIT_TYPE).unique();
    t.fields(["max[]", "min[]", "maxLimitRequestRatio[]"], |f| limited_resource(f, t));
    t.field("min[]").holds("must not be above max", compared(max, Size::le));
    t.field("maxLimitRequestRatio[]")
        .min(1)
        .holds("must not be above max divided by min", reachable_ratio(t));
    t.here()
        .only_if(t.is("type", "PersistentVolumeClaim"))
        .holds("must have a min or a max of storage for claims", move |limit| {
            [min, max].iter().any(|&list| limit.at(list).entry("storage").is_set())
        })
        .reported_as(Required);

    t.fields(["default", "defaultRequest"], |f| f.forbidden().when(t.is("type", "Pod")));
    t.stop_if(t.is("type", "Pod"));
    t.fields(["default[]", "defaultRequest[]"], |f| limited_resource(f, t));
    t.fields(["default[]", "defaultRequest[]"], |f| {
        f.holds("must not be below min", compared(min, Size::ge))
            .holds("must not be above max", compared(max, Size::le))
    });
    t.field("defaultRequest[]")
        .holds("must not be above default", compared(default, Size::le))
        .then()
        .holds("must equal default, since this resource cannot be overcommitted", move |it| {
            can_overcommit(it.key()) || compared(default, Size::eq)(it)
        });
}

/// The entry is for a resource that this type of limit can have.
#[track_caller]
fn limited_resource<'t, 'b>(row: Row<'t, 'b>, limit: &Table<'b>) -> Row<'t, 'b> {
    row.holds("is only for the limits of a Pod", |it| !matches!(it.key(), "swap" | "pids"))
        .reported_as(Forbidden)
        .when(limit.since(38))
        .then()
        .resource_name(RESOURCE_NAME)
        .then()
        .resource_name(CONTAINER_RESOURCE_NAME)
        .when(limit.is_one_of("type", ["Pod", "Container"]))
}

/// Compares an entry with what another list has for its resource. It passes if that has nothing.
fn compared(list: Handle, is_fine: fn(&Size, &Size) -> bool) -> impl Fn(&Node<'_, '_>) -> bool {
    move |entry| {
        let other = entry.at(list).entry(entry.key());
        !other.is_set() || is_fine(&entry.size(), &other.size())
    }
}

/// The server divides floats, which it makes from thousandths where those fit in 64 bits.
fn reachable_ratio(limit: &Table<'_>) -> impl Fn(&Node<'_, '_>) -> bool + use<> {
    let (bounds, saturates) = ([limit.handle("min"), limit.handle("max")], limit.since(38));
    let units = move |it: &Node<'_, '_>| match it.nanos() / UNIT {
        huge if saturates && huge > i64::MAX.into() => i64::MAX,
        huge if saturates && huge < i64::MIN.into() => i64::MIN,
        _ => it.wrapped_units(),
    };
    move |ratio| {
        let [min, max] = bounds.map(|list| ratio.at(list).entry(ratio.key()));
        let all = [ratio, &min, &max];
        let (scale, [ratio, least, most]) = match all.iter().all(|it| units(it) < i64::MAX / 1000) {
            true => (1000.0, all.map(|it| it.wrapped_millis() as f64)),
            false => (1.0, all.map(|it| units(it) as f64)),
        };
        !(min.is_set() && max.is_set() && ratio / scale > most / least)
    }
}

/// A list of amounts. Since 1.38, an update may keep one that is in an old `stored` list.
#[track_caller]
fn allowances<const N: usize>(t: &Table<'_>, entries: &'static str, stored: [&'static str; N]) {
    let row = t.field(entries).resource_name(QUOTA_RESOURCE_NAME);
    if !t.since(38) || t.is_create() {
        return drop(row.resource_amount());
    }
    let stored = stored.map(|list| t.handle(list));
    row.holds("must not be negative, nor a fraction of what is counted", move |it| {
        let is_stored = |&list| {
            let old = it.at(list).entry(it.key()).old();
            old.is_set() && old.size() == it.size()
        };
        it.nanos() >= 0 && is_whole_enough(it.key(), it.nanos()) || stored.iter().any(is_stored)
    });
}

fn quota(t: &Table<'_>) {
    if t.is_create() {
        t.metadata(SUBDOMAIN_NAMES)
    } else {
        t.finalizer_names()
    }
    t.field("spec").rules(|t| {
        allowances(t, "hard[]", ["hard"]);
        t.field("scopes[]").one_of(scopes()).reported_as(Invalid).reported_at_list();
        t.field("scopes").with(|row| coherent_scopes(row, t, "scopes[]"));
        t.field("scopes").only_if(t.changed("scopes")).holds("must not change", |scopes| {
            let [mut new, mut old] = [scopes.new_set(), scopes.new_set()];
            new.extend(scopes.each().map(|scope| scope.text()));
            old.extend(scopes.old().each().map(|scope| scope.text()));
            new.len() == old.len() && scopes.each().all(|scope| old.contains(scope.text()))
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
    allowances(t, "status.hard[]", ["status.hard", "spec.hard"]);
    allowances(t, "status.used[]", ["status.used"]);
}
