//! Files as people type them, read by dv and by kubectl's own decoders.

mod files;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::targets::Target;
use crate::{Answer, Case, Encoded, Mismatch, choices, reference};

/// What dv refuses although kubectl may take it, as docs/manifests.md lists: `[!a, b]`, and either
/// of the others within a member that a repeated key replaces.
const STRICTER: [&str; 3] =
    ["starts with `!` needs quotes", "a key is null", "JSON has no .inf or .nan"];

/// Both readers must give the same objects, or both refuse the file.
pub(crate) fn target() -> Result<Target> {
    let mut command = Command::new(reference::build("./yaml", "yaml")?);
    let mut kubectl = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut answers = BufReader::new(kubectl.stdout.take().context("no pipe")?).lines();
    let mut questions = kubectl.stdin.take().context("no pipe")?;
    Ok(Box::new(move |bytes, tally| {
        for text in choices::each(bytes, files::draw) {
            questions.write_all(format!("{}\n", json!({ "text": text })).as_bytes())?;
            let answer: Value = serde_json::from_str(&answers.next().context("no answer")??)?;
            let expected =
                answer.get("objects").cloned().ok_or_else(|| answer["refusal"].to_string());
            let read = dv_audit::objects_in(text.as_bytes());
            let is_partial = matches!(read, Ok((_, true)));
            let actual = read.map(|(objects, _)| Value::from(objects));
            tally.count(expected.is_err());
            let agrees = match (&expected, &actual) {
                (Ok(expected), Ok(actual)) => expected == actual,
                (Ok(_), Err(refusal)) => STRICTER.iter().any(|known| refusal.ends_with(known)),
                // What kubectl makes of a mark in mid-file depends on where its buffer happens to end.
                (Err(_), Ok(actual)) if actual.to_string().contains("\"\u{feff}") => true,
                // dv reads arrays, and does not look for faults in text that it leaves unchecked.
                (Err(refusal), Ok(_)) => is_partial || refusal.contains("cannot unmarshal array"),
                (Err(_), Err(_)) => true,
            };
            if !agrees {
                let [expected, actual] = [expected, actual].map(|read| match read {
                    Ok(objects) => Answer::Unchecked(objects.to_string()),
                    Err(refusal) => Answer::Undecodable(refusal),
                });
                let case =
                    Case { ty: "file".into(), object: Encoded(text.into()), ..Case::default() };
                tally.mismatches.push(Mismatch { case, expected, actual });
            }
        }
        Ok(())
    }))
}
