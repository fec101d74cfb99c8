//! The built-in rules compile, for every kind and operation.

use dv_compiler::{Config, Families, Rules, builtin, tags};
use dv_engine::Operation;

#[test]
fn every_built_in_kind_compiles_with_nothing_missing() {
    for release in builtin::releases() {
        let rules = Rules::new(builtin::release(release).unwrap());
        rules.diagnostics().into_result().unwrap();
        let families = Families { tags: true, metadata: true, list_keys: true };
        let config = Config { operation: Operation::Update, families, ..Config::default() };
        for kind in &rules.pack().kinds {
            let compiled = rules.compile(&kind.ty, &config).unwrap();
            assert_eq!(compiled.undefined_options, [""; 0], "{release} {}", kind.ty);
            assert_eq!(compiled.missing_customs, [""; 0], "{release} {}", kind.ty);
        }
    }
}

#[test]
fn every_tag_is_found_by_name_and_shown_in_its_example() {
    for def in tags::ALL {
        let name = format!("k8s:{}", def.name);
        assert_eq!(tags::find(&name).map(|found| found.name), Some(def.name));
        let chain = dv_compiler::syntax::parse(def.example).unwrap();
        assert!(chain.iter().any(|tag| tag.name == name), "{}", def.example);
    }
}
