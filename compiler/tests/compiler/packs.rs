//! Pack files, merging, and the built-in releases.

use std::fs;
use std::path::Path;
use std::process::Command;

use dv_compiler::ir::Pack;
use dv_compiler::{Config, Rules, builtin};
use dv_engine::Operation;

use crate::sources::{Tree, field};

fn store() -> String {
    fs::read_to_string("packs/kubernetes.txt").unwrap()
}

#[test]
fn a_built_in_pack_is_written_as_it_was_read() {
    for release in builtin::releases() {
        let pack = builtin::release(release).unwrap();
        assert!(Pack::from_json(&pack.to_json()).unwrap() == pack);
        assert_eq!(pack.release.as_deref(), Some(release));
        let (store, version) = (store(), builtin::source_version(release).unwrap());
        assert!(builtin::store_with(&store, version, &pack) == store);
    }
}

#[test]
fn a_release_may_be_named_with_its_patch_version() {
    assert_eq!(builtin::release("v1.37.3").unwrap().release.unwrap(), "1.37");
    assert!(builtin::release("1.3").is_none() && builtin::release("1.370").is_none());
}

#[test]
fn a_damaged_or_newer_pack_is_refused() {
    for (text, expected) in [
        (r#"{"format":2,"types":7}"#, "has format 2"),
        (r#"{"apiVersion":"v1"}"#, "not a rule pack"),
        (
            r#"{"format":1,"kinds":[],"types":{"A":{"underlying":{"list":{"named":"B"}}}}}"#,
            "B is used but not defined",
        ),
        (
            r#"{"format":1,"kinds":[],"types":{"A":{"underlying":{"named":"A"}}}}"#,
            "stands for another",
        ),
    ] {
        let error = Pack::from_json(text).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn a_redefined_type_stays_validated_and_defaulted() {
    let tree = Tree::new(&[
        ("go.mod", "module k8s.io/api/core/v1"),
        ("doc.go", "// +k8s:validation-gen=TypesWithSuffix=Other\npackage v1"),
        (
            "t.go",
            "package v1\ntype Other struct{ S Secret }\ntype Secret struct{ Type SecretType }\ntype SecretType string",
        ),
    ]);
    let mut pack = builtin::newest();
    pack.add_source(tree.path("")).unwrap();
    let secret = &pack.types["k8s.io/api/core/v1.Secret"];
    assert!(secret.root && secret.fields.len() == 1);
    let default = field(&pack, "k8s.io/api/core/v1.Secret", "Type").default.as_ref();
    assert_eq!(default.unwrap().value, "Opaque");
}

#[test]
fn a_later_release_takes_the_place_of_an_earlier_one() {
    let (mut merged, older) = (builtin::newest(), builtin::release("1.36").unwrap());
    merged.merge(older.clone());
    assert!((&merged.release, &merged.kinds) == (&older.release, &older.kinds));
    assert!(older.types.iter().all(|(name, def)| merged.types[name] == *def));
}

#[test]
fn every_hand_written_default_names_a_field() {
    let table: serde_json::Value =
        serde_json::from_str(include_str!("../../packs/defaults.json")).unwrap();
    let pack = builtin::newest();
    for (ty, defaults) in table.as_object().unwrap() {
        for (name, default) in defaults.as_object().unwrap() {
            let field = pack.types[ty].fields.iter().find(|field| field.json == *name).unwrap();
            assert_eq!(serde_json::to_value(&field.default).unwrap(), *default, "{ty}.{name}");
        }
    }
}

fn go(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new("go").current_dir(folder).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Compiling each other release would take minutes, so only the default one is built again.
#[test]
#[ignore = "needs Go"]
fn the_default_release_is_current() {
    let reference = Path::new("../fuzz/reference");
    let pack = Pack::from_release(reference, &go(reference, &["run", "./server", "release"]));
    let version = builtin::source_version(builtin::NEWEST).unwrap();
    let rebuilt = builtin::store_with(&store(), version, &pack.unwrap());
    assert!(rebuilt == store(), "run compiler/packs/build.sh {version}");
}

/// A built-in release is compiled without a look at the types that are far from any tag.
#[test]
fn a_built_in_release_gives_the_rules_of_its_whole_pack() {
    let config = Config { operation: Operation::Update, ..Config::default() };
    for release in builtin::releases() {
        let (quick, whole) =
            (builtin::rules(release).unwrap(), Rules::new(builtin::release(release).unwrap()));
        for kind in whole.kinds() {
            let [quick, whole] = [&quick, &whole].map(|rules| {
                format!("{:?}", rules.compile(&kind.ty, &config).unwrap().program.rules())
            });
            assert!(quick == whole, "{} in {release}", kind.ty);
        }
    }
}
