//! An object on its way to the judge, and where it came from.

use dv_engine::{DecodeError, Input};
use dv_kubernetes::{Request, Submission};

use crate::files::Document;
use crate::finding::Finding;
use crate::snapshot::Key;

pub(super) struct Object<'a> {
    pub(super) input: Input<'a>,
    pub(super) old: Option<Input<'a>>,
    pub(super) origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// `offset` is where the object starts in the stored value.
    Stored {
        key: Key<'a>,
        revision: u64,
        offset: usize,
    },
    File(&'a Document),
}

impl<'a> Object<'a> {
    pub(super) fn key(&self) -> Option<Key<'a>> {
        match self.origin {
            Origin::Stored { key, .. } => Some(key),
            Origin::File(_) => None,
        }
    }

    /// What the server is asked, and whether that is the whole truth about a request to `subresource`.
    pub(super) fn submission(&self, subresource: &str) -> (Submission<'a>, bool) {
        let request = match (self.origin, self.old) {
            (Origin::Stored { .. }, None) => Request::Stored,
            (Origin::Stored { .. }, Some(_)) => Request::Replay,
            (Origin::File(document), None) if document.is_from_backup => Request::Backup,
            (Origin::File(_), None) => Request::Create,
            (Origin::File(_), Some(_)) if subresource == "/status" => Request::Status,
            (Origin::File(_), Some(_)) => Request::Update,
        };
        (
            Submission { request, new: self.input, old: self.old },
            subresource == "/" || request == Request::Status,
        )
    }
}

impl Origin<'_> {
    pub(super) fn explain(self, error: DecodeError) -> Finding {
        match self {
            Self::File(document) => document.explain(&error),
            Self::Stored { offset, .. } => {
                let error = error.shifted(offset);
                Finding::of_decode_error(&error, error.to_string())
            }
        }
    }
}
