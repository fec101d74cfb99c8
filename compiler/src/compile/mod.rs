//! The tag compiler: from the types of a pack to a program for one of them.
//!
//! Each entry in [`tags`] turns a tag into checks, [`analysis`] puts those in upstream's order, and
//! [`lower`] makes steps of them for one operation. [`rules`] drives the three.

pub(crate) mod analysis;
pub(crate) mod custom;
pub(crate) mod families;
pub(crate) mod faults;
pub mod formats;
pub mod images;
pub(crate) mod lint;
pub(crate) mod lower;
pub mod outline;
pub(crate) mod rules;
pub mod tags;
