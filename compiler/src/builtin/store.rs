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

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::minor_release;
use crate::ir::{Pack, Position, TagLine, TypeDef};
use crate::pack::references;

#[derive(Clone, Copy)]
pub(super) struct Store<'t>(pub(super) &'t str);

struct Line<'t> {
    section: &'t str,
    name: &'t str,
    releases: &'t str,
    json: &'t str,
}

impl Line<'_> {
    fn is_of(&self, release: &str) -> bool {
        self.releases.as_bytes().split(|&byte| byte == b',').any(|own| own == release.as_bytes())
    }

    fn read<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(self.json).expect("the built-in store is well formed")
    }
}

struct TypeLines<'t> {
    definition: Line<'t>,
    positions: Option<Line<'t>>,
}

impl TypeLines<'_> {
    fn read(self) -> TypeDef {
        let mut def = self.definition.read();
        let positions: Vec<Position> = self.positions.map(|line| line.read()).unwrap_or_default();
        tags(&mut def).zip(positions).for_each(|(tag, at)| tag.at = at);
        def
    }
}

impl<'t> Store<'t> {
    fn lines(self) -> impl Iterator<Item = Line<'t>> {
        let ends = memchr::memchr_iter(b'\n', self.0.as_bytes());
        ends.scan(0, move |start, end| {
            let mut rest = &self.0[std::mem::replace(start, end + 1)..end];
            let mut word = || {
                let (word, after) =
                    rest.split_at(memchr::memchr(b' ', rest.as_bytes()).unwrap_or_default());
                rest = after.get(1..).unwrap_or_default();
                word
            };
            Some(Line { section: word(), name: word(), releases: word(), json: rest })
        })
    }

    /// The exact version of each release. Their section sorts first.
    pub(super) fn versions(self) -> impl Iterator<Item = &'t str> {
        self.lines().take_while(|line| line.section == "from").map(|line| line.name)
    }

    /// A release's pack without its types.
    pub(super) fn heading(self, release: &str) -> Pack {
        let mut pack = Pack { release: Some(release.into()), ..Pack::default() };
        for line in
            self.lines().take_while(|line| line.section < "type").filter(|it| it.is_of(release))
        {
            match line.section {
                "gate" => {
                    let (is_on, is_locked) = line.read();
                    pack.options.insert(line.name.into(), is_on);
                    pack.locked.extend(bool::then(is_locked, || line.name.into()));
                }
                "kind" => pack.kinds.push(line.read()),
                _ => {}
            }
        }
        pack.kinds.sort_by(|a, b| (&a.api_version, &a.kind).cmp(&(&b.api_version, &b.kind)));
        pack
    }

    pub(super) fn pack(self, release: &str) -> Pack {
        let types =
            self.types(release).into_iter().map(|(name, lines)| (name.into(), lines.read()));
        Pack { types: types.collect(), ..self.heading(release) }
    }

    /// A release's pack with only one type and those that it refers to.
    pub(super) fn part(self, release: &str, type_name: &str) -> Pack {
        let (mut pack, mut unread, mut pending) =
            (self.heading(release), self.types(release), vec![type_name.to_owned()]);
        while let Some(name) = pending.pop() {
            if let Some(def) = unread.remove(&*name).map(TypeLines::read) {
                pending.extend(
                    references(&def)
                        .into_iter()
                        .filter(|it| unread.contains_key(it))
                        .map(String::from),
                );
                pack.types.insert(name, def);
            }
        }
        pack
    }

    /// The definitions that other releases have of the types that `is_wanted`.
    pub(super) fn variants(
        self,
        release: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<(&'t str, TypeDef)> {
        let others = self.lines().filter(|line| line.section == "type" && !line.is_of(release));
        others.filter(|line| is_wanted(line.name)).map(|line| (line.name, line.read())).collect()
    }

    fn types(self, release: &str) -> AHashMap<&'t str, TypeLines<'t>> {
        let mut types = AHashMap::with_capacity(2048);
        for line in self.lines().filter(|line| line.section >= "type" && line.is_of(release)) {
            match types.entry(line.name) {
                Entry::Vacant(slot) => {
                    _ = slot.insert(TypeLines { definition: line, positions: None })
                }
                Entry::Occupied(mut known) => known.get_mut().positions = Some(line),
            }
        }
        types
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
