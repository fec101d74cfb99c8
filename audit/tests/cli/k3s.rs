//! A database that kine wrote, with changes that are still only in its write-ahead log.

use std::fs;
use std::io::Read;

use crate::support::*;

fn unpacked(name: &str) -> Vec<u8> {
    let (file, mut bytes) =
        (fs::File::open(corpus(&format!("k3s/{name}.gz"))).unwrap(), Vec::new());
    flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

fn with_log() -> Folder {
    Folder::with("state.db", unpacked("state.db")).and("state.db-wal", unpacked("state.db-wal"))
}

#[test]
fn keys_revision_and_history_are_kines_own_and_no_file_changes() {
    let (folder, counts) = (with_log(), corpus_json("k3s/counts.json"));
    let run = folder.audit("--snapshot state.db --history --checks tag").exits(1);
    assert_eq!(run.rows("violation", "name field revision"), ["bad spec.replicas 209"]);
    let summary = run.summary();
    assert_eq!(summary["revision"], counts["revision"]);
    // kine's `compact_rev_key` lies outside the prefix. That and `health` are no objects.
    assert_eq!(summary["keys"], counts["live_keys_under_prefix"].as_u64().unwrap() + 1);
    assert_eq!(summary["foreign"], 2);
    let replayed = audit_history(&folder, "--kind Deployment,ConfigMap --namespace shop");
    assert_eq!(replayed, 2);

    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    for name in ["state.db", "state.db-wal"] {
        assert!(fs::read(folder.path(name)).unwrap() == unpacked(name));
    }
}

fn audit_history(folder: &Folder, args: &str) -> serde_json::Value {
    let run = folder.audit(&format!("--snapshot state.db --history --checks tag {args}"));
    run.exits(0).summary()["history"]["replayed"].clone()
}

#[test]
fn a_database_without_a_log_is_read_as_it_is() {
    let plain = unpacked("state.db");
    for bytes in [gzip(&plain), plain] {
        assert_eq!(audit_snapshot(&bytes, "--checks tag").exits(0).summary()["revision"], 202);
    }
    with_log().run("--snapshot state.db-wal").fails_with("write-ahead log");
}

#[test]
#[cfg(unix)]
fn the_log_is_found_beside_the_target_of_a_link() {
    let folder = with_log();
    std::os::unix::fs::symlink(folder.path("state.db"), folder.path("latest")).unwrap();
    assert_eq!(folder.audit("--snapshot latest --checks tag").summary()["revision"], 209);
}

#[test]
fn get_prints_what_kubectl_got() {
    let run = with_log().run("get /registry/deployments/shop/web --snapshot state.db -o json");
    assert_eq!(run.exits(0).stdout, fs::read_to_string(corpus("k3s/web.json")).unwrap());
}

#[test]
fn a_damaged_or_other_database_has_no_verdict() {
    let whole = unpacked("state.db");
    audit_snapshot(&whole[..whole.len() / 2], "--checks tag").fails_with("SQLite database");
    // A leaf of a table starts with 13, and its count of rows follows at byte 3.
    let holds_rows =
        |page: &[u8]| page[0] == 13 && page[4] > 1 && page.windows(4).any(|it| it == b"k8s\0");
    let leaf = whole.chunks(4096).position(holds_rows).unwrap() * 4096;
    for (at, byte) in [(0, 0), (4, whole[leaf + 4] - 1)] {
        let mut bytes = whole.clone();
        bytes[leaf + at] = byte;
        audit_snapshot(&bytes, "--checks tag").fails_with("damaged");
    }
    let folder = Folder::new();
    let other = rusqlite::Connection::open(folder.path("other.db")).unwrap();
    other.execute_batch("CREATE TABLE notes (text); CREATE VIEW kine AS SELECT 1").unwrap();
    folder.run("--snapshot other.db").fails_with("not kine's");
}
