//! What the rules of several API groups share.

pub(crate) mod addresses;
pub(crate) mod formats;
pub(crate) mod labels;
pub(crate) mod lifecycle;
pub(crate) mod meta;
