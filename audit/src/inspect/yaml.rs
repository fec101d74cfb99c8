//! kubectl's YAML. Its emitter descends from libyaml's, so what is left to do here is to order the
//! keys and to choose which strings need quotes.

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::tree::Node;
use crate::files::yaml::convert_one;

pub(super) fn print(object: &Node) -> Result<Vec<u8>, String> {
    let mut events =
        vec![Event::stream_start(Encoding::Utf8), Event::document_start(None, &[], true)];
    add(&mut events, object);
    // The end of a document flushes it. That of the stream would at times add a `...`.
    events.push(Event::document_end(true));
    let mut out = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut out);
    emitter.set_unicode(true);
    events
        .into_iter()
        .try_for_each(|event| emitter.emit(event))
        .map_err(|error| error.to_string())?;
    drop(emitter);
    Ok(out)
}

fn add(events: &mut Vec<Event>, node: &Node) {
    match node {
        Node::Map(members) => {
            events.push(Event::mapping_start(None, None, true, MappingStyle::Block));
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_cached_key(|(name, _)| natural_order(name));
            for (name, value) in members {
                events.push(string(name));
                add(events, value);
            }
            events.push(Event::mapping_end());
        }
        Node::List(items) => {
            events.push(Event::sequence_start(None, None, true, SequenceStyle::Block));
            items.iter().for_each(|item| add(events, item));
            events.push(Event::sequence_end());
        }
        Node::Text(text) => events.push(string(text)),
        Node::Literal(text) => events.push(scalar(text, ScalarStyle::Plain)),
    }
}

fn scalar(text: &str, style: ScalarStyle) -> Event {
    Event::scalar(None, None, text, true, true, style)
}

/// The emitter falls back on quotes by itself where the syntax forbids the style that it is given.
fn string(text: &str) -> Event {
    match text {
        _ if text.contains('\n') => scalar(text, ScalarStyle::Literal),
        _ if reads_as_other_type(text) => scalar(text, ScalarStyle::DoubleQuoted),
        _ => scalar(text, ScalarStyle::Plain),
    }
}

/// Whether YAML 1.1 would take this, without quotes, for something other than a string.
fn reads_as_other_type(text: &str) -> bool {
    let is_made_of =
        |text: &str, others: &str| text.chars().all(|c| c.is_ascii_digit() || others.contains(c));
    let is_number = |part: &str| !part.is_empty() && is_made_of(part, "");
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, ""));
    let is_time = matches!(date.split('-').collect::<Vec<_>>()[..], [year, month, day]
        if year.len() == 4 && [year, month, day].into_iter().all(is_number) && is_made_of(time, ":.Z+-"));
    let whole = text.trim_start_matches(['+', '-']).split('.').next().unwrap_or_default();
    let is_base_60 = is_made_of(text, "+-:._")
        && whole.split_once(':').is_some_and(|(first, rest)| {
            first.starts_with(|c: char| c.is_ascii_digit())
                && rest
                    .split(':')
                    .all(|part| part.len() <= 2 && part.parse::<u8>().is_ok_and(|n| n < 60))
        });
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        && text.chars().any(|c| c.is_ascii_alphanumeric());
    matches!(text, "" | "~" | "<<")
        || is_time
        || is_base_60
        || is_word && !convert_one(text.as_bytes()).is_ok_and(|json| json.starts_with(b"\""))
}

/// Punctuation comes first, then numbers by their value, then letters.
fn natural_order(name: &str) -> Vec<(u8, u64, usize)> {
    let mut parts = Vec::new();
    for c in name.chars() {
        match (c.to_digit(10).map(u64::from), parts.last_mut()) {
            (Some(digit), Some((1, value, digits))) => {
                (*value, *digits) =
                    (u64::saturating_mul(*value, 10).saturating_add(digit), *digits + 1);
            }
            (Some(digit), _) => parts.push((1, digit, 1)),
            (None, _) => parts.push((if c.is_alphabetic() { 2 } else { 0 }, c.into(), 0)),
        }
    }
    parts
}
