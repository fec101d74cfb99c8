//! `x-kubernetes-validations`: where each CEL rule runs, and how its outcome is reported.
//!
//! Evaluation itself is in `cel`. Without that feature no rule can be evaluated.

use std::sync::Arc;

use dv_engine::lowering::{At, BlockId, Cx, Flow, RuleId, Segment, Step, step};
use dv_engine::{BadValue, Fault, Value, ViolationKind};
use serde::Deserialize;

#[cfg(feature = "cel")]
use super::cel;
use super::keywords::shown;
use super::lowering::{Keys, Lowering};
use super::ratchet::is_unchanged;
use super::schema::{Additional, Node, Type, or_default};

/// One entry of `x-kubernetes-validations`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Validation {
    pub(super) rule: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) message_expression: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) optional_old_self: bool,
    #[serde(deserialize_with = "or_default")]
    message: String,
    #[serde(deserialize_with = "or_default")]
    reason: String,
    #[serde(deserialize_with = "or_default")]
    field_path: String,
    #[serde(skip)]
    pub(super) compiled: cel::Compiled,
}

/// A CEL rule of a CRD, and whether dv can evaluate it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleSupport {
    /// The rule as written.
    pub rule: String,
    /// Why it cannot be evaluated, if so. Each object that it applies to is then unchecked.
    pub obstacle: Option<String>,
}

/// What came of a rule.
#[cfg_attr(not(feature = "cel"), expect(dead_code, reason = "nothing is evaluated"))]
pub(super) enum Outcome {
    /// It holds, or does not apply.
    Holds,
    /// It is false. A rule that reads `oldSelf` is never ratcheted.
    Fails { message: Message, reads_old: bool },
    /// It ends in an error, which upstream counts as a violation.
    Error(String),
    /// dv cannot tell what upstream would say.
    Unknown(String),
}

/// What came of a failed rule's `messageExpression`.
#[cfg_attr(not(feature = "cel"), expect(dead_code, reason = "nothing is evaluated"))]
pub(super) enum Message {
    /// There is none, or it gave nothing that is fit to be a message.
    Fixed,
    Computed(String),
    /// It does not compile. Upstream stops there, before it reads the rule's `fieldPath`.
    Uncompiled,
}

#[cfg(not(feature = "cel"))]
mod cel {
    use super::{Node, Outcome, Validation, Value};

    const ABSENT: &str = "dv was built without CEL";

    pub(super) type Compiled = ();

    pub(super) fn begin_object() {}

    pub(super) fn obstacle(_: &Validation, _: &Node) -> Option<&'static str> {
        Some(ABSENT)
    }

    pub(super) fn evaluate(
        _: dv_engine::Reader<'_>,
        _: u32,
        _: &Validation,
        _: &Node,
        _: Value<'_>,
        _: Value<'_>,
    ) -> Outcome {
        Outcome::Unknown(ABSENT.into())
    }
}

pub(super) fn survey(node: &Node) -> Vec<RuleSupport> {
    let own = node.validations.iter().map(|validation| RuleSupport {
        rule: validation.rule.clone(),
        obstacle: cel::obstacle(validation, node).map(str::to_owned),
    });
    own.chain(node.children().flat_map(|child| survey(child))).collect()
}

/// Which failures of rules that do not read `oldSelf` are let through.
#[derive(Clone, Copy, PartialEq)]
enum Forgiven {
    Never,
    /// Those on a value that is the same as its old one.
    IfUnchanged,
    /// All, since the value lies in a list that is the same as its old one.
    Always,
}

/// The whole pass. As upstream, it is skipped after errors that could make rules misbehave.
pub(super) fn pass(lowering: &mut Lowering, root: &Arc<Node>, is_update: bool) -> Option<Step> {
    use ViolationKind::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
    let forgiven = if is_update { Forgiven::IfUnchanged } else { Forgiven::Never };
    let block = lower(lowering, root, forgiven, true)?;
    Some(step(move |cx, at| {
        let mut kinds = cx.violations().iter().map(|violation| violation.kind);
        if !kinds
            .any(|kind| matches!(kind, NotSupported | Required | TooLong | TooMany | TypeInvalid))
        {
            cel::begin_object();
            cx.run(block, at);
        }
        Flow::Continue
    }))
}

fn lower(
    lowering: &mut Lowering,
    node: &Arc<Node>,
    forgiven: Forgiven,
    is_root: bool,
) -> Option<BlockId> {
    let own =
        (0..node.validations.len()).filter(|&at| !node.validations[at].rule.trim().is_empty());
    // As in `keywords`, the whole resource never counts as unchanged.
    let for_own = if is_root { Forgiven::Never } else { forgiven };
    let mut steps: Vec<_> = own.map(|index| rule(lowering, node, index, for_own)).collect();
    steps.extend(lowering.members(
        &with_members_in_sight(node),
        Keys::Bracketed,
        |this, name, child| {
            let is_type_meta = is_root && matches!(name, "apiVersion" | "kind");
            lower(this, child, if is_type_meta { Forgiven::Never } else { forgiven }, false)
        },
    ));
    let is_update = forgiven == Forgiven::IfUnchanged;
    let mut items = |pairs, forgiven| {
        lowering.items(node, pairs, |this, child| lower(this, child, forgiven, false))
    };
    if !is_update || node.map_keys().is_some() {
        steps.extend(items(is_update, forgiven));
    } else if let Some(changed) = items(false, Forgiven::Never) {
        let unchanged = items(false, Forgiven::Always);
        if let (Some(changed), Some(unchanged)) =
            (lowering.block([changed]), lowering.block(unchanged))
        {
            steps.push(step(move |cx, at| {
                cx.run(if cx.reader.equal(at.new, at.old) { unchanged } else { changed }, at)
            }));
        }
    }
    lowering.block(steps)
}

/// CEL sees no properties in what it takes for a map or for a scalar, and runs no rules of theirs.
/// No server accepts such a schema, but it checks the defaults in one before it says so.
fn with_members_in_sight(node: &Arc<Node>) -> Arc<Node> {
    let is_blind = node.int_or_string || node.values().is_some() && !node.is_resource;
    if !is_blind || node.properties.sorted.is_empty() {
        return node.clone();
    }
    let additional_properties = node.values().cloned().map(Additional::Schema);
    Arc::new(Node { additional_properties, ..Node::default() })
}

fn rule(lowering: &mut Lowering, node: &Arc<Node>, index: usize, forgiven: Forgiven) -> Step {
    let words: Vec<_> = node.validations[index].rule.split_whitespace().collect();
    let (rule, node) = (lowering.rule(format_args!("rule: {}", words.join(" "))), node.clone());
    let always_fails = lowering.is_for_default && is_malformed(&node.validations[index].rule);
    let minor = lowering.minor;
    step(move |cx, at| {
        let validation = &node.validations[index];
        if matches!(at.new, Value::Null) {
            return Flow::Continue;
        } else if always_fails {
            cx.report(rule, at, |_| Fault::invalid(BadValue::Omitted, "has a malformed rule"));
            return Flow::Continue;
        }
        match cel::evaluate(cx.reader, minor, validation, &node, at.new, at.old) {
            Outcome::Holds => {}
            Outcome::Fails { message, reads_old } => {
                let is_forgiven = match forgiven {
                    Forgiven::IfUnchanged => is_unchanged(cx.reader, &node, at.new, at.old),
                    _ => forgiven == Forgiven::Always,
                };
                if reads_old || !is_forgiven {
                    validation.report(cx, rule, &node, at, message);
                }
            }
            Outcome::Error(error) => {
                let tail = format!("evaluating rule: {}", validation.name());
                let ty = BadValue::Plain(format!("\"{}\"", node.ty.name()));
                let fault = Fault::invalid(ty, format!("{error} {tail}"));
                cx.report(rule, at, |_| fault.redacted(format!("error {tail}")));
            }
            Outcome::Unknown(why) => {
                cx.unchecked(&format!(
                    "the CEL rule `{}` was not evaluated: {why}",
                    validation.rule.trim()
                ));
            }
        }
        Flow::Continue
    })
}

impl Validation {
    fn name(&self) -> &str {
        if self.message.is_empty() { self.rule.trim() } else { self.message.trim() }
    }

    /// Reports that the rule is false.
    #[cold]
    fn report<'a>(
        &self,
        cx: &mut Cx<'a>,
        rule: RuleId,
        node: &Node,
        at: &At<'_, 'a>,
        message: Message,
    ) {
        let is_read = |path: &String| !path.is_empty() && !matches!(message, Message::Uncompiled);
        let below = field_path(&self.field_path, node).filter(is_read);
        let at_field = at.below(below.as_deref().map_or(Segment::Same, Segment::Field));
        cx.report(rule, &at_field, |reader| {
            let kind = match &*self.reason {
                "FieldValueForbidden" => ViolationKind::Forbidden,
                "FieldValueRequired" => ViolationKind::Required,
                "FieldValueDuplicate" => ViolationKind::Duplicate,
                _ => ViolationKind::Invalid,
            };
            let lead = if self.message.is_empty() { "failed rule: " } else { "" };
            let fixed = format!("{lead}{}", super::abridged(self.name()));
            let fault = match message {
                _ if kind == ViolationKind::Duplicate => Fault::new(kind, ""),
                Message::Computed(text) => Fault::new(kind, text).redacted(fixed),
                Message::Fixed | Message::Uncompiled => Fault::new(kind, fixed),
            };
            match node.ty {
                Type::Object | Type::Array => fault,
                _ => fault.value(shown(reader, at.new)),
            }
        });
    }
}

/// Whether CEL has a syntax error.
#[cfg(feature = "cel")]
fn is_malformed(text: &str) -> bool {
    use super::syntax::{Expression, Unparsed};
    !text.trim().is_empty()
        && Expression::parse(text, &bumpalo::Bump::new()).is_err_and(|why| why != Unparsed::TooDeep)
}

#[cfg(not(feature = "cel"))]
fn is_malformed(_: &str) -> bool {
    false
}

/// A `fieldPath` such as `.a['b.c']` as upstream prints it, if the schema has such a field.
fn field_path(mut rest: &str, mut node: &Node) -> Option<String> {
    let mut path = String::new();
    while !rest.is_empty() {
        let name;
        (name, rest) = match rest.strip_prefix("['") {
            Some(quoted) => unquote(quoted)?,
            None => {
                let plain = rest.strip_prefix('.')?;
                let (name, rest) = plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()));
                (name.to_owned(), rest)
            }
        };
        match node.values() {
            Some(_) => path.extend(["[", &name, "]"]),
            None => path.extend([if path.is_empty() { "" } else { "." }, &name]),
        }
        node = node.member(name.as_bytes())?;
    }
    Some(path)
}

/// The text up to `']`, and what follows.
fn unquote(quoted: &str) -> Option<(String, &str)> {
    let (mut name, mut chars) = (String::new(), quoted.chars());
    loop {
        name.push(match chars.next()? {
            '\'' => return Some((name, chars.as_str().strip_prefix(']')?)),
            '\\' => char::from(b"\x07\x08\x0c\n\r\t\x0b'\\"["abfnrtv'\\".find(chars.next()?)?]),
            c => c,
        });
    }
}
