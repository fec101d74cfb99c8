//! One case in a file that a person can read and edit, and its replay on both sides.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sites::{child, remove};
use super::{Case, Difference, Gates, Operation, Oracle, Reply, Sides, Verdict};
use crate::Encoded;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Example {
    /// The difference that shrinking must keep.
    signature: String,
    slips: Vec<String>,
    operation: Operation,
    protobuf: bool,
    object: Value,
    old: Value,
    gates: Gates,
}

impl Example {
    pub(super) fn new(gates: &Gates, case: &Case, signature: &str) -> Result<Self> {
        // A recorded case may be in protobuf, which is kept as the corpus spells it.
        let parse = |bytes: &Encoded| match &*bytes.0 {
            [] => Ok(Value::Null),
            [b'{', ..] => serde_json::from_slice(&bytes.0),
            _ => serde_json::to_value(bytes),
        };
        let (object, old) = (parse(&case.object)?, parse(&case.old)?);
        let (signature, slips, gates) = (signature.into(), case.slips.clone(), gates.clone());
        let mut example = Self {
            signature,
            slips,
            operation: case.operation,
            protobuf: case.protobuf,
            object,
            old,
            gates,
        };
        example.object["kind"] = case.kind.clone().into();
        Ok(example)
    }

    pub(super) fn save(&self, file: &Path) -> Result<()> {
        Ok(std::fs::write(file, serde_json::to_vec_pretty(self)?)?)
    }

    fn case(&self) -> Result<Case> {
        let encode = |object: &Value| match object {
            Value::Null => Ok(Encoded::default()),
            _ if object.get("base64").is_some() => Encoded::deserialize(object),
            _ => serde_json::to_vec(object).map(Encoded),
        };
        let kind = self.object["kind"].as_str().context("the object has no kind")?.into();
        let (object, old) = (encode(&self.object)?, encode(&self.old)?);
        Ok(Case {
            kind,
            operation: self.operation,
            object,
            old,
            protobuf: self.protobuf,
            slips: vec![],
        })
    }
}

impl Sides {
    fn ask(&mut self, example: &Example) -> Result<(Reply, Verdict, Vec<Difference>)> {
        let case = example.case()?;
        let reply = self.oracle.explain(&example.gates, &case)?;
        let actual =
            self.subject.judge(&example.gates, reply.transcoded.as_ref().unwrap_or(&case))?;
        let differences =
            self.comparison.differences(&case.kind, &reply.verdict.clone().within_reach(), &actual);
        Ok((reply, actual, differences))
    }

    /// Takes the simpler example if it still shows the difference, and no more faults than before.
    fn prefer(
        &mut self,
        example: &mut Example,
        simpler: Example,
        faults: &mut usize,
    ) -> Result<bool> {
        let (reply, actual, differences) = self.ask(&simpler)?;
        let count = reply.verdict.faults().len() + actual.faults().len();
        let is_kept = count <= *faults
            && differences.iter().any(|difference| difference.signature() == example.signature);
        if is_kept {
            (*example, *faults) = (simpler, count);
        }
        Ok(is_kept)
    }

    fn shrink(&mut self, example: &mut Example) -> Result<()> {
        let faults = &mut { usize::MAX };
        if !self.prefer(example, example.clone(), faults)? {
            return Ok(());
        }
        self.prefer(example, Example { protobuf: false, ..example.clone() }, faults)?;
        // Whole runs of gates go at once, since dv compiles its rules anew for each set.
        let mut run = example.gates.len();
        while run > 0 {
            for names in Vec::from_iter(example.gates.clone().into_keys()).chunks(run) {
                let gates = self.oracle.release.without(&example.gates, names);
                self.prefer(example, Example { gates, ..example.clone() }, faults)?;
            }
            run /= 2;
        }
        let mut pending = vec![String::new()];
        while let Some(pointer) = pending.pop() {
            let mut simpler = example.clone();
            let is_removed = [&mut simpler.object, &mut simpler.old]
                .map(|side| remove(side, &pointer).is_some());
            let is_needed = matches!(&*pointer, "/kind" | "/apiVersion" | "/base64");
            if is_needed || !is_removed.contains(&true) || !self.prefer(example, simpler, faults)? {
                let steps = match example.object.pointer(&pointer).or(example.old.pointer(&pointer))
                {
                    Some(Value::Object(entries)) => entries.keys().take(64).cloned().collect(),
                    Some(Value::Array(items)) => {
                        (0..items.len().min(12)).map(|at| at.to_string()).collect()
                    }
                    _ => Vec::new(),
                };
                pending.extend(steps.iter().map(|step| child(&pointer, step)));
            }
        }
        Ok(())
    }
}

/// Prints the shrunk example and both verdicts, and says whether they agree.
pub(super) fn replay(file: &Path) -> Result<bool> {
    let text = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut example: Example = serde_json::from_slice(&text)?;
    let mut sides = Sides::new(Oracle::new()?)?;
    sides.shrink(&mut example)?;
    let (reply, actual, differences) = sides.ask(&example)?;
    let Example { operation, protobuf, object, old, gates, .. } = &example;
    let brief = |value: &Value| value.to_string().chars().take(4000).collect::<String>();
    println!("{operation:?}, protobuf: {protobuf}, gates: {gates:?}\nnew: {}", brief(object));
    if !old.is_null() {
        println!("old: {}", brief(old));
    }
    print!("upstream:\n{}", reply.verdict);
    reply.warnings.iter().for_each(|warning| println!("  warning: {warning}"));
    print!("dv:\n{actual}");
    differences.iter().for_each(|difference| println!("! {}", difference.signature()));
    Ok(differences.is_empty())
}
