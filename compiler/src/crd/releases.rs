//! The minor versions of Kubernetes at which a schema or a rule changes its meaning.

/// What a program follows unless it is told otherwise.
pub(super) const DEFAULT: u32 = 37;

/// From here on, the formats `k8s-short-name` and `k8s-long-name` are checked. 1.34 has them, but
/// keeps to what 1.33 knows.
pub(super) const FIRST_TO_CHECK_NAMES: u32 = 35;

/// From here on, each type has its own formats, and a number must fit its format, such as `int32`.
pub(super) const FIRST_TO_CHECK_RANGES: u32 = 36;

/// From here on, a float just under a whole number counts as one, and not only a float just over it.
pub(super) const FIRST_TO_ROUND: u32 = 37;
