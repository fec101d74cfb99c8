//! The file that holds the packs of all built-in releases, with each fact once.
//!
//! A line is `SECTION NAME RELEASES JSON`, where `RELEASES` lists those that share the fact:
//!
//! ```text
//! gate SidecarContainers 1.34,1.35 [true,true]
//! ```
//!
//! A type's [`fields`] follow its JSON. The lines are sorted, so one manifest's few dozen types are found without reading the others.
//!
//! Declarations move about in their files from one release to the next without changing. So a type
//! is stored without positions, and the section `where` has those of its tags, which reports cite.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fields::{self, take_until};
use super::minor_release;
use crate::pack::file::references;
use crate::pack::ir::{Kind, Pack, Position, TagLine, TypeDef};

/// About the length of a type's line. Within that, halving gains nothing over reading on.
const LINE_BYTES: usize = 256;
const WELL_FORMED: &str = "the built-in store is well formed";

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

    fn read_unplaced_type(&self) -> TypeDef {
        let json = take_until(&mut { self.json }, fields::SEPARATOR);
        let fields = fields::read(&self.json[json.len()..]).expect(WELL_FORMED);
        TypeDef { fields, ..read(json) }
    }

    fn read_type(&self, positions: impl FnOnce() -> Option<Self>) -> TypeDef {
        let mut def = self.read_unplaced_type();
        let positions = tags(&mut def).next().and_then(|_| positions());
        let positions: Vec<Position> = positions.map(|it| read(it.json)).unwrap_or_default();
        tags(&mut def).zip(positions).for_each(|(tag, at)| tag.at = at);
        def
    }
}

impl<'t> Store<'t> {
    /// The lines from the first one on that does not sort before `start`.
    fn from(self, start: &str) -> Self {
        let (text, mut low, mut high) = (self.0.as_bytes(), 0, self.0.len());
        let line_from = |at: usize| match at {
            0 => 0,
            _ => memchr::memchr(b'\n', &text[at - 1..]).map_or(text.len(), |len| at + len),
        };
        // Every line that starts before `low` sorts before `start`.
        while high - low > LINE_BYTES {
            let middle = low.midpoint(high);
            match line_from(middle) {
                line if line < high && text[line..] < *start.as_bytes() => low = line + 1,
                _ => high = middle,
            }
        }
        let mut line = line_from(low);
        while line < text.len() && text[line..] < *start.as_bytes() {
            line = line_from(line + 1);
        }
        Self(&self.0[line..])
    }

    fn section(self, section: &'static str) -> impl Iterator<Item = Line<'t>> {
        self.from(section).lines().take_while(move |line| line.section == section)
    }

    fn named(self, section: &'static str, name: &str) -> impl Iterator<Item = Line<'t>> {
        let lines = self.from(&[section, name].join(" ")).lines();
        lines.take_while(move |line| (line.section, line.name) == (section, name))
    }

    fn lines(self) -> impl Iterator<Item = Line<'t>> {
        let ends = memchr::memchr_iter(b'\n', self.0.as_bytes());
        ends.scan(0, move |start, end| {
            let mut rest = &self.0[std::mem::replace(start, end + 1)..end];
            let mut word = || take_until(&mut rest, b' ');
            Some(Line { section: word(), name: word(), releases: word(), json: rest })
        })
    }

    /// The exact version of each release. Their section sorts first.
    pub(super) fn versions(self) -> impl Iterator<Item = &'t str> {
        self.lines().take_while(|line| line.section == "from").map(|line| line.name)
    }

    /// A release's pack without its types.
    pub(super) fn heading(self, release: &str) -> Pack {
        // Each size that a growing list of kinds went through would cost the allocator fresh pages.
        let kinds = self.section("kind").filter(|it| it.is_of(release)).map(|it| it.json);
        let mut kinds: Vec<Kind> = Vec::from_iter(kinds).iter().map(|json| read(json)).collect();
        kinds.sort_unstable_by(|a, b| (&a.api_version, &a.kind).cmp(&(&b.api_version, &b.kind)));
        let gates = self.section("gate").filter(|it| it.is_of(release));
        let gates: Vec<(_, (bool, bool))> = gates.map(|it| (it.name, read(it.json))).collect();
        Pack {
            release: Some(release.into()),
            kinds,
            options: gates.iter().map(|&(name, (is_on, _))| (name.into(), is_on)).collect(),
            locked: gates
                .iter()
                .filter(|(_, (_, is_locked))| *is_locked)
                .map(|it| it.0.into())
                .collect(),
            ..Pack::default()
        }
    }

    pub(super) fn pack(self, release: &str) -> Pack {
        let mut positions = self.section("where").filter(|it| it.is_of(release)).peekable();
        let types = self.section("type").filter(|it| it.is_of(release)).map(|line| {
            (line.name.into(), line.read_type(|| positions.next_if(|it| it.name == line.name)))
        });
        Pack { types: types.collect(), ..self.heading(release) }
    }

    /// A pack of nothing but one type and those that it refers to.
    pub(super) fn part(self, release: &str, type_name: &str) -> Pack {
        let (mut pack, mut pending) = (Pack::default(), vec![type_name.to_owned()]);
        while let Some(name) = pending.pop() {
            let find = |section| self.named(section, &name).find(|it| it.is_of(release));
            if !pack.types.contains_key(&name)
                && let Some(line) = find("type")
            {
                let def = line.read_type(|| find("where"));
                let unread =
                    references(&def).into_iter().filter(|it| !pack.types.contains_key(*it));
                pending.extend(unread.map(String::from));
                pack.types.insert(name, def);
            }
        }
        pack
    }

    /// The definitions that other releases have of a type.
    pub(super) fn variants(self, release: &str, type_name: &str) -> Vec<TypeDef> {
        self.named("type", type_name)
            .filter(|line| !line.is_of(release))
            .map(|line| line.read_unplaced_type())
            .collect()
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
            add("type", name, write_type(def));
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

fn read<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).expect(WELL_FORMED)
}

fn tags(def: &mut TypeDef) -> impl Iterator<Item = &mut TagLine> {
    let on_fields = def.fields.iter_mut().flat_map(|field| &mut field.tags);
    let on_constants = def.constants.iter_mut().flat_map(|constant| &mut constant.tags);
    def.tags.iter_mut().chain(on_fields).chain(on_constants)
}

fn write_type(def: &TypeDef) -> String {
    let mut def: TypeDef =
        serde_json::from_str(&without_positions(def)).expect("it was just written");
    let fields = std::mem::take(&mut def.fields).into_iter();
    let cells =
        |field| fields::write(&field).unwrap_or_else(|| format!("\t{}", without_positions(&field)));
    without_positions(&def) + &fields.map(cells).collect::<String>()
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
