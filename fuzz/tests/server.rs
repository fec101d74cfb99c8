//! dv's whole verdict against upstream's, recorded and live.

use dv_compiler::builtin;
use dv_engine::Scratch;
use dv_fuzz::server::{
    self, Comparison, Fault, Generator, Oracle, Selection, Sides, Verdict, recorded,
};
use dv_kubernetes::{Consequence, Request, Server, Submission};

#[test]
fn dv_gives_the_recorded_verdicts() {
    let tally = recorded::replay(&[]).unwrap();
    tally.assert_clean();
    assert!(tally.refused > 5000 && tally.cases() > tally.refused + 1000, "{tally}");
}

#[test]
fn each_release_gives_its_own_verdict_where_they_differ() {
    for release in builtin::releases().filter(|release| *release != builtin::NEWEST) {
        let tally = server::changes::replay(release).unwrap();
        tally.assert_clean();
        assert!(tally.cases() >= 20 && tally.refused * 2 == tally.cases(), "{release}: {tally}");
    }
}

/// An audit asks about a new label only once a stored object has shown a fault, so it could miss one.
#[test]
fn a_stored_object_blocks_updates_exactly_when_it_cannot_be_updated() {
    let server =
        Server::release(builtin::NEWEST).unwrap().with_runtime_config("api/all=true").unwrap();
    let (mut scratch, mut frozen, mut wrong) = (Scratch::default(), 0, Vec::new());
    let batches = recorded::load().unwrap().into_iter().filter(|(batch, _)| batch.gates.is_empty());
    for case in
        batches.flat_map(|(batch, _)| batch.cases).filter(|case| case.object.0.len() < 16 << 10)
    {
        let Ok((named, new)) = dv_fuzz::open(&case.object.0) else { continue };
        let Some(endpoint) = server.endpoint(&named.api_version, &named.kind) else { continue };
        let mut has = |request: Request, consequence| {
            let submission = Submission { request, new, old: request.is_update().then_some(new) };
            let judgement = endpoint.judge(scratch.reset(), submission).ok()?;
            // A stored object keeps no field that the release lacks.
            let mut known =
                judgement.objections.iter().filter(|it| it.violation.origin != "unknown-field");
            Some(known.find(|it| it.consequence == consequence).map(|it| it.violation.to_string()))
        };
        let (found, truth) = (
            has(Request::Stored, Consequence::Updates).flatten(),
            has(Request::Update, Consequence::Edits).flatten(),
        );
        frozen += usize::from(truth.is_some());
        wrong.extend(
            (found.is_some() != truth.is_some())
                .then(|| format!("{}: {found:?}, {truth:?}", case.kind)),
        );
    }
    assert!(wrong.is_empty() && frozen > 1000, "{frozen} are frozen; wrong:\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs Go"]
fn dv_gives_the_oracles_verdicts() {
    let mut oracle = Oracle::new().unwrap();
    let generator = Generator::new(&mut oracle, Selection::default()).unwrap();
    let tally = Sides::new(oracle).unwrap().run(generator.batches(10_000, 0)).unwrap();
    tally.assert_clean();
    // A generator that has stopped reaching the rules, or passing them, agrees on anything.
    assert!((3000..8000).contains(&tally.refused), "{tally}");
}

#[test]
#[ignore = "needs Go"]
fn every_kind_has_seeds_and_they_are_valid() {
    assert_eq!(server::complaints(&mut Oracle::new().unwrap()).unwrap().concat(), "");
}

#[test]
fn faults_agree_by_type_and_path_once_upstreams_path_is_rewritten() {
    let verdict = |faults: &[(&str, &str)]| {
        let fault = |&(ty, path): &(&str, &str)| Fault {
            ty: ty.into(),
            path: path.into(),
            ..Fault::default()
        };
        Verdict::Faults(faults.iter().map(fault).collect())
    };
    let comparison = Comparison::new().unwrap();
    let signatures = |expected: &[_], actual: &[_]| {
        let differences =
            comparison.differences("PersistentVolume", &verdict(expected), &verdict(actual));
        Vec::from_iter(differences.iter().map(|difference| difference.signature()))
    };
    let [misspelt, real] =
        ["spec.iscsi.initiatorname", "spec.iscsi.initiatorName"].map(|path| ("Invalid", path));
    assert!(signatures(&[misspelt, misspelt], &[real]).is_empty());
    assert_eq!(
        signatures(&[misspelt], &[misspelt]),
        ["missing Invalid spec.iscsi.initiatorName", "extra Invalid spec.iscsi.initiatorname"]
    );
    assert_eq!(signatures(&[("Invalid", "a[0]")], &[("Invalid", "a[1]")]).len(), 2);
    assert_eq!(signatures(&[("Invalid", "a")], &[("Required", "a")]).len(), 2);
    assert!(Comparison::is_verdict_wrong(&verdict(&[real]), &verdict(&[])));
    assert!(!Comparison::is_verdict_wrong(&verdict(&[real]), &verdict(&[misspelt])));
}
