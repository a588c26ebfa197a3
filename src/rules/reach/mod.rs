//! Which files a test can reach.
