//! The targets for dv's own parsers. Whatever they are given, they must neither panic nor hang.

use anyhow::{Result, ensure};
use dv_compiler::ir::{Pack, TagLine};
use serde_json::Value;

use super::{Tally, Target, tag_line};
use crate::{Answer, Choices, Encoding, Manner, Subject, Suite, corpus, generate};

const TAG_PIECES: &[&str] = &[
    "(",
    ")",
    "=",
    "=+k8s:",
    ",",
    ": ",
    " ",
    "\"",
    "`",
    "\\",
    "#",
    "-",
    "0",
    "1",
    "0x1",
    "9223372036854775808",
    "true",
    "a",
    "é",
    "name",
];

/// A schema of the corpus, with requests for it.
struct Sample {
    pack: Pack,
    suite: Suite,
}

impl Sample {
    fn all() -> Result<Vec<Self>> {
        let packs = corpus::schema_folders()?.into_iter().map(Pack::from_source);
        packs.map(|pack| Ok(pack.map(|pack| Self { suite: Suite::new(&pack), pack })?)).collect()
    }

    /// Compiles a changed copy of the pack, and runs what compiles.
    fn exercise(&self, changed: Pack, choices: &mut Choices<'_>, tally: &mut Tally) {
        let mut subject = Subject::new(changed);
        let answers = [Encoding::Json, Encoding::Protobuf, Encoding::Json, Encoding::Protobuf].map(
            |encoding| {
                subject.answer(&self.suite.draw(Manner::Wild, choices).encode(encoding, choices))
            },
        );
        tally.count(answers.iter().any(|answer| matches!(answer, Answer::Unchecked(_))));
    }
}

/// Tags that are spliced from others and then mangled, on fields that they may not suit.
pub(super) fn tags() -> Result<Target> {
    let samples = Sample::all()?;
    let fields =
        samples.iter().flat_map(|sample| sample.pack.types.values()).flat_map(|def| &def.fields);
    let links = fields.flat_map(|field| &field.tags).flat_map(|tag| tag.text.split_inclusive("=+"));
    let links: Vec<_> = links.map(|link| link.trim_start_matches('+').to_owned()).collect();
    Ok(Box::new(move |bytes, tally| {
        let choices = &mut Choices::new(bytes);
        while !choices.is_spent() {
            let sample = &samples[choices.below(samples.len())];
            let mut pack = sample.pack.clone();
            for def in pack.types.values_mut() {
                let at = choices.below(def.fields.len() + 1);
                let tags = def.fields.get_mut(at).map_or(&mut def.tags, |field| &mut field.tags);
                tags.extend(choices.one_in(2).then(|| TagLine {
                    overlay: choices.one_in(8),
                    ..tag_line(tag_text(&links, choices))
                }));
            }
            sample.exercise(pack, choices, tally);
        }
        Ok(())
    }))
}

fn tag_text(links: &[String], choices: &mut Choices<'_>) -> String {
    let mut text = b"+".to_vec();
    while text.ends_with(b"+") && text.len() < 200 {
        text.extend(links[choices.below(links.len())].bytes());
    }
    match choices.below(4) {
        0 | 1 => {}
        2 => generate::damage(&mut text, 1, choices),
        _ => {
            text.truncate(1 + choices.below(text.len()));
            (0..choices.below(5)).for_each(|_| text.extend(choices.pick(TAG_PIECES).bytes()));
        }
    }
    String::from_utf8_lossy(&text).into_owned()
}

/// Pack files with damaged text, or with parts swapped for others of the same name.
pub(super) fn packs() -> Result<Target> {
    let samples = Sample::all()?;
    Ok(Box::new(move |bytes, tally| {
        let choices = &mut Choices::new(bytes);
        while !choices.is_spent() {
            let sample = &samples[choices.below(samples.len())];
            let mut text = sample.pack.to_json().into_bytes();
            if choices.one_in(4) {
                generate::damage(&mut text, 0, choices);
            } else {
                text = transplant(serde_json::from_slice(&text)?, choices).to_string().into();
            }
            match Pack::from_json(&String::from_utf8_lossy(&text)) {
                Ok(pack) => {
                    ensure!(
                        Pack::from_json(&pack.to_json()).is_ok_and(|again| again == pack),
                        "a pack changed when written"
                    );
                    sample.exercise(pack, choices, tally);
                }
                Err(_) => tally.count(true),
            }
        }
        Ok(())
    }))
}

fn transplant(mut pack: Value, choices: &mut Choices<'_>) -> Value {
    fn places(value: &Value, pointer: String, found: &mut Vec<String>) {
        match value {
            Value::Array(items) => items
                .iter()
                .zip(0..)
                .for_each(|(item, at)| places(item, format!("{pointer}/{at}"), found)),
            Value::Object(members) => members
                .iter()
                .for_each(|(key, item)| places(item, format!("{pointer}/{key}"), found)),
            _ => {}
        }
        found.push(pointer);
    }
    let mut found = Vec::new();
    places(&pack, String::new(), &mut found);
    for _ in 0..=choices.below(6) {
        let name = choices.pick(&[
            "/type", "/type", "/named", "/list", "/number", "/json", "/name", "/tags", "/fields",
            "/0", "/1",
        ]);
        let alike: Vec<_> = found.iter().filter(|place| place.ends_with(name)).collect();
        let donor = choices.any(&alike).and_then(|place| pack.pointer(place)).cloned();
        if let (Some(donor), Some(place)) =
            (donor, choices.any(&alike).and_then(|place| pack.pointer_mut(place)))
        {
            *place = donor;
        }
    }
    pack
}

/// A real database with damaged page headers and elements, and cut short.
#[cfg(feature = "snapshots")]
pub(super) fn bbolt() -> Result<Target> {
    const PAGE: usize = 4096;
    let mut file = std::fs::read(crate::snapshot("encrypted")?)?;
    Ok(Box::new(move |bytes, tally| {
        let choices = &mut Choices::new(bytes);
        while !choices.is_spent() {
            let mut undo = Vec::new();
            for _ in 0..=choices.below(32) {
                let reach = choices.pick(&[16, 64, 64, PAGE]);
                let at = choices.below(file.len() / PAGE) * PAGE + choices.below(reach);
                undo.push((at, std::mem::replace(&mut file[at], choices.byte())));
            }
            let length =
                if choices.one_in(8) { choices.below(file.len() / 64) * 64 } else { file.len() };
            let is_sound = dv_audit::Store::parse(&file[..length]).is_ok_and(|mut store| {
                store.live(|_| ());
                store.damage().is_empty()
            });
            tally.count(!is_sound);
            undo.into_iter().rev().for_each(|(at, byte)| file[at] = byte);
        }
        Ok(())
    }))
}
