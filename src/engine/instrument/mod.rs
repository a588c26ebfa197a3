//! What is switched on around a check, so that its runner reports every test and trusts no stale cache.
