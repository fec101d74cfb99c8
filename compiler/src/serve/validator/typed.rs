//! Validates requests of one type.

use std::cell::RefCell;
use std::sync::Arc;

use dv_engine::{
    Fault, Lifecycle, Path, Program, Scratch, Verdict, Violation, ViolationKind, map_batch,
};

use super::{Error, Object, Violations};

thread_local! {
    /// Validation never waits, so one scratch serves all the tasks of a thread. A second one is
    /// needed only while a custom rule validates something else.
    static SCRATCHES: RefCell<Vec<Scratch>> = const { RefCell::new(Vec::new()) };
}

/// The compiled rules of one type. A valid object causes no heap allocation.
///
/// It is `Send + Sync`, takes no lock, and a clone shares everything.
#[derive(Clone, Debug)]
pub struct TypeValidator {
    pub(crate) programs: Arc<Programs>,
    pub(super) path_prefix: Option<Arc<str>>,
}

#[derive(Debug)]
pub(crate) struct Programs {
    pub(super) create: Program,
    pub(super) update: Program,
    pub(super) enforce: Lifecycle,
    #[cfg(feature = "migration")]
    pub(crate) migration: super::migration_policy::MigrationPolicy,
}

/// All that the rules found in an object, enforced or not.
pub(crate) struct Findings {
    pub(crate) violations: Vec<Violation>,
    pub(crate) truncated: bool,
    #[cfg_attr(not(feature = "migration"), expect(dead_code))]
    pub(crate) panicked: bool,
}

impl TypeValidator {
    /// The same rules, with `prefix` in front of the path of each error.
    ///
    /// A handler that validates the `depot` field of a request gives `"depot"`. It then names a
    /// field as the gRPC layer does: `depot.region` rather than `region`.
    #[must_use]
    pub fn with_path_prefix(&self, prefix: &str) -> Self {
        Self { path_prefix: (!prefix.is_empty()).then(|| prefix.into()), ..self.clone() }
    }

    /// Validates a new object.
    pub fn create(&self, object: Object<'_>) -> Result<(), Error> {
        self.judge(self.find(object, None)?)
    }

    /// Validates a change from `old` to `new`. What has not changed is not held against it.
    pub fn update(&self, new: Object<'_>, old: Object<'_>) -> Result<(), Error> {
        self.judge(self.find(new, Some(old))?)
    }

    /// Validates new objects in parallel, on rayon's current pool. The results are in their order.
    pub fn create_all(&self, objects: &[Object<'_>]) -> Vec<Result<(), Error>> {
        map_batch(objects, |scratch, &new| self.judge(self.find_in(scratch, new, None)?))
    }

    /// Validates pairs of a new and an old object in the same way.
    pub fn update_all(&self, pairs: &[(Object<'_>, Object<'_>)]) -> Vec<Result<(), Error>> {
        map_batch(pairs, |scratch, &(new, old)| {
            self.judge(self.find_in(scratch, new, Some(old))?)
        })
    }

    #[inline]
    fn judge(&self, Findings { mut violations, truncated, .. }: Findings) -> Result<(), Error> {
        violations.retain(|violation| violation.is_enforced(self.programs.enforce));
        Violations::reject(violations, truncated)
    }

    #[inline(always)]
    pub(crate) fn find(&self, new: Object<'_>, old: Option<Object<'_>>) -> Result<Findings, Error> {
        let mut scratch = SCRATCHES.with_borrow_mut(Vec::pop).unwrap_or_default();
        let findings = self.find_in(&mut scratch, new, old);
        SCRATCHES.with_borrow_mut(|idle| idle.push(scratch));
        findings
    }

    #[inline(always)]
    fn find_in(
        &self,
        scratch: &mut Scratch,
        new: Object<'_>,
        old: Option<Object<'_>>,
    ) -> Result<Findings, Error> {
        let (arena, prefix) = (scratch.reset(), self.path_prefix.as_deref());
        let program = if old.is_some() { &self.programs.update } else { &self.programs.create };
        let (new, old) = (new.input(arena)?, old.map(|old| old.input(arena)).transpose()?);
        let Verdict { mut violations, unchecked, truncated, panicked, .. } = program
            .validate_in(arena, new, old)
            .map_err(|error| error.within(prefix.unwrap_or_default()))?;
        if !unchecked.is_empty() {
            violations.extend(
                unchecked
                    .into_iter()
                    .map(|why| Fault::new(ViolationKind::Internal, why).at("<nil>")),
            );
        }
        if let Some(prefix) = prefix {
            for violation in &mut violations {
                let mut path = Path::from(prefix);
                violation.path.steps().for_each(|step| path.push(step));
                (violation.field, violation.path) = (path.to_string(), path);
            }
        }
        Ok(Findings { violations, truncated, panicked })
    }
}
