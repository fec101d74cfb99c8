//! Tar archives, Velero's among them, and compression.

use std::io::Write;

use tar::EntryType;

use crate::folders::skipped;
use crate::support::*;

/// An archive of files, and of links to the targets that are given as their content.
fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, content) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(kind);
        header.set_size(if kind.is_file() { content.len() as u64 } else { 0 });
        match kind.is_file() {
            true => archive.append_data(&mut header, name, content.as_bytes()).unwrap(),
            false => archive.append_link(&mut header, name, content).unwrap(),
        }
    }
    archive.into_inner().unwrap()
}

fn of_files(files: &[(&str, &str)]) -> Vec<u8> {
    archive(&Vec::from_iter(files.iter().map(|&(name, text)| (EntryType::Regular, name, text))))
}

#[test]
fn a_velero_backup_gives_each_object_once() {
    let bad = controller("web", -1).to_string();
    let first = "resources/replicationcontrollers/namespaces/shop/web.json";
    let files = [
        ("metadata/version", "1.1.0"),
        (first, &bad),
        ("resources/replicationcontrollers/v1-preferredversion/namespaces/shop/web.json", &bad),
    ];
    let packed = gzip(&of_files(&files));
    let folder = Folder::with("b.tar.gz", &packed).and("cut.tar.gz", &packed[..packed.len() - 6]);
    let folder = files.iter().fold(folder, |all, (name, text)| all.and(&format!("b/{name}"), text));
    for (path, source) in [("b.tar.gz", format!("b.tar.gz:{first}")), ("b", format!("b/{first}"))] {
        let run = folder.audit(path).exits(1);
        assert_eq!(run.rows("violation", "source"), [source]);
        assert_eq!(skipped(&run), ["other-type 1", "duplicate 1"]);
    }
    folder.audit("cut.tar.gz").fails_with("cut.tar.gz");
}

#[test]
fn only_a_backup_has_second_copies() {
    let bad = controller("web", -1).to_string();
    let files = ["vault", "v2"].map(|name| format!("resources/prod/{name}/cluster/a.json"));
    let run =
        Folder::with("a.tar", of_files(&[(&files[0], &bad), (&files[1], &bad)])).audit("a.tar");
    assert_eq!(run.exits(1).records("violation").len(), 2);
}

#[test]
fn an_archive_that_is_cut_zeroed_or_continued_gives_no_verdict() {
    let good = controller("a", 1).to_string();
    let whole = of_files(&[("a.json", &good), ("b.json", &good), ("c.json", &good)]);
    let audit = |bytes: &[u8]| Folder::with("a.tar", bytes).audit("a.tar");
    audit(&[&whole[..], &[0; 6144]].concat()).exits(0);
    for len in (512..whole.len()).step_by(256) {
        audit(&whole[..len]).fails_with("damaged or cut short");
    }
    for zeroed in [1024..1536, 1024..2048] {
        let mut damaged = whole.clone();
        damaged[zeroed].fill(0);
        audit(&damaged).fails_with("a header is lost");
    }
    audit(&gzip(&whole).repeat(2)).fails_with("two archives were joined");
}

#[test]
fn every_entry_is_read_or_counted() {
    let good = controller("a", 1).to_string();
    let entries = [
        (EntryType::Symlink, "d/early.json", "../a.json"),
        (EntryType::Regular, "./a.json", &good),
        (EntryType::Link, "b.json", "a.json"),
        (EntryType::Regular, "c.txt", &good),
        (EntryType::Link, "c.json", "c.txt"),
        (EntryType::Symlink, "e.json", "/elsewhere.json"),
        (EntryType::Regular, "web/Chart.yaml", ""),
        (EntryType::Regular, "web/templates/a.yaml", "kind: {{ x }}"),
        (EntryType::Regular, "inner.tar.gz", ""),
    ];
    let run = Folder::with("a.tar", archive(&entries)).audit("a.tar").exits(3);
    assert_eq!(run.rows("unchecked", "source"), ["a.tar:c.json", "a.tar:e.json"]);
    assert_eq!(skipped(&run), ["chart 2", "archive 1", "other-type 1", "duplicate 2"]);

    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    let packed = gzip(controller("b", -1).to_string().as_bytes());
    header.set_size(packed.len() as u64);
    builder.append_data(&mut header, "b.json.gz", &packed[..]).unwrap();
    Folder::with("a.tar", builder.into_inner().unwrap()).audit("a.tar").exits(1);
}

#[test]
fn padding_after_gzip_and_the_long_windows_of_zstd_are_ordinary() {
    let good = controller("a", 1).to_string();
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(28).unwrap();
    encoder.write_all(good.as_bytes()).unwrap();
    let padded = [gzip(good.as_bytes()), vec![0; 1000]].concat();
    let folder = Folder::with("long", encoder.finish().unwrap())
        .and("padded", &padded)
        .and("hiding", padded.repeat(2));
    assert_eq!(folder.audit("long padded").exits(0).summary()["checked"], 2);
    folder.audit("hiding").fails_with("corrupt gzip");
}
