//! Whether a green can be believed: the gates `tests`, `proof` and `inherited`.
//!
//! Each rule is asked again after every event. It lets the judgement go on, asks for the one trial that it lacks, or
//! opens its gate.

mod findings;
mod inherited;
mod losses;
mod naming;
mod old_tests;
mod proof;
pub mod reading;
mod shows;
pub mod side;
mod trials;

pub use inherited::{inherited, is_settled};
pub use losses::lost_tests;
pub use old_tests::exempted;
pub use proof::proof;
pub use shows::needs_a_new_test;
