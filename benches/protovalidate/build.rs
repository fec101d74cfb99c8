//! Compiles the `.proto` files for prost, for protovalidate's generated validators, and for dv.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // Generated validators cannot evaluate CEL, so only the orders get them.
    compile("bookings", &["Slot", "Booking"])?;
    prost_protovalidate_build::Builder::new()
        .file_descriptor_set_path(compile("orders", &["Item", "Address", "Order"])?)?
        .fail_on_runtime_only(true)
        .compile()?;
    Ok(())
}

/// Compiles the file of one package, and returns the path of its descriptor set.
fn compile(package: &str, messages: &[&str]) -> Result<PathBuf, Box<dyn Error>> {
    let source = format!("{package}.proto");
    dv_compiler::build_pack(&source)?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (imports, descriptors) = (out.join("imports.binpb"), out.join(format!("{package}.binpb")));
    fs::write(&imports, prost_protovalidate_types::DESCRIPTOR_POOL.encode_to_vec())?;
    let mut config = prost_build::Config::new();
    for message in messages {
        let name = format!("{package}.{message}");
        let reflect =
            format!(r#"#[prost_reflect(descriptor_pool = "POOL", message_name = "{name}")]"#);
        config
            .message_attribute(name, format!("#[derive(prost_reflect::ReflectMessage)] {reflect}"));
    }
    config
        .protoc_arg(format!("--descriptor_set_in={}", imports.display()))
        .file_descriptor_set_path(&descriptors)
        .compile_protos(&[source], &["."])?;
    Ok(descriptors)
}
