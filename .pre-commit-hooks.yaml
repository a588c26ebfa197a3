- id: git-loop-bounds
  name: git loop bounds and budget
  description: Refuses a commit that breaks the limits which `git loop hook install` froze for this branch.
  entry: git-loop hook run
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: 3.2.0

- id: git-loop-check
  name: git loop check
  description: Runs the project's checks on just what is being committed, in a worktree of their own.
  entry: git-loop check --staged --wait
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
