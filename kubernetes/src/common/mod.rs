//! What the rules of several API groups share.

pub(crate) mod addresses;
pub(crate) mod formats;
pub(crate) mod labels;
pub(crate) mod lifecycle;
pub(crate) mod lowercase;
pub(crate) mod maps;
pub(crate) mod meta;
pub(crate) mod old_edits;
pub(crate) mod signers;
