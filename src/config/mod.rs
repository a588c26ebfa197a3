//! Spec, config files and flags, resolved into a plan.
