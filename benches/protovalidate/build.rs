//! Compiles `orders.proto` for prost, for protovalidate's generated validators, and for dv.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    dv_compiler::build_pack("orders.proto")?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (imports, descriptors) = (out.join("imports.binpb"), out.join("descriptors.binpb"));
    fs::write(&imports, prost_protovalidate_types::DESCRIPTOR_POOL.encode_to_vec())?;
    let mut config = prost_build::Config::new();
    for name in ["orders.Item", "orders.Address", "orders.Order"] {
        let reflect = format!(
            r#"#[prost_reflect(descriptor_pool = "crate::POOL", message_name = "{name}")]"#
        );
        config
            .message_attribute(name, format!("#[derive(prost_reflect::ReflectMessage)] {reflect}"));
    }
    config
        .protoc_arg(format!("--descriptor_set_in={}", imports.display()))
        .file_descriptor_set_path(&descriptors)
        .compile_protos(&["orders.proto"], &["."])?;
    prost_protovalidate_build::Builder::new()
        .file_descriptor_set_path(&descriptors)?
        .fail_on_runtime_only(true)
        .compile()?;
    Ok(())
}
