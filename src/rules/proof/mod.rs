//! Whether a green can be believed: the gates `tests`, `proof` and `inherited`.
//!
//! Each rule is asked again after every event. It lets the judgement go on, asks for the one trial that it lacks, or
//! opens its gate.

mod change_is_tested;
pub mod doubts;
mod earlier_answers;
mod exemptions;
mod findings;
mod gate;
pub mod inherited;
mod losses;
mod mended;
mod naming;
mod narrow_proof;
pub mod nested_projects;
pub mod non_source;
pub mod noticing;
mod old_tests;
pub mod reading;
mod request;
mod stale;
mod trials;

pub use change_is_tested::needs_a_new_test;
pub use gate::{exempted, lost_tests, proof};
pub use inherited::{inherited, is_settled};
pub use stale::stale_files;
