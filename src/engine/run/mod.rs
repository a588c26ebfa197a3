//! Taking runs forward, one at a time or in a batch.

pub mod batch;
pub mod control;
pub mod driver;
mod examine;
mod fix_target;
pub mod list;
mod machine_paths;
pub mod notify;
mod overlap;
pub mod preview;
pub mod rebase;
mod remembered;
pub mod requests;
pub mod review;
mod snapshot;
pub mod start;
pub mod trial;
mod turn;
