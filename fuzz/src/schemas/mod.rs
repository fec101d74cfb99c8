//! Oracles for types other than the built-in ones, built at run time under `target/`.

mod random;
mod tags;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::reference::{self, Reference, output_of};
use crate::repository;

pub use random::random_schema;

/// The import path of the folder that [`generate`] puts packages in.
pub(crate) const PACKAGES: &str = "dv/reference/packages";
const OUTPUT_TESTS: &str = "cmd/validation-gen/output_tests";
const GENERATED_FILE: &str = "zz_generated.validations.go";
const TEST_SCHEME: &str = "k8s.io/code-generator/cmd/validation-gen/testscheme";

/// Go packages and upstream's validators for them.
pub struct Schemas {
    /// The folder that holds the packages.
    pub folder: PathBuf,
    /// The oracle for all of their types.
    pub reference: Reference,
}

/// The packages that validation-gen tests itself with, and the code that it generated for them.
pub fn output_tests() -> Result<Schemas> {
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
    Ok(Schemas { reference: serve(&module("output-tests")?, &packages)?, folder: root })
}

/// Runs validation-gen over `sources`, each the name of a package and the text of its only file.
pub fn generate(name: &str, sources: &[(String, String)]) -> Result<Schemas> {
    let module = module(name)?;
    let mut packages = Vec::new();
    for (package, source) in sources {
        let folder = module.join("packages").join(package);
        fs::create_dir_all(&folder)?;
        let harness = format!(
            "// +k8s:validation-gen-nolint\n// +k8s:validation-gen-scheme-registry={TEST_SCHEME}.Scheme\n"
        );
        fs::write(folder.join("doc.go"), harness + source)?;
        let clause = source.lines().find(|line| line.starts_with("package ")).unwrap_or_default();
        let builder = format!(
            "{clause}\nimport \"{TEST_SCHEME}\"\nvar localSchemeBuilder = testscheme.New()\n"
        );
        fs::write(folder.join("scheme.go"), builder)?;
        packages.push(format!("{PACKAGES}/{package}"));
    }
    let mut generator = Command::new(reference::validation_gen()?);
    output_of(
        generator.current_dir(&module).args(["--output-file", GENERATED_FILE]).args(&packages),
    )?;
    Ok(Schemas { reference: serve(&module, &packages)?, folder: module.join("packages") })
}

/// A copy of the reference's module without its main package, so that the pins are the same.
pub fn module(name: &str) -> Result<PathBuf> {
    let (original, copy) = (repository().join("fuzz/reference"), reference::scratch()?.join(name));
    for file in ["go.mod", "go.sum", "oracle/frames.go", "oracle/serve.go", "schemas/schemas.go"] {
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
