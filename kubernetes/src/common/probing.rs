//! Asks whether a value breaks some rules, without holding that against the request.
//!
//! The server often lets an update off a rule that the old object already breaks.

use crate::language::{Context, Node, Value};

impl<'a> Node<'_, 'a> {
    /// Whether `judge` finds a fault in this value. It must read nothing above the value.
    pub(crate) fn would_fail(&self, judge: impl FnOnce(&Node<'_, 'a>)) -> bool {
        let aside = Context::new(self.cx.reader, self.cx.is_json);
        if !self.value.is_nil() {
            judge(&Node::root(&aside, self.value, &Value::Nil));
        }
        aside.faults.get() > 0
    }
}
