//! The rules beside the `+k8s:` tags. Each family is a pass of its own over the same decoded object,
//! so that no tag's gate or `opaqueType` can hide it.

pub(crate) mod list_keys;
pub(crate) mod metadata;
