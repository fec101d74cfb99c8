//! Oracles for types other than the built-in ones, built at run time under `target/`.

mod protoc;
mod random;
mod tags;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::reference::{self, Reference, output_of};
use crate::repository;

pub(crate) use random::random_schema;

const OUTPUT_TESTS: &str = "cmd/validation-gen/output_tests";
const GENERATED_FILE: &str = "zz_generated.validations.go";
const TEST_SCHEME: &str = "k8s.io/code-generator/cmd/validation-gen/testscheme";

/// The folder of the packages that validation-gen tests itself with, and their oracle.
pub(crate) fn output_tests() -> Result<(PathBuf, Reference)> {
    let root = reference::module_folder("k8s.io/code-generator")?.join(OUTPUT_TESTS);
    let mut packages = Vec::new();
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let folder = entry?.into_path();
        let Ok(code) = fs::read_to_string(folder.join(GENERATED_FILE)) else { continue };
        if code.contains("\nfunc RegisterValidations(") {
            packages.push(format!(
                "k8s.io/code-generator/{OUTPUT_TESTS}/{}",
                folder.strip_prefix(&root)?.display()
            ));
        }
    }
    Ok((root, serve(&module("output-tests")?, &packages)?))
}

/// Runs validation-gen over copies of `folders`, each of which holds a `doc.go` or a `.proto` file
/// of the folder's name. The oracle knows their types without any import path before that name.
pub(crate) fn generate(name: &str, folders: &[PathBuf]) -> Result<Reference> {
    let module = module(name)?;
    let mut generator = Command::new(reference::validation_gen()?);
    let mut packages = Vec::new();
    for folder in folders {
        let name = folder.file_name().unwrap_or_default().display();
        let (copy, package) =
            (module.join(format!("packages/{name}")), format!("dv/reference/packages/{name}"));
        fs::create_dir_all(&copy)?;
        let source = match fs::read_to_string(folder.join(format!("{name}.proto"))) {
            Ok(proto) => {
                protoc::generate(&proto, &package, &copy)?;
                generator.args(protoc::read_only_flags());
                format!("// +k8s:validation-gen=TypesWithField=sizeCache\npackage {name}\n")
            }
            Err(_) => fs::read_to_string(folder.join("doc.go"))?,
        };
        let clause = source.lines().find(|line| line.starts_with("package ")).unwrap_or_default();
        let builder = format!(
            "{clause}\nimport \"{TEST_SCHEME}\"\nvar localSchemeBuilder = testscheme.New()\n"
        );
        fs::write(copy.join("scheme.go"), builder)?;
        let registry = format!("// +k8s:validation-gen-scheme-registry={TEST_SCHEME}.Scheme");
        fs::write(
            copy.join("doc.go"),
            format!("// +k8s:validation-gen-nolint\n{registry}\n{source}"),
        )?;
        packages.push(package);
    }
    output_of(
        generator.current_dir(&module).args(["--output-file", GENERATED_FILE]).args(&packages),
    )?;
    serve(&module, &packages)
}

/// A copy of the reference's module without its main package, so that the pins are the same.
pub fn module(name: &str) -> Result<PathBuf> {
    let (original, copy) = (repository().join("fuzz/reference"), reference::scratch()?.join(name));
    for file in [
        "go.mod",
        "go.sum",
        "oracle/frames.go",
        "oracle/oracle.go",
        "oracle/serve.go",
        "oracle/since137.go",
        "schemas/proto.go",
        "schemas/schemas.go",
    ] {
        fs::create_dir_all(copy.join(file).with_file_name(""))?;
        fs::copy(original.join(file), copy.join(file))?;
    }
    Ok(copy)
}

fn serve(module: &Path, packages: &[String]) -> Result<Reference> {
    let (mut imports, mut registrations) = (String::new(), String::new());
    for (number, package) in packages.iter().enumerate() {
        writeln!(imports, "import p{number} \"{package}\"")?;
        writeln!(registrations, "p{number}.RegisterValidations,")?;
    }
    let body = format!("if err := schemas.Serve(\n{registrations}); err != nil {{ panic(err) }}");
    fs::write(
        module.join("main.go"),
        format!(
            "package main\nimport \"dv/reference/schemas\"\n{imports}func main() {{ {body} }}\n"
        ),
    )?;
    // Optimising the generated code would take longer than running it does.
    let unoptimised =
        ["dv/reference/packages/...", "k8s.io/code-generator/cmd/validation-gen/output_tests/..."]
            .map(|packages| format!("-gcflags={packages}=-N -l -dwarf=false"));
    output_of(
        reference::go()
            .current_dir(module)
            .args(["build", "-ldflags=-w", "-o", "serve"])
            .args(unoptimised),
    )?;
    Reference::start(&mut Command::new(module.join("serve")))
}
