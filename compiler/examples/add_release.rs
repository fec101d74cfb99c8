//! Adds a Kubernetes release to the built-in store. `packs/build.sh` runs it.

use std::error::Error;
use std::fs;

use dv_compiler::{Pack, builtin};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [store, version, module, facts] = &arguments[..] else {
        return Err("usage: add_release STORE VERSION GO_MODULE FACTS".into());
    };
    let pack = Pack::from_release(module.as_ref(), &fs::read_to_string(facts)?);
    let pack = pack.map_err(|errors| errors.to_string())?;
    Ok(fs::write(store, builtin::store_with(&fs::read_to_string(store)?, version, &pack))?)
}
