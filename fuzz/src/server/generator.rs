//! Makes batches of requests from the seeds.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::oracle::Release;
use super::scripts::Script;
use super::seeds::{self, Seed};
use super::sites::{Schema, remove};
use super::slips::Slipper;
use super::{Batch, Case, Gates, Operation, Oracle};
use crate::generate::ShapeId;
use crate::{Choices, Encoded};

/// dv compiles each kind anew for each set of gates, so a batch keeps to a few.
const SEEDS_PER_BATCH: usize = 8;

/// Which cases to make. An empty list stands for all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Kinds, such as `Pod`.
    pub kinds: Vec<String>,
    /// Folders of `corpus/server/seeds/`, such as `apps`.
    pub groups: Vec<String>,
    /// Operations.
    pub operations: Vec<Operation>,
    /// The gates of every batch, if they are not to vary.
    pub gates: Option<Gates>,
}

/// Turns choices into requests.
pub struct Generator {
    release: Release,
    schema: Schema,
    pool: HashMap<ShapeId, Vec<Value>>,
    pub(super) seeds: Vec<Seed>,
    /// Each selected seed's index, repeated in proportion to its size.
    lottery: Vec<usize>,
    selection: Selection,
}

impl Release {
    /// Gives each gate that is not locked the wanted state, then turns on what those depend on.
    fn gates(&self, mut wanted: impl FnMut(&String, bool) -> bool) -> Gates {
        let mut state: Gates = (self.gates.iter())
            .map(|(name, gate)| {
                (name.clone(), if gate.locked { gate.default } else { wanted(name, gate.default) })
            })
            .collect();
        let mut needed: Vec<_> = self.gates.keys().filter(|name| state[*name]).collect();
        while let Some(name) = needed.pop() {
            state.insert(name.clone(), true);
            needed.extend(&self.gates[name].requires);
        }
        state.retain(|name, is_on| self.gates[name].default != *is_on);
        state
    }

    pub(super) fn every_gate(&self) -> Gates {
        self.gates(|_, _| true)
    }

    /// The same gates, but with some back at their defaults as far as dependencies allow.
    pub(super) fn without(&self, gates: &Gates, names: &[String]) -> Gates {
        self.gates(|name, default| {
            *gates.get(name).filter(|_| !names.contains(name)).unwrap_or(&default)
        })
    }

    fn serves(&self, seed: &Seed, gates: &Gates) -> bool {
        seed.kind.gates.iter().all(|name| *gates.get(name).unwrap_or(&self.gates[name].default))
    }
}

fn is_among<T: PartialEq>(wanted: &[T], item: &T) -> bool {
    wanted.is_empty() || wanted.contains(item)
}

impl Generator {
    /// Loads the seeds.
    pub fn new(oracle: &mut Oracle, selection: Selection) -> Result<Self> {
        let name = oracle.release();
        let pack = dv_compiler::builtin::release(name)
            .with_context(|| format!("dv has no pack for {name}"))?;
        let (release, schema) = (oracle.release.clone(), Schema::new(&pack));
        let seeds = seeds::load(oracle, &schema, &release.every_gate())?;
        for name in &selection.kinds {
            ensure!(seeds.iter().any(|seed| seed.kind.kind == *name), "no seed is a {name}");
        }
        for name in &selection.groups {
            ensure!(
                seeds.iter().any(|seed| seed.group == *name),
                "no folder of seeds is called {name}"
            );
        }
        let mut lottery = Vec::new();
        for (index, seed) in seeds.iter().enumerate() {
            let is_wanted = is_among(&selection.kinds, &seed.kind.kind)
                && is_among(&selection.groups, &seed.group)
                && (seed.kind.status || selection.operations != [Operation::Status])
                && selection.gates.as_ref().is_none_or(|gates| release.serves(seed, gates));
            if is_wanted {
                let size = schema.sites(&seed.root, &seed.manifest).len();
                let versions =
                    release.kinds.iter().filter(|kind| kind.stored && kind.kind == seed.kind.kind);
                lottery.extend(std::iter::repeat_n(index, size.div_ceil(2 * versions.count())));
            }
        }
        ensure!(!lottery.is_empty(), "no seed fits the selection");
        let pool = seeds::pool(&seeds, &schema);
        Ok(Self { release, schema, pool, seeds, lottery, selection })
    }

    /// Draws gates, and then cases until the choices run out. There may be none.
    pub fn batch(&self, choices: &mut Choices<'_>) -> Batch {
        let gates = self.selection.gates.clone().unwrap_or_else(|| self.gates(choices));
        let drawn: Vec<_> =
            (0..SEEDS_PER_BATCH).map(|_| &self.seeds[choices.pick(&self.lottery)]).collect();
        let mut cases = Vec::new();
        // One case is enough to see that a kind is not served.
        let (served, unserved): (Vec<_>, Vec<_>) =
            drawn.iter().partition(|seed| self.release.serves(seed, &gates));
        cases.extend(unserved.iter().map(|seed: &&Seed| self.case(seed, seed, choices)));
        let families: Vec<Vec<_>> = (served.iter())
            .map(|seed| {
                self.lottery
                    .iter()
                    .map(|&at| &self.seeds[at])
                    .filter(|other| other.root.shape == seed.root.shape)
                    .collect()
            })
            .collect();
        while let (false, Some(family)) = (choices.is_spent(), choices.any(&families)) {
            cases.push(self.case(choices.pick(family), choices.pick(family), choices));
        }
        Batch { gates, cases }
    }

    fn gates(&self, choices: &mut Choices<'_>) -> Gates {
        let mut random = fastrand::Rng::with_seed(choices.below(1 << 16) as u64);
        match choices.below(8) {
            0..=2 => Gates::new(),
            3 | 4 => self.release.every_gate(),
            5 => self.release.gates(|_, default| default != (random.u8(..6) == 0)),
            6 => self.release.gates(|_, _| random.bool()),
            _ => self.release.gates(|_, _| random.u8(..6) == 0),
        }
    }

    fn allows(&self, seed: &Seed, operation: Operation) -> bool {
        is_among(&self.selection.operations, &operation)
            && (seed.kind.status || operation != Operation::Status)
    }

    /// `relative` is a seed of the same kind and version.
    fn case(&self, seed: &Seed, relative: &Seed, choices: &mut Choices<'_>) -> Case {
        use Operation::{Create, Status, Update};
        let script = choices.any(&seed.scripts).filter(|script| {
            choices.one_in(8) && !script.is_huge() && self.allows(seed, script.operation)
        });
        let operations = [Create, Create, Update, Update, Status]
            .into_iter()
            .filter(|&operation| self.allows(seed, operation));
        let operation =
            script.map_or(choices.pick(&Vec::from_iter(operations)), |script| script.operation);
        let protobuf = choices.one_in(4);
        let mut slipper = Slipper::new(&self.schema, &self.pool, &seed.root, operation, choices);
        let objects = match (script, operation) {
            (Some(script), _) => {
                let (mut object, old) = script.play(seed);
                slipper.note(script.text.clone());
                if slipper.choices.one_in(2) {
                    slipper.slip_a_few("new", &mut object);
                }
                (object, old)
            }
            (None, Create) => (created(seed, &mut slipper), Value::Null),
            (None, Update | Status) => updated(seed, relative, operation, &mut slipper),
        };
        Case { protobuf, ..seed.request(operation, objects, slipper.notes) }
    }

    /// Every seed as it is and as each of its scripts leaves it, with the default gates, with all
    /// and with none.
    pub(super) fn written_batches(&self) -> [Batch; 3] {
        let mut cases = Vec::new();
        for seed in &self.seeds {
            for script in Script::blanks().iter().chain(&seed.scripts) {
                if self.allows(seed, script.operation) {
                    cases.push(seed.request(
                        script.operation,
                        script.play(seed),
                        vec![script.text.clone()],
                    ));
                }
            }
        }
        [Gates::new(), self.release.every_gate(), self.release.gates(|_, _| false)]
            .map(|gates| Batch { gates, cases: cases.clone() })
    }
}

impl Seed {
    fn request(
        &self,
        operation: Operation,
        (mut object, mut old): (Value, Value),
        mut slips: Vec<String>,
    ) -> Case {
        let encode = |object| Encoded(serde_json::to_vec(&object).expect("a value is JSON"));
        let old = if operation == Operation::Create {
            Encoded::default()
        } else {
            give_one_identity(&mut object, &mut old);
            encode(old)
        };
        slips.insert(0, self.name.clone());
        Case {
            kind: self.kind.kind.clone(),
            operation,
            object: encode(object),
            old,
            protobuf: false,
            slips,
        }
    }
}

fn created(seed: &Seed, slipper: &mut Slipper<'_, '_>) -> Value {
    let mut object = if slipper.choices.one_in(6) { &seed.stored } else { &seed.manifest }.clone();
    if !slipper.choices.one_in(6) {
        remove(&mut object, "/status");
    }
    slipper.lend_pod_spec(&mut object);
    slipper.slip_a_few("new", &mut object);
    object
}

fn updated(
    seed: &Seed,
    relative: &Seed,
    operation: Operation,
    slipper: &mut Slipper<'_, '_>,
) -> (Value, Value) {
    let mut old = if slipper.choices.one_in(3) { &seed.manifest } else { &seed.stored }.clone();
    slipper.lend_pod_spec(&mut old);
    // A fault that both objects have shows what an update tolerates.
    let is_shared = slipper.choices.one_in(3);
    if is_shared {
        slipper.slip_a_few("both", &mut old);
    }
    let mut object = old.clone();
    match slipper.choices.below(16) {
        0 => {
            slipper.note("new: the manifest".into());
            object = seed.manifest.clone();
        }
        1 => {
            slipper.note(format!("new: {}", relative.name));
            object = relative.stored.clone();
        }
        2..=4 if operation == Operation::Status => {
            slipper.note("old: no status".into());
            remove(&mut old, "/status");
        }
        5..=7 => slipper.slip_a_few("old", &mut old),
        _ => {}
    }
    let is_changed = is_shared || object != old;
    if !is_changed || slipper.choices.one_in(2) {
        slipper.slip_a_few("new", &mut object);
    }
    (object, old)
}

/// An update goes to the old object's URL, and must name the same object.
fn give_one_identity(object: &mut Value, old: &mut Value) {
    for side in [&mut *object, &mut *old] {
        if !side["metadata"].is_object() {
            side["metadata"] = json!({});
        }
        side["metadata"]["resourceVersion"] = "1".into();
    }
    if old["metadata"]["name"].as_str().is_none_or(str::is_empty) {
        old["metadata"]["name"] = "web".into();
    }
    for pointer in ["/metadata/name", "/metadata/namespace"] {
        remove(object, pointer);
        if let (Some(value), Some((_, field))) = (old.pointer(pointer), pointer.rsplit_once('/')) {
            object["metadata"][field] = value.clone();
        }
    }
}
