//! Hand-written rules for `+k8s:customValidation`.

mod kubernetes;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use dv_engine::{At, Cx, Fault, Flow, Operation, RuleId, Segment, View};

/// A custom rule.
pub(crate) type Function = dyn Fn(&mut Call<'_, '_>) + Send + Sync;

/// The functions behind `+k8s:customValidation` tags. Kubernetes' own are always there.
#[derive(Clone, Default)]
pub struct Customs(BTreeMap<String, Arc<Function>>);

impl Customs {
    /// Registers the function for a tag on a type, given its full name such as `pkg.v1.Depot`, or on a
    /// field, given that name, a dot and the field's Go name.
    pub fn insert(&mut self, name: String, function: Arc<Function>) {
        self.0.insert(name, function);
    }

    /// Whether the function for `name` is a user's own.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<Function>> {
        self.0.get(name).cloned().or_else(|| Some(Arc::new(kubernetes::find(name)?)))
    }
}

impl fmt::Debug for Customs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// What a custom rule is given: the value, its old counterpart, and a way to report.
pub struct Call<'c, 'a> {
    /// Whether this is a create or an update.
    pub operation: Operation,
    /// The tagged value. It is nil if it is an unset pointer that no `optional` tag guards.
    pub new: View<'a>,
    /// The value it replaces. It is nil on create, and where nothing pairs with it.
    pub old: View<'a>,
    cx: &'c mut Cx<'a>,
    at: &'c At<'c, 'a>,
    rule: RuleId,
}

impl Call<'_, '_> {
    /// The path to the tagged value, such as `spec.ports[0]`.
    pub fn path(&self) -> String {
        self.at.path()
    }

    /// Reports a fault of the tagged value.
    pub fn report(&mut self, fault: Fault) {
        self.cx.report(self.rule, self.at, |_| fault);
    }

    /// Reports a fault of one of the tagged value's fields.
    pub fn report_field(&mut self, name: &str, fault: Fault) {
        self.cx.report(self.rule, &self.at.below(Segment::Field(name)), |_| fault);
    }

    /// Reports that the tagged value is invalid, and why.
    pub fn invalid(&mut self, detail: impl Into<String>) {
        let value = self.at.new;
        self.report(Fault::invalid(
            value
                .as_str()
                .map_or_else(|| self.cx.reader.bad_value(value), dv_engine::BadValue::quoted),
            detail,
        ));
    }
}

impl fmt::Debug for Call<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("operation", &self.operation).finish_non_exhaustive()
    }
}

/// Calls a custom rule. A panic in it fails the object, not the thread.
pub(crate) fn call<'a>(
    function: &Function,
    operation: Operation,
    rule: RuleId,
    cx: &mut Cx<'a>,
    at: &At<'_, 'a>,
) -> Flow {
    let (new, old) = (cx.reader.view(at.new), cx.reader.view(at.old));
    // Whatever the rule has reported is discarded along with everything else.
    let run = AssertUnwindSafe(|| function(&mut Call { operation, new, old, cx, at, rule }));
    if let Err(panic) = catch_unwind(run) {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        cx.panic(
            rule,
            text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a custom rule panicked"),
        );
    }
    Flow::Continue
}
