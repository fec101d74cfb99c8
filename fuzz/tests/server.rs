//! dv's whole verdict against upstream's, recorded and live.

use dv_fuzz::server::{
    self, Comparison, Fault, Generator, Oracle, Selection, Sides, Verdict, recorded,
};

#[test]
#[ignore = "dv-kubernetes does not state every kind's rules yet"]
fn dv_gives_the_recorded_verdicts() {
    let tally = recorded::replay(&[]).unwrap();
    tally.assert_clean();
    assert!(tally.refused > 5000 && tally.cases() > tally.refused + 1000, "{tally}");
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
