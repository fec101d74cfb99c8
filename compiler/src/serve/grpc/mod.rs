//! A tower layer that validates every request message of a tonic server, so that no handler can
//! forget to.
//!
//! ```no_run
//! # use dv_compiler::{Pack, Validator, grpc::ValidateLayer};
//! let validator = Validator::new(Pack::from_source("proto")?)?;
//! let layer = ValidateLayer::new(&validator)?; // for `Server::builder().layer(layer)`
//! # Ok::<(), dv_compiler::Diagnostics>(())
//! ```
//!
//! Messages are validated as creates, straight from the wire and before prost decodes them. An
//! invalid one ends the request's stream with `INVALID_ARGUMENT`: a unary handler is never called,
//! and a streaming handler reads the messages before it and then that error. The rules of
//! [output-only](crate::ValidatorBuilder::output_only) fields are left out.

mod body;
mod frames;
mod future;
mod status;

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Poll};

use dv_engine::lowering::Names;
use tonic::body::Body;
use tower_layer::Layer;
use tower_service::Service;

use self::body::CheckedBody;
use self::frames::Frames;
pub use self::future::ResponseFuture;
use crate::{Diagnostic, Diagnostics, TypeValidator, Validator};

/// tonic's own limit on the messages that it decodes.
const DEFAULT_MAX_MESSAGE_SIZE: usize = 4 << 20;

/// Validates the requests of the services that the rules define.
///
/// A method that they do not define is answered with `UNIMPLEMENTED`, unless it is
/// [exempt](Self::exempt), so that a service whose `.proto` was left out does not run unvalidated.
#[derive(Clone, Debug)]
#[must_use]
pub struct ValidateLayer(Arc<Routes>);

#[derive(Clone, Debug)]
struct Routes {
    paths: Names,
    /// In the order of `paths`.
    validators: Vec<TypeValidator>,
    exempt: Vec<String>,
    max_message_size: usize,
}

impl ValidateLayer {
    /// Compiles the request type of every method. gRPC's health and reflection services are exempt.
    pub fn new(validator: &Validator) -> Result<Self, Diagnostics> {
        let (methods, mut types, mut validators) =
            (&validator.pack().methods, HashMap::new(), Vec::new());
        for ty in methods.values() {
            let compiled = types.entry(ty).or_insert_with(|| validator.for_request(ty));
            validators.push(compiled.clone()?);
        }
        if methods.is_empty() {
            let error = Diagnostic::general("the rules define no gRPC service");
            return Err(error.help("include the .proto file that declares it").into());
        }
        let exempt = ["/grpc.health.", "/grpc.reflection."].map(str::to_owned).into();
        let (paths, max_message_size) = (methods.keys().collect(), DEFAULT_MAX_MESSAGE_SIZE);
        Ok(Self(Arc::new(Routes { paths, validators, exempt, max_message_size })))
    }

    /// Lets through the paths that start with `prefix`, such as `/pkg.v1.Service/`, if they have
    /// no rules.
    pub fn exempt(mut self, prefix: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).exempt.push(prefix.into());
        self
    }

    /// Sets the size of the largest message, once decompressed. The default is 4 MiB, as in tonic.
    pub fn max_message_size(mut self, bytes: usize) -> Self {
        Arc::make_mut(&mut self.0).max_message_size = bytes;
        self
    }
}

impl<S> Layer<S> for ValidateLayer {
    type Service = Validate<S>;

    fn layer(&self, inner: S) -> Validate<S> {
        Validate { inner, routes: self.0.clone() }
    }
}

/// The service that [`ValidateLayer`] makes.
#[derive(Clone, Debug)]
pub struct Validate<S> {
    inner: S,
    routes: Arc<Routes>,
}

impl<S, B: Default> Service<http::Request<Body>> for Validate<S>
where
    S: Service<http::Request<Body>, Response = http::Response<B>>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let (routes, path) = (&*self.routes, request.uri().path());
        let request = match routes.paths.position(path.as_bytes()).map(|at| &routes.validators[at])
        {
            Some(validator) => {
                let frames = Frames::new(request.headers(), routes.max_message_size);
                request.map(|body| Body::new(CheckedBody::new(body, frames, validator.clone())))
            }
            None if routes.exempt.iter().any(|prefix| path.starts_with(prefix)) => request,
            None => return ResponseFuture { inner: None },
        };
        ResponseFuture { inner: Some(self.inner.call(request)) }
    }
}
