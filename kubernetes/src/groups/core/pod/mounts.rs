//! How containers use the Pod's volumes: as mounts, as devices, and as files of variables.

use super::in_containers;
use crate::groups::core::volumes::sources::{DESCENDING_PATH, PATH_WITHOUT_BACKSTEPS};
use crate::language::{Forbidden, Invalid, NotFound, Table, Value};

/// The mounts and devices of one container.
pub(super) fn rules(t: &Table<'_>) {
    let is_privileged = t.is("securityContext.privileged", true);
    t.field("volumeMounts[]").rules(|t| {
        t.fields(["name", "mountPath"], |f| f.required());
        t.field("mountPath").unique().reported_as(Invalid);
        t.fields(["subPath", "subPathExpr"], |f| f.optional().format(DESCENDING_PATH));
        t.field("subPathExpr").forbidden().when(t.has("subPath")).reported_as(Invalid);
        t.field("mountPropagation")
            .one_of(["None", "HostToContainer", "Bidirectional"])
            .holds("must not be Bidirectional unless the container is privileged", |it| {
                it.bytes() != b"Bidirectional"
            })
            .unless(is_privileged)
            .reported_as(Forbidden);
        let propagates = t.has("mountPropagation") & !t.is("mountPropagation", "None");
        t.field("recursiveReadOnly")
            .one_of(["Disabled", "IfPossible", "Enabled"])
            .then()
            .one_of(["Disabled"])
            .when(!t.has("readOnly") | propagates)
            .reported_as(Forbidden)
            .because("must be Disabled unless the mount is read-only and does not propagate");
        t.field("bindMountOptions[]").one_of(["noexec", "nodev", "nosuid"]).unique();
    });
    t.when(t.has("volumeDevices"), devices);
}

fn devices(t: &Table<'_>) {
    t.field("volumeDevices[]").rules(|t| {
        t.field("name").required().unique().reported_as(Invalid);
        t.field("devicePath")
            .format(PATH_WITHOUT_BACKSTEPS)
            .unique()
            .reported_as(Invalid)
            .required();
    });

    let (mount, device) = (t.scope("volumeMounts[]"), t.scope("volumeDevices[]"));
    let mounts = (t.handle("volumeMounts"), mount.bytes("name"), mount.bytes("mountPath"));
    let devices = (t.handle("volumeDevices"), device.bytes("name"), device.bytes("devicePath"));
    t.rule("no volume or path is both a mount and a device", move |container| {
        for ((list, name, path), (others, other_name, other_path)) in
            [(mounts, devices), (devices, mounts)]
        {
            // Of several with one name, the server sees only the last one's path.
            let (mut names, mut paths) = (container.new_map(), container.new_set());
            names
                .extend(container.items(others).map(|it| (it.get(other_name), it.get(other_path))));
            paths.extend(names.iter().map(|&(_, path)| path));
            for item in container.items(list) {
                if names.contains_key(item.get(name)) {
                    item.at(name).invalid("must not be used for both a mount and a device");
                }
                if paths.contains(item.get(path)) {
                    item.at(path).invalid("must not be used for both a mount and a device");
                }
            }
        }
    });
}

/// What the containers of a `PodSpec` say about its volumes, which have been judged by now.
pub(super) fn references(t: &Table<'_>) {
    let (volumes, volume) = (t.handle("volumes"), t.scope("volumes[]"));
    let (name, image) = (volume.bytes("name"), volume.handle("image"));
    let claims = ["persistentVolumeClaim", "ephemeral"].map(|source| volume.handle(source));
    let (mounts, mount) =
        (t.select(in_containers!("volumeMounts[]")), t.scope("containers[].volumeMounts[]"));
    let (mounted, options) = (mount.bytes("name"), mount.handle("bindMountOptions"));
    let devices = t.select(in_containers!("volumeDevices[]"));
    let attached = t.bytes("containers[].volumeDevices[].name");
    let uses_some = t.has(in_containers!("{volumeMounts,volumeDevices}"));
    t.here().only_if(uses_some).rule("mounts and devices name fitting volumes", move |spec| {
        let mut valid = spec.new_map();
        for volume in spec.items(volumes).filter(|volume| !volume.is_faulty()) {
            valid.insert(volume.get(name), volume.index());
        }
        let find = |name| valid.get(name).map(|&index| spec.at(volumes).item(index));
        let is_suspect = |mount: &Value<'_>| {
            let name = mounted.scanned(mount).as_str().unwrap_or_default();
            !valid.contains_key(name) || !options.scanned(mount).is_nil()
        };
        if mounts.any_value(spec, is_suspect) {
            mounts.for_each(spec, |mount| match find(mount.get(mounted)) {
                None => mount.at(mounted).report(NotFound, "must name a valid volume of the Pod"),
                Some(volume) if mount.has(options) && volume.has(image) => {
                    mount.at(options).invalid("must not be set for an image volume");
                }
                Some(_) => {}
            });
        }
        devices.for_each(spec, |device| match find(device.get(attached)) {
            None => device.at(attached).report(NotFound, "must name a valid volume of the Pod"),
            Some(volume) if !claims.iter().any(|&claim| volume.has(claim)) => {
                device.at(attached).invalid("must name a volume that has a claim");
            }
            Some(_) => {}
        });
    });

    let path = in_containers!("env[].valueFrom.fileKeyRef");
    let (files, empty_dir) = (t.select(path), volume.handle("emptyDir"));
    let holder = t.bytes("containers[].env[].valueFrom.fileKeyRef.volumeName");
    t.here().only_if(t.has(path)).rule("files of variables are in emptyDir volumes", move |spec| {
        let mut is_empty_dir = spec.new_map();
        is_empty_dir.extend(spec.items(volumes).map(|it| (it.get(name), it.has(empty_dir))));
        files.for_each(spec, |file| match is_empty_dir.get(file.get(holder)) {
            None => file.at(holder).report(NotFound, "must name a volume of the Pod"),
            Some(false) => file.at(holder).invalid("must name an emptyDir volume"),
            Some(true) => {}
        });
    });
}
