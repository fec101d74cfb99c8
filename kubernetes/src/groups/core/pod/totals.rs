//! What a Pod's containers need together, and the Pod's own amounts that follow from that.

use crate::groups::core::resource_names::is_huge_pages;
use crate::language::{Draft, Edits, Handle, Map, Node, Scope, Size, Text, Value};

type Amounts<'a> = Map<'a, &'a str, Size>;

/// Whether a Pod as a whole can request the resource.
pub(super) fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

/// Adds up the containers of a `PodSpec`.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    containers: Handle,
    init_containers: Handle,
    restart_policy: Handle<Text>,
    requests: Handle,
    limits: Handle,
}

impl Totals {
    pub(super) fn new(spec: &Scope<'_>) -> Self {
        Self {
            containers: spec.handle("containers"),
            init_containers: spec.handle("initContainers"),
            restart_policy: spec.text("containers[].restartPolicy"),
            requests: spec.handle("containers[].resources.requests"),
            limits: spec.handle("containers[].resources.limits"),
        }
    }

    pub(super) fn requests<'a>(&self, spec: &Node<'_, 'a>) -> Amounts<'a> {
        self.peak(spec, self.requests)
    }

    pub(super) fn limits<'a>(&self, spec: &Node<'_, 'a>) -> Amounts<'a> {
        self.peak(spec, self.limits)
    }

    /// The most that is in use at once. A sidecar keeps running beside all that starts after it.
    fn peak<'a>(&self, spec: &Node<'_, 'a>, list: Handle) -> Amounts<'a> {
        let (mut running, mut peak): (Amounts<'a>, Amounts<'a>) = (spec.new_map(), spec.new_map());
        let mut raise = |name, amount: Size| {
            let highest = peak.or_insert_with(name, || amount);
            *highest = amount.max(*highest);
        };
        let with = |running: &Amounts<'a>, entry: &Node<'_, 'a>| {
            running.get(entry.key()).map_or(entry.size(), |&it| spec.cx.sum(it, entry.size()))
        };
        for container in spec.items(self.init_containers) {
            for entry in container.items(list) {
                let amount = with(&running, &entry);
                raise(entry.key(), amount);
                if container.get(self.restart_policy) == "Always" {
                    running.insert(entry.key(), amount);
                }
            }
        }
        for container in spec.items(self.containers) {
            for entry in container.items(list) {
                running.insert(entry.key(), with(&running, &entry));
            }
        }
        running.iter().for_each(|&(name, amount)| raise(name, amount));
        peak
    }
}

/// Fills in a Pod's own `resources` where its containers imply an amount.
pub(super) fn complete(e: &Edits<'_>) {
    let (totals, requests, limits) =
        (Totals::new(e), e.handle("resources.requests"), e.handle("resources.limits"));
    let is_thorough = e.enabled("PodLevelResourcesFixDefaulting");
    let ephemeral = e.handle("ephemeralContainers");
    let is_used = match e.since(38) {
        true => {
            e.any("resources.{requests,limits}[]", "can be shared", |it| is_pod_level(it.key()))
        }
        false => e.has("resources.{requests,limits}"),
    };
    e.when(is_used & e.enabled("PodLevelResources"), |e| {
        e.edit(move |spec| {
            let (requested, allowed) = (totals.requests(spec), totals.limits(spec));
            let given = **spec;
            let pages = allowed
                .iter()
                .filter(|(name, _)| is_huge_pages(name) && given.lookup(requests, name).is_none());
            add_missing(spec, limits, pages.map(|(name, amount)| (*name, *amount)));
            if !is_thorough && !spec.has(limits) {
                return;
            }

            let shared = ["cpu", "memory"].into_iter();
            add_missing(
                spec,
                requests,
                shared.filter_map(|name| Some((name, *requested.get(name)?))),
            );
            let so_far = **spec;
            let limited = so_far.items(limits).filter(|limit| is_pod_level(limit.key()));
            add_missing(spec, requests, limited.map(|limit| (limit.key(), limit.size())));

            // A limit follows only if every container has one.
            let so_far = **spec;
            let bounded = so_far.items(requests).filter_map(|request| {
                let mut all =
                    given.items(totals.containers).chain(given.items(totals.init_containers));
                let (name, total) = (request.key(), allowed.get(request.key())?);
                (is_pod_level(name) && all.all(|it| it.lookup(totals.limits, name).is_some()))
                    .then(|| (name, request.size().max(*total)))
            });
            if is_thorough && !spec.has(ephemeral) {
                add_missing(spec, limits, bounded);
            }
        });
    });
}

fn add_missing<'a>(
    spec: &mut Draft<'_, 'a>,
    list: Handle,
    amounts: impl Iterator<Item = (&'a str, Size)>,
) {
    let given = **spec;
    let missing = amounts.filter(|(name, _)| given.lookup(list, name).is_none());
    let mut entries = missing
        .map(|(name, size)| {
            let text = bumpalo::format!(in given.arena(), "{}", size).into_bump_str();
            (name.as_bytes(), Value::Quantity(text.as_bytes()))
        })
        .peekable();
    if entries.peek().is_some() {
        spec.put(list, entries);
    }
}
