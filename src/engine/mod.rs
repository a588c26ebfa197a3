//! Carries steps out, and says what happened through typed events.

pub mod agent;
pub mod aim;
pub mod check;
pub mod check_now;
pub mod clean;
pub mod control;
pub mod doctor;
pub mod drive;
pub mod examine;
pub mod furnish;
pub mod guard;
pub mod instrument;
pub mod land;
pub mod lines;
pub mod maker;
pub mod notify;
pub mod pool;
pub mod prepare;
pub mod relocate;
pub mod review;
pub mod spares;
pub mod start;
pub mod trial;
pub mod workspace;
