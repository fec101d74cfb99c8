//! Runs protoc-gen-go, with a Rust parser in the place of `protoc`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use prost_reflect::DescriptorPool;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::compiler::{CodeGeneratorRequest, CodeGeneratorResponse};

use crate::reference::{self, output_of};

/// The well-known types that validation-gen may look into. It refuses `Struct`, a map of pointers.
pub(super) fn read_only_flags() -> [String; 5] {
    let packages = ["durationpb", "emptypb", "fieldmaskpb", "timestamppb", "wrapperspb"];
    packages
        .map(|package| format!("--readonly-pkg=google.golang.org/protobuf/types/known/{package}"))
}

/// Writes the Go code for `source`, which imports only well-known types, into `folder`.
pub(super) fn generate(source: &str, import_path: &str, folder: &Path) -> Result<()> {
    const NAME: &str = "schema.proto";
    let mut pool = DescriptorPool::global();
    pool.add_file_descriptor_proto(protox_parse::parse(NAME, source)?)?;
    let request = CodeGeneratorRequest {
        file_to_generate: vec![NAME.into()],
        parameter: Some(format!("M{NAME}={import_path}")),
        proto_file: pool.file_descriptor_protos().cloned().collect(),
        ..CodeGeneratorRequest::default()
    };
    let input = folder.join("request");
    fs::write(&input, request.encode_to_vec())?;
    let plugin = reference::build("google.golang.org/protobuf/cmd/protoc-gen-go", "protoc-gen-go")?;
    let output = output_of(Command::new(plugin).stdin(File::open(input)?))?;
    let response = CodeGeneratorResponse::decode(output.as_slice())?;
    ensure!(response.error.is_none(), "protoc-gen-go failed: {}", response.error());
    let file = response.file.first().context("protoc-gen-go wrote nothing")?;
    Ok(fs::write(folder.join("schema.pb.go"), file.content())?)
}
