//! A request to a server, and what the server says.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Encoded;

/// The feature gates that differ from their defaults.
pub type Gates = BTreeMap<String, bool>;

/// Requests to one server.
#[derive(Debug, Default)]
pub struct Batch {
    /// The server's gates.
    pub gates: Gates,
    /// The requests.
    pub cases: Vec<Case>,
}

/// What a request asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    /// A new object.
    #[default]
    Create,
    /// A new revision of the old object.
    Update,
    /// The same, through `/status`.
    Status,
}

/// One request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    /// The objects' kind, for reports and path rewrites.
    pub kind: String,
    /// What is asked.
    pub operation: Operation,
    /// The object that is sent.
    pub object: Encoded,
    /// The object that is stored; empty for a create.
    pub old: Encoded,
    /// Whether objects given in JSON are first put into protobuf, by upstream's encoder.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub protobuf: bool,
    /// The seed's name, and what was done to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slips: Vec<String>,
}

/// One reason for a refusal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    /// `FieldValueInvalid` and the like.
    #[serde(rename = "type")]
    pub ty: String,
    /// The field.
    pub path: String,
    /// The rule, where upstream names one and was asked to.
    #[serde(skip)]
    pub origin: String,
    /// The words, which are each side's own.
    #[serde(skip)]
    pub message: String,
}

/// What a server makes of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// It is accepted if there are no faults.
    Faults(Vec<Fault>),
    /// It is refused with no list of fields, as when it cannot be decoded or its kind is not served.
    Refused(#[serde(skip)] String),
    /// These faults remain once those outside dv's verdict are left out. There may be more, which
    /// upstream did not get to. dv answers so when it has found more faults than it lists.
    AtLeast(Vec<Fault>),
    /// There is no verdict: no server could hold the old object, or dv failed to give one.
    None(#[serde(skip)] String),
}

impl Verdict {
    /// The faults that are listed.
    pub fn faults(&self) -> &[Fault] {
        match self {
            Self::Faults(faults) | Self::AtLeast(faults) => faults,
            Self::Refused(_) | Self::None(_) => &[],
        }
    }

    /// Whether the request is known to fail.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_)) || !self.faults().is_empty()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ty, path, origin, message } = self;
        write!(f, "{} {}", ty.trim_start_matches("FieldValue"), abridged(path))?;
        if !origin.is_empty() {
            write!(f, " ({origin})")?;
        }
        write!(f, ": {}", abridged(message))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(reason) => writeln!(f, "  refused: {}", abridged(reason))?,
            Self::None(reason) => writeln!(f, "  no verdict: {}", abridged(reason))?,
            Self::AtLeast(_) => writeln!(f, "  (faults outside the verdict are left out)")?,
            Self::Faults(faults) if faults.is_empty() => writeln!(f, "  accepted")?,
            Self::Faults(_) => {}
        }
        self.faults().iter().try_for_each(|fault| writeln!(f, "  {fault}"))
    }
}

/// One line of bounded length. Both ends are kept, since upstream puts the value before the reason.
pub(super) fn abridged(text: &str) -> String {
    const END: usize = 110;
    let text = text.replace(char::is_control, "␀");
    if text.len() <= 2 * END + 10 {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(END), text.ceil_char_boundary(text.len() - END));
    format!("{}…{}", &text[..head], &text[tail..])
}
