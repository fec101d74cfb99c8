//! Check `metadata`: what apimachinery demands by hand of every object's labels, annotations, owner
//! references and finalizers.
//!
//! It reads fields by name, so it serves typed objects and free-form custom resources alike.

use dv_engine::{
    At, BadValue, Cx, Fault, Flow, GraphBuilder, Rule, RuleId, RuleSource, Segment, Step, Value,
    View, ViolationKind, step,
};

use crate::analysis::Ty;
use crate::formats::{Sink, label_key, label_value};
use crate::lower::Lowering;
use crate::tags::too_long;

const OBJECT_META: &str = "k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const OWNER_IDENTITY: [&str; 4] = ["apiVersion", "kind", "name", "uid"];

/// The check for a typed root, if it has an `ObjectMeta`.
pub(crate) fn lower<'p>(lowering: &mut Lowering<'p>, root: Ty<'p>) -> Option<Step> {
    let mut record = |ty: Ty<'p>, name| {
        let route = ty.field(name)?;
        lowering.getter(&route);
        Some(ty.resolve(&route.member.def.ty))
    };
    let meta = record(root, "metadata")
        .filter(|ty| ty.named.is_some_and(|named| named.name == OBJECT_META))?;
    // An audit compares the name and namespace with the object's key.
    for name in ["name", "namespace", "labels", "annotations", "finalizers"] {
        record(meta, name);
    }
    let owner = record(meta, "ownerReferences")?.element()?;
    for name in OWNER_IDENTITY.into_iter().chain(["controller"]) {
        record(owner, name);
    }
    Some(check(&mut lowering.graph))
}

/// The closure that checks the `metadata` of the value it is run on.
pub(crate) fn check(graph: &mut GraphBuilder) -> Step {
    type Part = for<'a> fn(&mut Cx<'a>, RuleId, &At<'_, 'a>);
    let parts: [(&str, Part); 4] = [
        ("labels", labels),
        ("annotations", annotations),
        ("ownerReferences", owners),
        ("finalizers", finalizers),
    ];
    let parts = parts.map(|(name, part)| {
        let (text, file) =
            (format!("valid {name}"), "k8s.io/apimachinery/pkg/api/validation/objectmeta.go");
        let source = RuleSource { check: "metadata", text, file: file.into(), line: 0 }.into();
        (name, part, graph.rule(Rule { source, ..Rule::default() }))
    });
    step(move |cx, at| {
        let (meta, at) =
            (cx.reader.view(at.new).get("metadata"), at.below(Segment::Field("metadata")));
        for (name, part, rule) in parts {
            let value = meta.get(name).value();
            if !value.is_zero() {
                part(cx, rule, &at.child(Segment::Field(name), value, Value::Nil));
            }
        }
        Flow::Continue
    })
}

fn text(value: Value<'_>) -> &[u8] {
    value.as_str().unwrap_or_default()
}

/// Reports the flaws that `format` finds in `checked`, as those of `shown`.
#[inline]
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

fn labels<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    for entry in at.new.entries() {
        let (key, value) = (text(entry.key), text(entry.value));
        conform((cx, rule, at), (label_key, "format=k8s-label-key"), key, key);
        conform((cx, rule, at), (label_value, "format=k8s-label-value"), value, value);
    }
}

fn annotations<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    let mut size = 0;
    for entry in at.new.entries() {
        let key = text(entry.key);
        size += key.len() + text(entry.value).len();
        let lower = lowercase(cx, key);
        conform((cx, rule, at), (label_key, "format=k8s-label-key"), lower, key);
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

fn owners<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    let mut controller = None;
    for (index, owner) in cx.reader.view(at.new).items().enumerate() {
        let [_, kind, name, _] = owner_identity(cx, rule, &at.below(Segment::Index(index)), owner);
        if owner.get("controller").as_bool() != Some(true) {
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

/// Checks the fields that identify an owner, and returns them.
fn owner_identity<'a>(
    cx: &mut Cx<'a>,
    rule: RuleId,
    at: &At<'_, 'a>,
    owner: View<'a>,
) -> [&'a [u8]; 4] {
    let identity = OWNER_IDENTITY.map(|name| text(owner.get(name).value()));
    let [api_version, kind, ..] = identity;
    if api_version.ends_with(b"/") || api_version.iter().filter(|&&byte| byte == b'/').count() > 1 {
        cx.report(rule, &at.below(Segment::Field("apiVersion")), |_| {
            Fault::invalid(BadValue::quoted(api_version), "must be <group>/<version> or <version>")
        });
    }
    for (name, _) in OWNER_IDENTITY.into_iter().zip(identity).filter(|(_, value)| value.is_empty())
    {
        let at = at.below(Segment::Field(name));
        cx.report(rule, &at, |_| Fault::new(ViolationKind::Required, "must not be empty"));
    }
    if kind == b"Event" && matches!(api_version, b"v1" | b"/v1") {
        cx.report(rule, at, |reader| {
            Fault::invalid(
                reader.bad_value(owner.value()),
                "/v1, Kind=Event is disallowed from being an owner",
            )
        });
    }
    identity
}

fn finalizers<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>) {
    let names = at.new.items().iter().map(|&name| text(name));
    for name in names.clone() {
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
