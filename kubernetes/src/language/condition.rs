//! Conditions on the object, which decide whether a rule or an edit applies.
//!
//! A condition reads from the struct whose table made it, so it can be handed down to the tables
//! of the structs below. That is how a leniency that depends on the old object reaches a rule.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};
use std::sync::Arc;

use dv_engine::schema::MessageId;
use dv_engine::{Cue, Handle, Presence, Value};

use super::check::Choices;
use super::edits::Literal;
use super::node::Node;
use super::scope::{NO_MESSAGE, Scope};
use super::selector::Selector;

pub(super) type Predicate = Box<dyn Fn(&Node<'_, '_>) -> bool + Send + Sync>;

/// Something that holds for an object or does not. `!`, `&` and `|` combine conditions.
#[derive(Clone)]
pub(crate) struct Cond(Form);

#[derive(Clone)]
enum Form {
    Constant(bool),
    /// The commonest question, with a quick way to its answer: whether the struct of this type has
    /// one of these bits, or with `false`, none of them.
    Bits(Arc<Question>, MessageId, Presence, bool),
    /// The next commonest: whether one field is one of some texts, or with `false`, none of them.
    Text(Arc<Question>, Arc<(Handle, Choices)>, bool),
    Open(Arc<Question>),
}

enum Question {
    /// A selected value passes a test. The flag says to look in the old object.
    Any(Selector, Match, bool),
    /// The value under judgement equals a selected one of the old object.
    AmongOld(Selector),
    Changed(Handle),
    Clean(Selector),
    Several(Selector),
    Function(MessageId, &'static str, Predicate),
    Not(Cond),
    Both(Cond, Cond),
    Either(Cond, Cond),
}

enum Match {
    Set,
    OneOf(Box<[Literal]>),
    Function(&'static str, Predicate),
}

impl From<bool> for Cond {
    fn from(holds: bool) -> Self {
        Self(Form::Constant(holds))
    }
}

impl From<&Cond> for Cond {
    fn from(cond: &Cond) -> Self {
        cond.clone()
    }
}

impl From<Question> for Cond {
    fn from(question: Question) -> Self {
        let bits = match &question {
            Question::Any(selector, Match::Set, false) => {
                selector.branches.bits().map(|bits| (selector.owner, bits, true))
            }
            Question::Not(Cond(Form::Bits(_, owner, bits, any))) => Some((*owner, *bits, !any)),
            // One of two sets has a bit if their union does, and neither has if it does not.
            Question::Either(Cond(first), Cond(second))
            | Question::Both(Cond(first), Cond(second))
                if let (Form::Bits(_, owner, a, any), Form::Bits(_, other, b, same)) =
                    (first, second)
                    && (owner, any) == (other, same)
                    && *any == matches!(question, Question::Either(..)) =>
            {
                Some((*owner, *a | *b, *any))
            }
            _ => None,
        };
        if let Some((owner, bits, any)) = bits {
            return Self(Form::Bits(question.into(), owner, bits, any));
        }
        Self(match question.as_text_test() {
            Some((test, any)) => Form::Text(question.into(), test, any),
            None => Form::Open(question.into()),
        })
    }
}

/// Paths here are [selectors](Selector): a condition holds if it does for any value that is set.
impl Scope<'_> {
    /// The field is set.
    #[track_caller]
    pub(crate) fn has(&self, path: &'static str) -> Cond {
        self.matching(path, Match::Set, false)
    }

    /// One of some fields is set. `words` is a whole clause.
    pub(crate) fn has_one_of(&self, fields: &[Handle], words: &'static str) -> Cond {
        let fields: Box<_> = fields.iter().copied().filter(Handle::is_bound).collect();
        let bits = fields.iter().try_fold(Presence::NONE, |all, it| Some(all | it.presence()?));
        let test = move |node: &Node<'_, '_>| fields.iter().any(|&field| node.has(field));
        let question = Question::Function(self.message, words, Box::new(test));
        match bits {
            Some(Presence::NONE) => false.into(),
            Some(bits) => Cond(Form::Bits(question.into(), self.message, bits, true)),
            None => question.into(),
        }
    }

    /// The old object had the field set.
    #[track_caller]
    pub(crate) fn had(&self, path: &'static str) -> Cond {
        self.matching(path, Match::Set, true)
    }

    /// The field is set, and to this value. For a zero value that is no pointer, use `!has`.
    #[track_caller]
    pub(crate) fn is(&self, path: &'static str, value: impl Into<Literal>) -> Cond {
        self.is_one_of(path, [value])
    }

    #[track_caller]
    pub(crate) fn is_one_of(
        &self,
        path: &'static str,
        values: impl IntoIterator<Item: Into<Literal>>,
    ) -> Cond {
        self.matching(path, Match::OneOf(values.into_iter().map(Into::into).collect()), false)
    }

    /// The old object had this value.
    #[track_caller]
    pub(crate) fn was(&self, path: &'static str, value: impl Into<Literal>) -> Cond {
        self.matching(path, Match::OneOf([value.into()].into()), true)
    }

    /// A selected value passes `test`, of which `words` says what it means: "is negative".
    /// The answer is remembered, so `test` must read nothing above this struct.
    #[track_caller]
    pub(crate) fn any(
        &self,
        path: &'static str,
        words: &'static str,
        test: impl Fn(&Node<'_, '_>) -> bool + Send + Sync + 'static,
    ) -> Cond {
        self.matching(path, Match::Function(words, Box::new(test)), false)
    }

    /// The same in the old object.
    #[track_caller]
    pub(crate) fn any_old(
        &self,
        path: &'static str,
        words: &'static str,
        test: impl Fn(&Node<'_, '_>) -> bool + Send + Sync + 'static,
    ) -> Cond {
        self.matching(path, Match::Function(words, Box::new(test)), true)
    }

    /// The value that a row is checking equals one that `path` selects in the old object.
    #[track_caller]
    pub(crate) fn among_old(&self, path: &'static str) -> Cond {
        let selector = self.select(path);
        Cond::from(self.is_update()) & Question::AmongOld(selector)
    }

    /// This is an update, and it changes the field. The path has no wildcards.
    #[track_caller]
    pub(crate) fn changed(&self, path: &'static str) -> Cond {
        let field = self.handle(path);
        Cond::from(self.is_update() && field.is_bound()) & Question::Changed(field)
    }

    /// This is an update, and it leaves the field as it was.
    #[track_caller]
    pub(crate) fn unchanged(&self, path: &'static str) -> Cond {
        !self.changed(path) & self.is_update()
    }

    /// No fault has been reported so far at or below the selected values.
    #[track_caller]
    pub(crate) fn clean(&self, path: &'static str) -> Cond {
        Question::Clean(self.select(path)).into()
    }

    /// More than one of the selected fields is set, as in `{exec,httpGet,tcpSocket}`.
    #[track_caller]
    pub(crate) fn several(&self, path: &'static str) -> Cond {
        Question::Several(self.select(path)).into()
    }

    /// `test` holds for this struct. `words` is a whole clause: "the Job is indexed".
    pub(crate) fn test(
        &self,
        words: &'static str,
        test: impl Fn(&Node<'_, '_>) -> bool + Send + Sync + 'static,
    ) -> Cond {
        Question::Function(self.message, words, Box::new(test)).into()
    }

    #[track_caller]
    fn matching(&self, path: &'static str, test: Match, in_old: bool) -> Cond {
        let selector = self.select(path);
        let is_possible = !selector.branches.is_empty() && (!in_old || self.is_update());
        Cond::from(is_possible) & Question::Any(selector, test, in_old)
    }
}

impl Cond {
    /// The string that a row is checking is empty.
    pub(crate) fn is_empty_text() -> Self {
        Question::Function(NO_MESSAGE, "it is empty", Box::new(|it| it.bytes().is_empty())).into()
    }

    /// Its answer, if that is the same for every object.
    pub(crate) fn constant(&self) -> Option<bool> {
        if let Form::Constant(holds) = self.0 { Some(holds) } else { None }
    }

    /// Whether it depends on earlier faults. Such a condition only keeps one fault from bringing on
    /// others, so it is no part of what a valid object must be.
    pub(super) fn asks_about_faults(&self) -> bool {
        let Some(question) = self.question() else { return false };
        match question {
            Question::Clean(_) => true,
            Question::Not(inner) => inner.asks_about_faults(),
            Question::Both(first, second) => {
                first.asks_about_faults() && second.asks_about_faults()
            }
            Question::Either(first, second) => {
                first.asks_about_faults() || second.asks_about_faults()
            }
            _ => false,
        }
    }

    fn question(&self) -> Option<&Question> {
        match &self.0 {
            Form::Constant(_) => None,
            Form::Bits(question, ..) | Form::Text(question, ..) | Form::Open(question) => {
                Some(question)
            }
        }
    }

    /// What a struct of type `message` must be like for the condition to hold at or below it.
    pub(super) fn cue(&self, message: MessageId) -> Cue {
        self.cue_for(true, message)
    }

    fn cue_for(&self, answer: bool, message: MessageId) -> Cue {
        let question = match &self.0 {
            Form::Constant(holds) if *holds == answer => return Cue::ALWAYS,
            Form::Constant(_) => return Cue::NEVER,
            Form::Bits(_, owner, ..) if *owner != message => return Cue::ALWAYS,
            Form::Bits(_, _, bits, any) if *any == answer => return Cue::set(*bits),
            Form::Bits(_, _, bits, _) => return Cue::unset(*bits),
            Form::Text(question, ..) | Form::Open(question) => &**question,
        };
        match question {
            Question::Any(selector, _, false) | Question::Several(selector)
                if answer && selector.owner == message =>
            {
                selector.branches.cue()
            }
            Question::Not(inner) => inner.cue_for(!answer, message),
            Question::Both(first, second) | Question::Either(first, second) => {
                let [first, second] = [first, second].map(|it| it.cue_for(answer, message));
                let needs_both = matches!(question, Question::Both(..)) == answer;
                if needs_both { first.and(second) } else { first.or(second) }
            }
            _ => Cue::ALWAYS,
        }
    }

    /// Whether it holds for a node at or below the struct that it was made for.
    #[inline(always)]
    pub(crate) fn holds(&self, node: &Node<'_, '_>) -> bool {
        match &self.0 {
            Form::Constant(holds) => *holds,
            Form::Bits(_, owner, bits, any) => {
                node.anchor(*owner).1.presence().meets(*bits) == *any
            }
            Form::Text(_, test, any) => is_one_of(test, node) == *any,
            Form::Open(question) => question.answer(node),
        }
    }
}

#[inline(never)]
fn is_one_of((field, choices): &(Handle, Choices), node: &Node<'_, '_>) -> bool {
    matches!(field.scanned(node.anchor(field.owner()).1), Value::Str(text) if choices.contain(text))
}

impl Question {
    /// The parts of a [`Form::Text`], if that is all there is to the question.
    fn as_text_test(&self) -> Option<(Arc<(Handle, Choices)>, bool)> {
        match self {
            Self::Any(Selector { branches, .. }, Match::OneOf(values), false) => {
                let text = |it: &Literal| match *it {
                    Literal::Text(text) if !text.is_empty() => Some(text),
                    _ => None,
                };
                let [branch] = &branches[..] else { return None };
                let choices = Choices(values.iter().map(text).collect::<Option<_>>()?);
                (!branch.is_each && branch.below.is_empty())
                    .then(|| (Arc::new((branch.field, choices)), true))
            }
            Self::Not(Cond(Form::Text(_, test, any))) => Some((test.clone(), !any)),
            Self::Either(Cond(Form::Text(_, first, true)), Cond(Form::Text(_, second, true))) => {
                let ((field, Choices(some)), (other, Choices(more))) = (&**first, &**second);
                let choices = Choices(some.iter().chain(&**more).copied().collect());
                let is_same = (field.owner(), field.name()) == (other.owner(), other.name());
                is_same.then(|| (Arc::new((*field, choices)), true))
            }
            _ => None,
        }
    }

    /// Joined conditions are answered here, where nothing has to be saved for a search.
    fn answer(&self, node: &Node<'_, '_>) -> bool {
        match self {
            Self::Any(selector, Match::Set, false)
                if !selector.searches || node.message() == selector.owner =>
            {
                selector.branches.finds(node.anchor(selector.owner).1)
            }
            Self::Not(inner) => !inner.holds(node),
            Self::Both(first, second) => first.holds(node) && second.holds(node),
            Self::Either(first, second) => first.holds(node) || second.holds(node),
            _ => self.search(node),
        }
    }

    #[inline(never)]
    fn search(&self, node: &Node<'_, '_>) -> bool {
        match self {
            Self::Any(selector, test, in_old) => {
                let (anchor, new, old) = node.anchor(selector.owner);
                let (from, branches) = (if *in_old { old } else { new }, &selector.branches);
                if !branches.cue().is_met(from.presence()) {
                    return false;
                }
                let search = || match test {
                    Match::Set => branches.finds(from),
                    Match::OneOf(values) => {
                        branches.any_value(from, &mut |value| is_among(values, value))
                    }
                    Match::Function(_, test) => {
                        selector.any(&if *in_old { node.old() } else { *node }, test)
                    }
                };
                // Asked again for each item below the anchor, a search would take quadratic time.
                if !selector.searches || std::ptr::eq(anchor, node) {
                    return search();
                }
                remembered(
                    node,
                    [std::ptr::from_ref(self).addr(), address(new), address(old)],
                    search,
                )
            }
            Self::AmongOld(selector) => {
                !node.is_changed() && !node.old_value.is_nil()
                    || selector.any(&node.old(), |old| node.equals(old.value))
            }
            Self::Changed(field) => node.changed(*field),
            Self::Clean(selector) => {
                node.cx.faults.get() == 0 || !has_fault(selector, &node.ancestor(selector.owner))
            }
            Self::Several(selector) => {
                let (from, mut seen) = (node.anchor(selector.owner).1, false);
                match selector.branches.bits().filter(|_| !selector.searches) {
                    Some(bits) => (from.presence() & bits).has_several(),
                    None => selector
                        .branches
                        .any_value(from, &mut |_| std::mem::replace(&mut seen, true)),
                }
            }
            Self::Function(owner, _, test) if node.message() == *owner => test(node),
            Self::Function(owner, _, test) => test(&node.ancestor(*owner)),
            Self::Not(_) | Self::Both(..) | Self::Either(..) => self.answer(node),
        }
    }
}

#[inline(always)]
fn is_among(literals: &[Literal], value: &Value<'_>) -> bool {
    for literal in literals {
        if literal.matches(value) {
            return true;
        }
    }
    false
}

#[inline(never)]
fn remembered(node: &Node<'_, '_>, key: [usize; 3], search: impl FnOnce() -> bool) -> bool {
    let answers = node.cx.answers();
    let known = answers.borrow().get(&key).copied();
    known.unwrap_or_else(|| {
        let answer = search();
        answers.borrow_mut().insert(key, answer);
        answer
    })
}

/// A missing field can have a fault too, so a plain path is followed whether it is set or not.
#[cold]
fn has_fault(selector: &Selector, anchor: &Node<'_, '_>) -> bool {
    fn follow(branches: &[super::selector::Branch], node: &Node<'_, '_>) -> bool {
        branches.iter().any(|branch| {
            let go_on = |node: Node<'_, '_>| match &*branch.below {
                [] => node.is_faulty(),
                below => follow(below, &node),
            };
            let child = node.at(branch.field);
            if branch.is_each { child.each().any(go_on) } else { go_on(child) }
        })
    }
    follow(&selector.branches, anchor)
}

fn address(value: &Value<'_>) -> usize {
    if let Value::Struct(record) = value { std::ptr::from_ref(*record).addr() } else { 0 }
}

impl Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        match (self.constant(), self.question()) {
            (Some(holds), _) => (!holds).into(),
            (_, Some(Question::Not(inner))) => inner.clone(),
            _ => Question::Not(self).into(),
        }
    }
}

impl<C: Into<Cond>> BitAnd<C> for Cond {
    type Output = Cond;

    fn bitand(self, other: C) -> Cond {
        let other = other.into();
        match (self.constant(), other.constant()) {
            (Some(false), _) | (_, Some(true)) => self,
            (Some(true), _) | (_, Some(false)) => other,
            _ => Question::Both(self, other).into(),
        }
    }
}

impl<C: Into<Cond>> BitOr<C> for Cond {
    type Output = Cond;

    fn bitor(self, other: C) -> Cond {
        let other = other.into();
        match (self.constant(), other.constant()) {
            (Some(true), _) | (_, Some(false)) => self,
            (Some(false), _) | (_, Some(true)) => other,
            _ => Question::Either(self, other).into(),
        }
    }
}

impl Not for &Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        !self.clone()
    }
}

impl<C: Into<Cond>> BitAnd<C> for &Cond {
    type Output = Cond;

    fn bitand(self, other: C) -> Cond {
        self.clone() & other
    }
}

impl<C: Into<Cond>> BitOr<C> for &Cond {
    type Output = Cond;

    fn bitor(self, other: C) -> Cond {
        self.clone() | other
    }
}

/// The condition as a clause.
impl fmt::Display for Cond {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, true)
    }
}

impl Cond {
    /// Writes the clause, or its negation. Negation moves inwards, which reads better.
    fn write(&self, f: &mut fmt::Formatter<'_>, is_true: bool) -> fmt::Result {
        let Some(question) = self.question() else {
            return f.write_str(if self.constant() == Some(is_true) { "always" } else { "never" });
        };
        let not = if is_true { "" } else { "not " };
        match question {
            Question::Any(Selector { text, .. }, test, in_old) => {
                let (verb, old) = if *in_old { ("was", "old ") } else { ("is", "") };
                match test {
                    Match::Set => write!(f, "{text} {verb} {not}set"),
                    Match::OneOf(values) => {
                        let values: Vec<_> = values.iter().map(Literal::to_string).collect();
                        write!(f, "{text} {verb} {not}{}", values.join(" or "))
                    }
                    Match::Function(words, _) if is_true => write!(f, "{old}{text} {words}"),
                    Match::Function(words, _) => write!(f, "no {old}{text} {words}"),
                }
            }
            Question::AmongOld(_) => write!(f, "it was {not}there before"),
            Question::Changed(field) => write!(f, "{} is {not}changed", field.name()),
            Question::Clean(selector) => write!(f, "{} is {not}valid", selector.text),
            Question::Several(selector) if is_true => {
                write!(f, "several of {} are set", selector.text)
            }
            Question::Several(selector) => write!(f, "at most one of {} is set", selector.text),
            Question::Function(_, words, _) if is_true => f.write_str(words),
            Question::Function(_, words, _) => write!(f, "it is not so that {words}"),
            Question::Not(inner) => inner.write(f, !is_true),
            Question::Either(first, second) if first.to_string() == second.to_string() => {
                first.write(f, is_true)
            }
            Question::Both(first, second) | Question::Either(first, second) => {
                let is_and = matches!(question, Question::Both(..)) == is_true;
                let operand = |f: &mut fmt::Formatter<'_>, cond: &Cond| {
                    let is_mixed = cond.connective(is_true).is_some_and(|own| own != is_and);
                    f.write_str(if is_mixed { "(" } else { "" })?;
                    cond.write(f, is_true)?;
                    f.write_str(if is_mixed { ")" } else { "" })
                };
                operand(f, first)?;
                f.write_str(if is_and { " and " } else { " or " })?;
                operand(f, second)
            }
        }
    }

    /// Whether it is written with "and" or with "or", if it has two parts.
    fn connective(&self, is_true: bool) -> Option<bool> {
        match self.question()? {
            Question::Both(..) => Some(is_true),
            Question::Either(..) => Some(!is_true),
            Question::Not(inner) => inner.connective(!is_true),
            _ => None,
        }
    }
}
