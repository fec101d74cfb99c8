//! `build_pack`, run in a process of its own as a build script is.

use std::process::Command;
use std::{env, fs};

use dv_compiler::Pack;

use crate::sources::Tree;

const SOURCES: &str = "DV_TEST_SOURCES";

#[test]
fn calls_add_up_and_every_import_is_watched() {
    if let Ok(sources) = env::var(SOURCES) {
        return sources.split(' ').for_each(|source| dv_compiler::build_pack(source).unwrap());
    }
    let tree = Tree::new(&[
        ("a/main.proto", "syntax = 'proto3'; import 'common/b.proto'; message A { B b = 1; }"),
        ("common/b.proto", "syntax = 'proto3'; message B {}"),
        ("go.mod", "module a.b/m"),
        ("v1/t.go", "package v1\nimport \"a.b/m/shared\"\ntype T struct{ S shared.S }"),
        ("shared/s.go", "package shared\ntype S struct{}"),
    ]);
    let script = Command::new(env::current_exe().unwrap())
        .args(["--exact", "embed::calls_add_up_and_every_import_is_watched", "--nocapture"])
        .envs([(SOURCES, "a/main.proto v1".into()), ("OUT_DIR", tree.path(""))])
        .current_dir(tree.path(""))
        .output()
        .unwrap();
    assert!(script.status.success(), "{script:?}");
    let printed = String::from_utf8(script.stdout).unwrap();
    let watched: Vec<_> =
        printed.lines().filter_map(|line| line.split_once("cargo::rerun-if-changed=")).collect();
    for wanted in ["a/main.proto", "common/b.proto", "v1", "shared", "go.mod"] {
        assert!(watched.iter().any(|(_, path)| path.ends_with(wanted)), "{wanted}: {printed}");
    }
    let pack = Pack::from_json(&fs::read_to_string(tree.path("dv-pack.json")).unwrap()).unwrap();
    assert_eq!(pack.types.keys().collect::<Vec<_>>(), ["A", "B", "a.b/m/shared.S", "a.b/m/v1.T"]);
}
