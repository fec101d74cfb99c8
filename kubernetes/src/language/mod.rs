//! The language in which the server's rules, defaults and preparations are stated.
//!
//! A kind's rules are a [`Table`]: a row for each field, read from left to right.
//!
//! ```text
//! fn container_port(t: &Table) {
//!     t.field("name").optional().format(PORT_NAME).then().unique();
//!     t.field("containerPort").required().range(1, 65535);
//!     t.field("protocol").required().one_of(["SCTP", "TCP", "UDP"]);
//!     t.field("hostIP").forbidden().unless(t.has("hostPort"));
//! }
//! ```
//!
//! Such a function runs once, when a kind is first asked about. By then the release, the feature
//! gates and the sort of request are known, so a plain `if` decides what the table holds. What
//! depends on the object is a [`Cond`]. A rule that no row can state is a small function of a
//! [`Node`], which reads fields through typed handles. What the server does to an object before it
//! validates is stated in the same way, as [`Edits`].
//!
//! Three things hold by construction:
//!
//! - Fields are named as in JSON, so one table serves every version of a type. A row for a field
//!   that a version lacks is left out, and a test fails for a name that no version has.
//! - A message is made of `'static` text, so it cannot quote the object.
//! - Rows are data. The same rows are run, listed by `rules explain` and compared by `rules diff`.

mod check;
mod condition;
mod context;
mod cue;
mod edits;
mod explain;
mod literal;
mod node;
mod op;
mod rewrite;
mod row;
mod run;
mod scope;
mod selector;
mod set;
mod shortcut;
mod table;
mod unique;

pub(crate) use dv_engine::ViolationKind::{
    Duplicate, Forbidden, Invalid, NotFound, NotSupported, Required, TooLong, TooMany,
};
pub(crate) use dv_engine::handle::{Bytes, Flag, IntOrText, Integer, Nanos, Text, Time};
pub(crate) use dv_engine::{Handle, Size, Value};

pub(crate) use self::check::Format;
pub(crate) use self::condition::Cond;
pub(crate) use self::context::Context;
pub(crate) use self::edits::{ByType, Draft, Edits, Rewrite};
pub use self::explain::Statement;
pub(crate) use self::literal::Literal;
pub(crate) use self::node::{Node, UNIT};
pub(crate) use self::row::Row;
pub(crate) use self::run::Rows;
pub(crate) use self::scope::{Build, NameWatcher, Scope};
pub(crate) use self::selector::Selector;
pub(crate) use self::set::{Map, Set};
pub(crate) use self::table::Table;
