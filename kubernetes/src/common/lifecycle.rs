//! What the server does with the metadata of every kind, and demands of it, around the kind's own steps.
//!
//! Labels, annotations, owner references and finalizers belong to the check `metadata`.

use dv_engine::Instant;

use super::formats::{DNS_LABEL, PATH_SEGMENT};
use crate::kind::StateEdits;
use crate::language::{Edits, Forbidden, Invalid, Node, Table};

/// How much of `generateName` is kept, so that the name fits a label.
const MAX_PREFIX_BYTES: usize = 58;
/// Stands for the five random letters and digits that the server adds.
const GENERATED_SUFFIX: &[u8] = b"bcdfg";

pub(crate) fn prepare(e: &Edits<'_>, is_namespaced: bool, own: StateEdits) {
    e.within("metadata", |e| {
        match is_namespaced {
            true => e.default("namespace", "default"),
            false => e.clear("namespace"),
        }
        drop_repeated_owners(e);
        if e.is_create() {
            e.clear("{deletionTimestamp,deletionGracePeriodSeconds}");
            e.when(!e.is_stored(), generate_name);
        } else {
            e.when(e.changed("generation"), |e| e.keep("generation"));
        }
    });
    own(e);
    if e.is_update() {
        e.within("metadata", |e| {
            e.when(!e.has("uid"), |e| e.keep("uid"));
            e.when(e.had("creationTimestamp") & e.changed("creationTimestamp"), |e| {
                e.keep("creationTimestamp")
            });

            e.when(e.any_old("deletionTimestamp", "is a time", is_real_time), |e| {
                e.keep("deletionTimestamp")
            });
            e.when(!e.has("deletionGracePeriodSeconds"), |e| e.keep("deletionGracePeriodSeconds"));
        });
    }
}

/// Go's zero time, in the year 1, stands for none.
pub(crate) fn is_real_time(time: &Node<'_, '_>) -> bool {
    time.time() != Instant::ZERO
}

/// The server passes over an owner reference that equals an earlier one.
fn drop_repeated_owners(e: &Edits<'_>) {
    let owners = e.handle("ownerReferences");
    let texts = [
        e.bytes("ownerReferences[].uid"),
        e.bytes("ownerReferences[].apiVersion"),
        e.bytes("ownerReferences[].kind"),
        e.bytes("ownerReferences[].name"),
    ];
    let flags =
        [e.flag("ownerReferences[].controller"), e.flag("ownerReferences[].blockOwnerDeletion")];
    e.edit_if_set(owners, move |meta| {
        if meta.get(owners).count() < 2 {
            return;
        }
        let (mut seen, mut kept) = (meta.new_set(), meta.new_list());
        for owner in meta.items(owners) {
            if seen.insert((texts.map(|it| owner.get(it)), flags.map(|it| owner.opt(it)))) {
                kept.push(*owner.value);
            }
        }
        if kept.len() < meta.get(owners).count() {
            meta.set_list(owners, kept);
        }
    });
}

/// The name that the server would make from `generateName`.
pub(crate) fn generated_name<'a>(arena: &'a bumpalo::Bump, prefix: &[u8]) -> &'a [u8] {
    let mut name = bumpalo::collections::Vec::new_in(arena);
    name.extend(prefix.iter().take(MAX_PREFIX_BYTES).chain(GENERATED_SUFFIX));
    name.into_bump_slice()
}

fn generate_name(e: &Edits<'_>) {
    let (name, prefix) = (e.text("name"), e.bytes("generateName"));
    e.when(!e.has("name") & e.has("generateName"), |e| {
        e.edit(move |meta| {
            meta.set(name, dv_engine::Value::Str(generated_name(meta.arena(), meta.get(prefix))))
        });
    });
}

/// The parts of `ObjectMeta` that are the same for every kind.
pub(super) fn identity_rules(t: &Table<'_>) {
    t.field("namespace").optional().format(DNS_LABEL);
    t.field("generation").min(0);
}

pub(crate) fn update_rules(t: &Table<'_>) {
    t.field("metadata").only_if(t.is_update()).rules(|t| {
        t.field("generateName").optional().format(super::meta::PATH_SEGMENT_NAMES.prefix);
        t.field("name").required().format(PATH_SEGMENT);
        identity_rules(t);
        t.fields(
            ["name", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"],
            |f| f.immutable(),
        );
        t.field("generation")
            .required()
            .when(t.had("generation") & t.since(38))
            .reported_as(Invalid);
        t.field("namespace").immutable().when(t.had("namespace") & t.has("namespace"));
        t.field("finalizers")
            .only_if(t.had("deletionTimestamp"))
            .holds("must not gain an item once the object is being deleted", |finalizers| {
                let mut old = finalizers.new_set();
                old.extend(finalizers.old().each().map(|name| name.bytes()));
                finalizers.each().all(|name| old.contains(name.bytes()))
            })
            .reported_as(Forbidden);
    });
}

/// What the metadata of a new object must meet if its kind's own rules have found nothing.
pub(crate) fn fallback_rules(t: &Table<'_>) {
    t.when(t.is_create(), |t| {
        t.field("generateName").optional().format(super::meta::PATH_SEGMENT_NAMES.prefix);
        t.field("name").only_if(!t.build.restricts_name.get()).required().format(PATH_SEGMENT);
        t.when(!t.build.checks_metadata.get(), identity_rules);
    });
}
