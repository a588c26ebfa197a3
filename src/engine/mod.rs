//! Carries steps out, and says what happened through typed events.

pub mod aim;
pub mod examine;
pub mod instrument;
pub mod prepare;
