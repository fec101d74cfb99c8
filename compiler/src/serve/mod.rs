//! The API for servers: a validator, and what fits it into gRPC, webhooks and hand-written validation.

#[cfg(feature = "grpc")]
pub mod grpc;
#[cfg(feature = "migration")]
pub mod migration;
#[cfg(feature = "status")]
pub mod status;
pub(crate) mod validator;
