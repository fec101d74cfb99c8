//! The requests and limits of containers, and of a Pod as a whole.

use super::in_containers;
use super::totals::{Totals, is_pod_level};
use crate::common::formats::DNS_LABEL;
use crate::groups::core::resource_names::{
    CONTAINER_RESOURCE_NAME, RESOURCE_NAME, can_overcommit, is_huge_pages,
};
use crate::language::{
    Cond, Duplicate, Forbidden, Handle, Node, NotFound, NotSupported, Required, Row, Scope, Size,
    Table, UNIT, Value,
};

/// Whether the resource takes only a limit, as some do from 1.38.
pub(super) fn is_limit_only(name: &str) -> bool {
    matches!(name, "swap" | "pids")
}

fn is_cpu_or_memory(key: Value<'_>) -> bool {
    matches!(key, Value::Str(b"cpu" | b"memory"))
}

pub(super) fn of_container(t: &Table<'_>, spec: Scope<'_>) {
    requirements(t, spec, &|entry| container_resource(entry, spec));
}

fn container_resource<'t, 'b>(entry: Row<'t, 'b>, spec: Scope<'_>) -> Row<'t, 'b> {
    let may_swap = may_swap(spec);
    entry.holds("is no resource that a container can have", move |it| {
        CONTAINER_RESOURCE_NAME.admits(it.key()) || it.has_key("swap") && may_swap.holds(it)
    })
}

fn may_swap(spec: Scope<'_>) -> Cond {
    if !spec.since(38) {
        return false.into();
    }
    let had = |path| spec.any_old(path, "is swap", |limit| limit.has_key("swap"));
    had("resources.limits[]")
        | had(in_containers!("resources.limits[]"))
        | spec.enabled("WorkloadControlledSwap")
}

/// A `ResourceRequirements`. `name` states the cells that check an entry's key.
fn requirements<'b>(
    t: &Table<'b>,
    spec: Scope<'_>,
    name: &dyn for<'t> Fn(Row<'t, 'b>) -> Row<'t, 'b>,
) {
    let (limits, requests, has_limit_only) =
        (t.handle("limits"), t.handle("requests"), t.since(38));
    let is_requestable = move |it: &Node<'_, '_>| !(has_limit_only && is_limit_only(it.key()));
    t.fields(["limits[]", "requests[]"], |f| f.min(0));
    t.field("requests")
        .optional()
        .only_if(t.has("limits"))
        .each()
        .holds("must not be above their limits", move |it| {
            limit_of(it, limits).is_none_or(|limit| it.size() <= limit) || !is_requestable(it)
        })
        .reported_at_list();
    distinct_claims(t);

    // Few containers name anything else, and the rest of the rules do not concern those two.
    let names_others = t.test("there is more than cpu and memory", move |it| {
        [limits, requests]
            .iter()
            .any(|&list| it.get(list).entries().iter().any(|it| !is_cpu_or_memory(it.key)))
    });
    t.when(names_others, |t| {
        t.field("limits[]").with(name);
        t.field("requests[]")
            .with(name)
            .then()
            .holds("can only be a limit", is_requestable)
            .reported_as(Forbidden);
        t.field("limits[]").resource_amount().with(|row| whole_pages(row, spec));
        t.field("requests[]").resource_amount().with(|row| whole_pages(row, spec));
        t.field("requests[]")
            .holds("must be set for each resource that cannot be overcommitted", move |it| {
                can_overcommit(it.key()) || limit_of(it, limits).is_some()
            })
            .reported_as(Required)
            .reported_at("limits")
            .holds("must equal their limits where they cannot be overcommitted", move |it| {
                can_overcommit(it.key())
                    || limit_of(it, limits).is_none_or(|limit| it.size() >= limit)
            })
            .reported_at_list();
        t.here()
            .holds("must have cpu or memory beside huge pages", move |it| {
                has_company(it.items(limits).chain(it.items(requests)))
            })
            .reported_as(Forbidden);
    });
}

/// The limit in a list for the resource of an entry.
fn limit_of(entry: &Node<'_, '_>, limits: Handle) -> Option<Size> {
    let limit = entry.get(limits).get(entry.key_value())?;
    Some(entry.cx.reader.size(limit))
}

/// Whether huge pages, if they are among the entries, come with cpu or memory.
pub(crate) fn has_company<'p, 'a: 'p>(
    mut entries: impl Iterator<Item = Node<'p, 'a>> + Clone,
) -> bool {
    !entries.clone().any(|it| is_huge_pages(it.key()))
        || entries.any(|it| matches!(it.key(), "cpu" | "memory"))
}

#[track_caller]
fn whole_pages<'t, 'b>(entry: Row<'t, 'b>, spec: Scope<'_>) -> Row<'t, 'b> {
    let is_whole = in_whole_pages(spec);
    let had = |path| spec.any_old(path, "splits a page", move |entry| !is_whole(entry));
    let had_split_page = had(in_containers!("resources.{limits,requests}[]"))
        | had("overhead[]")
        | had("resources.{limits,requests}[]") & spec.since(38);
    entry.holds("must be a multiple of a valid page size", is_whole).unless(had_split_page)
}

/// The test of an entry that, if it is for huge pages, it is a multiple of a valid page size.
pub(crate) fn in_whole_pages(scope: Scope<'_>) -> impl Fn(&Node<'_, '_>) -> bool + Copy + use<> {
    let must_fit = scope.since(38);
    move |entry| {
        let Some(size) = entry.key().strip_prefix("hugepages-") else { return true };
        // A size that is no quantity reads as 0.
        let size = entry.holding(Value::Quantity(size.as_bytes()));
        size.nanos() > 0
            && size.wrapped_millis() % 1000 == 0
            && entry.wrapped_units().checked_rem(size.wrapped_units()) == Some(0)
            && (!must_fit || i64::try_from(entry.nanos() / UNIT).is_ok())
    }
}

/// A claim is used whole, or request by request.
fn distinct_claims(t: &Table<'_>) {
    const OVERLAP: &str = "must not overlap an earlier one";
    let (name, request) = (t.text("claims[].name"), t.text("claims[].request"));
    t.field("claims").optional().rule("no claim or request is used twice", move |claims| {
        // The server joins a name and a request with a slash, which a malformed name can hold too.
        let (mut uses, mut divided) = (claims.new_set(), claims.new_set());
        for claim in claims.each().filter(|claim| claim.has(name)) {
            let (name, part) = (claim.get(name), claim.opt(request));
            if uses.contains(name) {
                claim.report(Duplicate, OVERLAP);
                continue;
            }
            if part.is_some_and(|part| !DNS_LABEL.admits(part)) {
                claim.at(request).invalid("must be the name of a request");
            }
            let join =
                |part| bumpalo::format!(in claim.arena(), "{}/{}", name, part).into_bump_str();
            let whole = part.map_or(name, join);
            if !uses.insert(whole) || part.is_none() && divided.contains(name) {
                claim.report(Duplicate, OVERLAP);
            }
            divided.extend(whole.split_once('/').map(|(name, _)| name));
        }
    });
}

pub(super) fn of_pod(t: &Table<'_>) {
    let spec = **t;
    t.field("overhead")
        .optional()
        .holds("must have cpu or memory beside huge pages", |list| has_company(list.each()))
        .reported_as(Forbidden)
        .each()
        .with(|entry| container_resource(entry, spec))
        .holds("cannot be overhead", |it| !is_limit_only(it.key()))
        .when(may_swap(spec))
        .reported_as(Forbidden)
        .resource_amount()
        .with(|entry| whole_pages(entry, spec));
    t.when(t.has("resources") & t.enabled("PodLevelResources"), |t| {
        t.field("resources").forbidden().when(t.is("os.name", "windows"));
        t.then();
        pod_level(t);
        known_claims(t, "resources.claims[]");
    });
    known_claims(t, in_containers!("resources.claims[]"));
}

/// The `resources` of a `PodSpec`, and how they bound those of its containers.
pub(super) fn pod_level(t: &Table<'_>) {
    let spec = **t;
    t.field("resources").rules(|t| {
        t.field("claims").absent();
        requirements(t, spec, &|entry| pod_resource(entry, spec));
        t.when(t.since(38), process_limit);
    });

    let (totals, requests, limits) =
        (Totals::new(t), t.handle("resources.requests"), t.handle("resources.limits"));
    t.rule("a Pod has as much as its containers have together", move |spec| {
        let (requested, allowed) = (totals.requests(spec), totals.limits(spec));
        for request in spec.items(requests).filter(|it| requested.get(it.key()) > Some(&it.size()))
        {
            request.invalid("must be at least what the containers request together");
        }
        for limit in spec.items(limits).filter(|it| is_huge_pages(it.key())) {
            if allowed.get(limit.key()) > Some(&limit.size()) {
                limit.invalid("must be at least the limits of the containers together");
            }
        }
    });
    let is_within =
        move |it: &Node<'_, '_>| limit_of(it, limits).is_none_or(|limit| it.size() <= limit);
    t.field("containers[].resources.limits[]")
        .holds("must not be above the Pod's limit", is_within);
    if t.since(38) {
        let path = "initContainers[].resources.limits[]";
        let is_excused = t.any_old(path, "is above the Pod's limit", move |it| !is_within(it))
            | !t.enabled("PodLevelResourcesFixInitContainerLimits");
        t.field(path).holds("must not be above the Pod's limit", move |it| {
            is_within(it) || !is_limit_only(it.key()) && is_excused.holds(it)
        });
    }
}

fn pod_resource<'t, 'b>(entry: Row<'t, 'b>, spec: Scope<'_>) -> Row<'t, 'b> {
    let (may_swap, has_pids) = (may_swap(spec), spec.since(38));
    let is_newer = move |it: &Node<'_, '_>| match it.key() {
        "swap" => may_swap.holds(it),
        name => name == "pids" && has_pids,
    };
    entry.rule("is cpu, memory or huge pages", move |it| match it.key() {
        _ if is_newer(it) => {}
        name if !RESOURCE_NAME.admits(name) => it.invalid("is no name of a resource"),
        name if !is_pod_level(name) => it.report(NotSupported, "cannot be set for a whole Pod"),
        _ => {}
    })
}

fn process_limit(t: &Table<'_>) {
    let is_allowed =
        t.any_old("limits[]", "is pids", |it| it.has_key("pids")) | t.enabled("PerPodPIDLimit");
    t.field("limits[]")
        .holds("needs the feature gate PerPodPIDLimit", |it| !it.has_key("pids"))
        .unless(is_allowed)
        .reported_as(Forbidden)
        .then()
        .holds("must be from 128 to 16384", |it| {
            !it.has_key("pids") || (127 * UNIT + 1..=16384 * UNIT).contains(&it.nanos())
        });
}

fn known_claims(t: &Table<'_>, path: &'static str) {
    let (uses, used) = (t.select(path), t.bytes("containers[].resources.claims[].name"));
    let names = t.select("resourceClaims[].name");
    t.here().only_if(t.has(path)).rule("a claim is one of the Pod's resourceClaims", move |spec| {
        let mut known = spec.new_set();
        names.for_each(spec, |name| _ = known.insert(name.bytes()));
        uses.for_each(spec, |claim| match claim.opt(used) {
            None => claim.required("must have a name"),
            Some(name) if !known.contains(name) => {
                claim.report(NotFound, "must name one of the Pod's resourceClaims")
            }
            Some(_) => {}
        });
    });
}
