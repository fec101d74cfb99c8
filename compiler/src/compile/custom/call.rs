//! Calls a custom rule on one value, and turns its panics and wrong names into Internal errors.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use dv_engine::lowering::{At, Cx, Flow, Misuse, RuleId};
use dv_engine::schema::Shape;
use dv_engine::{Fault, Operation, View, ViolationKind};

use super::{Cursor, Function, Hop};

/// A custom rule whose fields are bound to one program.
pub(crate) struct Bound {
    pub(crate) function: Arc<Function>,
    /// The type of the tagged value.
    pub(crate) shape: Shape,
    /// The tag is on the value's type, and not on a field that holds it.
    pub(crate) is_on_type: bool,
    /// One of the program's handles names a member of a `oneof`.
    pub(crate) reads_oneofs: bool,
    pub(crate) operation: Operation,
    pub(crate) rule: RuleId,
}

impl Bound {
    /// Runs the rule. A panic in it fails the object, not the thread.
    pub(crate) fn call<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        let misuse = Misuse::default();
        let view = |value| {
            cx.reader
                .view(value)
                .checked(&self.shape, &misuse)
                .with_oneof_handles(self.reads_oneofs)
        };
        let (operation, new, old) = (self.operation, view(at.new), view(at.old));
        let site = CallSite { cx, at, bound: self, misuse: &misuse };
        // Whatever the rule has reported is discarded along with everything else.
        let run = AssertUnwindSafe(|| (self.function)(&mut Call { operation, new, old, site }));
        if let Err(panic) = catch_unwind(run) {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            cx.panic(self.rule, text.unwrap_or("a custom rule panicked"));
        }
        if let Some(note) = misuse.into_note() {
            let detail = format!("mistake in a custom rule: {note}");
            cx.report(self.rule, at, |_| Fault::new(ViolationKind::Internal, detail));
        }
        Flow::Continue
    }
}

/// Where a rule is being called, and what it reports to.
pub(super) struct CallSite<'c, 'a> {
    pub(super) cx: &'c mut Cx<'a>,
    pub(super) at: &'c At<'c, 'a>,
    pub(super) bound: &'c Bound,
    pub(super) misuse: &'c Misuse,
}

/// What a custom rule is given: the value, its old counterpart, and a way to report.
pub struct Call<'c, 'a> {
    /// Whether this is a create or an update.
    pub operation: Operation,
    /// The tagged value. It is nil if it is an unset pointer that no `optional` tag guards.
    pub new: View<'c>,
    /// The value it replaces. It is nil on create, and where nothing pairs with it.
    pub old: View<'c>,
    site: CallSite<'c, 'a>,
}

impl<'a> Call<'_, 'a> {
    /// The path from the validated object to the tagged value, such as `spec.ports[0]`.
    pub fn path(&self) -> String {
        self.site.at.path()
    }

    /// A cursor on the tagged value.
    pub fn here(&mut self) -> Cursor<'_, 'a> {
        let CallSite { at, bound, misuse, .. } = self.site;
        Cursor::new(CallSite { cx: self.site.cx, at, bound, misuse })
    }

    /// A cursor on a field, an item or an entry of the tagged value. It can go further down, as in
    /// `call.at(docks).at(2).at("name").invalid("is taken")`.
    pub fn at<'h>(&mut self, hop: impl Into<Hop<'h>>) -> Cursor<'_, 'a> {
        self.here().at(hop)
    }

    /// Reports a fault of the tagged value.
    pub fn report(&mut self, fault: Fault) {
        self.here().report(fault);
    }

    /// Reports a fault of one of the tagged value's fields.
    pub fn report_field(&mut self, name: &str, fault: Fault) {
        self.at(name).report(fault);
    }

    /// Reports that the tagged value is invalid, and why.
    pub fn invalid(&mut self, detail: impl Into<String>) {
        self.here().invalid(detail);
    }
}

impl fmt::Debug for Call<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("operation", &self.operation).finish_non_exhaustive()
    }
}
