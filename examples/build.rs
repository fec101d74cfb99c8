//! Generates the gRPC code, and compiles the tags beside it. A bad tag fails the build.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    dv_compiler::build_pack("proto")?;
    tonic_prost_build::configure().compile_fds(protox::compile(["depots.proto"], ["proto"])?)?;
    Ok(())
}
