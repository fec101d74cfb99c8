//! etcd's alarms. They are kept in the database, so they outlast a restart and a restore.

use dv_engine::wire::{self, Payload};

use crate::finding::{Breach, Check, Consequence, Finding, Flagged, Place, Subject};

const NOSPACE: u64 = 1;
const CORRUPT: u64 = 2;

/// An alarm that is raised.
#[derive(Clone, Copy)]
pub(crate) struct Alarm {
    member: u64,
    is_corrupt: bool,
}

impl Alarm {
    /// Reads an `etcdserverpb.AlarmMember`, which is a key of the `alarm` bucket.
    pub(super) fn parse(message: &[u8]) -> Result<Option<Self>, &'static str> {
        let (mut member, mut kind) = (0, 0);
        let read = wire::fields(message, |number, payload| match (number, payload) {
            (1, Payload::Varint(id)) => member = id,
            (2, Payload::Varint(number)) => kind = number,
            _ => {}
        });
        read.ok_or("holds a malformed alarm")?;
        Ok(matches!(kind, NOSPACE | CORRUPT)
            .then_some(Self { member, is_corrupt: kind == CORRUPT }))
    }

    pub(crate) fn name(self) -> &'static str {
        if self.is_corrupt { "CORRUPT" } else { "NOSPACE" }
    }

    /// What it means for the store at this revision.
    pub(crate) fn flagged(self, revision: u64) -> Flagged {
        let (consequence, refused, remedy) = match self.is_corrupt {
            true => (Consequence::Reads, "reads and writes", "replace that member"),
            false => (Consequence::Updates, "writes", "compact and defragment"),
        };
        let (name, member) = (self.name(), format!("{:x}", self.member));
        let rule = format!("{name} is raised, so etcd refuses {refused}");
        let detail =
            format!("member {member} raised it; {remedy}, then run `etcdctl alarm disarm`");
        let breach = Breach::of_audit(Check::StoredVersion, "alarm", rule, name);
        let subject = Subject {
            place: Place::Key { key: "alarm".to_owned(), revision },
            kind: "Alarm".to_owned(),
            name: member,
            ..Subject::default()
        };
        Flagged {
            subject,
            findings: vec![Finding::violation(Breach { detail, ..breach }, consequence)],
        }
    }
}
