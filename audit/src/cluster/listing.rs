//! Pages through a few resources at once, and hands the pages over in a fixed order.
//!
//! A thread does not ask for its next page until the last one has been taken, so memory holds one
//! page for each thread and one that is being checked.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, PoisonError};

use ahash::AHashSet;
use http::StatusCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::connection::{Failure, JSON};
use super::discovery::api_version;
use super::{Cluster, Page, Resource, page};
use crate::error::Error;
use crate::limits;
use crate::snapshot::{default_folder, is_named_in_keys};

const THREADS: usize = 4;
/// As in kubectl.
const OBJECTS_PER_PAGE: usize = 500;
/// A larger page is dropped and asked for again in smaller parts: 500 Helm releases can be 500 MB.
const PAGE_BYTES: usize = 12 << 20;
/// How often a list's token may expire with no new object in between.
const EXPIRIES: usize = 3;
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf,application/json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The objects of one resource, in one namespace or in all.
pub(crate) struct Listing<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) api_version: String,
    pub(crate) namespace: Option<&'a str>,
    /// What the objects' keys start with in etcd.
    pub(crate) folder: String,
    /// Asks for the encoding that the objects are stored in.
    pub(crate) is_protobuf: bool,
}

impl<'a> Listing<'a> {
    pub(crate) fn new(resource: &'a Resource, version: &str, is_built_in: bool) -> Self {
        Self {
            resource,
            api_version: api_version(&resource.group, version),
            namespace: None,
            folder: default_folder(&resource.group, &resource.plural, is_built_in),
            is_protobuf: is_built_in && !is_named_in_keys(&resource.group),
        }
    }

    fn path(&self, limit: usize, token: &str) -> String {
        let encode = |text| utf8_percent_encode(text, RESERVED);
        let root = if self.resource.group.is_empty() { "api" } else { "apis" };
        let mut path = format!("/{root}/{}", self.api_version);
        path.extend(self.namespace.map(|namespace| format!("/namespaces/{}", encode(namespace))));
        path += &format!("/{}?limit={limit}", encode(&self.resource.plural));
        path.extend((!token.is_empty()).then(|| format!("&continue={}", encode(token))));
        path
    }
}

impl Cluster {
    /// Visits each listing's pages in order. One that fails ends with the failure.
    pub(crate) fn list(
        &self,
        listings: &[Listing<'_>],
        mut visit: impl FnMut(&Listing<'_>, Result<Page, Failure>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (senders, receivers): (Vec<_>, Vec<_>) =
            listings.iter().map(|_| mpsc::sync_channel(0)).unzip();
        let queue = Mutex::new(listings.iter().zip(senders));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        std::thread::scope(|scope| {
            for _ in 0..THREADS.min(listings.len()) {
                scope.spawn(|| {
                    std::iter::from_fn(next).try_for_each(|(it, out)| self.pages(it, &out))
                });
            }
            // An error drops the receivers, which stops the threads.
            listings.iter().zip(receivers).try_for_each(|(listing, pages)| {
                pages.into_iter().try_for_each(|page| visit(listing, page))
            })
        })
    }

    /// `None` once nobody takes the pages any more.
    fn pages(&self, listing: &Listing<'_>, out: &SyncSender<Result<Page, Failure>>) -> Option<()> {
        let accept = if listing.is_protobuf { PROTOBUF } else { JSON };
        let (mut limit, mut token, mut expired) = (OBJECTS_PER_PAGE, String::new(), 0);
        let (mut seen, mut tokens) = (AHashSet::new(), AHashSet::new());
        loop {
            let room = if limit > 1 { PAGE_BYTES } else { limits::OBJECT_BYTES };
            let body = self.connection.get(&listing.path(limit, &token), accept, room);
            match body.and_then(|body| Page::parse(&body, listing, &mut seen)) {
                Ok((page, next)) => {
                    if page.size() > 0 {
                        expired = 0;
                    }
                    if page.size() < PAGE_BYTES / 4 {
                        limit = OBJECTS_PER_PAGE.min(limit * 2);
                    }
                    out.send(Ok(page)).ok()?;
                    if next.is_empty() {
                        return Some(());
                    } else if !tokens.insert(seen.hasher().hash_one(&next)) {
                        return out.send(Err(Failure::Malformed)).ok();
                    }
                    token = next;
                }
                Err(Failure::TooLarge) if limit > 1 => limit = limit.div_ceil(4),
                // The token's revision has been compacted away. The server offers another that goes
                // on from the same key; without one the list starts over, and `seen` skips repeats.
                Err(Failure::Refused(StatusCode::GONE, status)) if expired < EXPIRIES => {
                    (token, expired) = (page::offered_token(&status), expired + 1);
                    tokens.clear();
                }
                Err(failure) => return out.send(Err(failure)).ok(),
            }
        }
    }
}
