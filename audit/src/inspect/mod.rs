//! A look into a snapshot during an incident: what it holds ([`contents`]), and one key's revisions
//! ([`lookup`]), printed as kubectl would ([`tree`], [`yaml`]).

mod contents;
mod crd;
mod decode;
mod lookup;
mod table;
mod tree;
mod yaml;

pub use contents::{Contents, Grouping, Selection};
pub use lookup::{Form, Lookup, Request};
