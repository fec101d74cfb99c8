//! Turns one part of a file into the objects that kubectl would send for it.

use std::borrow::Cow;

use dv_engine::{DecodeErrorKind, Envelope, TypeMeta};

use super::document::{Document, Encoding};
use super::header::{Header, value_at};
use super::list::{self, BROKEN_LIST, ItemType, List};
use super::request::Survey;
use super::split::{Part, Source, Syntax};
use super::{Event, Origin, SkipReason, tools, yaml};
use crate::finding::Finding;
use crate::identity::{GARBLED_TYPE, is_garbled};
use crate::limits;

const IGNORED_REST: (&str, &str) = (
    "kubectl ignores the rest of the document, from this line on",
    "indent it like the first line, or put `---` on a line before it",
);
const CR_ALONE: (&str, &str) = (
    "its lines end in CR alone, so kubectl reads only the first document",
    "save it with LF or CRLF",
);

pub(super) fn part(
    Part { source, line, syntax, bytes }: Part,
    untyped: bool,
    events: &mut Vec<Event>,
) {
    let mut parser = Parser { source: &source, untyped, lists: 0, events };
    match syntax {
        Syntax::Yaml => parser.yaml(line, &bytes),
        Syntax::Json => parser.json(line, bytes, &ItemType::default()),
        Syntax::JsonItem(item_type) => parser.json(line, bytes, &item_type),
        Syntax::Broken(why) => parser.unreadable(Finding::undecodable(why), line, &bytes),
        Syntax::Protobuf => parser.protobuf(bytes),
    }
}

struct Parser<'a> {
    source: &'a Source,
    untyped: bool,
    /// How many lists are open.
    lists: usize,
    events: &'a mut Vec<Event>,
}

impl Parser<'_> {
    fn yaml(&mut self, line: usize, text: &[u8]) {
        let converted = match yaml::convert(text, line) {
            Ok(converted) => converted,
            Err(error) => {
                let line = error.line;
                return self.unreadable(error.into(), line, text);
            }
        };
        match converted.document {
            Some(json) if json.bytes.starts_with(b"{") => {
                self.object(json.line, json.bytes, json.header, &ItemType::default());
            }
            Some(json) if json.bytes.starts_with(b"[") => self.array(json.line, &json.bytes),
            Some(json) => {
                self.unreadable(
                    Finding::undecodable("a scalar where an object should be"),
                    json.line,
                    text,
                );
            }
            None => {}
        }
        if let Some(line) = converted.ignored_from {
            let has_cr_alone = text.contains(&b'\r') && !text.trim_ascii_end().contains(&b'\n');
            let (reason, remedy) = if has_cr_alone { CR_ALONE } else { IGNORED_REST };
            self.unreadable(Finding::unchecked(reason, Some(remedy)), line, text);
        }
    }

    fn json(&mut self, line: usize, mut json: Vec<u8>, item_type: &ItemType) {
        // kubectl replaces what is not UTF-8. The server of a given type may refuse it.
        if !self.untyped && str::from_utf8(&json).is_err() {
            json = String::from_utf8_lossy(&json).into_owned().into();
        }
        if json.starts_with(b"[") {
            return self.array(line, &json);
        }
        // A `kind` that is no string ends this check early, and the given type may have such a field.
        let is_well_formed = || serde_json::from_slice::<serde::de::IgnoredAny>(&json).is_ok();
        match TypeMeta::of_json(&json) {
            // Go's limit on nesting shows as a syntax error.
            Err(error) if error.kind() == DecodeErrorKind::Syntax && is_well_formed() => {
                let reason = format!("nesting past the limit of {}", limits::YAML_DEPTH);
                self.unreadable(Finding::unchecked(reason, None), line, &json);
            }
            Err(error) if error.kind() != DecodeErrorKind::WrongType || !is_well_formed() => {
                let mut document = self.document(line, Encoding::Json, json);
                document.fault = Some(document.explain(&error).into());
                let is_stray = !tools::may_be_manifest(&document.bytes);
                self.push(document, is_stray.then_some(SkipReason::OtherTool));
            }
            _ => self.well_formed(line, json, item_type),
        }
    }

    fn well_formed(&mut self, line: usize, json: Vec<u8>, item_type: &ItemType) {
        let survey = Survey::of(&json);
        let is_for_kubectl = !self.untyped || survey.header.api_version.is_some();
        let (json, header) =
            if is_for_kubectl { survey.apply(json) } else { (json, survey.header) };
        self.object(line, json, header, item_type);
    }

    fn object(&mut self, line: usize, json: Vec<u8>, header: Header, item_type: &ItemType) {
        let text_at = |offset| value_at::<String>(&json, offset).unwrap_or_default();
        let (mut api_version, mut kind) = (text_at(header.api_version), text_at(header.kind));
        if api_version.is_empty() && kind.is_empty() {
            (api_version, kind) = (item_type.api_version.clone(), item_type.kind.clone());
        }
        let missing = match (api_version.is_empty(), kind.is_empty()) {
            (true, _) => {
                Some("it has no `apiVersion`, in exactly this spelling and with text for a value")
            }
            (_, true) => {
                Some("it has no `kind`, in exactly this spelling and with text for a value")
            }
            _ => None,
        };
        if let Some(missing) = missing {
            let is_near_miss = !self.untyped && header.resembles_manifest();
            let mut document = self.document(line, Encoding::Json, json);
            document.fault =
                is_near_miss.then(|| Finding::undecodable(missing).at_line(Some(line)).into());
            let is_stray = !self.untyped && !is_near_miss;
            return self.push(document, is_stray.then_some(SkipReason::OtherTool));
        }
        let list = List::of(&json, &header, &kind).filter(|_| self.source.origin != Origin::Backup);
        let mut document = self.document(line, Encoding::Json, json);
        (document.api_version, document.kind) = (api_version, kind);
        let reason = match self.source.origin {
            Origin::Found if header.has_sops => Some(SkipReason::Sops),
            Origin::Found => tools::reason_in_object(&document),
            Origin::Named | Origin::Backup => None,
        };
        match list {
            Some(list) if reason.is_none() => self.list(line, &document, &header, &list),
            _ => self.push(document, reason),
        }
    }

    fn list(&mut self, line: usize, document: &Document, header: &Header, list: &List) {
        self.events.push(Event::List(self.source.name.clone()));
        let (api_version, kind) = (Cow::from(&document.api_version), Cow::from(&document.kind));
        let fault = match list::items(&document.bytes, header.items) {
            _ if header.items.is_none() => Finding::undecodable("a list that has no `items`"),
            None => Finding::undecodable(BROKEN_LIST),
            Some(_) if self.lists == limits::LIST_DEPTH => {
                Finding::unchecked(format!("lists nest past the limit of {}", self.lists), None)
            }
            Some(items) => {
                // kubectl passes on the type of the outermost list only.
                let its_type = if self.lists == 0 {
                    TypeMeta { api_version, kind }
                } else {
                    TypeMeta::default()
                };
                self.lists += 1;
                self.items(line, &document.bytes, items, &ItemType::of_list(&its_type));
                self.lists -= 1;
                if !list.is_page {
                    return;
                }
                let reason = "the list is one page of a longer one, as its `continue` shows";
                Finding::unchecked(
                    reason,
                    Some("fetch it with kubectl get, which reads every page"),
                )
            }
        };
        self.push(Document::faulty(&self.source.name, fault.at_line(Some(line))), None);
    }

    /// kubectl takes no bare array, but `jq` and other clients write them.
    fn array(&mut self, line: usize, json: &[u8]) {
        match list::items(json, Some(0)) {
            Some(items) => self.items(line, json, items, &ItemType::default()),
            None => self.unreadable(Finding::undecodable(BROKEN_LIST), line, json),
        }
    }

    /// `items` are slices of `json`, which starts on `line`.
    fn items(&mut self, mut line: usize, json: &[u8], items: Vec<&[u8]>, item_type: &ItemType) {
        let mut counted = 0;
        for item in items {
            let offset = item.as_ptr().addr() - json.as_ptr().addr();
            line += memchr::memchr_iter(b'\n', &json[counted..offset]).count();
            counted = offset;
            self.well_formed(line, item.to_vec(), item_type);
        }
    }

    fn protobuf(&mut self, bytes: Vec<u8>) {
        if !bytes.starts_with(Envelope::MAGIC) {
            let document = self.document(0, Encoding::Protobuf, bytes);
            return self.push(document, (!self.untyped).then_some(SkipReason::OtherTool));
        }
        // `etcdctl get --print-value-only` ends the value with a line break.
        let printed = |error| bytes.strip_suffix(b"\n").map_or(Err(error), Envelope::parse);
        let faulty = |why: String| Document::faulty(&self.source.name, Finding::undecodable(why));
        let document =
            match Envelope::parse(&bytes).or_else(printed).map(|it| (it.type_meta(), it.object)) {
                Ok((type_meta, _)) if is_garbled(&type_meta) => faulty(GARBLED_TYPE.into()),
                Ok((type_meta, object)) => {
                    let mut document = self.document(0, Encoding::Protobuf, object.to_vec());
                    if !type_meta.api_version.is_empty() {
                        document.api_version = type_meta.api_version.into_owned();
                        document.kind = type_meta.kind.into_owned();
                    }
                    document
                }
                Err(error) => faulty(error.to_string()),
            };
        self.push(document, None);
    }

    fn document(&self, line: usize, encoding: Encoding, bytes: Vec<u8>) -> Document {
        let mut document = Document::new(&self.source.name, line, encoding, bytes);
        document.is_from_backup = self.source.origin == Origin::Backup;
        document.may_hold_variables =
            self.source.origin == Origin::Found && encoding == Encoding::Json;
        document
    }

    /// Reports that no object can be made of `text`.
    fn unreadable(&mut self, fault: Finding, line: usize, text: &[u8]) {
        let reason =
            (!self.untyped && !tools::may_be_manifest(text)).then_some(SkipReason::OtherTool);
        self.push(Document::faulty(&self.source.name, fault.at_line(Some(line))), reason);
    }

    /// `stray` is why the document does not look like a manifest, if so.
    fn push(&mut self, document: Document, stray: Option<SkipReason>) {
        self.events.push(match stray.filter(|_| self.source.origin == Origin::Found) {
            Some(reason) => Event::Stray(document, reason),
            None => Event::Document(document),
        });
    }
}
