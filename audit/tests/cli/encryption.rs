//! Which keys are tried on which values, and the configurations that no server starts with.

use aes_gcm::{AeadInPlace, Aes128Gcm, KeyInit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::store::{Store, envelope};
use crate::support::*;

/// A provider whose key is named `key1` and is made of one byte.
fn provider(secret: u8) -> Value {
    json!({"aesgcm": {"keys": [{"name": "key1", "secret": BASE64_STANDARD.encode([secret; 16])}]}})
}

fn rule(resources: &[&str], provider: Value) -> Value {
    json!({"resources": resources, "providers": [provider]})
}

fn configuration(rules: &[Value]) -> String {
    let (version, kind) = ("apiserver.config.k8s.io/v1", "EncryptionConfiguration");
    json!({"apiVersion": version, "kind": kind, "resources": rules}).to_string()
}

/// Stores an object named `shop/a` as the provider of that secret would.
fn put_encrypted(store: Store, folder: &str, [api_version, kind]: [&str; 2], secret: u8) -> Store {
    let (key, nonce) = (format!("{folder}/shop/a"), [7; 12]);
    let mut value = envelope(api_version, kind, "shop", "a");
    let cipher = Aes128Gcm::new(&[secret; 16].into());
    let tag = cipher.encrypt_in_place_detached(&nonce.into(), key.as_bytes(), &mut value).unwrap();
    store.put(&key, [&b"k8s:enc:aesgcm:v1:key1:"[..], &nonce, &value, &tag].concat())
}

fn audit(store: &Store, configurations: &[&[Value]]) -> Run {
    let mut folder = Folder::with("etcd.db", store.snapshot());
    let mut args = "--snapshot etcd.db".to_owned();
    for (index, rules) in configurations.iter().enumerate() {
        folder = folder.and(&index.to_string(), configuration(rules));
        args += &format!(" --encryption-config {index}");
    }
    folder.audit(&args)
}

const SECRET: [&str; 2] = ["v1", "Secret"];

#[test]
fn only_the_resources_own_keys_decrypt() {
    let rules = [rule(&["secrets"], provider(1)), rule(&["configmaps"], provider(2))];
    let store = |secret| {
        let store = put_encrypted(Store::default(), "/registry/secrets", SECRET, 1);
        put_encrypted(store, "/registry/configmaps", ["v1", "ConfigMap"], secret)
    };
    audit(&store(2), &[&rules]).exits(0);
    assert_eq!(audit(&store(1), &[&rules]).exits(1).rows("undecodable", "kind"), ["ConfigMap"]);
}

#[test]
fn keys_that_decrypt_nothing_block_the_only_server() {
    let store = put_encrypted(Store::default(), "/registry/secrets", SECRET, 1);
    audit(&store, &[&[rule(&["secrets"], provider(2))]]).exits(1);
}

#[test]
fn plaintext_blocks_only_where_it_is_read() {
    let rules = [rule(&["*.*"], provider(1))];
    let policy = envelope("policy/v1beta1", "PodSecurityPolicy", "", "p");
    let store = put_encrypted(Store::default(), "/registry/secrets", SECRET, 1)
        .put("/registry/podsecuritypolicy/p", policy)
        .put("/registry/masterleases/192.0.2.1", envelope("v1", "Endpoints", "", ""));
    audit(&store, &[&rules]).exits(0);
    let store = store.put("/registry/namespaces/a", envelope("v1", "Namespace", "", "a"));
    assert_eq!(audit(&store, &[&rules]).exits(1).rows("undecodable", "kind"), ["Namespace"]);
}

#[test]
fn each_server_is_read_with_its_own_configuration() {
    let store = put_encrypted(Store::default(), "/blue/secrets", SECRET, 1)
        .put("/green/configmaps/shop/a", envelope("v1", "ConfigMap", "shop", "a"));
    let store = put_encrypted(store, "/green/secrets", SECRET, 2);
    let store = put_encrypted(store, "/openshift.io/routes", ["route.openshift.io/v1", "Route"], 3);
    let blue = [rule(&["secrets", "configmaps"], provider(1))];
    let green = [rule(&["secrets"], provider(2))];
    let openshift = [rule(&["routes.route.openshift.io"], provider(3))];
    let locked = |configurations: &[&[Value]]| -> Vec<_> {
        let rows = audit(&store, configurations).exits(3).rows("unchecked", "key reason");
        rows.iter()
            .filter_map(|row| Some(row.split_once(" encrypted with")?.0.to_owned()))
            .collect()
    };
    assert_eq!(locked(&[&blue]), ["/green/secrets/shop/a", "/openshift.io/routes/shop/a"]);
    assert_eq!(locked(&[&green, &blue]), ["/openshift.io/routes/shop/a"]);
    assert_eq!(locked(&[&openshift]), ["/blue/secrets/shop/a", "/green/secrets/shop/a"]);
    assert_eq!(locked(&[&openshift, &blue, &green]), [""; 0]);
}

/// Configurations, each with the fault that keeps a server from starting, or with `""`.
fn configurations() -> Vec<(String, &'static str)> {
    let listing = |resources: &[&str]| rule(resources, provider(1));
    let with = |provider| vec![rule(&["secrets"], provider)];
    let kms = |name: &str, endpoint: &str| json!({"kms": {"apiVersion": "v2", "name": name, "endpoint": endpoint}});
    let cases = [
        (
            vec![
                listing(&["secrets"]),
                listing(&["secrets"]),
                listing(&["*.", "*.apps"]),
                listing(&["*.*"]),
            ],
            "",
        ),
        (vec![], "no resources"),
        (vec![listing(&[])], "resources[0].resources is empty"),
        (vec![listing(&["*.*"]), listing(&["secrets"])], "resources[1].resources[0] is masked"),
        (vec![listing(&["*.apps"]), listing(&["deployments.apps"])], "masked"),
        (vec![listing(&["secrets", "*."])], "overlaps"),
        (vec![listing(&["secrets", "*.*"])], "overlaps"),
        (vec![listing(&["secrets", "secrets."])], "twice"),
        (vec![listing(&["Secrets"])], "capital"),
        (vec![listing(&["*"])], "core group"),
        (vec![listing(&["secrets.*"])], "every group"),
        (vec![listing(&["events.events.k8s.io"])], "`events`"),
        (vec![listing(&["ingresses.extensions"])], "removed"),
        (vec![listing(&["apiserveripinfo"])], "cannot be encrypted"),
        (vec![json!({"resources": ["secrets"], "providers": []})], "providers is empty"),
        (with(json!({"identity": null})), "exactly one"),
        (with(json!({"identity": {}, "aesgcm": provider(1)["aesgcm"]})), "exactly one"),
        (with(json!({"aescbc": {"keys": []}})), "no key"),
        (with(json!({"secretbox": provider(1)["aesgcm"]})), "32 bytes"),
        (with(json!({"identity": {}, "aes": {}})), "unknown field"),
        (with(kms("a:b", "unix:///nowhere")), "colon"),
        (with(kms("a", "nowhere")), "unix:"),
    ];
    cases.into_iter().map(|(rules, fault)| (configuration(&rules), fault)).collect()
}

#[test]
fn a_configuration_that_no_server_starts_with_is_refused() {
    let folder = Folder::new();
    for (configuration, fault) in configurations() {
        std::fs::write(folder.path("keys"), &configuration).unwrap();
        let refusal = dv_audit::Keyring::load(&folder.path("keys")).err().map(|it| it.to_string());
        assert_eq!(refusal.is_none(), fault.is_empty(), "{configuration}: {refusal:?}");
        assert!(refusal.unwrap_or_default().contains(fault), "{configuration}");
    }
}

#[test]
fn a_custom_resource_named_secrets_makes_no_server_of_its_group() {
    let vault = ["example.com/v1", "Vault"];
    let store = put_encrypted(Store::default(), "/registry/example.com/secrets", vault, 1)
        .put("/registry/namespaces/a", envelope("v1", "Namespace", "", "a"));
    let run = audit(&store, &[&[rule(&["secrets.example.com"], provider(1))]]).exits(3);
    assert_eq!(run.rows("unchecked", "kind"), ["Vault"]);
}
