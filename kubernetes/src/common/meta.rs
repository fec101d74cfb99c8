//! The rules of `meta/v1` that a kind asks for: its names, and its conditions.

use super::formats::{DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, PATH_SEGMENT};
use super::lifecycle;
use crate::language::{Edits, Format, Table};

/// What the objects of a kind may be called.
#[derive(Clone, Copy)]
pub(crate) struct Names {
    pub(crate) name: Format,
    /// For `generateName`.
    pub(crate) prefix: Format,
    /// Every such name is a [`PATH_SEGMENT`], as the server demands of any kind.
    pub(crate) fit_in_paths: bool,
}

/// The [`Names`] of a format that a prefix must have too, apart from a trailing dash.
macro_rules! dns_names {
    ($format:ident) => {
        Names {
            name: $format,
            prefix: Format::of_bytes($format.noun, |text| admits_as_prefix($format, text)),
            fit_in_paths: true,
        }
    };
}

pub(crate) const SUBDOMAIN_NAMES: Names = dns_names!(DNS_SUBDOMAIN);
pub(crate) const LABEL_NAMES: Names = dns_names!(DNS_LABEL);
pub(crate) const LABEL_1035_NAMES: Names = dns_names!(DNS_1035_LABEL);
pub(crate) const PATH_SEGMENT_NAMES: Names = Names {
    name: PATH_SEGMENT,
    prefix: Format::of_bytes("a name without '/' or '%'", |text| {
        text.iter().fold(true, |is_plain, byte| is_plain & !matches!(byte, b'/' | b'%'))
    }),
    fit_in_paths: true,
};

const ANY_TEXT: Format = Format::of_bytes("anything", |_| true);
/// For a kind whose names only its own rules restrict.
pub(crate) const ANY_NAMES: Names = Names { name: ANY_TEXT, prefix: ANY_TEXT, fit_in_paths: false };

/// The server takes a trailing dash, and the character before it, for one letter.
#[inline]
pub(crate) fn admits_as_prefix(format: Format, text: impl AsRef<[u8]>) -> bool {
    let [stem @ .., _, b'-'] = text.as_ref() else { return format.admits_bytes(text.as_ref()) };
    let mut masked = [b'a'; 320];
    masked.get_mut(..=stem.len()).is_some_and(|masked| {
        masked[..stem.len()].copy_from_slice(stem);
        format.admits_bytes(masked)
    })
}

pub(crate) const FINALIZER: Format = Format::of_bytes(
    "'kubernetes', 'orphan', 'foregroundDeletion' or a name with a domain",
    |name| {
        name.contains(&b'/') || matches!(name, b"kubernetes" | b"orphan" | b"foregroundDeletion")
    },
);

impl Table<'_> {
    /// The object's metadata, as the kinds of `k8s.io/kubernetes` mostly check it.
    pub(crate) fn metadata(&self, names: Names) {
        self.field("metadata").rules(|t| {
            identity(t, names);
            t.field("finalizers[]").format(FINALIZER);
        });
    }

    /// The same without the rule on finalizers, as apimachinery checks it.
    pub(crate) fn generic_metadata(&self, names: Names) {
        self.field("metadata").rules(|t| identity(t, names));
    }

    /// No fault outside the metadata is reported if labels, annotations or owner references have one.
    pub(crate) fn stop_at_faulty_metadata(&self) {
        self.build.stops_at_metadata.set(true);
    }

    /// All that the core group adds to the rules that any update's metadata meets.
    pub(crate) fn finalizer_names(&self) {
        self.field("metadata.finalizers[]").format(FINALIZER);
    }
}

fn identity(t: &Table<'_>, names: Names) {
    t.build.checks_metadata.set(true);
    t.build.restricts_name.set(names.fit_in_paths);
    t.field("generateName").optional().format(names.prefix);
    t.field("name").required().format(names.name);
    t.when(t.is_create(), lifecycle::identity_rules);
}

impl Edits<'_> {
    /// A write to `/status` leaves these parts of the metadata as they were.
    pub(crate) fn keep_metadata(&self) {
        self.keep(
            "metadata.{deletionTimestamp,generation,labels,annotations,finalizers,ownerReferences}",
        );
    }
}

pub(crate) const CONDITION_REASON: Format = Format::of_bytes(
    "letters, digits, '_', ',' and ':', starting with a letter and not ending in ',' or ':'",
    dv_compiler::formats::is_condition_reason,
);

/// An item of a list of `metav1.Condition`s.
pub(crate) fn condition(t: &Table<'_>) {
    let statuses = ["True", "False", "Unknown"];
    if t.since(37) {
        t.here().unique_by(["type"]);
        t.field("type").required().format(LABEL_KEY);
        t.field("status").required().one_of(statuses);
    } else {
        t.field("type").unique().format(LABEL_KEY);
        t.field("status").one_of(statuses);
    }
    t.field("observedGeneration").min(0);
    t.field("lastTransitionTime").required();
    t.field("reason").required().format(CONDITION_REASON).max_bytes(1024);
    t.field("message").max_bytes(32 << 10);
}
