//! Leases and LeaseCandidates.

use crate::common::formats::{DATA_KEY, LABEL_KEY};
use crate::common::meta::{Names, SUBDOMAIN_NAMES};
use crate::common::semver::Version;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Format, NotSupported, Required, Row, Table};

const COORDINATION: &str = "coordination.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced(COORDINATION, "Lease", "leases")
            .prepare(prepare_lease)
            .rules(lease)
            .former_versions(&["v1beta1"]),
        Kind::namespaced(COORDINATION, "LeaseCandidate", "leasecandidates").rules(candidate),
    ],
    defaults: &[],
};

const OLDEST: &str = "OldestEmulationVersion";

const VERSION: Format =
    Format::new("a semantic version, such as '1.37.0'", |text| version(text).is_some());

fn version(text: &str) -> Option<Version<'_>> {
    Version::parse(text).filter(|it| it.numbers().all(|digits| digits.parse::<u64>().is_ok()))
}

/// A version that cannot be read compares as the lowest release.
fn version_or_zero(text: &str) -> Version<'_> {
    version(text).unwrap_or(Version::ZERO)
}

fn prepare_lease(e: &Edits<'_>) {
    e.gated("CoordinatedLeaderElection", &["spec.strategy"]);
    e.gated("CoordinatedLeaderElection", &["spec.preferredHolder"]);
}

fn lease(t: &Table<'_>) {
    t.when(t.is_create(), |t| t.generic_metadata(SUBDOMAIN_NAMES));
    t.field("spec").rules(|t| {
        t.field("leaseDurationSeconds").positive();
        t.field("leaseTransitions").min(0);
        t.field("strategy").with(strategy);
        t.field("preferredHolder")
            .forbidden()
            .when(!t.is("preferredHolder", "") & (!t.has("strategy") | t.is("strategy", "")))
            .because("must come with a strategy");
    });
}

fn candidate(t: &Table<'_>) {
    t.when(t.is_create(), |t| {
        t.generic_metadata(Names { name: DATA_KEY, prefix: DATA_KEY, fit_in_paths: true })
    });
    t.field("spec").rules(|t| {
        let emulated = t.text("emulationVersion");
        t.field("leaseName").immutable().required();
        t.field("strategy").required().with(strategy);
        t.field("emulationVersion").optional().format(VERSION);
        t.field("emulationVersion")
            .only_if(t.is("strategy", OLDEST))
            .holds("must name a release for this strategy", |it| {
                version_or_zero(it.text()) != Version::ZERO
            })
            .reported_as(Required);
        t.field("binaryVersion")
            .required()
            .format(VERSION)
            .only_if(t.has("emulationVersion"))
            .holds("must not be lower than emulationVersion", move |it| {
                version_or_zero(it.text()).compare(version_or_zero(it.get(emulated))).is_ge()
            });
    });
}

fn strategy<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.holds("must be OldestEmulationVersion, or a name with a domain", |it| {
        it.text() == OLDEST || it.text().contains('/')
    })
    .reported_as(NotSupported)
    .then()
    .format(LABEL_KEY)
}
