//! Snapshots that cannot be trusted, and runs that are cut off.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use dv_audit::{Audit, Check, Error, Flagged, Options, Sink, Snapshot, SnapshotOptions, Verdict};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::store::{BRANCH_PAGE, PAGE, Store, envelope};
use crate::support::*;

fn three_controllers() -> Store {
    ["a", "b", "c"].iter().fold(Store::default(), |store, name| {
        store.put_json(&format!("/registry/controllers/shop/{name}"), &controller(name, -1))
    })
}

#[test]
fn a_wrong_checksum_is_named_and_the_findings_are_kept() {
    let mut bytes = three_controllers().snapshot();
    bytes[PAGE - 1] ^= 1;
    let run = audit_snapshot(&bytes, "--checks tag").fails_with("checksum");
    assert_eq!(run.rows("violation", "name"), ["a", "b", "c"]);
}

#[test]
fn a_truncated_snapshot_is_named_and_the_readable_part_is_checked() {
    let whole = three_controllers().snapshot();
    for (cut, left) in [(5, 3), (32 + 100, 2), (32 + PAGE, 2), (32 + 4 * PAGE, 0)] {
        let run =
            audit_snapshot(&whole[..whole.len() - cut], "--checks tag").fails_with("truncated");
        assert_eq!(run.records("violation").len(), left);
    }
    let packed = gzip(&whole);
    let run = audit_snapshot(&packed[..packed.len() - 4], "--checks tag")
        .fails_with("cannot be unpacked");
    assert_eq!(run.records("violation").len(), 3);
}

#[test]
fn broken_pages_are_named_and_the_others_are_checked() {
    let second_child = BRANCH_PAGE * PAGE + 16 + 16 + 8;
    let second_leaf = (BRANCH_PAGE + 2) * PAGE;
    for (at, byte, cause) in [
        (second_child, BRANCH_PAGE as u8, "cycle"),
        (second_child + 7, 0xff, "past the end"),
        (second_leaf, 99, "another's id"),
        (second_leaf + 8, 0x10, "wrong type"),
        (second_leaf + 11, 0xff, "more entries"),
        (second_leaf + 16 + 15, 0xff, "out of bounds"),
        (second_leaf + 32 + 17, 0x0f, "malformed row"),
    ] {
        let mut bytes = three_controllers().database();
        bytes[at] = byte;
        assert_eq!(
            audit_snapshot(&bytes, "--checks tag").fails_with(cause).rows("violation", "name"),
            ["a", "c"]
        );
    }
}

#[test]
fn a_secret_that_is_mistaken_for_its_own_type_is_not_printed() {
    let mut value = envelope("v1", "Secret", "shop", CANARY);
    // The object's field takes the number of the type's.
    let object_tag = b"k8s\0".len() + 2 + usize::from(value[5]);
    value[object_tag] = 0x0a;
    let store = Store::default().put("/registry/secrets/shop/db", &value);
    let folder = Folder::with("etcd.db", store.snapshot()).and("db.pb", &value);
    for args in ["--snapshot etcd.db", "db.pb"] {
        let run = folder.audit(args).exits(1);
        assert!(run.stdout.contains("garbled") && !run.stdout.contains(CANARY));
    }
}

#[test]
fn either_meta_page_is_enough() {
    for page in [0, 1] {
        let mut bytes = three_controllers().database();
        bytes[page * PAGE + 32] ^= 1;
        assert_eq!(audit_snapshot(&bytes, "--checks tag").exits(1).records("violation").len(), 3);
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"SQLite format 3\0", "SQLite"),
        (&gzip(b"SQLite format 3\0"), "SQLite"),
        (b"age-encryption.org/v1\n", "age"),
        (b"kind: Pod\n", "not an etcd snapshot"),
    ] {
        assert_eq!(audit_snapshot(bytes, "").fails_with(cause).stdout, "");
    }
    Folder::new().run("--snapshot missing.db").fails_with("missing.db");
    Folder::new().run("--snapshot .").fails_with("folder");
    Folder::with("etcd.db", three_controllers().snapshot()).run("etcd.db").fails_with("--snapshot");
}

#[test]
fn a_locked_database_is_refused() {
    let folder = Folder::with("db", three_controllers().database());
    let member = File::open(folder.path("db")).unwrap();
    member.lock().unwrap();
    folder.run("--snapshot db").fails_with("locked by a running etcd");
}

/// Audits a file that `meddle` gets its hands on at a stage, and counts the objects reported.
fn audit_while(stage: &'static str, meddle: impl FnMut(&Path)) -> (Result<Verdict, Error>, usize) {
    struct Meddler<'a, F>(&'static str, F, &'a Path, usize);
    impl<F: FnMut(&Path)> Sink for Meddler<'_, F> {
        fn add(&mut self, _: &Flagged) -> std::io::Result<()> {
            self.3 += 1;
            Ok(())
        }

        fn progress(&mut self, stage: &'static str, _: u64, _: Option<u64>) {
            if stage == self.0 {
                self.1(self.2);
            }
        }
    }
    let folder = Folder::with("db", three_controllers().database());
    let (path, rules) =
        (folder.path("db"), dv_compiler::Rules::new(dv_compiler::builtin::newest()));
    // The file system's clock may be too coarse to tell two writes in a row apart.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let audit = Audit { rules: &rules, baseline: None, options: Options::default() };
    let mut sink = Meddler(stage, meddle, &path, 0);
    let summary =
        audit.snapshot(&Snapshot::open(&path).unwrap(), &SnapshotOptions::default(), &mut sink);
    (summary.map(|summary| summary.verdict()), sink.3)
}

#[test]
#[cfg(unix)]
fn a_snapshot_that_changes_is_an_error_and_no_finding_is_made_from_it() {
    let in_place = |path: &Path| {
        let mut file = File::options().write(true).open(path).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        let store = Store::default().put("/registry/secrets/shop/a", CANARY.repeat(9));
        file.write_all(&store.database()).unwrap();
        file.set_modified(modified).unwrap();
    };
    let changes: [&dyn Fn(&Path); 3] = [
        &|path| fs::write(path, "").unwrap(),
        &|path| fs::write(path, three_controllers().delete("/other").database()).unwrap(),
        &in_place,
    ];
    for stage in ["Finding live keys", "Checking objects"] {
        for change in changes {
            let (verdict, reported) = audit_while(stage, change);
            assert!(matches!(verdict, Err(Error::Changed { .. })), "{stage}: {verdict:?}");
            assert_eq!(reported, 0);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_snapshot_may_be_rotated_away_during_its_audit() {
    let rotations: [&dyn Fn(&Path); 2] = [&|path| fs::remove_file(path).unwrap(), &|path| {
        fs::rename(path, path.with_extension("1")).unwrap()
    }];
    for rotate in rotations {
        let (verdict, reported) = audit_while("Checking objects", rotate);
        assert_eq!((verdict.unwrap(), reported), (Verdict::Blocked, 3));
    }
}

#[test]
fn a_raised_alarm_blocks() {
    let store =
        || Store::default().put("/registry/namespaces/a", envelope("v1", "Namespace", "", "a"));
    audit_snapshot(&store().snapshot(), "").exits(0);
    for (kind, expected) in [(1, "NOSPACE 8e9e updates"), (2, "CORRUPT 8e9e reads")] {
        let run = audit_snapshot(&store().alarm(0x8e9e, kind).snapshot(), "").exits(1);
        assert_eq!(run.rows("violation", "field name consequence"), [expected]);
        assert_eq!(run.summary()["keys"], 1);
    }
}

#[test]
fn a_corrupt_object_names_its_last_revision_that_decodes() {
    let (key, good) = ("/registry/namespaces/a", envelope("v1", "Namespace", "", "a"));
    let mut bad = good.clone();
    // The name claims more bytes than there are.
    bad[good.len() - 4] = 99;
    let reason = |store: Store| {
        audit_snapshot(&store.snapshot(), "").exits(1).rows("undecodable", "reason").concat()
    };
    let store = || Store::default().put(key, &good).put(key, &good);
    for damaged in [&bad[..], b"junk"] {
        let reason = reason(store().put(key, &bad).put(key, "junk").put(key, damaged));
        assert!(reason.ends_with("; revision 3 is the last that decodes"), "{reason}");
    }
    // What came before a deletion was another object.
    assert!(!reason(store().delete(key).put(key, &bad)).contains("revision"));
}

#[test]
fn a_closed_pipe_is_quiet_and_no_success() {
    let folder = Folder::with("ok.json", controller("a", 1).to_string());
    for format in FORMATS {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(
            Run::of(folder.command(&format!("ok.json -o {format}")).stdout(closed)).exits(2).stderr,
            ""
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named() {
    let folder = Folder::with("ok.json", controller("a", 1).to_string());
    for format in FORMATS {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Run::of(folder.command(&format!("ok.json -o {format}")).stdout(full))
            .fails_with("cannot write the report");
    }
}

#[test]
fn no_room_to_unpack_is_named() {
    let folder = Folder::with("etcd.gz", gzip(&three_controllers().snapshot()));
    Run::of(folder.command("--snapshot etcd.gz").env("TMPDIR", folder.path("missing")))
        .fails_with("TMPDIR");
}

#[test]
#[cfg(unix)]
fn a_run_that_is_killed_while_unpacking_leaves_no_file() {
    let folder = Folder::new();
    let mut child =
        folder.command("--snapshot -").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut padded = three_controllers().database();
    padded.resize(24 << 20, 0);
    // The pipe holds little, so once this returns most of it is in the temporary file.
    child.stdin.as_mut().unwrap().write_all(&padded).unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
}

fn flip_bits(copies: usize) {
    let lease = |name| envelope("coordination.k8s.io/v1", "Lease", "shop", name);
    let store = Store::default()
        .put("/registry/leases/shop/a", lease("a"))
        .put("/registry/leases/shop/b", lease("b"))
        .put("/registry/leases/shop/a", lease("a"))
        .delete("/registry/leases/shop/b");
    let (folder, rules) = (Folder::new(), dv_compiler::Rules::new(dv_compiler::builtin::newest()));
    // Compiling the tags for every copy would take most of the time.
    let options =
        Options { checks: vec![Check::Metadata, Check::StoredVersion], ..Options::default() };
    let audit = Audit { rules: &rules, baseline: None, options };
    let options = SnapshotOptions { history: true, ..SnapshotOptions::default() };
    let is_clean = |bytes: &[u8]| {
        fs::write(folder.path("db"), bytes).unwrap();
        let summary = Snapshot::open(&folder.path("db"))
            .and_then(|db| audit.snapshot(&db, &options, &mut Vec::new()));
        summary.is_ok_and(|summary| summary.verdict() != Verdict::Untrusted)
    };
    let whole = store.snapshot();
    assert!(is_clean(&whole));
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for _ in 0..copies {
        let mut bytes = whole.clone();
        for _ in 0..=random.next_u32() % 3 {
            // Only the start of each page is in use.
            let [page, offset, bit] =
                [whole.len() / PAGE, 160, 8].map(|n| random.next_u32() as usize % n);
            bytes[page * PAGE + offset] ^= 1 << bit;
        }
        assert!(bytes == whole || !is_clean(&bytes));
        // Without the trailer any verdict may be right, but there has to be one.
        is_clean(&bytes[..bytes.len() - 32]);
    }
}

#[test]
fn flipped_bits_never_pass_the_trailer_or_panic() {
    flip_bits(200);
}

#[test]
#[ignore = "slow"]
fn flipped_bits_in_ten_thousand_copies() {
    flip_bits(10_000);
}
