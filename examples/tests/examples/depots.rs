//! The gRPC example and the layer in front of it.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};

use dv_compiler::grpc::ValidateLayer;
use dv_compiler::{Pack, Profile, Rules, Validator};
use dv_examples::Store;
use dv_examples::api::depots_client::DepotsClient;
use dv_examples::api::depots_server::DepotsServer;
use dv_examples::api::{Bay, CreateDepotRequest, Depot, UpdateDepotRequest};
use tonic::body::Body;
use tonic::codec::CompressionEncoding::{Deflate, Gzip, Zstd};
use tonic::codegen::http::{Request, Response};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Status};
use tonic_types::StatusExt;
use tower::{Layer, Service};

use crate::Running;

async fn start() -> (Running, DepotsClient<Channel>) {
    let server = Running::start(env!("CARGO_BIN_EXE_depots"), |command| command);
    let client = DepotsClient::connect(format!("http://{}", server.address)).await.unwrap();
    (server, client)
}

fn depot(name: &str, region: &str, bays: &[(&str, i32)]) -> Option<Depot> {
    let bays = bays.iter().map(|&(name, pallets)| Bay { name: name.to_owned(), pallets }).collect();
    Some(Depot { name: name.to_owned(), region: region.to_owned(), bays })
}

fn create(name: &str, region: &str, bays: &[(&str, i32)]) -> CreateDepotRequest {
    CreateDepotRequest { depot: depot(name, region, bays) }
}

#[track_caller]
fn bad_request<T: std::fmt::Debug>(result: Result<T, Status>) -> Vec<String> {
    let status = result.unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument, "{status}");
    let violations = status.get_details_bad_request().unwrap().field_violations;
    violations.iter().map(|v| format!("{} {}: {}", v.reason, v.field, v.description)).collect()
}

#[tokio::test]
async fn an_invalid_request_never_reaches_its_handler() {
    let (_server, mut client) = start().await;
    let expected = [
        "FIELD_VALUE_REQUIRED depot.region: Required value",
        "FIELD_VALUE_INVALID depot.bays[1].pallets: Invalid value: 501: must be less than or equal to 500",
    ];
    assert_eq!(
        bad_request(client.create_depot(create("north", "", &[("a", 1), ("b", 501)])).await),
        expected
    );
    // The name is still free.
    client.create_depot(create("north", "eu", &[("a", 1)])).await.unwrap();
    let again = client.create_depot(create("north", "eu", &[])).await;
    assert_eq!(again.unwrap_err().code(), Code::AlreadyExists);
}

#[tokio::test]
async fn an_update_is_judged_against_the_stored_depot() {
    let (_server, mut client) = start().await;
    client.create_depot(create("north", "eu", &[("a", 10), ("b", 20)])).await.unwrap();
    let update = |region, bays| UpdateDepotRequest { depot: depot("north", region, bays) };
    let expected = [
        "FIELD_VALUE_INVALID depot.region: Invalid value: null: field is immutable",
        "FIELD_VALUE_INVALID depot.bays[0].pallets: Invalid value: 15: may not be decreased from 20",
    ];
    assert_eq!(
        bad_request(client.update_depot(update("us", &[("b", 15), ("a", 10)])).await),
        expected
    );
    client.update_depot(update("eu", &[("b", 20), ("a", 11)])).await.unwrap();
}

#[tokio::test]
async fn a_stream_ends_at_its_first_invalid_message() {
    let (_server, mut client) = start().await;
    let requests = [create("a", "eu", &[]), create("b", "", &[]), create("c", "eu", &[])];
    let refusal = bad_request(client.import_depots(tokio_stream::iter(requests)).await);
    assert_eq!(refusal, ["FIELD_VALUE_REQUIRED depot.region: Required value"]);
    assert_eq!(
        client.create_depot(create("a", "eu", &[])).await.unwrap_err().code(),
        Code::AlreadyExists
    );

    // Enough to fill many HTTP/2 frames, whose edges then fall inside messages.
    let names =
        ["b".to_owned(), "c".to_owned()].into_iter().chain((0..5000).map(|n| format!("d{n}")));
    let requests = tokio_stream::iter(names.map(|name| create(&name, "eu", &[("a", 1)])));
    assert_eq!(client.import_depots(requests).await.unwrap().into_inner().created, 5002);
}

#[tokio::test]
async fn compressed_messages_are_validated_and_limited() {
    let (_server, client) = start().await;
    for (name, encoding) in [("gzip", Gzip), ("deflate", Deflate), ("zstd", Zstd)] {
        let mut client = client.clone().send_compressed(encoding);
        assert_eq!(bad_request(client.create_depot(create(name, "", &[])).await).len(), 1);
        let bomb = client.create_depot(create(name, &"x".repeat(5 << 20), &[])).await.unwrap_err();
        assert_eq!(
            (bomb.code(), bomb.message()),
            (Code::OutOfRange, "a message has more than 4194304 bytes")
        );
        client.create_depot(create(name, "eu", &[])).await.unwrap();
    }
}

#[tokio::test]
async fn a_refusal_of_much_still_fits_in_the_trailers() {
    let (_server, mut client) = start().await;
    let name = "é".repeat(10_000);
    let status =
        client.create_depot(create(&name, "eu", &[(name.as_str(), -1); 64])).await.unwrap_err();
    assert!(status.message().len() * 3 + status.details().len() * 4 / 3 < 7500);
    assert!(status.message().ends_with(" more)"));
    assert!(bad_request::<()>(Err(status))[0].ends_with("must be no more than 63 bytes"));
}

#[tokio::test]
async fn a_service_without_rules_is_refused_unless_exempt() {
    let folder = tempfile::tempdir().unwrap();
    let other = "syntax = 'proto3'; message M {} service Other { rpc Call(M) returns (M); }";
    std::fs::write(folder.path().join("other.proto"), other).unwrap();
    let validator = Validator::new(Pack::from_source(folder.path()).unwrap()).unwrap();
    let strict = ValidateLayer::new(&validator).unwrap();
    for (layer, code) in
        [(strict.clone(), Some(Code::Unimplemented)), (strict.exempt("/depots.v1.Depots/"), None)]
    {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", incoming.local_addr().unwrap());
        let store = DepotsServer::new(Store::new(&dv_examples::validator().unwrap()).unwrap());
        tokio::spawn(
            Server::builder().layer(layer).add_service(store).serve_with_incoming(incoming),
        );
        let answer =
            DepotsClient::connect(url).await.unwrap().create_depot(create("", "", &[])).await;
        assert_eq!(answer.err().map(|status| status.code()), code);
    }
}

/// A handler of a stream is called before any message is read, so a failing body would not stop it.
#[tokio::test]
async fn no_handler_is_called_for_a_method_without_rules() {
    let layer = ValidateLayer::new(&dv_examples::validator().unwrap()).unwrap();
    let calls = AtomicUsize::new(0);
    let handler = tower::service_fn(|_: Request<Body>| {
        calls.fetch_add(1, Ordering::Relaxed);
        async { Ok::<_, Infallible>(Response::new(Body::empty())) }
    });
    let mut service = layer.layer(handler);
    let request = |path| Request::post(path).body(Body::empty()).unwrap();
    let refusal = service.call(request("/other.v1.Other/Upload")).await.unwrap();
    assert_eq!(Status::from_header_map(refusal.headers()).unwrap().code(), Code::Unimplemented);
    assert_eq!(calls.load(Ordering::Relaxed), 0);
    service.call(request("/depots.v1.Depots/ImportDepots")).await.unwrap();
    assert_eq!(calls.load(Ordering::Relaxed), 1);
}

#[test]
fn the_example_follows_the_proto_style() {
    let findings = Rules::new(Pack::from_source("proto").unwrap()).lint(Profile::ProtoStyle);
    let messages: Vec<_> = findings.iter().map(|finding| finding.message.as_str()).collect();
    assert_eq!(messages, ["`depot` hides the rules of its type"]);
}
