//! How an object names an API: its kinds and versions, and lists of them with wildcards.

use super::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN};
use super::lowercase::admits_lowercased;
use crate::language::{Format, Node, Row, Table, Value};

pub(crate) const KIND: Format = Format::new(
    "up to 63 letters, digits and '-', starting with a letter and not ending in '-'",
    |kind| admits_lowercased(DNS_1035_LABEL, kind),
);

pub(crate) const API_VERSION: Format =
    Format::new("a version, or a group, '/' and a version, such as 'apps/v1'", |text| {
        match text.split_once('/') {
            Some((group, version)) => DNS_SUBDOMAIN.admits(group) && DNS_1035_LABEL.admits(version),
            None => DNS_1035_LABEL.admits(text),
        }
    });

pub(crate) fn has_wildcard(list: &Node<'_, '_>) -> bool {
    list.value.items().iter().any(|item| matches!(item, Value::Str(b"*")))
}

impl Row<'_, '_> {
    /// If the list has `*`, it has nothing else.
    #[track_caller]
    pub(crate) fn wildcard_alone(self) -> Self {
        self.holds("must have nothing else beside '*'", |it| it.count() < 2 || !has_wildcard(it))
    }
}

impl Table<'_> {
    /// The object's name is two of its fields with a dot between them, and so is any `generateName`.
    #[track_caller]
    pub(crate) fn named_after(
        &self,
        first: &'static str,
        second: &'static str,
        words: &'static str,
    ) {
        let (first, second) = (self.bytes(first), self.bytes(second));
        for path in ["metadata.name", "metadata.generateName"] {
            self.field(path).optional().holds(words, move |name| {
                let rest = name.bytes().strip_prefix(name.get(first));
                rest.and_then(|it| it.strip_prefix(b".")) == Some(name.get(second))
            });
        }
    }
}
