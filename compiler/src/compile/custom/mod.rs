//! Hand-written rules for `+k8s:customValidation`.
//!
//! A rule has two stages. The first runs whenever a program is compiled, and binds the [`Fields`]
//! that the rule reads to that program. It returns the second, which gets a [`Call`] for each value.
//! A rule that reads only by name has an empty first stage.

mod call;
mod cursor;
mod fields;
mod kubernetes;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub(crate) use call::Bound;
pub use call::Call;
pub use cursor::{Cursor, Hop};
pub use fields::{Fields, NestedRules};

/// The stage of a custom rule that judges a value.
pub(crate) type Function = dyn Fn(&mut Call<'_, '_>) + Send + Sync;

/// The stage that binds fields.
pub(crate) type Binder = dyn Fn(&mut Fields<'_>) -> Arc<Function> + Send + Sync;

/// The functions behind `+k8s:customValidation` tags. Kubernetes' own are always there.
#[derive(Clone, Default)]
pub struct Customs(BTreeMap<String, Arc<Binder>>);

impl Customs {
    /// Registers the function for a tag on a type, given its full name such as `pkg.v1.Depot`, or on a
    /// field, given that name, a dot and the field's Go name.
    pub fn insert(&mut self, name: String, function: Arc<Function>) {
        self.insert_binder(name, binding_nothing(function));
    }

    pub(crate) fn insert_binder(&mut self, name: String, binder: Arc<Binder>) {
        self.0.insert(name, binder);
    }

    /// Whether the function for `name` is a user's own.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<Binder>> {
        let of_kubernetes = || Some(binding_nothing(Arc::new(kubernetes::find(name)?)));
        self.0.get(name).cloned().or_else(of_kubernetes)
    }
}

impl fmt::Debug for Customs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// The first stage of a rule that reads only by name.
pub(crate) fn binding_nothing(function: Arc<Function>) -> Arc<Binder> {
    Arc::new(move |_| function.clone())
}
