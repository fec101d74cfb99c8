//! A validating admission webhook for Deployments: `webhook 127.0.0.1:8443 policy.yaml CERT KEY`.
//!
//! It ratchets: a Deployment from before the policy can still be edited, so long as the edit leaves
//! the offending value alone.

use std::net::TcpListener;

use anyhow::bail;
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use dv_compiler::status::Status;
use dv_compiler::{Error, Object, TypeValidator, Validator, builtin};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// A review holds two objects, and the API server accepts up to 3 MiB for each.
const MAX_REVIEW: usize = 7 << 20;

#[derive(Deserialize)]
struct Review {
    request: Request,
}

/// The objects stay text, which dv reads directly.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    kind: Value,
    #[serde(default)]
    name: String,
    object: Box<RawValue>,
    old_object: Option<Box<RawValue>>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [address, policy, certificate, key] = &arguments[..] else {
        bail!("usage: webhook ADDRESS POLICY CERT KEY");
    };
    let mut rules = builtin::newest();
    rules.add_source(policy)?;
    let deployments = Validator::new(rules)?.for_type("apps/v1.Deployment")?;
    let app = Router::new().route("/", post(review)).layer(DefaultBodyLimit::max(MAX_REVIEW));

    let tls = RustlsConfig::from_pem_file(certificate, key).await?;
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    println!("listening on {}", listener.local_addr()?);
    let server = axum_server::from_tcp_rustls(listener, tls)?;
    Ok(server.serve(app.with_state(deployments).into_make_service()).await?)
}

async fn review(
    State(deployments): State<TypeValidator>,
    Json(Review { request }): Json<Review>,
) -> Json<Value> {
    let refusal = refusal(&deployments, &request);
    let response = json!({ "uid": request.uid, "allowed": refusal.is_none(), "status": refusal });
    Json(
        json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response }),
    )
}

fn refusal(deployments: &TypeValidator, request: &Request) -> Option<Value> {
    if request.kind != json!({ "group": "apps", "version": "v1", "kind": "Deployment" }) {
        return Some(
            json!({ "code": 400, "message": "only apps/v1 Deployments are validated here" }),
        );
    }
    let new = Object::json(request.object.get());
    let verdict = match &request.old_object {
        Some(old) => deployments.update(new, Object::json(old.get())),
        None => deployments.create(new),
    };
    Some(match verdict.err()? {
        Error::Invalid(violations) => {
            json!(Status::invalid("apps", "Deployment", &request.name, &violations))
        }
        error => json!({ "code": 400, "message": error.to_string() }),
    })
}
