//! What makes two items of a list the same item: `listType`, `listMapKey`, `unique`, `customUnique`.

use dv_engine::lowering::{Cue, FailsOnlyIf, Flow, Index, Presence, Segment, step};
use dv_engine::{Fault, RuleSource, ViolationKind};

use super::values::{ValuePrinter, named_field};
use super::{Checks, Here, Placement, Problem, Site, TagDef, Takes, Use};
use crate::compile::lower::{Part, Role, Semantics, TagCheck, ValueRules};
use crate::pack::resolve::Ty;
use crate::pack::syntax::LiteralKind;

pub(super) const LIST_TYPE: TagDef = TagDef {
    name: "listType",
    takes: Takes::Literal(LiteralKind::String),
    example: "+k8s:listType=map",
    doc: "`set`: items are unique, and pair with equal old ones. `map`: items are structs with unique \
          keys, and pair by key. `atomic`: items need not be unique, and never pair.",
    apply: |here| declare(here, &["atomic", "set", "map"]),
    ..TagDef::BASE
};

pub(super) const UNIQUE: TagDef = TagDef {
    name: "unique",
    example: "+k8s:unique=set",
    doc: "Gives an atomic list the uniqueness and pairing of a `set` or a `map`.",
    apply: |here| declare(here, &["set", "map"]),
    ..LIST_TYPE
};

pub(super) const LIST_MAP_KEY: TagDef = TagDef {
    name: "listMapKey",
    example: "+k8s:listMapKey=name",
    doc: "Names a key field of a list's items. Repeat it for a compound key.",
    apply: |here| {
        let item = struct_items(here)?;
        let key = item.resolve(&named_field(item, here.tag.value())?.member.def.ty);
        if !key.is_primitive() {
            return Err(Problem::from(format!("{key} cannot be a key"))
                .help("use a string, number or boolean field"));
        }
        warn_if_alone(here)
    },
    ..LIST_TYPE
};

pub(super) const CUSTOM_UNIQUE: TagDef = TagDef {
    name: "customUnique",
    example: "+k8s:customUnique",
    doc: "Leaves a list's uniqueness to hand-written code. Its items still pair with old ones.",
    apply: |here| here.require(here.site.ty.is_list(), "a list").and_then(|()| warn_if_alone(here)),
    ..TagDef::BASE
};

const DECLARING: &[&TagDef] = &[&LIST_TYPE, &UNIQUE];
const FAMILY: &[&TagDef] = &[&LIST_TYPE, &UNIQUE, &LIST_MAP_KEY, &CUSTOM_UNIQUE];

impl<'p> Semantics<'p> {
    pub(super) fn of(here: Here<'_, 'p>) -> Self {
        Self::at(here.uses, &here.site.path, here.site.ty)
    }

    /// The semantics that `uses` give the list at `path`, or else those of its typedef.
    pub(crate) fn at(uses: &[Use<'p>], path: &str, ty: Ty<'p>) -> Self {
        let declared = || Self::declared(uses, path, ty).or_else(|| Self::of_typedef(ty));
        ty.is_list().then(declared).flatten().unwrap_or_default()
    }

    fn of_typedef(ty: Ty<'p>) -> Option<Self> {
        let (named, mut placement) = (ty.named?, Placement::default());
        placement.comment(named, &named.def.tags, &Site::of_type(ty, ""));
        Self::declared(&placement.uses, "", ty)
    }

    fn declared(uses: &[Use<'p>], path: &str, ty: Ty<'p>) -> Option<Self> {
        let values = |defs: &'static [&TagDef]| {
            let named = uses.iter().filter(move |u| defs.iter().any(|def| def.name == u.def.name));
            named.filter(|u| *u.site.path == *path).map(|u| u.tag.value())
        };
        values(FAMILY).next()?;
        Some(Self::new(
            values(DECLARING).find(|&kind| kind != "atomic"),
            values(&[&LIST_MAP_KEY]),
            ty,
        ))
    }

    /// The semantics of a list of type `ty` that is a `kind`, with `keys` if it is a map.
    pub(crate) fn new<'k>(
        kind: Option<&str>,
        keys: impl Iterator<Item = &'k str>,
        ty: Ty<'p>,
    ) -> Self {
        let routes = keys.map(|key| ty.element()?.field(key)).collect::<Option<Vec<_>>>();
        match (kind, routes) {
            (Some("set"), _) => Self::Set,
            (Some("map"), Some(routes)) if !routes.is_empty() => Self::Map(routes),
            _ => Self::Atomic,
        }
    }

    /// The check that no item of a list of type `ty` repeats an earlier one, unless it is atomic.
    pub(crate) fn uniqueness(self, ty: Ty<'p>) -> Option<TagCheck<'p>> {
        let print =
            ValuePrinter::undereferenced(ty.element().filter(|_| !matches!(self, Self::Atomic))?);
        Some(TagCheck::new(move |lowering, rule| {
            let identity = self.identity(lowering)?;
            let cause = FailsOnlyIf::ItemRepeats(identity.clone());
            let step = step(move |cx, at| {
                let items @ [_, _, ..] = cx.reader.items(at.new) else { return Flow::Continue };
                for index in Index::duplicates(cx.reader, &identity, items) {
                    cx.report(rule, &at.below(Segment::Index(index)), |reader| {
                        Fault::new(ViolationKind::Duplicate, "")
                            .value(print.value(reader, items[index]))
                    });
                }
                Flow::Continue
            });
            Some(step.fails_only_if(cause).waiting_for(Cue::set(Presence::SEVERAL_ITEMS)))
        }))
    }
}

fn struct_items<'p>(here: Here<'_, 'p>) -> Result<Ty<'p>, Problem> {
    let item = here.site.ty.element().filter(|item| here.site.ty.is_list() && item.is_struct());
    item.ok_or_else(|| {
        Problem::from(format!("only a list of structs can have keys, not {}", here.site.ty))
            .help("for a list of scalars, use `+k8s:listType=set`")
    })
}

fn warn_if_alone<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    if here.peers(DECLARING).next().is_none() {
        let problem = Problem::from(format!("`{:?}` has no effect by itself", here.def));
        here.warn(problem.help("add `+k8s:listType=map` or `+k8s:unique=map`"));
    }
    Ok(Vec::new())
}

fn declare<'p>(here: Here<'_, 'p>, kinds: &[&str]) -> Checks<'p> {
    let (kind, ty) = (here.tag.value(), here.site.ty);
    here.require(ty.is_list(), "a list")?;
    if !kinds.contains(&kind) {
        return Err(Problem::from(format!("unknown kind of list `{kind}`"))
            .suggest(kind, kinds.iter().copied()));
    }
    let has_keys = here.peers(&[&LIST_MAP_KEY]).next().is_some();
    if kind == "map" && struct_items(here).is_ok_and(|_| !has_keys) {
        return Err(Problem::from("a map-like list needs a key").help("add `+k8s:listMapKey=NAME`"));
    } else if kind == "map" {
        struct_items(here)?;
    }
    let peers = here.peers(DECLARING);
    let clashes = |other: &Here<'_, '_>| {
        other.def.name == here.def.name || (kind != "atomic" && other.tag.value() != "atomic")
    };
    if peers.clone().take_while(|other| other.index != here.index).any(|other| clashes(&other)) {
        return Err(Problem::from("the list's kind is given twice")
            .help("use one `listType`; add `unique` only to an atomic list"));
    }
    if !here.leads(peers.clone()) {
        return Ok(Vec::new());
    }
    if here.site.member().is_some() && Semantics::of_typedef(ty).is_some() {
        return Err(
            Problem::from(format!("{ty} has list tags of its own")).help("keep them in one place")
        );
    }
    if has_keys && !peers.clone().any(|other| other.tag.value() == "map") {
        return Err(Problem::from("only a map-like list has keys")
            .help("use `map`, or remove `+k8s:listMapKey`"));
    }
    if here.peers(&[&CUSTOM_UNIQUE]).next().is_some() {
        return Ok(vec![TagCheck::inert(Role::Note)]);
    }
    let mark = peers.clone().last().and_then(|last| last.site.level);
    let decisive = peers.clone().find(|other| other.tag.value() != "atomic").unwrap_or(here);
    let parts = here.peers(FAMILY).map(|peer| Part { mark, ..peer.part() }).collect();
    let source = Some(decisive.line.source("tag"));
    let check = Semantics::of(here).uniqueness(ty).map(|check| TagCheck {
        mark,
        parts,
        source,
        ..check.late()
    });
    Ok(check.into_iter().collect())
}

/// Puts upstream's gate against nil items in front of the checks of a `[]*T` field that has any.
pub(crate) fn forbid_nil_items<'p>(field: &mut ValueRules<'p>, ty: Ty<'p>) {
    let typedef_has_rules = ty.named.is_some_and(|named| !named.def.tags.is_empty());
    if !typedef_has_rules && !field.checks.iter().any(TagCheck::is_rule) {
        return;
    }
    let check = TagCheck::new(|_, rule| {
        let step = step(move |cx, at| {
            let mut flow = Flow::Continue;
            for (index, _) in at.new.items().iter().enumerate().filter(|(_, item)| item.is_nil()) {
                let at = at.below(Segment::Index(index));
                flow |= cx.report(rule, &at, |_| Fault::new(ViolationKind::Required, ""));
            }
            flow
        });
        Some(step.fails_only_if(FailsOnlyIf::ItemIsNil))
    });
    let source =
        RuleSource { check: "tag", text: "no item may be null".into(), ..RuleSource::default() };
    field.checks.insert(0, TagCheck { source: Some(source.into()), ..check.gate() });
}
