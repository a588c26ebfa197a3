//! Runs that wait for each other. A list has no record of its own: any process can read its runs, and go on with it.

pub mod create;
pub mod schedule;
mod shared_caps;
pub mod stack;
mod waivers;
