//! Serves depots over gRPC: `depots 127.0.0.1:50051`.

use anyhow::Context;
use dv_compiler::grpc::ValidateLayer;
use dv_examples::Store;
use dv_examples::api::depots_server::DepotsServer;
use tonic::codec::CompressionEncoding::{Deflate, Gzip, Zstd};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = std::env::args().nth(1).context("usage: depots ADDRESS")?;
    let incoming = TcpIncoming::bind(address.parse()?)?.with_nodelay(Some(true));
    let validator = dv_examples::validator()?;
    let depots = DepotsServer::new(Store::new(&validator)?);
    println!("listening on {}", incoming.local_addr()?);
    Server::builder()
        .layer(ValidateLayer::new(&validator)?)
        .add_service(
            depots.accept_compressed(Gzip).accept_compressed(Deflate).accept_compressed(Zstd),
        )
        .serve_with_incoming(incoming)
        .await?;
    Ok(())
}
