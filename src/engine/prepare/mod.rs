//! Makes a worktree able to run the project: dependencies, copied files and `setup`.
