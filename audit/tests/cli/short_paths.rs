//! The engine's promises, on real objects: a valid one takes the short path, and allocates nothing.

use std::collections::{BTreeSet, HashMap};

use dv_audit::Snapshot;
use dv_compiler::{Config, Families, Operation, Rules, builtin};
use dv_engine::{Envelope, Input, Scratch};
use dv_kubernetes::{Object, Request, Server, Submission};

use crate::support::corpus;

#[test]
fn no_built_in_object_of_a_healthy_cluster_allocates() {
    let rules = Rules::new(builtin::newest());
    let snapshot = Snapshot::open(&corpus("cluster.db.gz")).unwrap();
    let mut kinds = HashMap::<_, Vec<_>>::new();
    for row in snapshot.store().unwrap().live(|_| {}) {
        let Ok(envelope) = Envelope::parse(row.value) else { continue };
        let (type_meta, object) = (envelope.type_meta(), envelope.object);
        let kind = rules.kind(&type_meta.api_version, &type_meta.kind).unwrap();
        kinds.entry(&kind.ty).or_default().push(object);
    }
    assert!(kinds.len() > 40);

    let families = Families { tags: true, metadata: true, list_keys: true };
    for (ty, objects) in kinds {
        let [create, update] = [Operation::Create, Operation::Update].map(|operation| {
            let config = Config { operation, families, defaults: true, ..Config::default() };
            rules.compile(ty, &config).unwrap().program
        });
        let mut scratch = Scratch::default();
        for protobuf in objects.into_iter().map(Input::Protobuf) {
            let json =
                create.validate(&mut scratch, protobuf, None).unwrap().object.view().to_json();
            let json = Input::Json(json.as_bytes());
            // With no bytes in common, the update has to open and compare structs.
            let mut run = || {
                for (program, new, old) in [
                    (&create, protobuf, None),
                    (&create, json, None),
                    (&update, json, Some(protobuf)),
                ] {
                    assert_eq!(
                        program.validate(&mut scratch, new, old).unwrap().violations,
                        [],
                        "{ty}"
                    );
                }
            };
            // The arena may take two rounds to settle on one chunk.
            run();
            run();
            assert_eq!(allocation_counter::measure(run).count_total, 0, "{ty}");
        }
    }
}

#[test]
fn nor_does_the_servers_whole_verdict() {
    let server = Server::release(builtin::NEWEST).unwrap().with_advice();
    let snapshot = Snapshot::open(&corpus("cluster.db.gz")).unwrap();
    let (mut scratch, mut judged, mut allocating) = (Scratch::default(), 0, BTreeSet::new());
    for row in snapshot.store().unwrap().live(|_| {}) {
        let Ok(envelope) = Envelope::parse(row.value) else { continue };
        let (type_meta, object) = (envelope.type_meta(), envelope.object);
        let Some(endpoint) = server.endpoint(&type_meta.api_version, &type_meta.kind) else {
            continue;
        };
        let stored =
            Submission { request: Request::Stored, new: Input::Protobuf(object), old: None };
        let json = endpoint.judge(scratch.reset(), stored).unwrap().object.view().to_json();
        let update = Submission {
            request: Request::Update,
            new: Input::Json(json.as_bytes()),
            old: Some(stored.new),
        };
        let mut run = || {
            for submission in [stored, update] {
                let objections = endpoint.judge(scratch.reset(), submission).unwrap().objections;
                assert!(objections.is_empty(), "{}: {objections:?}", type_meta.kind);
            }
        };
        run();
        run();
        if allocation_counter::measure(run).count_total > 0 {
            allocating.insert(type_meta.kind.to_string());
        }
        judged += 1;
    }
    assert_eq!(allocating, BTreeSet::new());
    assert!(judged > 600, "{judged}");
}

#[test]
fn nor_does_an_annotation_that_the_server_decodes() {
    let annotations =
        r#"{"scheduler.alpha.kubernetes.io/preferAvoidPods": "{\"PreferAvoidPods\": []}"}"#;
    let metadata = format!(r#"{{"name": "a", "annotations": {annotations}}}"#);
    let node = format!(r#"{{"apiVersion": "v1", "kind": "Node", "metadata": {metadata}}}"#);
    let server = Server::release(builtin::NEWEST).unwrap();
    let run = || server.create(Object::json(&node)).unwrap();
    run();
    run();
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}

/// The proof may give up on any object, and no verdict would change. Only the speed would be lost.
#[test]
fn the_tags_of_a_healthy_cluster_are_proven_from_its_bytes() {
    let rules = Rules::new(builtin::newest());
    let snapshot = Snapshot::open(&corpus("cluster.db.gz")).unwrap();
    let (mut programs, mut scratch) = (HashMap::new(), Scratch::default());
    let (mut proven, mut decoded) = (0, BTreeSet::new());
    for row in snapshot.store().unwrap().live(|_| {}) {
        let Ok(envelope) = Envelope::parse(row.value) else { continue };
        let type_meta = envelope.type_meta();
        let ty = &rules.kind(&type_meta.api_version, &type_meta.kind).unwrap().ty;
        let config = Config { defaults: true, ..Config::default() };
        let program =
            programs.entry(ty).or_insert_with(|| rules.compile(ty, &config).unwrap().program);
        let verdict = program.validate(&mut scratch, Input::Protobuf(envelope.object), None);
        match verdict.unwrap().object.is_proven() {
            true => proven += 1,
            false => _ = decoded.insert(type_meta.kind.to_string()),
        }
    }
    assert_eq!(decoded, BTreeSet::new());
    assert!(proven > 600, "{proven}");
}
