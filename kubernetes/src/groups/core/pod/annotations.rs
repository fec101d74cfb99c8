//! The annotations that mean something on a Pod. Each table here is of a Pod or of a template.

use super::security::MAX_PROFILE_BYTES;
use super::{each_container, placement};
use crate::common::loose_json;
use crate::groups::core::tolerations::toleration;
use crate::groups::core::volumes::sources::DESCENDING_PATH;
use crate::language::{Cond, Draft, Edits, Handle, Node, Scope, Table, Text, Value};

const MIRROR: &str = "kubernetes.io/config.mirror";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
pub(super) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// The name of a container follows these two.
pub(super) const SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(super) const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

const OBSOLETE: [&[u8]; 4] = [
    b"pod.beta.kubernetes.io/init-containers",
    b"pod.alpha.kubernetes.io/init-containers",
    b"pod.beta.kubernetes.io/init-container-statuses",
    b"pod.alpha.kubernetes.io/init-container-statuses",
];

/// An annotation's key passes a test. It is cheap, since most Pods have annotations of no concern.
pub(super) fn has_key(scope: &Scope<'_>, words: &'static str, test: fn(&[u8]) -> bool) -> Cond {
    let annotations = scope.handle("metadata.annotations");
    scope.test(words, move |it| {
        it.get(annotations).entries().iter().any(|entry| entry.key.as_str().is_some_and(test))
    })
}

pub(super) fn is_mirror(scope: &Scope<'_>) -> Cond {
    has_key(scope, "it is a mirror Pod", |key| key == MIRROR.as_bytes())
}

pub(super) fn names_profiles(scope: &Scope<'_>) -> Cond {
    has_key(scope, "an annotation names a security profile", is_about_profile)
}

fn is_about_profile(key: &[u8]) -> bool {
    key == POD_SECCOMP.as_bytes()
        || [SECCOMP, APP_ARMOR].iter().any(|it| key.starts_with(it.as_bytes()))
}

pub(super) fn drop_obsolete(e: &Edits<'_>) {
    let annotations = e.handle("metadata.annotations");
    e.when(has_key(e, "an annotation is obsolete", |key| OBSOLETE.contains(&key)), |e| {
        e.edit(move |it| it.put(annotations, OBSOLETE.map(|key| (key, Value::Nil))));
    });
}

pub(super) fn well_formed(t: &Table<'_>) {
    let concerns_server = has_key(t, "the server reads an annotation", |key| {
        is_about_profile(key)
            || [MIRROR, TOLERATIONS, DELETION_COST].iter().any(|it| key == it.as_bytes())
    });
    t.when(concerns_server, |t| {
        let each = || t.field("metadata.annotations[]");
        each()
            .holds("needs spec.nodeName", |it| !it.has_key(MIRROR))
            .unless(t.has("spec.nodeName"));
        each()
            .holds("must be a 32-bit integer", is_sound_cost)
            .when(t.enabled("PodDeletionCost"))
            .unless(t.any_old("metadata.annotations[]", "is a bad cost", |it| !is_sound_cost(it)));
        each().holds(
            "must be runtime/default, unconfined, or localhost/ and a relative path",
            |it| {
                let is_seccomp = it.has_key(POD_SECCOMP) || it.key().starts_with(SECCOMP);
                !is_seccomp
                    || Profile::of_seccomp(it.text())
                        .is_some_and(|it| DESCENDING_PATH.admits(it.file))
            },
        );
        each().holds("must be runtime/default, unconfined, or localhost/ and a name", |it| {
            !it.key().starts_with(APP_ARMOR) || !it.is_set() || Profile::parse(it.text()).is_some()
        });
        app_armor_containers(t);
        tolerations(t);
    });
}

fn is_sound_cost(entry: &Node<'_, '_>) -> bool {
    let text = entry.text();
    !entry.has_key(DELETION_COST)
        || text == "0"
        || !text.starts_with(['0', '+']) && text.parse::<i32>().is_ok()
}

fn app_armor_containers(t: &Table<'_>) {
    let names = t.select("spec.{initContainers,containers,ephemeralContainers}[].name");
    t.field("metadata.annotations").rule(
        "an AppArmor profile is for one of the containers",
        move |all| {
            let mut known = all.new_set();
            names.for_each(all, |name| _ = known.insert(name.text()));
            for entry in all.each() {
                if entry.key().strip_prefix(APP_ARMOR).is_some_and(|name| !known.contains(name)) {
                    entry.invalid("must end in the name of a container");
                }
            }
        },
    );
}

/// The annotation that held tolerations before there was a field for them.
fn tolerations(t: &Table<'_>) {
    let (item, may_compare) =
        (t.scope("spec.tolerations[]"), placement::may_compare(t, "spec.tolerations[].operator"));
    let rows = item.table(|t| toleration(t, &may_compare));
    let texts = ["key", "operator", "value", "effect"].map(|it| item.text(it));
    let seconds = item.int("tolerationSeconds");
    t.field("metadata.annotations").rule(
        "the annotation of tolerations holds valid ones",
        move |all| {
            let entry = all.entry(TOLERATIONS).against(&Value::Nil);
            let mut items = all.new_list();
            let is_list = loose_json::decode(&entry, |json| {
                items.extend(json.items().map(|item| {
                    let mut made = Draft::of(entry.holding(all.cx.reader.empty(seconds.owner())));
                    texts
                        .iter()
                        .for_each(|&field| made.set_text(field, item.field(field.name()).text()));
                    made.set(
                        seconds,
                        item.field(seconds.name()).int64().map_or(Value::Nil, Value::Int),
                    );
                    *made.value
                }));
            });
            if is_list.is_some() {
                entry
                    .holding(Value::List(items.into_bump_slice()))
                    .below()
                    .each()
                    .for_each(|it| rows.run(&it));
            } else if !entry.bytes().is_empty() {
                all.invalid("must have a JSON list in scheduler.alpha.kubernetes.io/tolerations");
            }
        },
    );
}

/// A seccomp or AppArmor profile, in the terms of its field.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Profile<'a> {
    kind: &'a str,
    file: &'a str,
}

impl<'a> Profile<'a> {
    pub(super) fn parse(annotation: &'a str) -> Option<Self> {
        let (kind, file) = match annotation {
            "unconfined" => ("Unconfined", ""),
            "runtime/default" => ("RuntimeDefault", ""),
            _ => ("Localhost", annotation.strip_prefix("localhost/")?),
        };
        Some(Self { kind, file })
    }

    fn of_seccomp(annotation: &'a str) -> Option<Self> {
        Self::parse(if annotation == "docker/default" { "runtime/default" } else { annotation })
    }
}

/// Reads the annotation about one container.
#[derive(Clone, Copy)]
pub(super) struct Annotation {
    pub(super) all: Handle,
    pub(super) prefix: &'static str,
    pub(super) name: Handle<Text>,
}

impl Annotation {
    /// The entry for the container at or above `node`. It is unset if there is none.
    pub(super) fn of<'p, 'a>(&self, node: &'p Node<'_, 'a>) -> Node<'p, 'a> {
        let key = bumpalo::format!(in node.arena(), "{}{}", self.prefix, node.get(self.name));
        node.at(self.all).entry(key.into_bump_str())
    }
}

/// Where both an annotation and a field name a profile, they name the same.
pub(super) fn agree_with_fields(t: &Table<'_>) {
    let all = t.handle("metadata.annotations");
    t.field("spec").only_if(names_profiles(t)).rules(|t| {
        let (seccomp, app_armor) =
            ("securityContext.seccompProfile", "securityContext.appArmorProfile");
        let agreement = |field| Agreement::new(t.scope(field));
        let (for_seccomp, for_app_armor, inherited) =
            (agreement(seccomp), agreement(app_armor), t.handle(app_armor));
        let (words, is_windows) =
            ("is the profile that the annotation names", t.is("os.name", "windows"));
        t.field(seccomp).optional().rule(words, move |field| {
            for_seccomp.check(field, &field.at(all).entry(POD_SECCOMP), Profile::of_seccomp);
        });
        each_container(t, |t| {
            let annotation = |prefix| Annotation { all, prefix, name: t.text("name") };
            let (of_seccomp, of_app_armor, own) =
                (annotation(SECCOMP), annotation(APP_ARMOR), t.handle(app_armor));
            t.field(seccomp).optional().rule(words, move |field| {
                for_seccomp.check(field, &of_seccomp.of(field), Profile::of_seccomp);
            });
            t.here().only_if(!&is_windows).rule(words, move |container| {
                let profile = container.opt(own).or(container.opt(inherited)).unwrap_or(Value::Nil);
                let (field, annotation) =
                    (container.at(own).holding(profile), of_app_armor.of(container));
                for_app_armor.check(&field, &annotation, Profile::parse);
            });
        });
    });
}

/// Compares the field of a profile with an annotation.
#[derive(Clone, Copy)]
struct Agreement {
    kind: Handle<Text>,
    file: Handle<Text>,
    knows_artifacts: bool,
}

impl Agreement {
    fn new(profile: Scope<'_>) -> Self {
        Self {
            kind: profile.text("type"),
            file: profile.text("localhostProfile"),
            knows_artifacts: profile.since(38),
        }
    }

    fn check<'a>(
        &self,
        field: &Node<'_, 'a>,
        annotation: &Node<'_, 'a>,
        parse: fn(&'a str) -> Option<Profile<'a>>,
    ) {
        let (kind, named) = (field.get(self.kind), parse(annotation.text()));
        let is_known = matches!(kind, "Unconfined" | "RuntimeDefault" | "Localhost")
            || kind == "OCI" && self.knows_artifacts && !annotation.key().starts_with(APP_ARMOR);
        if !annotation.is_set() || !is_known {
            return;
        }
        if named.map(|it| it.kind) != Some(kind) {
            field.at(self.kind).forbidden("must agree with the annotation for this profile");
        } else if kind == "Localhost" && named.map(|it| it.file) != field.opt(self.file) {
            field.at(self.file).forbidden("must agree with the annotation for this profile");
        }
    }
}

/// A container of a new Pod gets the AppArmor profile of its annotation, unless it has its own.
pub(super) fn adopt_app_armor_profiles(e: &Edits<'_>) {
    let is_usable =
        |name: &str| (1..=MAX_PROFILE_BYTES).contains(&name.len()) && name.trim() == name;
    let all = e.handle("metadata.annotations");
    e.when(names_profiles(e) & !e.is("spec.os.name", "windows"), |e| {
        e.within("spec.{initContainers,containers,ephemeralContainers}[]", |e| {
            let annotation = Annotation { all, prefix: APP_ARMOR, name: e.text("name") };
            let kind = e.text("securityContext.appArmorProfile.type");
            let file = e.text("securityContext.appArmorProfile.localhostProfile");
            e.when(!e.has("securityContext.appArmorProfile"), |e| {
                e.edit(move |container| match Profile::parse(annotation.of(container).text()) {
                    Some(Profile { kind: "Localhost", file: name }) if is_usable(name) => {
                        container.set_text(kind, "Localhost");
                        container.set_text(file, name);
                    }
                    Some(Profile { kind: "Localhost", .. }) | None => {}
                    Some(profile) => container.set_text(kind, profile.kind),
                });
            });
        });
    });
}

/// The annotations of a Pod that no update may add, change or remove.
pub(super) fn frozen(t: &Table<'_>) {
    t.field("metadata.annotations").rule("AppArmor and mirror annotations never change", |all| {
        let removed = all.old().each().filter(|old| !all.entry(old.key()).is_set());
        let keys = all.each().chain(removed).map(|entry| entry.key());
        for key in keys.filter(|key| *key == MIRROR || key.starts_with(APP_ARMOR)) {
            let entry = all.entry(key);
            if entry.is_changed() {
                entry.forbidden("must not be added, changed or removed");
            }
        }
    });
}
