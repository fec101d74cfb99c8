//! Overlays.

use dv_compiler::builtin;
use dv_compiler::ir::{Pack, Position};

use crate::sources::{Tree, field, texts};

fn overlaid(yaml: &str) -> Result<Pack, Vec<String>> {
    let (tree, mut pack) = (Tree::new(&[("o.yaml", yaml)]), builtin::newest());
    pack.add_source(tree.path("o.yaml")).map_err(|errors| tree.briefly(&errors))?;
    Ok(pack)
}

#[test]
fn tags_are_added_to_fields_and_types() {
    let pack = overlaid(
        "---\n# Limits\nk8s.io/api/apps/v1.DeploymentSpec:\n  replicas: &few [\"+k8s:maximum=50\"]
apps/v1.StatefulSetSpec:\n  replicas: *few\n---\n---\ncore/v1.Protocol: +k8s:enum\n",
    )
    .unwrap();
    for ty in ["k8s.io/api/apps/v1.DeploymentSpec", "k8s.io/api/apps/v1.StatefulSetSpec"] {
        let tag = field(&pack, ty, "Replicas").tags.last().unwrap();
        assert_eq!((&*tag.text, tag.at), ("+k8s:maximum=50", Position(4, 20)));
    }
    assert_eq!(texts(&pack.types["k8s.io/api/core/v1.Protocol"].tags), ["+k8s:enum"]);
}

#[test]
fn every_mistake_is_reported_at_its_line() {
    let errors = overlaid(
        "apps/v1.DeploymentSpek: {}\napps/v1.DeploymentSpec:\n  replica: [+k8s:optional]\n  paused: [maximum=1]\nDeployment: {}\napps/v1.DeploymentStatus: {replicas: [\"+k8s:maximun=1\"]}",
    )
    .unwrap_err();
    let expected = [
        "o.yaml:1:1: no type is called `apps/v1.DeploymentSpek` (did you mean `apps/v1.DeploymentSpec`?)",
        "o.yaml:3:3: k8s.io/api/apps/v1.DeploymentSpec has no field `replica` (did you mean `replicas`?)",
        "o.yaml:4:12: expected a tag in quotes",
        "o.yaml:5:1: several types are called `Deployment`",
        "o.yaml:6:40: unknown tag `+k8s:maximun` (did you mean `+k8s:maximum`?)",
    ];
    assert_eq!(errors.len(), expected.len());
    errors
        .iter()
        .zip(expected)
        .for_each(|(error, start)| assert!(error.starts_with(start), "{error}"));
}

#[test]
fn what_is_no_overlay_is_refused() {
    for (yaml, expected) in [
        ("# nothing yet", "holds no tags"),
        ("- +k8s:enum", "expected a mapping"),
        ("a: [+k8s:enum", "o.yaml:1:"),
        ("a: {b: {c: [+k8s:enum]}}", "names types, their fields, and tags"),
    ] {
        let errors = overlaid(yaml).unwrap_err();
        assert!(errors[0].contains(expected), "{errors:?}");
    }
}
