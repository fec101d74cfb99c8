//! Conditions on the object, which decide whether a rule or an edit applies.
//!
//! A condition reads from the struct whose table made it, so it can be handed down to the tables
//! of the structs below. That is how a leniency that depends on the old object reaches a rule.

mod answer;
mod state;
mod wording;

use std::ops::{BitAnd, BitOr, Not};
use std::sync::Arc;

use dv_engine::Handle;
use dv_engine::lowering::{Cue, Marks, Presence};
use dv_engine::schema::MessageId;

use super::check::Choices;
use super::literal::Literal;
use super::node::Node;
use super::scope::NO_MESSAGE;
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
    /// One that fails at once for a struct that lacks something, as most do.
    Rare(Arc<Question>, Need),
    Open(Arc<Question>),
}

/// The struct of this type has one of these bits or marks.
#[derive(Clone, Copy)]
struct Need {
    owner: MessageId,
    bits: Presence,
    marks: Marks,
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
        Self(match (question.as_text_test(), question.need()) {
            (Some((test, any)), _) => Form::Text(question.into(), test, any),
            (None, Some(need)) => Form::Rare(question.into(), need),
            (None, None) => Form::Open(question.into()),
        })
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

    /// Whether it depends on the object, and is answered from one field or one word of presence.
    pub(super) fn is_quick(&self) -> bool {
        matches!(self.0, Form::Bits(..) | Form::Text(..))
    }

    /// Whether it is about which text a field has. Its cue only tells that the field has one.
    pub(super) fn compares_text(&self) -> bool {
        matches!(self.0, Form::Text(..))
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

    /// Whether it has the same answer at a struct as at its field, whose type is `field`.
    pub(super) fn ignores(&self, field: MessageId) -> bool {
        self.question().is_none_or(|question| match question {
            Question::Any(selector, ..)
            | Question::Clean(selector)
            | Question::Several(selector) => selector.owner != field,
            Question::AmongOld(_) => false,
            Question::Changed(changed) => changed.owner() != field,
            Question::Function(owner, ..) => ![field, NO_MESSAGE].contains(owner),
            Question::Not(inner) => inner.ignores(field),
            Question::Both(first, second) | Question::Either(first, second) => {
                first.ignores(field) && second.ignores(field)
            }
        })
    }

    fn question(&self) -> Option<&Question> {
        match &self.0 {
            Form::Constant(_) => None,
            Form::Bits(question, ..)
            | Form::Text(question, ..)
            | Form::Rare(question, _)
            | Form::Open(question) => Some(question),
        }
    }

    fn need(&self) -> Option<Need> {
        match self.0 {
            Form::Bits(_, owner, bits, true) => Some(Need { owner, bits, marks: Marks::NONE }),
            Form::Rare(_, need) => Some(need),
            _ => None,
        }
    }

    /// What a struct of type `message` must be like for the condition to hold at or below it.
    pub(super) fn cue(&self, message: MessageId) -> Cue {
        self.cue_for(true, message)
    }

    /// The bits, any one of which makes it false for a struct of this type.
    pub(super) fn refuted_by(&self, message: MessageId) -> Presence {
        match self.0 {
            Form::Bits(_, owner, bits, false) if owner == message => bits,
            _ => Presence::NONE,
        }
    }

    fn cue_for(&self, answer: bool, message: MessageId) -> Cue {
        let question = match &self.0 {
            Form::Constant(holds) if *holds == answer => return Cue::ALWAYS,
            Form::Constant(_) => return Cue::NEVER,
            Form::Bits(_, owner, ..) if *owner != message => return Cue::ALWAYS,
            Form::Bits(_, _, bits, any) if *any == answer => return Cue::set(*bits),
            Form::Bits(_, _, bits, _) => return Cue::all_unset(*bits),
            Form::Text(question, ..) | Form::Rare(question, _) | Form::Open(question) => {
                &**question
            }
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
}

impl Question {
    /// What it takes for the answer to be yes.
    fn need(&self) -> Option<Need> {
        match self {
            Self::Any(selector, _, false) => {
                let (bits, marks) = selector.branches.signs();
                Some(Need { owner: selector.owner, bits, marks })
            }
            Self::Both(first, second) => first.need().or(second.need()),
            Self::Either(first, second) => {
                let (a, b) = (first.need()?, second.need()?);
                (a.owner == b.owner).then(|| Need {
                    bits: a.bits | b.bits,
                    marks: a.marks | b.marks,
                    ..a
                })
            }
            _ => None,
        }
    }

    /// The parts of a [`Form::Text`], if that is all there is to the question.
    fn as_text_test(&self) -> Option<(Arc<(Handle, Choices)>, bool)> {
        match self {
            Self::Any(selector, Match::OneOf(values), false) => {
                let text = |it: &Literal| match *it {
                    Literal::Text(text) if !text.is_empty() => Some(text),
                    _ => None,
                };
                let test = (selector.only?, values.iter().map(text).collect::<Option<_>>()?);
                Some((Arc::new(test), true))
            }
            Self::Not(Cond(Form::Text(_, test, any))) => Some((test.clone(), !any)),
            Self::Either(Cond(Form::Text(_, first, true)), Cond(Form::Text(_, second, true))) => {
                let ((field, some), (other, more)) = (&**first, &**second);
                let choices = some.texts.iter().chain(&*more.texts).copied().collect();
                let is_same = (field.owner(), field.name()) == (other.owner(), other.name());
                is_same.then(|| (Arc::new((*field, choices)), true))
            }
            _ => None,
        }
    }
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
            // Nested to the right, a chain reaches its first question at once.
            _ if let Form::Open(question) = &self.0
                && let Question::Both(first, second) = &**question =>
            {
                first & (second & other)
            }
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
            _ if let Form::Open(question) = &self.0
                && let Question::Either(first, second) = &**question =>
            {
                first | (second | other)
            }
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
