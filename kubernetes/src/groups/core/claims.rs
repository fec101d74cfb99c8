//! PersistentVolumeClaims, and the claims in the templates of other kinds.

use super::resource_names::is_native;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::labels::{self, Matcher};
use crate::common::meta::{CONDITION_REASON, SUBDOMAIN_NAMES};
use crate::kind::{Group, Kind};
use crate::language::{
    Cond, Draft, Edits, Forbidden, Format, Handle, Invalid, Node, NotSupported, Row, Scope, Table,
    Text, UNIT, Value,
};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::namespaced("", "PersistentVolumeClaim", "persistentvolumeclaims")
        .prepare(prepare)
        .rules(claim)
        .status(prepare_status, status)
        .warnings(warnings)],
    defaults: &[
        ("core.VolumeResourceRequirements", |e| e.round_up("{limits,requests}")),
        ("core.PersistentVolumeClaimStatus", |e| e.round_up("{capacity,allocatedResources}")),
    ],
};

pub(crate) const ACCESS_MODES: [&str; 4] =
    ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
pub(crate) const VOLUME_MODES: [&str; 2] = ["Block", "Filesystem"];

/// What `storageClassName` was before it became a field.
pub(super) const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

fn prepare(e: &Edits<'_>) {
    let sources = DataSources::new(e);
    e.keep("status");
    e.within("spec", |e| {
        e.gated("VolumeAttributesClass", &["volumeAttributesClassName"]);
        let may_cross = e.had("dataSourceRef") | e.enabled("CrossNamespaceVolumeDataSource");
        e.drop_unless(!has_text(e, "dataSourceRef.namespace") | may_cross, &["dataSourceRef"]);

        // On its own, the older field has always ignored all but claims and snapshots.
        let is_known = e.is("dataSource.kind", "PersistentVolumeClaim")
            & !has_text(e, "dataSource.apiGroup")
            | e.is("dataSource.kind", "VolumeSnapshot")
                & e.is("dataSource.apiGroup", "snapshot.storage.k8s.io");
        let is_kept = e.has("dataSourceRef") | e.had("{dataSource,dataSourceRef}") | is_known;
        e.when(e.has("dataSource") & !is_kept, |e| e.clear("dataSource"));
    });
    e.edit(move |claim| sources.mirror(claim));
    e.edit_old(move |claim| sources.mirror(claim));
}

/// A pointer to a string that is neither nil nor empty.
#[track_caller]
fn has_text(scope: &Scope<'_>, path: &'static str) -> Cond {
    scope.has(path) & !scope.is(path, "")
}

/// The two fields of a claim that name what it is filled from.
#[derive(Clone, Copy)]
struct DataSources {
    /// Each field, and then its `apiGroup`, `kind` and `name`.
    both: [[Handle; 4]; 2],
    namespace: Handle<Text>,
}

impl DataSources {
    fn new(claim: &Scope<'_>) -> Self {
        let older = [
            "spec.dataSource",
            "spec.dataSource.apiGroup",
            "spec.dataSource.kind",
            "spec.dataSource.name",
        ];
        let newer = [
            "spec.dataSourceRef",
            "spec.dataSourceRef.apiGroup",
            "spec.dataSourceRef.kind",
            "spec.dataSourceRef.name",
        ];
        Self {
            both: [older, newer].map(|paths| paths.map(|path| claim.handle(path))),
            namespace: claim.text("spec.dataSourceRef.namespace"),
        }
    }

    /// The one that is missing becomes a copy of the other, unless that is in another namespace.
    fn mirror(self, claim: &mut Draft<'_, '_>) {
        let [from, to] = match self.both.map(|[field, ..]| claim.has(field)) {
            [true, false] => self.both,
            [false, true] if claim.get(self.namespace).is_empty() => [self.both[1], self.both[0]],
            _ => return,
        };
        claim.set(to[0], to[0].target().map_or(Value::Nil, |id| claim.cx.reader.empty(id)));
        for (original, copy) in from.into_iter().zip(to).skip(1) {
            claim.set(copy, claim.get(original));
        }
    }
}

fn claim(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").rules(|t| {
        let matcher = Matcher::new(t.scope("selector"));
        let had_bad_selector =
            t.any_old("selector", "is malformed", move |it| !matcher.is_usable(it));
        let had_api_group = t.had("{dataSource,dataSourceRef}.apiGroup");
        let has_classes = t.had("volumeAttributesClassName") | t.enabled("VolumeAttributesClass");
        lenient_spec(t, &had_bad_selector, &had_api_group, has_classes);
    });
    t.when(t.is_update(), update);
}

/// The `PersistentVolumeClaimSpec` of a template. An old one excuses nothing there.
pub(crate) fn claim_spec(t: &Table<'_>) {
    lenient_spec(t, &false.into(), &false.into(), t.enabled("VolumeAttributesClass").into());
}

fn lenient_spec(t: &Table<'_>, tolerates_values: &Cond, tolerates_group: &Cond, has_classes: Cond) {
    access_modes(t);
    t.field("selector").rules(|t| labels::lenient_selector(t, tolerates_values));
    t.field("resources.requests").rule("a positive amount of storage is requested", |requests| {
        match requests.entry("storage") {
            storage if !storage.is_set() => storage.required("must be set"),
            storage if storage.nanos() <= 0 => storage.invalid("must be more than 0"),
            _ => {}
        }
    });
    t.field("storageClassName").format(DNS_SUBDOMAIN).when(has_text(t, "storageClassName"));
    t.field("volumeAttributesClassName")
        .format(DNS_SUBDOMAIN)
        .when(has_text(t, "volumeAttributesClassName") & has_classes);
    t.field("volumeMode").one_of(VOLUME_MODES);
    t.fields(["dataSource", "dataSourceRef"], |f| f.rules(|t| data_source(t, tolerates_group)));

    let pairs = ["apiGroup", "kind", "name"]
        .map(|name| ["dataSource", "dataSourceRef"].map(|source| t.scope(source).handle(name)));
    let (reference, namespace) = (t.handle("dataSourceRef"), t.text("dataSourceRef.namespace"));
    t.field("dataSource")
        .only_if(t.has("dataSourceRef"))
        .holds("must have no dataSource but one that equals a local dataSourceRef", move |source| {
            let reference = source.at(reference);
            source.get(namespace).is_empty()
                && pairs
                    .iter()
                    .all(|&[own, other]| source.at(own).equals(reference.at(other).value))
        })
        .reported_at_parent();
}

/// The `accessModes` of a claim or of a volume.
pub(super) fn access_modes(t: &Table<'_>) {
    t.field("accessModes").required().each().one_of(ACCESS_MODES).reported_at_list();
    t.field("accessModes")
        .holds("must not have ReadWriteOncePod beside another mode", |modes| {
            let has_any = |names: &[&str]| modes.each().any(|mode| names.contains(&mode.text()));
            modes.count() < 2 || !has_any(&ACCESS_MODES[3..]) || !has_any(&ACCESS_MODES[..3])
        })
        .reported_as(Forbidden);
}

/// An amount of storage, which the server made into a 64-bit integer until 1.38.
pub(super) fn not_negative<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    match row.scope().since(38) {
        true => row.min(0),
        false => row.holds("must be from 0 to 8Ei", |amount| amount.wrapped_units() >= 0),
    }
}

fn data_source(t: &Table<'_>, tolerates_group: &Cond) {
    t.fields(["name", "kind"], |f| f.required());
    t.field("kind")
        .one_of(["PersistentVolumeClaim"])
        .unless(has_text(t, "apiGroup"))
        .reported_as(Invalid)
        .reported_at_parent()
        .because("must have an apiGroup unless its kind is PersistentVolumeClaim");
    t.field("apiGroup")
        .only_if(has_text(t, "apiGroup"))
        .format(DNS_SUBDOMAIN)
        .unless(tolerates_group);
    t.field("namespace").only_if(has_text(t, "namespace")).format(DNS_LABEL);
}

fn update(t: &Table<'_>) {
    let (requests, capacity) = (t.handle("spec.resources.requests"), t.handle("status.capacity"));

    fixed_spec(t);
    t.field("spec.volumeMode").immutable();
    t.rule("the request shrinks only while the volume has not grown to it", move |claim| {
        let storage = claim.at(requests).entry("storage");
        let reached = claim.at(capacity).entry("storage").size();
        if storage.size() < storage.old().size() && storage.size() <= reached {
            storage.forbidden("must stay above status.capacity if it shrinks");
        }
    });

    let class = "spec.volumeAttributesClassName";
    let is_withdrawn = t.had("status.currentVolumeAttributesClassName") & !has_text(t, class);
    t.field(class).immutable().reported_as(Forbidden).unless(t.enabled("VolumeAttributesClass"));
    t.field(class)
        .immutable()
        .reported_as(Forbidden)
        .when(is_withdrawn)
        .because("must not be taken away once the volume has a class");
}

/// The spec stays as it is, but for what binding, resizing and the move to `storageClassName` need.
fn fixed_spec(t: &Table<'_>) {
    let (spec, annotations) = (t.handle("spec"), t.handle("metadata.annotations"));
    let is_bound = t.is("status.phase", "Bound");
    let inner = t.scope("spec");
    let (volume, class) = (inner.handle("volumeName"), inner.text("storageClassName"));
    let attributes = inner.handle("volumeAttributesClassName");
    let requests = inner.handle("resources.requests");

    let words = "the spec changes only by binding, resizing, or gaining a class";
    t.rule(words, move |claim| {
        let (given, annotation) = (claim.at(spec), claim.at(annotations).entry(CLASS_ANNOTATION));
        let (old, old_annotation) = (given.old(), annotation.old());
        let mut masked = Draft::of(given);
        let gains_class = !old.has(class)
            && given
                .opt(class)
                .is_some_and(|it| !old_annotation.is_set() || it == old_annotation.text());
        if gains_class {
            masked.set(class, Value::Nil);
        }
        if annotation.text() != old_annotation.text() && (annotation.is_set() || !gains_class) {
            annotation.invalid("must not change, unless storageClassName takes its place");
        }
        if !old.has(volume) {
            masked.set(volume, Value::Nil);
        }
        if is_bound.holds(claim) {
            masked.set(attributes, old.get(attributes));
            let size = old.get(requests).get(Value::Str(b"storage"));
            if !given.get(requests).is_nil() {
                masked.put(requests, [(&b"storage"[..], size.unwrap_or(Value::Quantity(b"0")))]);
            }
        }
        if masked.is_changed() {
            given.forbidden("must not change, but for a bound claim's size and attributes class");
        }
    });
}

fn prepare_status(e: &Edits<'_>) {
    e.keep("spec");
    e.gated("VolumeAttributesClass", &["status.currentVolumeAttributesClassName"]);
    e.gated("VolumeAttributesClass", &["status.modifyVolumeStatus"]);
    e.gated("CSIVolumeHealth", &["status.healthStatus"]);
}

fn status(t: &Table<'_>) {
    const RESIZABLE: Format =
        Format::new("storage, or a name with someone else's domain", |name| {
            name == "storage" || !is_native(name)
        });
    let states = [
        "ControllerResizeInProgress",
        "ControllerResizeInfeasible",
        "NodeResizePending",
        "NodeResizeInProgress",
        "NodeResizeInfeasible",
    ];
    t.finalizer_names();
    t.field("spec.accessModes").required();
    t.field("status.capacity[]").with(not_negative);
    t.field("status.healthStatus.healthConditions[].reason").optional().format(CONDITION_REASON);
    t.field("status").rules(|t| {
        t.fields(["allocatedResources", "allocatedResourceStatuses"], |f| {
            f.keys().format(LABEL_KEY).then().format(RESIZABLE).reported_as(NotSupported)
        });
        t.field("allocatedResourceStatuses[]").one_of(states).reported_at_list();
        let is_resizable =
            |it: &Node<'_, '_>| LABEL_KEY.admits(it.key()) && RESIZABLE.admits(it.key());
        let wraps = !t.since(38);
        t.field("allocatedResources[]").holds("must be from 0 to 8Ei", move |it| {
            it.nanos() >= 0 && !(wraps && it.wrapped_units() < 0) || !is_resizable(it)
        });
    });
}

fn warnings(t: &Table<'_>) {
    t.deprecated_annotation(CLASS_ANNOTATION, "is deprecated; use spec.storageClassName");
    t.field("spec").rules(spec_warnings);
}

/// What the server warns of in a `PersistentVolumeClaimSpec`.
pub(crate) fn spec_warnings(t: &Table<'_>) {
    let is_whole = |it: &Node<'_, '_>| !it.has_key("storage") || it.nanos() % UNIT == 0;
    t.fields(["resources.requests[]", "resources.limits[]"], |f| {
        f.holds("is no whole number of bytes; 'm' means a thousandth, and 'M' a million", is_whole)
    });
}
