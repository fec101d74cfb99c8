//! What the server does to an object while it decodes it: pruning, coercing metadata, defaulting.
//!
//! Upstream makes four walks for this; here it is one. Only the objects and lists on the way to a
//! change are copied, into the arena.

use std::cell::Cell;

use dv_engine::lowering::{At, Cx, RuleId, Segment};
use dv_engine::{Entry, Fault, Value, ViolationKind};

use super::edit::{Edit, map_items};
use super::schema::{Node, UNDESCRIBED, text};
use super::{PRUNED, coercion};

/// The members of a resource that no schema needs to list.
pub(super) const META: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// A list gets its items' defaults once for each item, so a small object can ask for any amount.
/// A server stores no object that has grown by this much JSON.
const MAX_DEFAULTED_BYTES: usize = 4 << 20;
const TOO_MANY_DEFAULTS: &str = "its defaults add more than the limit of 4 MiB";

thread_local! {
    /// How much JSON the defaults have added to the current object.
    static DEFAULTED_BYTES: Cell<usize> = const { Cell::new(0) };
}

fn is_past_limit() -> bool {
    DEFAULTED_BYTES.get() > MAX_DEFAULTED_BYTES
}

#[derive(Clone, Copy)]
pub(super) struct Preparation {
    pub(super) prunes: bool,
    /// The rule under which to report malformed metadata. Without one it is dropped, as on reading.
    pub(super) malformed: Option<RuleId>,
    /// The rule under which to report the fields that are pruned.
    pub(super) pruned: Option<RuleId>,
}

/// Where the members that no schema lists are kept.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Keep {
    Nowhere,
    /// In this object, or in the items of this list.
    Here,
    Throughout,
}

impl Keep {
    /// What holds for a value with this schema.
    pub(super) fn at(self, node: &Node) -> Self {
        if node.preserves_unknown && self < Self::Here { Self::Here } else { self }
    }

    /// What holds for the members of an object.
    pub(super) fn below(self) -> Self {
        if self == Self::Throughout { self } else { Self::Nowhere }
    }
}

impl Preparation {
    /// The object at `at`, prepared. `None` if it grows past the limit, and so is unchecked.
    pub(super) fn apply<'a>(
        self,
        cx: &mut Cx<'a>,
        root: &Node,
        at: &At<'_, 'a>,
    ) -> Option<Value<'a>> {
        DEFAULTED_BYTES.set(0);
        let keep = if self.prunes { Keep::Nowhere } else { Keep::Throughout };
        let prepared = self.value(cx, root, at, keep).unwrap_or(at.new);
        (!is_past_limit()).then_some(prepared)
    }

    /// The replacement of a value, if it needs one.
    #[inline]
    pub(super) fn value<'a>(
        self,
        cx: &mut Cx<'a>,
        node: &Node,
        at: &At<'_, 'a>,
        keep: Keep,
    ) -> Option<Value<'a>> {
        let keep = keep.at(node);
        match at.new {
            Value::Map(_) => self.object(cx, node, at, keep),
            Value::List(_) => {
                self.list(cx, node.items.as_deref().unwrap_or(&UNDESCRIBED), at, keep)
            }
            Value::Null if !node.nullable => self.default(cx, "", node, at, keep),
            _ => None,
        }
    }

    /// The default of the member `name`, or of an item.
    fn default<'a>(
        self,
        cx: &mut Cx<'a>,
        name: &str,
        node: &Node,
        at: &At<'_, 'a>,
        keep: Keep,
    ) -> Option<Value<'a>> {
        let literal = node.default.as_ref()?;
        let added = name.len() + literal.json().len() + r#""":,"#.len();
        DEFAULTED_BYTES.set(DEFAULTED_BYTES.get().saturating_add(added));
        if is_past_limit() {
            cx.unchecked(TOO_MANY_DEFAULTS);
            return None;
        }
        let default = literal.read(cx.reader);
        if matches!(default, Value::Null) {
            return None;
        }
        let at = at.child(Segment::Same, default, Value::Nil);
        Some(Self { pruned: None, ..self }.value(cx, node, &at, keep).unwrap_or(default))
    }

    fn list<'a>(
        self,
        cx: &mut Cx<'a>,
        node: &Node,
        at: &At<'_, 'a>,
        keep: Keep,
    ) -> Option<Value<'a>> {
        map_items(cx.reader, at.new.items(), |index, item| {
            let at = may_change(item).then(|| at.child(Segment::Index(index), item, Value::Nil))?;
            self.value(cx, node, &at, keep)
        })
    }

    fn object<'a>(
        self,
        cx: &mut Cx<'a>,
        node: &Node,
        at: &At<'_, 'a>,
        keep: Keep,
    ) -> Option<Value<'a>> {
        let mut edit = Edit::of(cx.reader, at.new);
        for (index, &entry) in at.new.entries().iter().enumerate() {
            if let Some(value) = self.member(cx, node, at, entry, keep) {
                edit.set(index, value);
            }
        }
        let kept = edit.current();
        for &position in &node.properties.defaulted {
            let (name, child) = &node.properties.sorted[position];
            if kept.member(name).is_nil()
                && let Some(default) = self.default(cx, name, child, at, keep.below())
            {
                edit.add(name, default);
            } else if is_past_limit() {
                cx.unchecked(TOO_MANY_DEFAULTS);
                break;
            }
        }
        edit.finish()
    }

    /// The replacement of a member's value, if it needs one. Nil removes the member.
    #[inline(always)]
    fn member<'a>(
        self,
        cx: &mut Cx<'a>,
        parent: &Node,
        at: &At<'_, 'a>,
        Entry { key, value }: Entry<'a>,
        keep: Keep,
    ) -> Option<Value<'a>> {
        let (name, node) = (text(key), parent.member(text(key)));
        let is_meta = parent.is_resource && META.iter().any(|meta| meta.as_bytes() == name);
        if node.is_none() && !is_meta && parent.additional_properties.is_none() {
            return (keep == Keep::Nowhere).then(|| {
                self.prune(cx, at, name, parent.properties.sorted.iter().map(|it| &*it.0))
            });
        }
        let is_null = matches!(value, Value::Null);
        if is_null && self.prunes && node.is_some_and(|n| !n.nullable && n.default.is_none()) {
            return Some(Value::Nil);
        }
        if let Some(rule) = self.malformed.filter(|_| is_meta) {
            coercion::report_misfit(cx, rule, at, name, value);
        }
        if is_meta && self.pruned.is_some() && self.malformed.is_some() {
            let at = at.child(Segment::Field("metadata"), value, Value::Nil);
            coercion::each_unknown(&at, &mut |at, name, listed| {
                self.prune(cx, at, name, listed);
            });
        }
        let coerced = is_meta.then(|| coercion::coerce(cx.reader, name, value)).flatten();
        let value = coerced.unwrap_or(value);
        if !may_change(value) || is_meta && node.is_none() {
            return coerced;
        }
        let reports = self.pruned.or(self.malformed);
        let name = reports.map(|_| String::from_utf8_lossy(name)).unwrap_or_default();
        let at = at.child(Segment::Field(&name), value, Value::Nil);
        let keep = if is_meta { Keep::Throughout } else { keep.below() };
        self.value(cx, node.unwrap_or(&UNDESCRIBED), &at, keep).or(coerced)
    }

    #[cold]
    fn prune<'a, 'n>(
        self,
        cx: &mut Cx<'a>,
        at: &At<'_, 'a>,
        name: &[u8],
        listed: impl Iterator<Item = &'n str>,
    ) -> Value<'a> {
        if let Some(rule) = self.pruned {
            let name = String::from_utf8_lossy(name);
            cx.report(rule, &at.below(Segment::Field(&name)), |_| {
                let hint = crate::closest(&name, listed).map(|it| format!("; did you mean {it}?"));
                let detail = format!("is not in the schema{}", hint.unwrap_or_default());
                Fault::new(ViolationKind::Forbidden, detail).origin(PRUNED)
            });
        }
        Value::Nil
    }
}

#[inline]
fn may_change(value: Value<'_>) -> bool {
    matches!(value, Value::Map(_) | Value::List(_) | Value::Null)
}
