//! The mistakes that people make in objects, drawn for any field from its shape.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::case::abridged;
use super::sites::{Member, Schema, Site, child, put, remove};
use super::{Operation, words};
use crate::Choices;
use crate::generate::{Form, ShapeId, Special};

/// Makes the slips of one case.
pub(super) struct Slipper<'s, 'c> {
    schema: &'s Schema,
    pool: &'s HashMap<ShapeId, Vec<Value>>,
    root: &'s Member,
    operation: Operation,
    pub(super) choices: &'s mut Choices<'c>,
    /// Where the last slip was. Many rules need two fields of one struct to be set.
    last: String,
    pub(super) notes: Vec<String>,
}

type Sites<'s, 'v> = [(Site<'s>, &'v Value)];

impl<'s, 'c> Slipper<'s, 'c> {
    pub(super) fn new(
        schema: &'s Schema,
        pool: &'s HashMap<ShapeId, Vec<Value>>,
        root: &'s Member,
        operation: Operation,
        choices: &'s mut Choices<'c>,
    ) -> Self {
        Self { schema, pool, root, operation, choices, last: String::new(), notes: Vec::new() }
    }

    pub(super) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Now and then gives a workload's template the spec of any seed, so that all share them.
    pub(super) fn lend_pod_spec(&mut self, object: &mut Value) {
        let places =
            ["/template/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
        let Some(place) = places.into_iter().find(|place| object.pointer(place).is_some()) else {
            return;
        };
        let shape =
            self.schema.named("k8s.io/api/core/v1.PodSpec").filter(|_| self.choices.one_in(2));
        if let (Some(mut lent), Some(spec)) =
            (shape.and_then(|shape| self.borrow(shape)), object.pointer_mut(place))
        {
            for pointer in ["/restartPolicy", "/activeDeadlineSeconds"] {
                remove(&mut lent, pointer);
            }
            if let Some(policy) = spec.get("restartPolicy") {
                lent["restartPolicy"] = policy.clone();
            }
            *spec = lent;
            self.note("the pod spec of another seed".into());
        }
    }

    pub(super) fn slip_a_few(&mut self, side: &str, object: &mut Value) {
        for _ in 0..self.choices.pick(&[1, 1, 1, 1, 2, 2, 2, 3, 3, 5]) {
            let note = self.slip(object);
            self.note(format!("{side}: {note}"));
        }
    }

    fn slip(&mut self, object: &mut Value) -> String {
        let sites = self.schema.sites(self.root, object);
        let (site, value) = self.choose(&sites);
        let (pointer, change) = match self.choices.below(64) {
            _ if site.pointer.is_empty() => self.add_field(site, value),
            0..=7 => (site.pointer.clone(), None),
            8..=11 => (site.pointer.clone(), self.borrow(site.shape)),
            12..=17 => (site.pointer.clone(), self.copy(site, &sites)),
            18 if self.choices.one_in(2) => (site.pointer.clone(), Some(self.misfit())),
            19..=60 if matches!(self.schema.form(site.shape), Form::Struct { .. }) => {
                self.add_field(site, value)
            }
            _ => (site.pointer.clone(), Some(self.alter(site, value))),
        };
        let note = match change {
            Some(value) => {
                let note = format!("{pointer} = {}", abridged(&value.to_string()));
                put(object, &pointer, value);
                note
            }
            None => {
                remove(object, &pointer);
                format!("{pointer} removed")
            }
        };
        self.last = pointer;
        note
    }

    fn choose<'a, 'v>(&mut self, sites: &'a Sites<'s, 'v>) -> (&'a Site<'s>, &'v Value) {
        let mut area = if self.choices.one_in(3) { "" } else { &*self.last };
        for _ in 0..self.choices.below(3) {
            area = area.rsplit_once('/').map_or("", |(parent, _)| parent);
        }
        let wants_status = (self.operation == Operation::Status) != self.choices.one_in(12);
        let mut lottery = Vec::new();
        for (index, (site, _)) in sites.iter().enumerate() {
            let is_fit = match area {
                "" => site.pointer.starts_with("/status") == wants_status,
                _ => site.pointer.starts_with(area),
            };
            if is_fit {
                // A struct stands for the fields that it lacks.
                let tickets = 1 + self.schema.members(site.shape).len().min(36) / 6;
                lottery.extend(std::iter::repeat_n(index, tickets));
            }
        }
        let (site, value) = &sites[self.choices.any(&lottery).copied().unwrap_or(0)];
        (site, value)
    }

    fn add_field(&mut self, site: &Site<'_>, value: &Value) -> (String, Option<Value>) {
        let members = self.schema.members(site.shape);
        let absent: Vec<_> =
            members.iter().filter(|member| value.get(&member.name).is_none()).collect();
        match self.choices.any(&absent).copied().or_else(|| self.choices.any(members)) {
            Some(member) => {
                (child(&site.pointer, &member.name), Some(self.invent(member, member.shape, 0)))
            }
            None => (site.pointer.clone(), None),
        }
    }

    /// A value of this shape from any seed.
    fn borrow(&mut self, shape: ShapeId) -> Option<Value> {
        self.choices.any(self.pool.get(&shape)?).cloned()
    }

    /// Another value of the same object, which makes duplicates, references and ties.
    fn copy(&mut self, site: &Site<'_>, sites: &Sites<'_, '_>) -> Option<Value> {
        let form = |shape| std::mem::discriminant(self.schema.form(shape));
        let is_scalar = matches!(self.schema.form(site.shape), Form::Text | Form::Integer { .. });
        let reach = self.choices.below(4);
        let is_alike = |other: &Site<'_>| match reach {
            0 if is_scalar => form(other.shape) == form(site.shape),
            1 if is_scalar => {
                form(other.shape) == form(site.shape) && other.member.name == site.member.name
            }
            _ => other.shape == site.shape,
        };
        let others =
            sites.iter().filter(|(other, _)| is_alike(other) && other.pointer != site.pointer);
        match self.choices.any(&Vec::from_iter(others)) {
            Some((_, value)) => Some((*value).clone()),
            None => Some(self.fresh(site.member, site.shape, 0)),
        }
    }

    /// A value that the field's type may not hold.
    fn misfit(&mut self) -> Value {
        let misfits = [
            json!(null),
            json!(null),
            json!(null),
            json!("1"),
            json!(1.5),
            json!(true),
            json!([null]),
        ];
        misfits[self.choices.below(misfits.len())].clone()
    }

    fn alter(&mut self, site: &Site<'_>, value: &Value) -> Value {
        match (self.schema.form(site.shape), value) {
            (Form::Bool, Value::Bool(flag)) => (!flag).into(),
            (Form::Integer { .. }, Value::Number(number)) if self.choices.one_in(3) => number
                .as_i64()
                .unwrap_or(0)
                .saturating_add(self.choices.pick(&[1, -1, 2, 10]))
                .into(),
            (Form::Text, Value::String(text)) if self.choices.one_in(2) => {
                words::bent(text, self.choices).into()
            }
            (Form::Bytes, Value::String(text)) if self.choices.one_in(2) => {
                let bytes = BASE64_STANDARD.decode(text).unwrap_or_default();
                BASE64_STANDARD.encode(words::bent_bytes(bytes, self.choices)).into()
            }
            (Form::List(item), Value::Array(items)) => {
                self.alter_list(site.member, self.schema.resolve(*item), items.clone()).into()
            }
            (Form::Map(_, item), Value::Object(entries)) => {
                self.alter_map(site, self.schema.resolve(*item), entries.clone()).into()
            }
            _ => self.fresh(site.member, site.shape, 0),
        }
    }

    fn alter_list(&mut self, member: &Member, shape: ShapeId, mut items: Vec<Value>) -> Vec<Value> {
        let item =
            self.choices.any(&items).cloned().unwrap_or_else(|| self.invent(member, shape, 1));
        match self.choices.below(12) {
            0 | 1 => items.clear(),
            2..=4 => items.push(item),
            5 => items.push(numbered(&item, items.len())),
            6 => items.reverse(),
            7 => {
                let count = words::count(&member.limits, item.to_string().len(), self.choices);
                items.extend((items.len()..count).map(|number| numbered(&item, number)));
            }
            _ => items.insert(self.choices.below(items.len() + 1), self.invent(member, shape, 1)),
        }
        items
    }

    fn alter_map(
        &mut self,
        site: &Site<'_>,
        shape: ShapeId,
        mut entries: Map<String, Value>,
    ) -> Map<String, Value> {
        let Some((key, item)) = entries.iter().nth(self.choices.below(entries.len())) else {
            return Map::from_iter([self.entry(site.member, shape, 1)]);
        };
        let (key, item) = (key.clone(), item.clone());
        match self.choices.below(12) {
            0 => entries.clear(),
            1..=3 => {
                entries.remove(&key);
                entries.insert(words::bent(&key, self.choices), item);
            }
            4 => {
                let count = words::count(&site.member.limits, item.to_string().len(), self.choices);
                entries.extend(
                    (entries.len()..count).map(|number| (format!("{key}{number}"), item.clone())),
                );
            }
            5 | 6 => {
                if let Some(Value::Object(more)) = self.borrow(site.shape) {
                    entries.extend(more);
                }
            }
            _ => entries.extend([self.entry(site.member, shape, 1)]),
        }
        entries
    }

    fn entry(&mut self, member: &Member, shape: ShapeId, depth: usize) -> (String, Value) {
        let is_quantity = matches!(self.schema.form(shape), Form::Special(Special::Quantity));
        match &*member.name {
            "annotations" if !self.choices.one_in(4) => {
                let (key, values) = self.choices.pick(words::ANNOTATIONS);
                (key.into(), self.choices.pick(values).into())
            }
            name => {
                let key = words::key(if is_quantity { "resource" } else { name }, self.choices);
                (key, self.invent(member, shape, depth))
            }
        }
    }

    /// A value for a field that is absent, which is as likely to be right as wrong.
    fn invent(&mut self, member: &Member, shape: ShapeId, depth: usize) -> Value {
        let borrowed = if self.choices.one_in(2) { self.borrow(shape) } else { None };
        borrowed.unwrap_or_else(|| self.fresh(member, shape, depth))
    }

    fn fresh(&mut self, member: &Member, shape: ShapeId, depth: usize) -> Value {
        let size = if depth < 4 { self.choices.pick(&[0, 1, 1, 1, 2, 3]) } else { 0 };
        match self.schema.form(shape) {
            Form::Bool => (!self.choices.one_in(3)).into(),
            Form::Integer { min, max, .. } => {
                (words::integer(&member.limits, self.choices).clamp(*min, *max) as i64).into()
            }
            Form::Float(_) => self.choices.pick(&[0.0, 1.0, -1.0, 0.5, 1e10]).into(),
            Form::Text => match self.choices.any(self.schema.constants(shape)) {
                Some(constant) if !self.choices.one_in(4) => constant.clone().into(),
                _ => words::text(&member.name, &member.limits, self.choices).into(),
            },
            Form::Bytes => BASE64_STANDARD
                .encode(words::text(&member.name, &member.limits, self.choices))
                .into(),
            Form::Special(special) => words::special(*special, self.choices),
            Form::List(item) => (0..size)
                .map(|_| self.invent(member, self.schema.resolve(*item), depth + 1))
                .collect(),
            Form::Map(_, item) => (0..size)
                .map(|_| self.entry(member, self.schema.resolve(*item), depth + 1))
                .collect(),
            Form::Struct { .. } => (0..size)
                .filter_map(|_| {
                    let member = self.choices.any(self.schema.members(shape))?;
                    Some((member.name.clone(), self.invent(member, member.shape, depth + 1)))
                })
                .collect(),
            Form::Pointer(_) | Form::Nothing => Value::Null,
        }
    }
}

/// A copy of a list's item that is no duplicate of it.
pub(super) fn numbered(item: &Value, number: usize) -> Value {
    const IDENTIFIERS: &[&str] = &["name", "uid", "device", "key", "reason", "type", "resourceID"];
    match item {
        Value::String(text) => match text.rsplit_once('.') {
            Some((head, last)) if last.parse::<u8>().is_ok() => {
                format!("{head}.{}", number % 256).into()
            }
            _ => format!("{text}{number}").into(),
        },
        Value::Number(value) => value.as_i64().unwrap_or(0).saturating_add(number as i64).into(),
        Value::Object(entries) => {
            let mut entries = entries.clone();
            if let Some(&name) = IDENTIFIERS.iter().find(|name| entries.contains_key(**name)) {
                entries[name] = numbered(&entries[name], number);
            }
            entries.into()
        }
        _ => item.clone(),
    }
}
