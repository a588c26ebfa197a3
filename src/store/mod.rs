//! What we keep on disk: each run's journal, and the files that are rendered from it.

pub mod audits;
pub mod binding;
pub mod export;
mod fix_state;
pub mod journal;
pub mod layout;
pub mod live;
pub mod output;
pub mod recent_greens;
pub mod record;
pub mod run_index;
pub mod run_list;
pub mod run_log;
pub mod secrets;
pub mod shared_baseline;
pub mod spec_copy;
pub mod summary;
