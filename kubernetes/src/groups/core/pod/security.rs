//! The security contexts of Pods and containers, and the namespaces that they share with the Node.

use super::network::is_word;
use super::{each_container, in_containers, windows};
use crate::groups::core::volumes::sources::{DESCENDING_PATH, not_empty};
use crate::language::{Cond, Forbidden, Format, Invalid, Node, Row, Scope, Table};

pub(super) const MAX_PROFILE_BYTES: usize = 4095;

const SYSCTL: Format = Format::new("up to 253 bytes of words with '.' or '/' between", |name| {
    name.len() <= 253 && name.split(['.', '/']).all(is_word)
});

pub(super) fn id<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.range(0, i32::MAX.into())
}

pub(super) fn of_pod(t: &Table<'_>) {
    let spec = **t;
    t.field("securityContext").rules(|t| {
        shared(t, spec);
        t.fields(["fsGroup", "supplementalGroups[]"], id);
        t.field("fsGroupChangePolicy").one_of(["Always", "OnRootMismatch"]);
        t.field("supplementalGroupsPolicy").one_of(["Merge", "Strict"]);
        let may_mount = t.had("seLinuxChangePolicy") | t.enabled("SELinuxMount");
        t.field("seLinuxChangePolicy")
            .one_of(["Recursive"])
            .unless(t.is("seLinuxChangePolicy", "MountOption") & may_mount);
        t.field("sysctls[]").rules(|t| sysctl(t, spec));
    });
    t.field("shareProcessNamespace")
        .holds("must not be true when hostPID is", |it| !it.flag())
        .when(t.has("hostPID"));
    t.when(t.is("hostUsers", false), own_users);
}

pub(super) fn of_container(t: &Table<'_>, spec: Scope<'_>) {
    let container = **t;
    t.field("securityContext").rules(|t| {
        shared(t, spec);
        t.field("procMount")
            .one_of(["Default", "Unmasked"])
            .holds("must not be Unmasked unless hostUsers is false", |it| it.bytes() != b"Unmasked")
            .unless(spec.is("hostUsers", false));
        t.when(t.is("allowPrivilegeEscalation", false), |t| {
            t.here()
                .only_if(t.is("privileged", true))
                .refuse(Invalid, "must allow privilege escalation if it is privileged");
            t.here()
                .only_if(t.is("capabilities.add[]", "CAP_SYS_ADMIN"))
                .refuse(Invalid, "must allow privilege escalation if it adds CAP_SYS_ADMIN")
                .unless(had_restrained_admin(spec) & t.since(37));
        });
        t.when(t.since(38), |t| cgroups_and_artifacts(t, container, spec));
    });
}

/// The fields that both sorts of security context have.
fn shared(t: &Table<'_>, spec: Scope<'_>) {
    t.fields(["runAsUser", "runAsGroup"], id);
    t.field("windowsOptions").rules(windows::options);
    t.field("appArmorProfile").rules(app_armor);
    t.field("seccompProfile").rules(|t| {
        let is_local = t.is("type", "Localhost");
        t.field("type")
            .required()
            .one_of(["RuntimeDefault", "Unconfined", "Localhost"])
            .unless(t.is("type", "OCI") & may_pull_profiles(spec));
        t.field("localhostProfile").only_if(&is_local).required().format(DESCENDING_PATH);
        t.field("localhostProfile").forbidden().unless(is_local).reported_as(Invalid);
    });
}

fn app_armor(t: &Table<'_>) {
    t.field("type").required().one_of(["RuntimeDefault", "Unconfined", "Localhost"]);
    t.then();
    t.field("localhostProfile").forbidden().unless(t.is("type", "Localhost")).reported_as(Invalid);
    t.field("localhostProfile")
        .only_if(t.is("type", "Localhost"))
        .required()
        .with(not_empty)
        .holds("must have no spaces at its ends", |it| it.text().trim() == it.text())
        .max_bytes(MAX_PROFILE_BYTES);
}

fn sysctl(t: &Table<'_>, spec: Scope<'_>) {
    let (network, ipc) = (spec.flag("hostNetwork"), spec.flag("hostIPC"));
    let reaches_host = move |name: &Node<'_, '_>| {
        let mut steps = sysctl_steps(name.text());
        match [(); 3].map(|()| steps.next()) {
            [Some("net"), Some(_), _] => name.get(network),
            [Some("fs"), Some("mqueue"), Some(_)] => name.get(ipc),
            [Some("kernel"), Some(setting), None] => name.get(ipc) && is_ipc_setting(setting),
            _ => false,
        }
    };
    let did = spec.any_old("securityContext.sysctls[].name", "reaches the Node", reaches_host);
    t.field("name").required().format(SYSCTL).then().unique();
    t.field("name")
        .holds("must not be in a namespace that the Pod shares with its Node", move |it| {
            !reaches_host(it)
        })
        .unless(did);
}

/// The first separator in a name says which one it uses. What follows a `*` does not count.
fn sysctl_steps(name: &str) -> impl Iterator<Item = &str> {
    let separator = name.chars().find(|c| matches!(c, '.' | '/')).unwrap_or('.');
    name.split('*').next().unwrap_or_default().split(separator)
}

fn is_ipc_setting(name: &str) -> bool {
    matches!(name, "sem" | "shm" | "shmall" | "shmmax" | "shmmni" | "shm_rmid_forced")
        || matches!(name, "msg" | "msgmax" | "msgmnb" | "msgmni")
}

fn had_restrained_admin(spec: Scope<'_>) -> Cond {
    let context = spec.scope("containers[].securityContext");
    let (escalates, added) =
        (context.flag("allowPrivilegeEscalation"), context.handle("capabilities.add"));
    spec.any_old(in_containers!("securityContext"), "is a restrained admin", move |it| {
        !it.get(escalates) && it.items(added).any(|name| name.bytes() == b"CAP_SYS_ADMIN")
    })
}

/// A Pod with a user namespace of its own.
fn own_users(t: &Table<'_>) {
    let (why, did) = ("must not be set when hostUsers is false", t.was("hostUsers", false));
    let may_share =
        (&did & t.had("hostNetwork") & t.since(35)) | t.enabled("UserNamespacesHostNetworkSupport");
    let had_devices = did & t.had(in_containers!("volumeDevices"));
    let shares_network = t.has("hostNetwork") & &may_share;
    t.field("hostNetwork").forbidden().unless(may_share).because(why);
    t.fields(["hostPID", "hostIPC"], |f| f.forbidden().because(why));
    each_container(t, |t| {
        t.field("volumeDevices").forbidden().unless(&had_devices).because(why);
        if t.since(38) {
            t.field("hostCgroupNamespace")
                .forbidden()
                .when(t.is("hostCgroupNamespace", true))
                .because(why);
            t.field("securityContext.cgroupOptions.mountMode")
                .holds("must not be ReadWrite with hostNetwork and without hostUsers", |it| {
                    it.bytes() != b"ReadWrite"
                })
                .when(&shares_network);
        }
    });
}

/// Whether seccomp profiles may come from a registry.
fn may_pull_profiles(spec: Scope<'_>) -> Cond {
    if !spec.since(38) {
        return false.into();
    }
    spec.was("securityContext.seccompProfile.type", "OCI")
        | spec.was(in_containers!("securityContext.seccompProfile.type"), "OCI")
        | spec.enabled("SecurityProfileOCI")
}

fn cgroups_and_artifacts(t: &Table<'_>, container: Scope<'_>, spec: Scope<'_>) {
    let is_privileged = t.is("privileged", true);
    t.field("cgroupOptions.mountMode")
        .holds("must not be ReadOnly in a privileged container", |it| it.bytes() != b"ReadOnly")
        .when(&is_privileged)
        .holds("must not be ReadWrite in the Node's cgroup namespace without privilege", |it| {
            it.bytes() != b"ReadWrite"
        })
        .when(container.is("hostCgroupNamespace", true) & !&is_privileged);
    let inherits = !t.has("seccompProfile") & spec.is("securityContext.seccompProfile.type", "OCI");
    t.field("privileged")
        .holds("must not be true with a seccomp profile of type OCI", |it| !it.flag())
        .when((t.is("seccompProfile.type", "OCI") | inherits) & may_pull_profiles(spec))
        .reported_as(Forbidden);
}
