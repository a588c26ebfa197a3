//! Taking runs forward, one at a time or in a batch.

pub mod batch;
pub mod control;
pub mod driver;
mod examine;
mod fix_target;
mod machine_paths;
pub mod notify;
mod overlap;
pub mod preview;
mod remembered;
pub mod requests;
pub mod review;
pub mod start;
pub mod trial;
mod turn;
