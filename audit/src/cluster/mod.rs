//! A live cluster, read through its API server. Nothing here runs, and no runtime exists, until
//! [`Cluster::connect`] is called. The only request is `GET`.
//!
//! [`connection`] sends requests and repeats them, [`discovery`] finds the resources, [`listing`]
//! pages through a few at once, and [`page`] turns each answer into rows like a snapshot's, so that
//! from there on the two are audited alike.

mod connection;
mod credentials;
mod discovery;
mod listing;
mod page;

use serde::Deserialize;

pub(crate) use self::connection::Failure;
use self::connection::{Connection, JSON};
pub(crate) use self::discovery::{Discovery, Resource};
pub(crate) use self::listing::Listing;
pub(crate) use self::page::Page;
use crate::error::Error;

/// An API server that has answered.
pub struct Cluster {
    connection: Connection,
    release: String,
}

impl Cluster {
    /// Connects as kubectl would: to `context`, or to the kubeconfig's current one. In a Pod with
    /// no kubeconfig, it uses the Pod's account. This blocks, so keep it off async threads.
    pub fn connect(context: Option<&str>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            git_version: String,
        }
        let connection = Connection::open(context)?;
        let version: Version = connection.document("/version", JSON)?;
        Ok(Self { connection, release: version.git_version })
    }

    /// The server's host and port.
    pub fn server(&self) -> &str {
        &self.connection.server
    }

    /// The server's own release, such as `v1.36.4`.
    pub fn release(&self) -> &str {
        &self.release
    }
}
