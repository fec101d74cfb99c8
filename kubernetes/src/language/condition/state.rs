//! The words in which a table states a condition.

use dv_engine::Handle;
use dv_engine::lowering::Presence;

use super::{Cond, Form, Match, Question};
use crate::language::literal::Literal;
use crate::language::node::Node;
use crate::language::scope::Scope;

/// Paths here are [selectors](crate::language::Selector): a condition holds if it does for any value that is set.
impl Scope<'_> {
    /// The field is set.
    #[track_caller]
    pub(crate) fn has(&self, path: &'static str) -> Cond {
        self.matching(path, Match::Set, false)
    }

    /// One of some fields is set. `words` is a whole clause.
    pub(crate) fn has_one_of(&self, fields: &[Handle], words: &'static str) -> Cond {
        let (fields, bits) = bound_with_bits(fields);
        let test = move |node: &Node<'_, '_>| fields.iter().any(|&field| node.has(field));
        let question = Question::Function(self.message, words, Box::new(test));
        match bits {
            Some(Presence::NONE) => false.into(),
            Some(bits) => Cond(Form::Bits(question.into(), self.message, bits, true)),
            None => question.into(),
        }
    }

    /// More than one of some fields is set. `words` is a whole clause.
    pub(crate) fn has_several_of(&self, fields: &[Handle], words: &'static str) -> Cond {
        match bound_with_bits(fields) {
            (_, Some(bits)) => self.test(words, move |it| (it.presence() & bits).has_several()),
            (all, None) => {
                self.test(words, move |it| all.iter().filter(|&&f| it.has(f)).count() > 1)
            }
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
        if self.is_update() { Question::AmongOld(self.select(path)).into() } else { false.into() }
    }

    /// This is an update, and it changes the field. The path has no wildcards.
    #[track_caller]
    pub(crate) fn changed(&self, path: &'static str) -> Cond {
        if self.is_create() {
            return false.into();
        }
        let field = self.handle(path);
        Cond::from(field.is_bound()) & Question::Changed(field)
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
        if in_old && self.is_create() {
            return false.into();
        }
        let selector = self.select(path);
        Cond::from(!selector.branches.is_empty()) & Question::Any(selector, test, in_old)
    }
}

/// The fields that this version has, and their bits if each has one.
fn bound_with_bits(fields: &[Handle]) -> (Box<[Handle]>, Option<Presence>) {
    let fields: Box<_> = fields.iter().copied().filter(Handle::is_bound).collect();
    let bits = fields.iter().try_fold(Presence::NONE, |all, it| Some(all | it.presence()?));
    (fields, bits)
}
