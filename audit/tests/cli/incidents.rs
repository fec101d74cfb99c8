//! `ls` and `get`. The tests in `servers` hold them against etcdctl and kubectl.

use serde_json::{Value, json};

use crate::store::{Store, envelope};
use crate::support::*;

const KEY: &str = "/registry/controllers/shop/a";

fn json_of(run: Run) -> Value {
    serde_json::from_str(&run.exits(0).stdout).unwrap()
}

#[test]
fn ls_counts_as_etcd_does() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let counts = corpus_json("planted.counts.json");
    for by in ["resource", "namespace", "key"] {
        let listing = json_of(folder.run(&format!("ls --snapshot etcd.db -o json --by {by}")));
        assert_eq!(row(&listing, "keys revision"), row(&counts, "live_keys revision"));
        for figure in ["keys", "liveBytes", "historyRows", "historyBytes"] {
            let groups = listing["groups"].as_array().unwrap().iter();
            assert_eq!(listing[figure], groups.map(|it| it[figure].as_u64().unwrap()).sum::<u64>());
        }
    }
}

#[test]
fn ls_tells_live_bytes_from_history() {
    let store = Store::default()
        .put("/registry/minions/n", "1")
        .put("/registry/minions/n", "123")
        .put("/registry/a.io/bs/x/\x1b", "12345")
        .put("/registry/pods/x/p", "1234567")
        .delete("/registry/pods/x/p")
        .put("/other", "");
    let folder = Folder::with("etcd.db", store.alarm(1, 1).snapshot());
    let rows = |args: &str, list: &str, members: &str| -> Vec<_> {
        let listing = json_of(folder.run(&format!("ls --snapshot etcd.db -o json {args}")));
        listing[list].as_array().unwrap().iter().map(|group| row(group, members)).collect()
    };
    assert_eq!(
        rows("", "groups", "name keys liveBytes historyRows historyBytes"),
        ["pods 0 0 2 43", "nodes 1 22 1 20", "bs.a.io 1 26 0 0", "(not Kubernetes) 1 6 0 0"]
    );
    assert_eq!(rows("--by namespace /registry/", "groups", "name keys"), ["x 1", "(none) 1"]);
    assert_eq!(rows("-n x", "groups", "name"), ["pods", "bs.a.io"]);
    assert_eq!(rows("--largest 2", "largest", "bytes revision"), ["26 4", "22 3"]);
    let text = folder.run("ls --snapshot etcd.db").exits(0).stdout;
    assert!(text.contains("NOSPACE") && text.contains("nodes") && !text.contains('\x1b'), "{text}");
}

#[test]
fn get_reads_a_key_as_it_stood_at_a_revision() {
    let store = Store::default()
        .put_json(KEY, &controller("a", 1))
        .put("/other", "")
        .put_json(KEY, &controller("a", 2))
        .put(KEY, "junk")
        .delete(KEY);
    let folder = Folder::with("etcd.db", store.snapshot());
    let get = |args: &str| folder.run(&format!("get {KEY} --snapshot etcd.db {args}"));
    for (revision, replicas, version) in [(2, 1, "2"), (3, 1, "2"), (4, 2, "4")] {
        let object = json_of(get(&format!("-o json --revision {revision}")));
        assert_eq!(object["spec"]["replicas"], replicas);
        assert_eq!(object["metadata"]["resourceVersion"], version);
    }
    get("").fails_with("deleted at revision 6; --revision 5");
    get("--revision 5").fails_with("cannot be read at revision 5");
    get("--revision 1").fails_with("its oldest is 2");
    get("--revision 7").fails_with("the store is at 6");
    assert_eq!(get("--revision 5 -o raw").exits(0).stdout, "junk");
    let listing = get("--revisions").exits(0).stdout;
    let states = [
        "VALUE",
        "ReplicationController of v1",
        "ReplicationController of v1",
        "nor CBOR",
        "deleted",
    ];
    assert_eq!(listing.lines().count(), states.len());
    assert!(listing.lines().zip(states).all(|(line, state)| line.ends_with(state)), "{listing}");
    folder.run("get /registry/none --snapshot etcd.db").fails_with("is not in it");
}

#[test]
fn a_secret_is_printed_only_when_that_is_asked_for() {
    let secret = envelope("v1", "Secret", "shop", CANARY);
    let store = Store::default()
        .put("/registry/secrets/shop/a", &secret)
        .put("/registry/secrets/shop/cut", &secret[..secret.len() - 1])
        .put("/registry/pods/shop/misfiled", &secret);
    let folder = Folder::with("etcd.db", store.snapshot());
    for key in ["secrets/shop/a", "secrets/shop/cut", "pods/shop/misfiled"] {
        let get =
            |args: &str| folder.run(&format!("get /registry/{key} --snapshot etcd.db {args}"));
        for form in ["yaml", "json", "raw"] {
            assert_eq!(get(&format!("-o {form}")).fails_with("--show-secrets").stdout, "");
        }
        assert!(!get("--revisions").exits(0).stdout.contains(CANARY));
        assert!(get("-o raw --show-secrets").exits(0).stdout.contains(CANARY));
    }
    assert!(!folder.run("ls --snapshot etcd.db --by key").exits(0).stdout.contains(CANARY));
}

#[test]
fn get_reads_every_encoding_under_every_provider() {
    let folder = Folder::with("etcd.db", snapshot("encrypted"));
    let keys = format!("--encryption-config {}", corpus("encryption-config.yaml").display());
    for entry in corpus_json("encrypted.json").as_array().unwrap() {
        let key = entry["key"].as_str().unwrap();
        let object = json_of(
            folder.run(&format!("get {key} --snapshot etcd.db -o json --show-secrets {keys}")),
        );
        assert_eq!(object["metadata"]["name"], key.rsplit('/').next().unwrap());
    }
}

#[test]
fn get_names_damage_to_the_file_and_keeps_control_characters_out() {
    let mut object = controller("a", 1);
    object["metadata"]["annotations"] = json!({"note": "\x1b[2J\u{9b}2J\n"});
    let mut bytes = Store::default().put_json(KEY, &object).snapshot();
    *bytes.last_mut().unwrap() ^= 1;
    let folder = Folder::with("etcd.db", bytes);
    for form in ["yaml", "json"] {
        let run =
            folder.run(&format!("get {KEY} --snapshot etcd.db -o {form}")).fails_with("checksum");
        assert!(run.stdout.contains("2J") && !run.stdout.contains(['\x1b', '\u{9b}']));
    }
}
