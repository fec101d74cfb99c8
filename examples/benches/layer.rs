//! What the layer costs the depot service, over loopback: `cargo bench -p dv-examples`.
//!
//! One runtime serves the same service with and without the layer. A client thread keeps it busy,
//! and alternates between the two in short rounds so that both meet the same noise.

use std::time::{Duration, Instant};

use dv_compiler::grpc::ValidateLayer;
use dv_examples::Store;
use dv_examples::api::depots_client::DepotsClient;
use dv_examples::api::depots_server::DepotsServer;
use dv_examples::api::{Bay, CreateDepotRequest, Depot};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};

const ROUNDS: usize = 600;
const CALLERS: usize = 32;
const CALLS_PER_ROUND: usize = 1024;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    println!(
        "| Server | Without the layer | With it | Cost, median | Quartiles |\n|---|--:|--:|--:|--:|"
    );
    compare("as in the example, a thread for each core", Runtime::new()?).await?;
    let one_thread = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    compare("one thread, kept busy from another core", one_thread).await
}

async fn compare(name: &str, server: Runtime) -> anyhow::Result<()> {
    let validator = dv_examples::validator()?;
    let mut clients = Vec::new();
    for layer in [None, Some(ValidateLayer::new(&validator)?)] {
        let entered = server.enter();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())?.with_nodelay(Some(true));
        let url = format!("http://{}", incoming.local_addr()?);
        let depots = DepotsServer::new(Store::new(&validator)?);
        match layer {
            None => {
                server.spawn(Server::builder().add_service(depots).serve_with_incoming(incoming))
            }
            Some(layer) => server.spawn(
                Server::builder().layer(layer).add_service(depots).serve_with_incoming(incoming),
            ),
        };
        drop(entered);
        clients.push(DepotsClient::connect(url).await?);
    }

    let (mut rates, mut costs) = ([Vec::new(), Vec::new()], Vec::new());
    for round in 0..ROUNDS {
        for side in [round % 2, 1 - round % 2] {
            rates[side].push(
                CALLS_PER_ROUND as f64 / time_round(&clients[side], round).await?.as_secs_f64(),
            );
        }
        costs.push(100.0 * (1.0 - rates[1][round] / rates[0][round]));
    }
    let [plain, validated] = rates.map(|rates| quartiles(rates)[1]);
    let [low, cost, high] = quartiles(costs);
    println!("| {name} | {plain:.0}/s | {validated:.0}/s | {cost:.1}% | {low:.1}% to {high:.1}% |");
    server.shutdown_background();
    Ok(())
}

async fn time_round(client: &DepotsClient<Channel>, round: usize) -> anyhow::Result<Duration> {
    let (start, mut callers) = (Instant::now(), JoinSet::new());
    for caller in 0..CALLERS {
        let mut client = client.clone();
        callers.spawn(async move {
            for call in 0..CALLS_PER_ROUND / CALLERS {
                let bays =
                    (1..=4).map(|n| Bay { name: format!("bay-{n}"), pallets: 40 * n }).collect();
                let depot = Depot {
                    name: format!("depot-{round}-{caller}-{call}"),
                    region: "eu-west".into(),
                    bays,
                };
                client.create_depot(CreateDepotRequest { depot: Some(depot) }).await?;
            }
            anyhow::Ok(())
        });
    }
    callers.join_all().await.into_iter().collect::<anyhow::Result<()>>()?;
    Ok(start.elapsed())
}

fn quartiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}
