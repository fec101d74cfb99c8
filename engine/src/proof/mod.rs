//! Proves a new object valid straight from its protobuf, without decoding it or running its rules.
//!
//! Each step of a graph says, as data, [when it can fail](crate::lowering::FailsOnlyIf). A *plan*
//! lays those conditions over the messages, once for each program, and a *run* tests them while it
//! passes over an object. Take this message:
//!
//! ```text
//! message Depot {
//!   // +k8s:required
//!   // +k8s:maxLength=63
//!   string name = 1;
//!   repeated string notes = 2;
//! }
//! ```
//!
//! Its plan says that field 1 must come once, as 1 to 63 bytes of ASCII, and that field 2 may be
//! skipped. A run over `0a 05 "north"` finds that to be so, and the object is valid. A run over a
//! name of 40 Cyrillic letters, which take 80 bytes, cannot tell from the length. It decodes that one
//! string and asks the closures. If they object, the run gives up.
//!
//! # Why a proof is sound
//!
//! A run has two outcomes, "valid" and "I cannot tell". After the second, the object is decoded and
//! its rules run as if there had been no proof. So a proof never reports anything, and the only
//! mistake that it can make is to pass a bad object. Three things keep it from that:
//!
//! 1. It accepts only the layout that encoders write. A field that comes twice, and would have
//!    to be merged, makes it give up. So the values that it sees are those that the rules would see.
//! 2. It demands everything that any step asks, as if no failed gate ever stopped a later rule.
//! 3. A step that does not say when it fails is opaque, and its closure is run on the decoded value.
//!
//! That leaves a step whose stated condition is wrong. Every recorded case and every differential
//! run therefore puts each proven object to [`Program::diagnose`](crate::Program::diagnose) as well.

mod fingerprints;
mod plan;
mod requirements;
mod run;

pub(crate) use self::plan::Proof;
