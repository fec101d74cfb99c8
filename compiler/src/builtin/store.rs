//! The file that holds the packs of all built-in releases, with each fact once.
//!
//! A line is `SECTION NAME RELEASES JSON`, where `RELEASES` lists those that share the fact:
//!
//! ```text
//! gate SidecarContainers 1.34,1.35 [true,true]
//! ```
//!
//! Declarations move about in their files from one release to the next without changing. So a type
//! is stored without positions, and the section `where` has those of its tags, which reports cite.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::minor_release;
use crate::ir::{Pack, Position, TagLine, TypeDef};

#[derive(Clone, Copy)]
pub(super) struct Store<'t>(pub(super) &'t str);

struct Line<'t> {
    section: &'t str,
    name: &'t str,
    releases: &'t str,
    json: &'t str,
}

impl<'t> Store<'t> {
    fn lines(self) -> impl Iterator<Item = Line<'t>> {
        self.0.lines().map(|line| {
            let mut words = line.splitn(4, ' ');
            let mut word = || words.next().unwrap_or_default();
            Line { section: word(), name: word(), releases: word(), json: word() }
        })
    }

    /// The exact version of each release. Their section sorts first.
    pub(super) fn versions(self) -> impl Iterator<Item = &'t str> {
        self.lines().take_while(|line| line.section == "from").map(|line| line.name)
    }

    pub(super) fn pack(self, release: &str) -> Pack {
        fn read<T: serde::de::DeserializeOwned>(json: &str) -> T {
            serde_json::from_str(json).expect("the built-in store is well formed")
        }
        let mut pack = Pack { release: Some(release.into()), ..Pack::default() };
        let own = self.lines().filter(|line| line.releases.split(',').any(|it| it == release));
        for Line { section, name, json, .. } in own {
            match section {
                "gate" => {
                    let (is_on, is_locked) = read(json);
                    pack.options.insert(name.into(), is_on);
                    pack.locked.extend(bool::then(is_locked, || name.into()));
                }
                "kind" => pack.kinds.push(read(json)),
                "type" => _ = pack.types.insert(name.into(), read(json)),
                "where" => {
                    let tags = pack.types.get_mut(name).into_iter().flat_map(tags);
                    tags.zip(read::<Vec<Position>>(json)).for_each(|(tag, at)| tag.at = at);
                }
                _ => {}
            }
        }
        pack.kinds.sort_by(|a, b| (&a.api_version, &a.kind).cmp(&(&b.api_version, &b.kind)));
        pack
    }

    pub(super) fn with(self, version: &str, pack: &Pack) -> String {
        let release = minor_release(version);
        let mut facts: BTreeMap<(&str, String, String), BTreeSet<&str>> = BTreeMap::new();
        for Line { section, name, releases, json } in self.lines() {
            let others = releases.split(',').filter(|it| *it != release);
            facts.entry((section, name.into(), json.into())).or_default().extend(others);
        }
        let mut add = |section, name: &str, json| {
            facts.entry((section, name.into(), json)).or_default().insert(release);
        };
        add("from", version, "null".into());
        for (gate, is_on) in &pack.options {
            add("gate", gate, without_positions(&(is_on, pack.locked.contains(gate))));
        }
        for kind in &pack.kinds {
            add("kind", &format!("{}/{}", kind.api_version, kind.kind), without_positions(kind));
        }
        for (name, def) in &pack.types {
            add("type", name, without_positions(def));
            let positions: Vec<_> = tags(&mut def.clone()).map(|tag| tag.at).collect();
            if !positions.is_empty() {
                add("where", name, without_positions(&positions));
            }
        }
        let lines = facts.into_iter().filter(|(_, releases)| !releases.is_empty());
        let line = |((section, name, json), releases): ((_, _, _), BTreeSet<_>)| {
            format!("{section} {name} {} {json}\n", Vec::from_iter(releases).join(","))
        };
        lines.map(line).collect()
    }
}

fn tags(def: &mut TypeDef) -> impl Iterator<Item = &mut TagLine> {
    let on_fields = def.fields.iter_mut().flat_map(|field| &mut field.tags);
    let on_constants = def.constants.iter_mut().flat_map(|constant| &mut constant.tags);
    def.tags.iter_mut().chain(on_fields).chain(on_constants)
}

fn without_positions(fact: &impl Serialize) -> String {
    fn strip(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.iter_mut().for_each(strip),
            serde_json::Value::Object(members) => {
                members.retain(|name, _| name != "at");
                members.sort_keys();
                members.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(fact).expect("the IR has only string keys");
    strip(&mut value);
    value.to_string()
}
