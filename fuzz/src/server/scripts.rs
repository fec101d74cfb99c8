//! Slips that are written out in `corpus/server/slips.txt`, because chance seldom finds them. That
//! file gives the syntax.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Operation;
use super::seeds::Seed;
use super::sites::{put, remove};
use super::slips::numbered;
use crate::repository;

#[derive(Clone)]
pub(super) struct Script {
    pub(super) operation: Operation,
    pub(super) text: String,
    steps: Vec<Step>,
}

#[derive(Clone)]
struct Step {
    /// Whether it changes the new object, and the old one.
    sides: [bool; 2],
    pointer: String,
    change: Change,
}

#[derive(Clone)]
enum Change {
    Remove,
    Put(Value),
    /// Lengthens a list or a map to this size.
    Grow(usize),
}

/// Gives each script to every version of its seed.
pub(super) fn attach(seeds: &mut [Seed], has_all_seeds: bool) -> Result<()> {
    let text = std::fs::read_to_string(repository().join("corpus/server/slips.txt"))?;
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, script) =
            Script::parse(line).with_context(|| format!("not a script: {line}"))?;
        let suffix = format!(" {name}");
        let named: Vec<_> = seeds.iter_mut().filter(|seed| seed.name.ends_with(&suffix)).collect();
        ensure!(!named.is_empty() || !has_all_seeds, "no seed is called {name}");
        named.into_iter().for_each(|seed| seed.scripts.push(script.clone()));
    }
    Ok(())
}

impl Script {
    /// A script with no slip for each operation.
    pub(super) fn blanks() -> [Self; 3] {
        let blank = |operation| Self { operation, text: "no slip".into(), steps: Vec::new() };
        [Operation::Create, Operation::Update, Operation::Status].map(blank)
    }

    fn parse(line: &str) -> Option<(&str, Self)> {
        let (head, text) = line.split_once(": ")?;
        let (name, operation) = head.rsplit_once(' ')?;
        let steps = text.split("; ").map(Step::parse).collect::<Option<_>>()?;
        Some((
            name,
            Self {
                operation: serde_json::from_value(operation.into()).ok()?,
                text: text.into(),
                steps,
            },
        ))
    }

    /// Whether it makes a request so large that trying it often would slow a run.
    pub(super) fn is_huge(&self) -> bool {
        self.steps.iter().any(|step| match &step.change {
            Change::Put(Value::String(text)) => text.len() > 100_000,
            Change::Grow(size) => *size > 1000,
            _ => false,
        })
    }

    /// The new object and the old one.
    pub(super) fn play(&self, seed: &Seed) -> (Value, Value) {
        let start = if self.operation == Operation::Create { &seed.manifest } else { &seed.stored };
        let mut objects = [start.clone(), start.clone()];
        for step in &self.steps {
            let changed = objects.iter_mut().zip(step.sides).filter(|(_, is_changed)| *is_changed);
            changed.for_each(|(object, _)| step.apply(object));
        }
        objects.into()
    }
}

impl Step {
    fn parse(text: &str) -> Option<Self> {
        let (sides, text) = match text.split_once(' ')? {
            ("old", rest) => ([false, true], rest),
            ("both", rest) => ([true, true], rest),
            _ => ([true, false], text),
        };
        let (pointer, action) = text.split_once(' ')?;
        let change = match action.split_once(' ') {
            None if action == "removed" => Change::Remove,
            Some(("grown", size)) => Change::Grow(size.parse().ok()?),
            Some(("=", value)) if value.starts_with(['{', '[', '"']) => {
                Change::Put(serde_json::from_str(value).ok()?)
            }
            Some(("=", value)) => {
                Change::Put(serde_json::from_str(value).unwrap_or_else(|_| expanded(value).into()))
            }
            _ => return None,
        };
        Some(Self { sides, pointer: pointer.into(), change })
    }

    fn apply(&self, object: &mut Value) {
        match (&self.change, object.pointer_mut(&self.pointer)) {
            (Change::Remove, _) => drop(remove(object, &self.pointer)),
            (Change::Put(value), _) => put(object, &self.pointer, value.clone()),
            (Change::Grow(size), Some(Value::Array(items))) => {
                let last = items.last().cloned().unwrap_or_default();
                items.extend((items.len()..*size).map(|number| numbered(&last, number)));
            }
            (Change::Grow(size), Some(Value::Object(entries))) => {
                if let Some((key, item)) = entries.clone().into_iter().next() {
                    entries.extend(
                        (entries.len()..*size)
                            .map(|number| (format!("{key}{number}"), item.clone())),
                    );
                }
            }
            (Change::Grow(_), _) => {}
        }
    }
}

/// Spells out each `<N>` as that many letters.
fn expanded(text: &str) -> String {
    let pieces = text.split(['<', '>']).enumerate();
    let spell = |(at, piece): (usize, &str)| {
        piece.parse().ok().filter(|_| at % 2 == 1).map_or(piece.into(), |count| "a".repeat(count))
    };
    pieces.map(spell).collect()
}
