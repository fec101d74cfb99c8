//! What the rules of several API groups share.

pub(crate) mod address_uses;
pub(crate) mod addresses;
pub(crate) mod api_names;
pub(crate) mod embedded_json;
pub(crate) mod expressions;
pub(crate) mod formats;
pub(crate) mod generations;
pub(crate) mod labels;
pub(crate) mod lifecycle;
pub(crate) mod loose_json;
pub(crate) mod lowercase;
pub(crate) mod maps;
pub(crate) mod meta;
pub(crate) mod named_once;
pub(crate) mod old_edits;
pub(crate) mod probing;
pub(crate) mod schema_releases;
pub(crate) mod semver;
pub(crate) mod signers;
pub(crate) mod webhooks;
pub(crate) mod wrapping;
