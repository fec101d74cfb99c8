//! The server's own rules for a kind, as `rules explain` lists them and `rules diff` compares them.

use std::collections::{BTreeMap, BTreeSet};

use dv_compiler::Rules;
use dv_compiler::ir::Kind;
use dv_kubernetes::{Request, Server, Statement};

use super::explain::{check_path, segments};

/// The rules of a create, then those that only an update or a write to `/status` meets.
pub(super) fn statements(server: &Server, kind: &Kind) -> Vec<Statement> {
    let Some(endpoint) = server.endpoint(&kind.api_version, &kind.kind) else { return Vec::new() };
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for (request, prefix) in
        [(Request::Create, ""), (Request::Update, "on update: "), (Request::Status, "on /status: ")]
    {
        let place = |it: &Statement| (it.path.clone(), it.position.clone());
        let mut own = endpoint.explain(request);
        own.retain(|it| !seen.contains(&place(it)));
        seen.extend(own.iter().map(place));
        all.extend(
            own.into_iter().map(|it| Statement { text: format!("{prefix}{}", it.text), ..it }),
        );
    }
    all
}

/// A rule that one release has and the other lacks or words otherwise.
pub(super) struct Difference {
    /// The first kind and path that have it, and how many others do.
    pub(super) place: String,
    pub(super) old: Option<String>,
    pub(super) new: Option<String>,
}

/// How the rules differ for the fields that both sides have, in the kinds that both serve.
pub(super) fn differences(old: &Rules, new: &Rules) -> Vec<Difference> {
    let servers = [old, new].map(|rules| Server::new(rules.clone()));
    // The many kinds that hold a Pod share its rules, which are listed once.
    let mut places: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for kind in new
        .kinds()
        .iter()
        .filter(|kind| !kind.removed && old.heading().release != new.heading().release)
    {
        let Some(earlier) = old.kind(&kind.api_version, &kind.kind).filter(|it| !it.removed) else {
            continue;
        };
        let mut by_place: BTreeMap<_, [BTreeSet<String>; 2]> = BTreeMap::new();
        for (side, server) in servers.iter().enumerate() {
            for Statement { path, text, position } in statements(server, kind) {
                by_place.entry((path, position)).or_default()[side].insert(text);
            }
        }
        for ((path, position), [before, after]) in by_place {
            let is_in = |rules: &Rules, kind: &Kind| {
                check_path(rules.pack(), &kind.ty, &segments(&path)).is_ok()
            };
            if before != after && is_in(old, earlier) && is_in(new, kind) {
                let only = |own: &BTreeSet<String>, other| {
                    Some(own.difference(other).cloned().collect::<Vec<_>>().join("; "))
                        .filter(|it| !it.is_empty())
                };
                let change = (position, only(&before, &after), only(&after, &before));
                places
                    .entry(change)
                    .or_default()
                    .push(format!("{} {} {path}", kind.api_version, kind.kind));
            }
        }
    }
    let difference = |((_, old, new), places): (_, Vec<String>)| {
        let shortest = places.iter().min_by_key(|place| place.len()).map_or("", |it| it.trim_end());
        let others = (places.len() > 1).then(|| format!(" (and {} more)", places.len() - 1));
        Difference { place: format!("{shortest}{}", others.unwrap_or_default()), old, new }
    };
    places.into_iter().map(difference).collect()
}
