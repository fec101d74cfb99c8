//! `rules diff`: how two rule sets differ, type by type, with no objects at hand.
//!
//! Only what can change the verdict on an existing object is listed. A new type, or a new optional
//! field, rejects nothing that was written before it.

mod rule;

use std::collections::{BTreeMap, BTreeSet};

use dv_compiler::ir::{Pack, TypeDef};
use dv_compiler::outline::{Action, Outline};
use dv_compiler::{Rules, printable};

use self::rule::Rule;
use super::explain::json_name;
use super::server::{self, Difference};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Tightened,
    Promoted,
    Changed,
    Loosened,
    Demoted,
    Unpaired,
}

impl Verdict {
    fn tightened_if(is_tighter: bool) -> Self {
        if is_tighter { Self::Tightened } else { Self::Loosened }
    }

    fn name(self) -> &'static str {
        ["tightened", "promoted", "changed", "loosened", "demoted", "unpaired"][self as usize]
    }
}

/// A verdict, and the change in words.
type Change = (Verdict, String);

/// One of the two rule sets.
struct Side<'a> {
    pack: &'a Pack,
    outline: BTreeMap<&'a str, Outline<'a>>,
    /// What each type is called on the other side, if it is there.
    partners: BTreeMap<&'a str, &'a str>,
}

/// What runs at one path of a type.
#[derive(Default)]
struct RulesAtPath<'a> {
    rules: Vec<Rule>,
    /// The types whose rules run there.
    entered: BTreeSet<&'a str>,
}

pub(super) fn diff(old: &Rules, new: &Rules) -> String {
    let mut changes = BTreeSet::new();
    for Difference { place, old, new } in server::differences(old, new) {
        let (verdict, what) = match (old, new) {
            (Some(old), Some(new)) => (Verdict::Changed, format!("{new} (was: {old})")),
            (None, new) => (Verdict::Tightened, format!("now: {}", new.unwrap_or_default())),
            (Some(old), None) => (Verdict::Loosened, format!("no longer: {old}")),
        };
        changes.insert((verdict, place, what));
    }
    let (old, new) = (Side::new(old, new.pack()), Side::new(new, old.pack()));
    for (&name, &partner) in &old.partners {
        let found = compare_types([&old, &new], [name, partner]).into_iter();
        changes.extend(
            found.map(|(path, (verdict, what))| (verdict, format!("{partner}{path}"), what)),
        );
    }
    let kinds: BTreeMap<_, _> =
        new.pack.kinds.iter().map(|k| ((&k.api_version, &k.kind), k)).collect();
    for kind in &old.pack.kinds {
        let (verdict, what) = match kinds.get(&(&kind.api_version, &kind.kind)) {
            None => (Verdict::Tightened, "can no longer be decoded".to_owned()),
            Some(now) if now.removed && !kind.removed => {
                (Verdict::Tightened, "is no longer served".to_owned())
            }
            Some(now) if old.partners.get(&*kind.ty) != Some(&&*now.ty) => {
                (Verdict::Unpaired, format!("is now {}", now.ty))
            }
            Some(_) => continue,
        };
        changes.insert((verdict, format!("{} {}", kind.api_version, kind.kind), what));
    }
    let gone =
        old.outline.keys().filter(|name| !old.partners.contains_key(*name) && !is_kubernetes(name));
    changes.extend(
        gone.map(|name| (Verdict::Unpaired, (*name).to_owned(), "has no counterpart".to_owned())),
    );
    render(&Vec::from_iter(changes))
}

fn is_kubernetes(type_name: &str) -> bool {
    type_name.starts_with("k8s.io/")
}

impl<'a> Side<'a> {
    /// Types are paired by full name or, if their package was renamed, by a unique short one.
    fn new(rules: &'a Rules, other: &'a Pack) -> Self {
        let pack = rules.pack();
        let shared = pack.types.keys().filter(|name| other.types.contains_key(*name));
        let mut partners: BTreeMap<_, _> = shared.map(|name| (&**name, &**name)).collect();
        let mut by_short_name = BTreeMap::<_, [Vec<&str>; 2]>::new();
        for (side, pack) in [pack, other].into_iter().enumerate() {
            for name in pack
                .types
                .keys()
                .filter(|n| !partners.contains_key(n.as_str()) && !is_kubernetes(n))
            {
                by_short_name.entry(name.rsplit('.').next()).or_default()[side].push(name);
            }
        }
        let unique =
            by_short_name.into_values().filter(|sides| sides.iter().all(|names| names.len() == 1));
        partners.extend(unique.map(|[own, other]| (own[0], other[0])));
        Self { pack, outline: rules.outline(), partners }
    }

    /// Whether a type has rules only on this side, so that they are listed under its own name.
    fn alone_has_rules(&self, name: &str, other: &Self) -> bool {
        self.partners.get(name).is_some_and(|partner| !other.outline.contains_key(partner))
    }
}

fn compare_types<'a>(sides: [&'a Side<'a>; 2], names: [&str; 2]) -> Vec<(&'a str, Change)> {
    let defs = [0, 1].map(|side| &sides[side].pack.types[names[side]]);
    let outlines = [0, 1].map(|side| sides[side].outline.get(names[side]));
    let mut places = BTreeMap::<&str, [RulesAtPath<'_>; 2]>::new();
    for (side, outline) in outlines.into_iter().enumerate() {
        for entry in outline.into_iter().flatten() {
            let place = &mut places.entry(&entry.path).or_default()[side];
            match entry.action {
                Action::Enter(name) => _ = place.entered.insert(name),
                ref rule => place.rules.extend(Rule::of(rule, sides[side].pack)),
            }
        }
    }

    let mut changes = Vec::new();
    if defs[0].root != defs[1].root && outlines.iter().all(Option::is_some) {
        let what = if defs[1].root { "is now validated" } else { "is no longer validated" };
        changes.push(("", (Verdict::tightened_if(defs[1].root), what.to_owned())));
    }
    if places.get("").is_some_and(|both| both.iter().all(|own| own.rules.iter().any(Rule::is_enum)))
    {
        changes.extend(compare_enums(defs).into_iter().map(|change| ("", change)));
    }
    let [old_fields, new_fields] =
        defs.map(|def| def.fields.iter().map(json_name).collect::<BTreeSet<_>>());
    let may_be_unset =
        places.iter().filter(|(_, [_, new])| new.rules.iter().any(Rule::allows_unset));
    let may_be_unset: BTreeSet<_> =
        may_be_unset.filter_map(|(path, _)| path.strip_prefix('.')).collect();
    for (path, both) in places {
        let field = path.strip_prefix('.').and_then(|rest| rest.split(['.', '[']).next());
        let is_moot = |field| {
            let is_unset_before = may_be_unset.contains(field) || path.contains('[');
            !new_fields.contains(field) || !old_fields.contains(field) && is_unset_before
        };
        if !field.is_some_and(is_moot) {
            let entered = compare_entered(sides, &both);
            let is_guarded = both
                .iter()
                .all(|place| !place.entered.is_empty() || place.rules.iter().any(Rule::rejects));
            let rules = rule::compare(both.map(|place| place.rules), is_guarded);
            changes.extend(entered.into_iter().chain(rules).map(|change| (path, change)));
        }
    }
    changes
}

/// Rules also come and go with a field's type, or with an `opaqueType` on it.
fn compare_entered(sides: [&Side<'_>; 2], places: &[RulesAtPath<'_>; 2]) -> Vec<Change> {
    let mut changes = Vec::new();
    for (own, other, verb) in [(0, 1, "no longer runs"), (1, 0, "now runs")] {
        for name in &places[own].entered {
            let is_kept =
                sides[own].partners.get(name).is_some_and(|p| places[other].entered.contains(p));
            if !is_kept && !sides[own].alone_has_rules(name, sides[other]) {
                changes
                    .push((Verdict::tightened_if(own == 1), format!("{verb} the rules of {name}")));
            }
        }
    }
    changes
}

fn compare_enums(defs: [&TypeDef; 2]) -> Vec<Change> {
    let values = defs.map(|def| def.constants.iter().map(|c| &c.value).collect::<BTreeSet<_>>());
    let exclusions = defs.map(|def| {
        let tags =
            def.constants.iter().flat_map(|c| c.tags.iter().map(|tag| (&c.value, &tag.text)));
        tags.collect::<BTreeSet<_>>()
    });
    let mut changes = Vec::new();
    for (own, other, allows, edit) in
        [(0, 1, "no longer allows", "removed"), (1, 0, "now allows", "added")]
    {
        for value in values[own].difference(&values[other]) {
            changes.push((Verdict::tightened_if(own == 0), format!("{allows} {value:?}")));
        }
        for (value, tag) in exclusions[own].difference(&exclusions[other]) {
            let change = (Verdict::tightened_if(own == 1), format!("{edit} {tag} on {value:?}"));
            changes.extend(values[other].contains(value).then_some(change));
        }
    }
    changes
}

fn render(changes: &[(Verdict, String, String)]) -> String {
    let (mut text, mut counts) = (String::new(), Vec::new());
    for group in changes.chunk_by(|a, b| a.0 == b.0) {
        let verdict = group[0].0.name();
        counts.push(format!("{} {verdict}", group.len()));
        for (_, place, what) in group {
            text += &format!("{verdict:9}  {}  {}\n", printable(place), printable(what));
        }
    }
    if counts.is_empty() {
        "No rule differs.\n".to_owned()
    } else {
        format!("{text}\n{}\n", counts.join(", "))
    }
}
