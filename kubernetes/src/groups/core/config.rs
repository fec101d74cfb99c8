//! ConfigMaps and Secrets.

use dv_engine::handle::Reading;

use crate::common::embedded_json;
use crate::common::formats::DATA_KEY;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Bytes, Edits, Forbidden, Handle, Node, Table, TooLong, Value};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced("", "ConfigMap", "configmaps").rules(config_map),
        Kind::namespaced("", "Secret", "secrets").rules(secret),
    ],
    defaults: &[("core.Secret", merge_string_data)],
};

const MAX_DATA_BYTES: usize = 1 << 20;

fn config_map(t: &Table<'_>) {
    let (data, binary) = (t.handle("data"), t.handle("binaryData"));
    t.metadata(SUBDOMAIN_NAMES);
    t.fields(["data", "binaryData"], |f| f.rule("each key is a file name", file_names));
    t.field("data[]")
        .only_if(t.has("binaryData"))
        .holds("must not be in binaryData too", move |it| it.lookup(binary, it.key()).is_none());
    t.here()
        .holds("data and binaryData must have at most 1 MiB in all", move |it| {
            size(it, data) + size(it, binary) <= MAX_DATA_BYTES
        })
        .reported_as(TooLong)
        .reported_at("data");
    frozen(t, ["immutable", "binaryData"]);
    // Defaulting gives every ConfigMap this map, so an empty one equals none.
    t.field("data").only_if(t.was("immutable", true)).immutable().reported_as(Forbidden);
}

fn secret(t: &Table<'_>) {
    let data = t.handle("data");
    t.metadata(SUBDOMAIN_NAMES);
    t.field("type").immutable();
    t.field("data").rule("each key is a file name", file_names);
    t.field("data")
        .holds("must have at most 1 MiB in all", move |it| size(it, data) <= MAX_DATA_BYTES)
        .reported_as(TooLong);
    frozen(t, ["immutable", "data"]);

    let (type_, annotations) = (t.bytes("type"), t.handle("metadata.annotations"));
    t.rule("a Secret has the keys that its type calls for", move |secret| {
        // A key whose value is `null` is there all the same.
        let needed = |key| {
            let (entry, is_there) =
                (secret.at(data).entry(key), secret.lookup(data, key).is_some());
            if !is_there {
                entry.required("must be set for this type of Secret");
            }
            is_there.then_some(entry)
        };
        let not_empty = |entry: Node<'_, '_>| {
            if entry.bytes().is_empty() {
                entry.required("must not be empty for this type of Secret");
            }
        };
        let json_object = |entry: Option<Node<'_, '_>>| {
            if let Some(entry) = entry.filter(|entry| !is_json_object(entry)) {
                entry.invalid("must be a JSON object");
            }
        };
        match secret.get(type_) {
            b"kubernetes.io/service-account-token" => {
                not_empty(secret.at(annotations).entry("kubernetes.io/service-account.name"));
            }
            b"kubernetes.io/dockercfg" => json_object(needed(".dockercfg")),
            b"kubernetes.io/dockerconfigjson" => json_object(needed(".dockerconfigjson")),
            b"kubernetes.io/ssh-auth" => not_empty(secret.at(data).entry("ssh-privatekey")),
            b"kubernetes.io/tls" => _ = ["tls.crt", "tls.key"].map(needed),
            b"kubernetes.io/basic-auth" => {
                let keys = ["username", "password"];
                if keys.iter().all(|key| secret.lookup(data, key).is_none()) {
                    _ = keys.map(needed);
                }
            }
            _ => {}
        }
    });
}

/// Once `immutable` is true, these fields stay as they are.
fn frozen<const N: usize>(t: &Table<'_>, fields: [&'static str; N]) {
    t.when(t.was("immutable", true), |t| t.fields(fields, |f| f.strictly_immutable()));
}

fn file_names(map: &Node<'_, '_>) {
    for entry in
        map.each().filter(|entry| !DATA_KEY.admits_value(map.cx.reader, &entry.key_value()))
    {
        entry
            .holding(Value::Nil)
            .invalid("must have a key of up to 253 letters, digits, '-', '_' and '.'");
    }
}

fn size(object: &Node<'_, '_>, map: Handle) -> usize {
    let entries = object.get(map).entries().iter();
    entries.map(|entry| Bytes::read(object.cx.reader, entry.value).len()).sum()
}

/// Go also reads `null` into a map.
fn is_json_object(entry: &Node<'_, '_>) -> bool {
    matches!(embedded_json::parse(entry, entry.bytes()), Some(Value::Map(_) | Value::Null))
}

fn merge_string_data(e: &Edits<'_>) {
    let (data, string_data) = (e.handle("data"), e.handle("stringData"));
    e.when(e.has("stringData"), |e| {
        e.edit(move |secret| {
            // A value of `null` becomes an empty one, since `put` would take its key away.
            let given = **secret;
            let entries = given.items(data).chain(given.items(string_data));
            secret.put(data, entries.map(|it| (it.key().as_bytes(), Value::Bytes(it.bytes()))));
        });
        e.clear("stringData");
    });
}

#[cfg(test)]
mod tests {
    use dv_compiler::Object;

    use crate::Server;

    /// A key stands only in the path, where a report can hide it.
    #[test]
    fn a_fault_quotes_nothing_that_a_secret_holds() {
        let secret = |data| {
            format!(
                r#"{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "a"}},
                "type": "kubernetes.io/dockercfg", "immutable": true, "stringData": {data}}}"#
            )
        };
        let old = secret(r#"{".dockercfg": "{}"}"#);
        let new = secret(r#"{".dockercfg": "hunter2", "hunter2!": "hunter2"}"#);
        let server = Server::release("1.37").unwrap();
        let refusal =
            server.update(Object::json(new.as_bytes()), Object::json(old.as_bytes())).unwrap_err();
        assert_eq!(refusal.violations().len(), 3, "{refusal}");
        for violation in refusal.violations() {
            let shown = violation.to_string().replace(&violation.path.to_string(), "");
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
