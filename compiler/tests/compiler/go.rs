//! The Go front end.

use dv_compiler::builtin;
use dv_compiler::ir::{Pack, Position, Type};

use crate::sources::{Tree, field, roots, texts};

const WIDGET: &str = r#"// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +k8s:supportsSubresource="/status"

// +k8s:deepcopy-gen=true
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata" protobuf:"bytes,1,opt,name=metadata"`

	// Size is not +k8s:required.
	// +optional
	//+k8s:minimum=1
	// +default=3
	Size *int32 `json:"size,omitempty" protobuf:"bytes,2,opt,name=size"`
	hidden chan int
}

type WidgetList struct {
	metav1.TypeMeta
	metav1.ListMeta
	Items []Widget
}
"#;

#[test]
fn a_package_needs_no_module_and_no_generator_tag() {
    let pack = Tree::new(&[("v1/types.go", WIDGET)]).pack();
    assert_eq!(roots(&pack), ["api/v1.Widget"]);
    let kinds: Vec<_> = pack.kinds.iter().map(|k| (&*k.api_version, &*k.kind)).collect();
    assert_eq!(kinds, [("example.com/v1", "Widget")]);
    let widget = &pack.types["api/v1.Widget"];
    assert_eq!(widget.subresources, ["/", "/status"]);
    assert_eq!((widget.tags.len(), widget.fields.len()), (0, 3));

    let size = field(&pack, "api/v1.Widget", "Size");
    assert_eq!(texts(&size.tags), ["+k8s:minimum=1", "+default=3"]);
    assert_eq!(size.tags[0].at, Position(15, 4));
    assert_eq!((&size.ty, size.number), (&Type::Pointer(Box::new(Type::Int32)), 2));
    assert_eq!(size.default.as_ref().unwrap().value, 3);
    assert!(pack.types["k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta"].imported);
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", WIDGET.replace('\n', "\r\n").trim_end());
    let fields = |text| Tree::new(&[("t.go", text)]).pack().types["api.Widget"].fields.clone();
    assert_eq!(fields(&windows), fields(WIDGET));
}

#[test]
fn a_comment_belongs_to_the_line_below_even_if_it_trails_code() {
    let tree = Tree::new(&[(
        "t.go",
        "package p
type T struct {
	A int // +k8s:minimum=1
	B int
	// +k8s:maximum=2

	/* prose
	   +k8s:maximum=3 */
	C, D int
}",
    )]);
    let pack = tree.pack();
    let tags = ["A", "B", "C", "D"].map(|name| texts(&field(&pack, "api.T", name).tags).concat());
    assert_eq!(tags, ["", "+k8s:minimum=1", "+k8s:maximum=3", "+k8s:maximum=3"]);
    let warnings = tree.briefly(&pack.warnings);
    assert!(
        warnings[0].starts_with("t.go:3:11: this tag applies to the next line"),
        "{warnings:?}"
    );
    assert!(warnings[1].starts_with("t.go:5:5: this tag is on nothing"), "{warnings:?}");
    assert_eq!(warnings.len(), 2);
}

#[test]
fn constants_are_evaluated_across_packages() {
    let pack = Tree::new(&[
        (
            "go.mod",
            "module a.b/m\nrequire (\n\tc.d/dep v1.0.0 // indirect\n)\nreplace c.d/dep => ./_dep\n",
        ),
        ("_dep/x/x.go", "package other\nconst Blue = \"bl\" + `ue`"),
        (
            "t.go",
            r#"package p
import "c.d/dep/x"
// +k8s:enum
type Color string
type Shade = Color
const (
	Red Color = "red"
	Repeated
	Blue = Color(other.Blue)
	// +k8s:enumExclude
	dark Shade = "dark-" + Red
	Derived = Blue
	Untyped = "no"
)
type T struct {
	// +default=ref(Blue)
	C Shade
}"#,
        ),
    ])
    .pack();
    let constants = &pack.types["a.b/m.Color"].constants;
    let values: Vec<_> = constants.iter().map(|constant| &*constant.value).collect();
    assert_eq!(values, ["red", "red", "blue", "dark-red", "blue"]);
    assert_eq!(texts(&constants[3].tags), ["+k8s:enumExclude"]);
    let color = field(&pack, "a.b/m.T", "C");
    assert_eq!(color.ty, Type::Named("a.b/m.Color".to_owned()));
    assert_eq!(color.default.as_ref().unwrap().value, "blue");
}

#[test]
fn a_redefined_struct_keeps_field_tags_and_drops_type_tags() {
    let pack = Tree::new(&[
        ("a.go", "package p\n// +k8s:immutable\ntype A struct {\n// +k8s:required\nF string\n}"),
        ("b.go", "package p\ntype B A"),
    ])
    .pack();
    assert!(pack.types["api.B"].tags.is_empty());
    let tag = &field(&pack, "api.B", "F").tags[0];
    assert!(tag.text == "+k8s:required" && tag.file.as_ref().unwrap().ends_with("a.go"));
}

#[test]
fn generator_tags_pick_roots_and_build_constraints_pick_files() {
    let pack = Tree::new(&[
        ("go.mod", "module a.b/m\nrequire c.d/dep v1.0.0"),
        ("vendor/c.d/dep/d.go", "package dep\ntype D struct{}"),
        ("gen/doc.go", "// +k8s:validation-gen=TypesWithSuffix=Request\n// +k8s:validation-gen-input=a.b/m/v1\npackage gen"),
        (
            "v1/t.go",
            "package v1\nimport \"c.d/dep\"\ntype GetRequest struct{ D dep.D }\ntype Reply struct{}
// +k8s:validation-gen=true\ntype Chosen struct{}\n// +k8s:validation-gen=false\n\ntype OldRequest struct{}",
        ),
        ("v1/t_test.go", "package v1\ntype TestRequest struct{}"),
        ("v1/t_windows.go", "package v1\ntype GetRequest struct{}"),
        ("v1/ignored.go", "//go:build ignore\n\npackage main\ntype GetRequest struct{}"),
        ("controller/c.go", "package controller\ntype Worker struct{ Queue chan int }"),
    ])
    .pack();
    assert_eq!(roots(&pack), ["a.b/m/v1.Chosen", "a.b/m/v1.GetRequest"]);
    assert!(pack.types["c.d/dep.D"].foreign);
}

#[test]
fn a_kubebuilder_package_names_its_group_in_a_variable() {
    let register = r#"package v2
var (
	GroupVersion = schema.GroupVersion{Group: "shop.example", Version: "v2"}
)"#;
    let types = WIDGET.replace("// +groupName=example.com\npackage v1", "package v2");
    let pack = Tree::new(&[("info.go", register), ("types.go", &types)]).pack();
    assert_eq!(pack.kinds[0].api_version, "shop.example/v2");
}

#[test]
fn an_imported_package_replaces_no_built_in_type() {
    let tree = Tree::new(&[
        ("go.mod", "module a.b/m"),
        ("vendor/k8s.io/api/core/v1/t.go", "package v1\ntype PodSpec struct{}"),
        ("t.go", "package p\nimport \"k8s.io/api/core/v1\"\ntype T struct{ Spec v1.PodSpec }"),
    ]);
    let mut pack = builtin::newest();
    pack.add_source(tree.path("t.go")).unwrap();
    assert!(pack.types["a.b/m.T"].root);
    assert_eq!(field(&pack, "k8s.io/api/core/v1.PodSpec", "Containers").number, 2);
}

#[test]
fn bad_source_is_refused_with_its_position() {
    let deep = format!("type T struct{{ F {}int }}", "[]".repeat(5000));
    let doubling = (0..60).map(|n| format!("type A{n} = map[A{0}]A{0}\n", n + 1));
    let doubling = doubling.collect::<String>() + "type A60 = string\ntype T struct{ F A0 }";
    for (source, expected) in [
        (doubling.as_str(), "through more than 100 others"),
        ("type T struct{ F Nope }", "t.go:2:18: undefined type Nope"),
        ("type T struct{ F int", "Go syntax error"),
        ("type A B\ntype B A\ntype T struct{ F A }", "t.go:2:6: type A is defined as itself"),
        ("type A = map[A]A\ntype T struct{ F A }", "alias A is defined as itself"),
        ("import \"x.y/z\"\ntype T struct{ F z.Z }", "t.go:3:18: cannot find the Go package x.y/z"),
        ("// +k8s:enum\ntype E string\nconst C E = D\ntype T struct{ F E }", "the value of C"),
        (&deep, "nested more than 100 levels"),
    ] {
        let errors = Tree::new(&[("t.go", &format!("package p\n{source}"))]).errors();
        assert!(errors[0].contains(expected), "{errors:?}");
    }
}

#[test]
fn a_diagnostic_quotes_its_line() {
    let tree = Tree::new(&[("t.go", "package p\ntype T struct {\n\tÉ Nope // \x1b[2J\n}")]);
    let expected = format!(
        "error: undefined type Nope\n --> {}:3:4\n  |\n3 |     É Nope // ␛[2J\n  |       ^^^^",
        tree.path("t.go").display()
    );
    assert_eq!(Pack::from_source(tree.path("")).unwrap_err().to_string(), expected);
}

#[test]
fn a_workspace_supplies_modules_and_replacements() {
    let tree = Tree::new(&[
        (
            "go.work",
            "go 1.26\nuse (\n\t./app\n\t./lib\n\t./absent\n)\nreplace e.f/dep v1.10.0 => ./_dep\n",
        ),
        ("app/go.mod", "module a.b/app\nrequire e.f/dep v1.9.0"),
        (
            "app/t.go",
            "package app\nimport (\"c.d/lib\"; \"e.f/dep\")\ntype T struct{ L lib.L; D dep.D }",
        ),
        ("lib/go.mod", "module c.d/lib\nrequire e.f/dep v1.10.0"),
        ("lib/l.go", "package lib\ntype L struct{}"),
        ("_dep/d.go", "package dep\ntype D struct{}"),
    ]);
    let pack = Pack::from_source(tree.path("app")).unwrap();
    assert!(!pack.types["c.d/lib.L"].foreign && pack.types["e.f/dep.D"].foreign);
}

#[test]
fn a_type_from_another_module_needs_opaque_type_only_if_it_has_rules() {
    let errors = |comment: &str| {
        let tree = Tree::new(&[
            ("go.mod", "module a.b/m"),
            (
                "vendor/c.d/dep/d.go",
                &format!("package dep\ntype D struct{{\n// {comment}\nN int\n}}"),
            ),
            ("t.go", "package p\nimport \"c.d/dep\"\ntype T struct{ D dep.D }"),
        ]);
        dv_compiler::Rules::new(tree.pack()).diagnostics().len()
    };
    assert_eq!([errors("N counts."), errors("+k8s:minimum=1")], [0, 1]);
}
