//! Compiles rules in `build.rs`, so that a server carries a pack and links no source parser.

use std::path::Path;
use std::{env, fs};

use crate::ir::Pack;
use crate::{Diagnostic, Diagnostics, Rules};

/// Reads and checks the rules at `source`, and writes their pack for [`include_pack!`](crate::include_pack).
///
/// Call it from a build script. A bad tag is an error, and so is a misspelt or ignored one: returned
/// from `main`, it fails the build and shows the line.
pub fn build_pack(source: impl AsRef<Path>) -> Result<(), Diagnostics> {
    let source = source.as_ref();
    println!("cargo::rerun-if-changed={}", source.display());
    let rules = Rules::new(Pack::from_source(source)?);
    let diagnostics = rules.diagnostics();
    if !diagnostics.is_empty() {
        return Err(diagnostics);
    }
    let folder = env::var_os("OUT_DIR")
        .ok_or_else(|| Diagnostic::general("OUT_DIR is not set").help("call this from build.rs"))?;
    let path = Path::new(&folder).join("dv-pack.json");
    Ok(fs::write(&path, rules.pack().to_json())
        .map_err(|error| Diagnostic::in_file(&path, error))?)
}

/// The [`Pack`](crate::Pack) that [`build_pack`](crate::build_pack) wrote in this crate's build script.
#[macro_export]
macro_rules! include_pack {
    () => {
        $crate::Pack::from_json(include_str!(concat!(env!("OUT_DIR"), "/dv-pack.json")))
            .expect("the build script wrote this pack")
    };
}
