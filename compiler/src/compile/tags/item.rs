//! `+k8s:item`: applies a tag to the item of a map-like list that has given keys.

use dv_engine::lowering::walk::ratchet;
use dv_engine::lowering::{Flow, Segment, step};
use dv_engine::{Reader, Value, quote};

use super::values::{Constant, named_field};
use super::{Args, Checks, Here, Problem, Scope, TagDef, Takes, require};
use crate::compile::lower::{Getter, Lowering, Semantics, TagCheck};
use crate::pack::resolve::{Route, Ty};
use crate::pack::syntax::Tag;

pub(super) const ITEM: TagDef = TagDef {
    name: "item",
    args: Args::Open,
    takes: Takes::Tag,
    example: "+k8s:item(type: \"Approved\")=+k8s:immutable",
    doc: "Applies a tag to the first item of a map-like list with these keys, if there is one. Give every \
          key. The tags for one item form a cohort.",
    descend: Some(|site, tag| {
        let item = site.ty.element().filter(|item| site.ty.is_list() && item.is_struct());
        require(tag, site.ty, item.is_some(), "a list of structs")?;
        let item = Ty { pointer: false, ..item.unwrap_or(site.ty) };
        Ok(site.child(Scope::ListValue, item, &format!("[{}]", Selector::new(item, tag)?)))
    }),
    apply: item,
    ..TagDef::BASE
};

/// The keys that pick an item.
#[derive(Clone)]
pub(super) struct Selector<'p>(Vec<(Route<'p>, Constant)>);

impl<'p> Selector<'p> {
    pub(super) fn new(item: Ty<'p>, tag: &Tag) -> Result<Self, Problem> {
        let key = |arg: &crate::pack::syntax::Arg| {
            let route = named_field(item, &arg.name)?;
            let value = Constant::of(&arg.value, item.resolve(&route.member.def.ty))?;
            Ok((route, value))
        };
        if tag.args.first().is_none_or(|arg| arg.name.is_empty()) {
            return Err(Problem::from("`+k8s:item` needs its keys by name")
                .help(format!("write it like `{}`", ITEM.example)));
        }
        tag.args.iter().map(key).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn lower(&self, lowering: &mut Lowering<'p>) -> ItemFinder {
        ItemFinder(
            self.0.iter().map(|(route, value)| (lowering.getter(route), value.clone())).collect(),
        )
    }
}

/// As upstream spells it in paths: `{"type": "Approved"}`.
impl std::fmt::Display for Selector<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pair = |(route, value): &(Route<'_>, _)| {
            format!("{}: {value}", quote(route.member.json().as_bytes()))
        };
        write!(f, "{{{}}}", self.0.iter().map(pair).collect::<Vec<_>>().join(", "))
    }
}

/// A [`Selector`] as a closure captures it.
pub(super) struct ItemFinder(Box<[(Getter, Constant)]>);

impl ItemFinder {
    /// The first item that matches, and its index.
    pub(super) fn find<'a>(
        &self,
        reader: Reader<'a>,
        list: Value<'a>,
    ) -> Option<(usize, Value<'a>)> {
        let matches = |item| self.0.iter().all(|(key, value)| value.equals(key.get(reader, item)));
        list.items().iter().copied().enumerate().find(|&(_, item)| matches(item))
    }
}

fn item<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let Semantics::Map(keys) = Semantics::of(here) else {
        return Err(Problem::from("`+k8s:item` needs a map-like list")
            .help("add `+k8s:listType=map` and `+k8s:listMapKey=NAME`"));
    };
    let names: Vec<_> = keys.iter().map(|key| key.member.json()).collect();
    if here.tag.args.len() != names.len() || names.iter().any(|name| here.tag.arg(name).is_none()) {
        return Err(Problem::from("`+k8s:item` needs each of the list's keys once")
            .help(format!("the keys are: {}", names.join(", "))));
    }
    let selector = Selector::new(here.site.ty.element().unwrap_or(here.site.ty), &here.tag)?;
    let wrap = |check: TagCheck<'p>| {
        if check.on_parent {
            return TagCheck { on_parent: false, ..check };
        }
        let (selector, cohort) = (selector.clone(), selector.to_string());
        let check = check.beneath(&format!("[{cohort}]"), move |lowering, block| {
            let finder = selector.lower(lowering);
            step(move |cx, at| {
                let Some((index, new)) = finder.find(cx.reader, at.new) else {
                    return Flow::Continue;
                };
                let old = finder.find(cx.reader, at.old).map_or(Value::Nil, |(_, old)| old);
                ratchet(cx, block, !old.is_nil(), &at.child(Segment::Index(index), new, old))
            })
        });
        TagCheck { cohort, ..check.late() }
    };
    Ok(here.payload_checks().into_iter().map(wrap).collect())
}
