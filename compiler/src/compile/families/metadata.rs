//! Check `metadata`: what apimachinery demands by hand of every object's labels, annotations, owner
//! references and finalizers.
//!
//! It serves typed objects and free-form custom resources alike.

use dv_engine::lowering::{
    At, BlockId, Cue, Cx, FailsOnlyIf, Flow, GraphBuilder, Rule, RuleId, Segment, Step, step,
};
use dv_engine::schema::Slot;
use dv_engine::{BadValue, Fault, RuleSource, Value, ViolationKind};

use crate::compile::faults::too_long;
use crate::compile::formats::{Sink, is_label_key, is_label_value, label_key, label_value};
use crate::compile::lower::Lowering;
use crate::pack::resolve::Ty;

const OBJECT_META: &str = "k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const PARTS: [&str; 4] = ["labels", "annotations", "ownerReferences", "finalizers"];
const OWNER_FIELDS: [&str; 5] = ["apiVersion", "kind", "name", "uid", "controller"];

/// How to read a field: from its slot in a typed object, by name in a free-form one.
#[derive(Clone, Copy)]
enum Lookup {
    Slot(Slot),
    Name(&'static str),
}

impl Lookup {
    #[inline(always)]
    fn get<'a>(&self, cx: &Cx<'a>, parent: Value<'a>) -> Value<'a> {
        match *self {
            Self::Slot(slot) => cx.reader.field(parent, slot),
            Self::Name(name) => member(&parent, name),
        }
    }
}

#[inline(never)]
fn member<'a>(parent: &Value<'a>, name: &str) -> Value<'a> {
    parent.member(name)
}

/// The fields that the check reads, in the order of [`PARTS`] and [`OWNER_FIELDS`].
#[derive(Clone, Copy)]
struct Fields {
    parts: [Lookup; 4],
    owner: [Lookup; 5],
}

/// The check for a typed root, if it has an `ObjectMeta`.
pub(crate) fn lower<'p>(lowering: &mut Lowering<'p>, root: Ty<'p>) -> Option<Step> {
    let type_of = |ty: Ty<'p>, name| Some(ty.resolve(&ty.field(name)?.member.def.ty));
    let meta = type_of(root, "metadata")
        .filter(|ty| ty.named.is_some_and(|named| named.name == OBJECT_META))?;
    let owner = type_of(meta, "ownerReferences")?.element()?;
    let mut lookup = |ty: Ty<'p>, name| {
        let slot = ty.field(name).and_then(|route| lowering.getter(&route).direct());
        slot.map_or(Lookup::Name(name), Lookup::Slot)
    };
    // An audit compares these with the object's key, so they are worth recording.
    lookup(meta, "name");
    lookup(meta, "namespace");
    let fields = Fields {
        parts: PARTS.map(|name| lookup(meta, name)),
        owner: OWNER_FIELDS.map(|name| lookup(owner, name)),
    };
    let bits = PARTS.map(|name| lowering.presence_of(meta.field(name)?.member));
    let (getter, cues) = (lowering.getter(&root.field("metadata")?), bits.map(Cue::set));
    let slot = getter.direct();
    let check = Check::new(&mut lowering.graph, fields, cues);
    let (block, cue) = (check.block(&mut lowering.graph), any_of(cues));
    let enter = step(move |cx, at| {
        let meta = cx.reader.follow(&at.new, &getter.slots);
        if cue.is_met(meta.presence()) {
            check.run(cx, &at.child(Segment::Field("metadata"), *meta, Value::Nil));
        }
        Flow::Continue
    });
    Some(enter.fails_only_if(slot.map(|slot| FailsOnlyIf::FieldFails(slot, block))))
}

fn any_of(cues: [Cue; 4]) -> Cue {
    cues.into_iter().fold(Cue::NEVER, Cue::or)
}

/// The check of free-form metadata.
#[cfg(feature = "crd")]
pub(crate) fn check(graph: &mut GraphBuilder) -> BlockId {
    let (parts, owner) = (PARTS.map(Lookup::Name), OWNER_FIELDS.map(Lookup::Name));
    Check::new(graph, Fields { parts, owner }, [Cue::ALWAYS; 4]).block(graph)
}

/// The check of an `ObjectMeta`. Its cues and its rules are in the order of [`PARTS`].
#[derive(Clone, Copy)]
struct Check {
    fields: Fields,
    cues: [Cue; 4],
    rules: [RuleId; 4],
}

impl Check {
    fn new(graph: &mut GraphBuilder, fields: Fields, cues: [Cue; 4]) -> Self {
        let rules = PARTS.map(|name| {
            let (text, file) =
                (format!("valid {name}"), "k8s.io/apimachinery/pkg/api/validation/objectmeta.go");
            let source = RuleSource { check: "metadata", text, file: file.into(), line: 0 }.into();
            graph.rule(Rule { source, ..Rule::default() })
        });
        Self { fields, cues, rules }
    }

    fn block(self, graph: &mut GraphBuilder) -> BlockId {
        let check = step(move |cx, at| {
            self.run(cx, at);
            Flow::Continue
        });
        graph.single(check.waiting_for(any_of(self.cues)))
    }

    #[inline(always)]
    fn run<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) {
        self.run_part(0, cx, at, labels);
        self.run_part(1, cx, at, annotations);
        self.run_part(2, cx, at, |cx, rule, at| owners(cx, rule, at, &self.fields.owner));
        self.run_part(3, cx, at, finalizers);
    }

    #[inline(always)]
    fn run_part<'a>(
        &self,
        index: usize,
        cx: &mut Cx<'a>,
        at: &At<'_, 'a>,
        check: impl FnOnce(&mut Cx<'a>, RuleId, &At<'_, 'a>),
    ) {
        if self.cues[index].is_met(at.new.presence()) {
            let value = self.fields.parts[index].get(cx, at.new);
            if value.count() > 0 {
                check(
                    cx,
                    self.rules[index],
                    &at.child(Segment::Field(PARTS[index]), value, Value::Nil),
                );
            }
        }
    }
}

fn text(value: Value<'_>) -> &[u8] {
    value.as_str().unwrap_or_default()
}

/// Reports the flaws that `format` finds in `checked`, as those of `shown`.
#[cold]
fn conform<'a>(
    (cx, rule, at): (&mut Cx<'a>, RuleId, &At<'_, 'a>),
    (format, origin): (fn(&[u8], Sink<'_>), &'static str),
    checked: &[u8],
    shown: &[u8],
) {
    format(checked, &mut |flaw| {
        cx.report(rule, at, |_| flaw.fault(shown).origin(origin));
    });
}

#[inline(never)]
fn labels<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    for entry in at.new.entries() {
        let (key, value) = (text(entry.key), text(entry.value));
        if !is_label_key(key) || !is_label_value(value) {
            conform((cx, rule, at), (label_key, "format=k8s-label-key"), key, key);
            conform((cx, rule, at), (label_value, "format=k8s-label-value"), value, value);
        }
    }
}

#[inline(never)]
fn annotations<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    let mut size = 0;
    for entry in at.new.entries() {
        let key = text(entry.key);
        size += key.len() + text(entry.value).len();
        if !is_label_key(key) {
            let lower = lowercase(cx, key);
            conform((cx, rule, at), (label_key, "format=k8s-label-key"), lower, key);
        }
    }
    if size > MAX_ANNOTATION_BYTES {
        cx.report(rule, at, |_| too_long(MAX_ANNOTATION_BYTES, "byte"));
    }
}

/// Go's `strings.ToLower`, which maps one code point to one.
#[inline]
fn lowercase<'a>(cx: &Cx<'a>, text: &'a [u8]) -> &'a [u8] {
    let arena = cx.reader.arena();
    if !text.is_ascii() {
        let lower: String =
            String::from_utf8_lossy(text).chars().filter_map(|c| c.to_lowercase().next()).collect();
        return arena.alloc_slice_copy(lower.as_bytes());
    }
    let lower = arena.alloc_slice_copy(text);
    lower.make_ascii_lowercase();
    lower
}

#[inline(never)]
fn owners<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>, fields: &[Lookup; 5]) {
    let mut controller = None;
    for (index, &owner) in at.new.items().iter().enumerate() {
        let identity @ [_, kind, name, _] =
            std::array::from_fn(|field| text(fields[field].get(cx, owner)));
        owner_identity(cx, rule, &at.child(Segment::Index(index), owner, Value::Nil), identity);
        if !matches!(fields[4].get(cx, owner), Value::Bool(true)) {
            continue;
        }
        let Some(first) = controller else {
            controller = Some([kind, name]);
            continue;
        };
        cx.report(rule, at, |reader| {
            let [first, second] =
                [first, [kind, name]].map(|parts| parts.map(String::from_utf8_lossy).join("/"));
            let lead = "Only one reference can have Controller set to true";
            let detail = format!("{lead}. Found \"true\" in references for {first} and {second}");
            Fault::invalid(reader.bad_value(at.new), detail).redacted(lead)
        });
    }
}

fn owner_identity<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>, identity: [&[u8]; 4]) {
    let [api_version, kind, ..] = identity;
    if api_version.last() == Some(&b'/')
        || api_version.iter().filter(|&&byte| byte == b'/').count() > 1
    {
        cx.report(rule, &at.below(Segment::Field("apiVersion")), |_| {
            Fault::invalid(BadValue::quoted(api_version), "must be <group>/<version> or <version>")
        });
    }
    for (name, _) in OWNER_FIELDS.into_iter().zip(identity).filter(|(_, value)| value.is_empty()) {
        let at = at.below(Segment::Field(name));
        cx.report(rule, &at, |_| Fault::new(ViolationKind::Required, "must not be empty"));
    }
    if kind == b"Event" && matches!(api_version, b"v1" | b"/v1") {
        cx.report(rule, at, |reader| {
            Fault::invalid(
                reader.bad_value(at.new),
                "/v1, Kind=Event is disallowed from being an owner",
            )
        });
    }
}

#[inline(never)]
fn finalizers<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    let names = at.new.items().iter().map(|&name| text(name));
    for name in names.clone().filter(|name| !is_label_key(name)) {
        conform((cx, rule, at), (label_key, ""), name, name);
    }
    if [&b"orphan"[..], b"foregroundDeletion"]
        .iter()
        .all(|policy| names.clone().any(|name| name == *policy))
    {
        cx.report(rule, at, |reader| {
            Fault::invalid(
                reader.bad_value(at.new),
                "finalizer orphan and foregroundDeletion cannot be both set",
            )
        });
    }
}
