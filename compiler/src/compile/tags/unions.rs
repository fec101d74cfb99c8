//! Unions: groups of fields, or of list items, of which one, or at most one, is set.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use dv_engine::lowering::{At, CountOfSet, Cx, FailsOnlyIf, Flow, Presence, RuleId, Segment, step};
use dv_engine::{BadValue, Fault, Lifecycle, Reader, Value, quote};

use super::item::{ITEM, ItemFinder, Selector};
use super::{Args, Checks, Here, Problem, Scope, TagDef};
use crate::compile::lower::{Getter, Lowering, TagCheck};
use crate::pack::resolve::{Class, Route};

pub(super) const UNION_MEMBER: TagDef = TagDef {
    name: "unionMember",
    scopes: &[Scope::Field, Scope::ListValue],
    args: Args::Optional(&["union", "memberName"]),
    example: "+k8s:unionMember(union: \"source\")",
    doc: "Exactly one member of the union must be set. With a discriminator, it must be the one whose \
          `memberName`, by default its Go name, the discriminator holds.",
    apply: |here| member(here, &[&UNION_MEMBER], Cardinality::ExactlyOne),
    ..TagDef::BASE
};

pub(super) const ZERO_OR_ONE_OF_MEMBER: TagDef = TagDef {
    name: "zeroOrOneOfMember",
    example: "+k8s:item(type: \"Approved\")=+k8s:zeroOrOneOfMember",
    doc: "At most one member of the union may be set.",
    apply: |here| member(here, &[&ZERO_OR_ONE_OF_MEMBER], Cardinality::AtMostOne),
    ..UNION_MEMBER
};

pub(super) const UNION_DISCRIMINATOR: TagDef = TagDef {
    name: "unionDiscriminator",
    stability: Lifecycle::Beta,
    scopes: &[Scope::Field],
    args: Args::Optional(&["union"]),
    example: "+k8s:unionDiscriminator",
    doc: "This string says which member of the union is set.",
    apply: |here| {
        let ty = here.site.ty;
        here.require(
            matches!(ty.class, Class::String) && !ty.pointer,
            &format!("a string {}", ty.never_absent()),
        )?;
        if !here.siblings(&[&UNION_MEMBER]).any(|member| union_name(&member) == union_name(&here)) {
            here.warn(
                Problem::from("this union has no members").help("tag them with `+k8s:unionMember`"),
            );
        }
        Ok(Vec::new())
    },
    ..TagDef::BASE
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cardinality {
    ExactlyOne,
    AtMostOne,
}

#[derive(Clone)]
enum MemberSource<'p> {
    Field(Route<'p>),
    Item(Selector<'p>),
}

#[derive(Clone)]
struct MemberNames {
    /// How messages name it.
    label: String,
    /// The discriminator's value for it.
    selected_by: String,
}

fn union_name<'h>(here: &'h Here<'_, '_>) -> &'h str {
    here.tag.arg("union").unwrap_or_default()
}

/// What a member tag stands on.
fn describe<'p>(here: Here<'_, 'p>) -> Result<(MemberNames, MemberSource<'p>), Problem> {
    let names = |label: &str, default| MemberNames {
        label: label.to_owned(),
        selected_by: here.tag.arg("memberName").unwrap_or(default).to_owned(),
    };
    if let Some(route) = &here.site.route {
        here.require(!here.site.ty.is_bare_struct(), "a value that can be unset")?;
        return match route.member.json() {
            "" => Err(Problem::from("a union member needs a JSON name")
                .help("add a `json:\"name\"` struct tag")),
            json => Ok((names(json, &route.member.def.name), MemberSource::Field(route.clone()))),
        };
    }
    let mut outer = here.uses[..here.index].iter().rev();
    let item =
        outer.find(|outer| outer.site.path != here.site.path).filter(|o| o.def.name == ITEM.name);
    let item = item.ok_or_else(|| {
        Problem::from("a list item must be picked to be a union member")
            .help("use `+k8s:item(key: value)=`")
    })?;
    // Upstream cuts the path at its last dot, even one inside a key.
    let label = here.site.path.rsplit('.').next().unwrap_or_default();
    Ok((names(label, ""), MemberSource::Item(Selector::new(here.site.ty, &item.tag)?)))
}

fn member<'p>(here: Here<'_, 'p>, defs: &'static [&TagDef], kind: Cardinality) -> Checks<'p> {
    let (_, source) = describe(here)?;
    let earlier = here.peers(defs).take_while(|other| other.index != here.index);
    if matches!(source, MemberSource::Item(_))
        && earlier.into_iter().any(|o| union_name(&o) == union_name(&here))
    {
        return Err(Problem::from("this item is already a member of the union")
            .help("remove one of the tags"));
    }
    if !here.leads(here.siblings(defs)) {
        return Ok(Vec::new());
    }
    let mut unions = BTreeMap::<String, Vec<_>>::new();
    here.siblings(defs)
        .for_each(|tag| unions.entry(union_name(&tag).to_owned()).or_default().push(tag));
    let check = |(name, tags): (String, Vec<Here<'_, 'p>>)| {
        let mut members: Vec<_> = tags.iter().filter_map(|&tag| describe(tag).ok()).collect();
        let names: Vec<_> = members.iter().map(|(names, _)| names.clone()).collect();
        // For items, upstream sorts the tests but not the names that go with them.
        if matches!(source, MemberSource::Item(_)) {
            members.sort_by(|a, b| a.0.label.cmp(&b.0.label));
        }
        let discriminator = (here.siblings(&[&UNION_DISCRIMINATOR]))
            .filter(|tag| kind == Cardinality::ExactlyOne && union_name(tag) == name)
            .last();
        let parts = tags.iter().chain(&discriminator).map(|tag| tag.sibling_part()).collect();
        let discriminator = discriminator.and_then(|tag| tag.site.route.clone());
        let check = TagCheck::new(move |lowering, rule| {
            let tests = members.iter().map(|(_, source)| source.lower(lowering)).collect();
            let bits = members.iter().try_fold(Presence::NONE, |all, (_, source)| match source {
                MemberSource::Field(route) if route.through.is_empty() => {
                    Some(all | lowering.presence_of(route.member)?)
                }
                _ => None,
            });
            let union = Union { rule, kind, tests, bits, names: names.clone() };
            Some(match &discriminator {
                Some(route) => {
                    let (getter, label) = (lowering.getter(route), route.member.json().to_owned());
                    step(move |cx, at| union.check_selected(cx, at, &getter, &label))
                }
                None => {
                    let cause = union.count_of_set().map(FailsOnlyIf::CountIsWrong);
                    step(move |cx, at| union.check_count(cx, at)).fails_only_if(cause)
                }
            })
        });
        TagCheck { parts, source: Some(tags[0].line.source("tag")), ..check.on_parent() }
    };
    Ok(unions.into_iter().map(check).collect())
}

enum PresenceTest {
    Field(Getter),
    Item(ItemFinder),
}

impl<'p> MemberSource<'p> {
    fn lower(&self, lowering: &mut Lowering<'p>) -> PresenceTest {
        match self {
            Self::Field(route) => PresenceTest::Field(lowering.getter(route)),
            Self::Item(selector) => PresenceTest::Item(selector.lower(lowering)),
        }
    }
}

impl PresenceTest {
    #[inline(always)]
    fn is_set<'a>(&self, reader: Reader<'a>, parent: &Value<'a>) -> bool {
        match self {
            Self::Field(getter) => getter.is_set(reader, parent),
            Self::Item(finder) => finder.find(reader, *parent).is_some(),
        }
    }
}

struct Union {
    rule: RuleId,
    kind: Cardinality,
    tests: Box<[PresenceTest]>,
    /// The members' bits in their struct's presence, if each has one.
    bits: Option<Presence>,
    names: Vec<MemberNames>,
}

impl Union {
    /// How many members may be set.
    fn allowed(&self) -> RangeInclusive<u32> {
        u32::from(self.kind == Cardinality::ExactlyOne)..=1
    }

    fn count_of_set(&self) -> Option<CountOfSet> {
        let members = self.tests.iter().map(|test| match test {
            PresenceTest::Field(getter) => getter.direct(),
            PresenceTest::Item(_) => None,
        });
        Some(CountOfSet {
            given: None,
            members: members.collect::<Option<_>>()?,
            allowed: self.allowed(),
        })
    }

    /// Whether there is an old value in which the same members are set.
    fn is_unchanged<'a>(&self, reader: Reader<'a>, at: &At<'_, 'a>) -> bool {
        let same =
            |test: &PresenceTest| test.is_set(reader, &at.new) == test.is_set(reader, &at.old);
        !at.old.is_nil() && self.tests.iter().all(same)
    }

    fn check_count<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        let reader = cx.reader;
        let count = match self.bits {
            Some(bits) => (at.new.presence() & bits).count(),
            None => self.tests.iter().filter(|test| test.is_set(reader, &at.new)).count(),
        };
        if self.allowed().contains(&(count as u32)) || self.is_unchanged(reader, at) {
            return Flow::Continue;
        }
        cx.report(self.rule, at, |_| {
            let all: Vec<_> = self.names.iter().map(|names| format!("`{}`", names.label)).collect();
            let members = self.tests.iter().zip(&self.names);
            let set =
                members.filter(|(test, _)| test.is_set(reader, &at.new)).map(|(_, n)| &n.label[..]);
            let set = format!("{{{}}}", set.collect::<Vec<_>>().join(", "));
            let (value, amount, origin) = match self.kind {
                _ if count == 0 => ("", "one", "union"),
                Cardinality::ExactlyOne => (&set[..], "exactly one", "union"),
                Cardinality::AtMostOne => (&set[..], "at most one", "zeroOrOneOf"),
            };
            fault(value, format!("must specify {amount} of: {}", all.join(", "))).origin(origin)
        })
    }

    fn check_selected<'a>(
        &self,
        cx: &mut Cx<'a>,
        at: &At<'_, 'a>,
        discriminator: &Getter,
        label: &str,
    ) -> Flow {
        let reader = cx.reader;
        let selection = |parent| discriminator.get(reader, parent).as_str().unwrap_or_default();
        let selected = selection(at.new);
        if self.is_unchanged(reader, at) && selected == selection(at.old) {
            return Flow::Continue;
        }
        for (test, names) in self.tests.iter().zip(&self.names) {
            let is_selected = selected == names.selected_by.as_bytes();
            if test.is_set(reader, &at.new) != is_selected {
                cx.report(self.rule, &at.below(Segment::Field(&names.label)), |_| {
                    let verb = if is_selected { "must" } else { "may only" };
                    let value = quote(names.selected_by.as_bytes());
                    fault("", format!("{verb} be specified when `{label}` is {value}"))
                        .origin("union")
                });
            }
        }
        Flow::Continue
    }
}

/// The values in a union's errors are made of field names, so they are safe to show.
fn fault(value: &str, detail: String) -> Fault {
    Fault::invalid(BadValue::Plain(quote(value.as_bytes())), detail)
}
