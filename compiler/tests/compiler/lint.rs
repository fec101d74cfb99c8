//! Lint speaks of what the author wrote, and can be told to allow it.

use dv_compiler::{Profile, Rules};

use crate::sources::Tree;

fn lint(file: &str, source: &str) -> Vec<String> {
    let tree = Tree::new(&[(file, source)]);
    let rules = Rules::new(tree.pack());
    assert_eq!(rules.diagnostics().to_string(), "");
    rules.lint(Profile::Upstream).into_iter().map(|finding| finding.message).collect()
}

#[test]
fn rules_inherited_from_kubernetes_ask_for_no_tag() {
    let source = "package v1\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\
                  type Root struct { Statuses []Status }\n\
                  type Status struct {\nConditions []metav1.Condition\n//\nN int\n}";
    assert_eq!(lint("t.go", source), [""; 0]);
    let own = source.replace("//\n", "// +k8s:required\n");
    assert_eq!(
        lint("t.go", &own),
        ["`Statuses` is validated, but does not say whether it may be unset"]
    );
}

#[test]
fn a_subfield_that_can_meet_nil_is_found() {
    let count = |tags: &[&str]| {
        let tags: String = tags.iter().map(|tag| format!("// +k8s:{tag}\n")).collect();
        let source = format!(
            "syntax = 'proto3';\nmessage M {{\n{tags}A x = 1; }}\n\
             message A {{ B a = 1; }} message B {{ string n = 1; }}"
        );
        lint("m.proto", &source).iter().filter(|message| message.ends_with("can be unset")).count()
    };
    let (a, n) = ("subfield(a)=+k8s:required", "subfield(a)=+k8s:subfield(n)=+k8s:required");
    assert_eq!(count(&[a]), 1);
    assert_eq!(count(&["ifEnabled(G)=+k8s:optional", a]), 1);
    assert_eq!(count(&["optional", a]), 0);
    assert_eq!(count(&["optional", n]), 1);
    assert_eq!(count(&["optional", a, n]), 0);
}

#[test]
fn a_finding_is_allowed_by_name_on_a_field_a_type_or_a_package() {
    let with = |[package, ty, field]: [&str; 3]| {
        let marker = |names: &str| match names {
            "" => String::new(),
            _ => format!("// +dv-lint:allow={names}\n"),
        };
        let [package, ty, field] = [package, ty, field].map(marker);
        let go =
            format!("{package}package v1\n{ty}type T struct {{\n{field}// +k8s:neq=1\nN int32\n}}");
        let proto = format!(
            "{package}syntax = 'proto3';\n{ty}message T {{\n{field}// +k8s:neq=1\nint32 N = 1;\n}}"
        );
        let found = lint("t.go", &go);
        assert_eq!(found, lint("t.proto", &proto));
        found
    };
    assert_eq!(with(["", "", ""]).len(), 2);
    assert_eq!(
        with(["", "", "presence"]),
        ["`+k8s:neq` is alpha, and cannot be part of a stable rule"]
    );
    assert_eq!(with(["stability", "presence # Zero is fine.", ""]), [""; 0]);
    assert_eq!(
        with(["", "", "presence, stability, presense"]),
        ["no finding is called `presense`"]
    );
}
