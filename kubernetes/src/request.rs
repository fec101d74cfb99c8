//! What a server is asked about an object.

use dv_engine::Input;

/// What the server is asked to do with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// To create it.
    Create,
    /// To replace an old object with it.
    Update,
    /// To replace an old object's status with its own.
    Status,
    /// To live with it in the store: to read it, to create it again as a restore does, to take its
    /// status back, and to give it a new label.
    Stored,
    /// To create it as Velero would from a backup: without status, owners or what a server generated.
    Backup,
    /// To accept it again as the revision that followed an old one, by whichever write that took.
    Replay,
}

impl Request {
    pub(crate) const ALL: [Self; 6] =
        [Self::Create, Self::Update, Self::Status, Self::Stored, Self::Backup, Self::Replay];

    /// Whether it comes with an old object.
    pub fn is_update(self) -> bool {
        matches!(self, Self::Update | Self::Status | Self::Replay)
    }

    /// Whether a person wrote the object, so that kubectl has the server refuse unknown fields.
    pub(crate) fn is_from_a_client(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Status)
    }
}

/// A request and its objects.
#[derive(Clone, Copy, Debug)]
pub struct Submission<'a> {
    /// What is asked.
    pub request: Request,
    /// The object.
    pub new: Input<'a>,
    /// The one that it replaces, exactly if the request [is an update](Request::is_update).
    pub old: Option<Input<'a>>,
}
