//! Blocking requests, from any thread, that are repeated where waiting can help.

use std::fmt;
use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http::header::{ACCEPT, ACCEPT_ENCODING, RETRY_AFTER, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::{Client, Config};
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use super::credentials::{self, cause};
use crate::error::Error;
use crate::{limits, unpack};

pub(super) const JSON: &str = "application/json";

/// A server ends a request by itself after a minute.
const SILENCE: Duration = Duration::from_secs(90);
/// How often one request is repeated when the server asks for that, and when something failed.
const TIMES_THROTTLED: u32 = 10;
const TIMES_FAILED: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A server that asks for more patience than this is given up on.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub(super) struct Connection {
    pub(super) server: String,
    config: Config,
    client: Mutex<Client>,
    runtime: Runtime,
}

/// Why a request has no answer.
pub(crate) enum Failure {
    /// The status, and the body, which may quote an object and is never shown.
    Refused(StatusCode, Vec<u8>),
    TooLarge,
    Malformed,
    Transport(String),
}

struct Answer {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

impl Connection {
    pub(super) fn open(context: Option<&str>) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime =
            runtime.map_err(|error| Error::Cluster(format!("cannot connect: {error}")))?;
        let mut config = runtime.block_on(credentials::load(context))?;
        // Its own retries would wait for many minutes on an aggregated API that is down.
        (config.default_retry, config.read_timeout) = (false, Some(SILENCE));
        let authority = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        let server = authority.rsplit('@').next().unwrap_or_default().to_owned();
        let client = client(&runtime, &config)
            .map_err(|failure| Error::Cluster(format!("cannot connect to {server}: {failure}")))?;
        Ok(Self { server, config, client: Mutex::new(client), runtime })
    }

    /// A JSON document without which there can be no audit.
    pub(super) fn document<T: DeserializeOwned>(
        &self,
        path: &str,
        accept: &str,
    ) -> Result<T, Error> {
        let body = self.get(path, accept, limits::OBJECT_BYTES);
        body.and_then(|body| serde_json::from_slice(&body).map_err(|_| Failure::Malformed)).map_err(
            |failure| Error::Cluster(format!("cannot get {path} from {}: {failure}", self.server)),
        )
    }

    /// The body of a successful answer, of at most `limit` bytes.
    pub(super) fn get(&self, path: &str, accept: &str, limit: usize) -> Result<Vec<u8>, Failure> {
        let (mut throttled, mut failed, mut is_renewed) = (0, 0, false);
        loop {
            let (failure, asked) = match self.send(path, accept, limit) {
                Ok(Answer { status: StatusCode::OK, body, .. }) => return Ok(body),
                Ok(Answer { status, retry_after, body }) => {
                    (Failure::Refused(status, body), retry_after)
                }
                Err(failure) => (failure, None),
            };
            let (times, most) = match failure {
                // A new client runs the credential plugin, or reads the token's file, again.
                Failure::Refused(StatusCode::UNAUTHORIZED, _) if !is_renewed => {
                    let mut shared = self.client.lock().unwrap_or_else(PoisonError::into_inner);
                    (*shared, is_renewed) = (client(&self.runtime, &self.config)?, true);
                    continue;
                }
                Failure::Refused(StatusCode::TOO_MANY_REQUESTS, _) => {
                    (&mut throttled, TIMES_THROTTLED)
                }
                Failure::Refused(status, _) if status.is_server_error() => {
                    (&mut failed, TIMES_FAILED)
                }
                Failure::Transport(_) => (&mut failed, TIMES_FAILED),
                _ => return Err(failure),
            };
            let pause = asked.unwrap_or(FIRST_PAUSE * (1 << (*times).min(5)));
            *times += 1;
            if *times > most || pause > LONGEST_PAUSE {
                return Err(failure);
            }
            std::thread::sleep(pause);
        }
    }

    fn send(&self, path: &str, accept: &str, limit: usize) -> Result<Answer, Failure> {
        let request = Request::get(path)
            .header(ACCEPT, accept)
            .header(
                ACCEPT_ENCODING,
                if self.config.disable_compression { "identity" } else { "gzip" },
            )
            .header(USER_AGENT, concat!("dv-audit/", env!("CARGO_PKG_VERSION")))
            .body(Body::empty())
            .map_err(transport)?;
        let client = self.client.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (head, packed) = self.runtime.block_on(async {
            let (head, mut body) = client.send(request).await.map_err(transport)?.into_parts();
            let mut packed = Vec::new();
            while let Some(frame) = body.frame().await {
                packed
                    .extend_from_slice(&frame.map_err(transport)?.into_data().unwrap_or_default());
                if packed.len() > limit {
                    return Err(Failure::TooLarge);
                }
            }
            Ok((head, packed))
        })?;
        let mut body = Vec::new();
        let unpacked = unpack::decompress(Box::new(&packed[..])).map_err(transport)?;
        if unpacked.take(limit as u64 + 1).read_to_end(&mut body).map_err(transport)? > limit {
            return Err(Failure::TooLarge);
        }
        let seconds = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Ok(Answer { status: head.status, retry_after: seconds.map(Duration::from_secs), body })
    }
}

fn client(runtime: &Runtime, config: &Config) -> Result<Client, Failure> {
    let _context = runtime.enter();
    Client::try_from(config.clone()).map_err(transport)
}

fn transport(error: impl std::error::Error + 'static) -> Failure {
    Failure::Transport(cause(&error))
}

impl Failure {
    /// What would get the resource checked.
    pub(crate) fn remedy(&self) -> Option<&'static str> {
        match self {
            Self::Refused(StatusCode::FORBIDDEN, _) => Some("grant the verb list"),
            Self::Refused(StatusCode::INTERNAL_SERVER_ERROR, _) => {
                Some("kubectl get shows why, and a snapshot names each object that does not decode")
            }
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(status, _) => write!(f, "the server answers {status}"),
            Self::TooLarge => {
                write!(f, "the answer is past the limit of {} MiB", limits::OBJECT_BYTES >> 20)
            }
            Self::Malformed => f.write_str("the answer is not that of a Kubernetes API server"),
            Self::Transport(cause) => f.write_str(cause),
        }
    }
}
