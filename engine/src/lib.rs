//! The dv engine.
