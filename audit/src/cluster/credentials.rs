//! Finds the server and the credentials, and words what goes wrong with them.
//!
//! The `kube` crate's own messages quote the kubeconfig and a plugin's output, and so the tokens in
//! them. None of those is passed on.

use std::error::Error as StdError;
use std::io::ErrorKind;

use kube::Config;
use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::error::Error;

pub(super) async fn load(context: Option<&str>) -> Result<Config, Error> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    // A kubeconfig that was asked for, or that is broken, must not lead to another cluster.
    let is_optional =
        context.is_none() && std::env::var_os("KUBECONFIG").is_none_or(|it| it.is_empty());
    let is_absent = |error: &KubeconfigError| match error {
        KubeconfigError::ReadConfig(error, _) => error.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    };
    match Kubeconfig::read() {
        Ok(kubeconfig) => {
            Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unusable)
        }
        Err(error) if is_optional && is_absent(&error) => Config::incluster().map_err(|_| {
            let places = "KUBECONFIG is not set, ~/.kube/config does not exist";
            Error::Cluster(format!(
                "no cluster to audit: {places}, and this is no Pod with an account"
            ))
        }),
        Err(error) => Err(unusable(error)),
    }
}

fn unusable(error: KubeconfigError) -> Error {
    Error::Cluster(match error {
        KubeconfigError::Parse(_) => {
            "the kubeconfig is malformed; `kubectl config view` shows where".to_owned()
        }
        KubeconfigError::CurrentContextNotSet => {
            "the kubeconfig has no current context; pass --context".to_owned()
        }
        KubeconfigError::LoadContext(name) => format!("the kubeconfig has no context {name}"),
        other => format!("the kubeconfig cannot be used: {other}"),
    })
}

/// Why a client could not be made, or a request not be sent.
pub(super) fn cause(error: &(dyn StdError + 'static)) -> String {
    match (error.downcast_ref(), error.source()) {
        (Some(AuthError::AuthExecRun { cmd, out }), _) => {
            format!("the credential plugin {cmd} ended with {}", out.status)
        }
        (Some(AuthError::AuthExecStart(error)), _) => {
            format!("the credential plugin cannot be run: {error}")
        }
        (Some(error @ AuthError::ReadTokenFile(..)), _) => error.to_string(),
        (Some(_), _) => "the kubeconfig's user gives no usable credential".to_owned(),
        (None, Some(source)) => cause(source),
        (None, None) => error.to_string(),
    }
}
