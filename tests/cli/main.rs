//! End-to-end tests: the real program, with real git and real test runners. `scripts/test` installs those.

pub mod harness;
