# Judges each pull request by a spec, as a run would. Copy to .github/workflows/.
name: audit
on: pull_request

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0 # audit needs the merge base
          persist-credentials: false
      - run: pip install pytest # whatever the checks need
      - uses: OWNER/git-loop@v0.1.0
        with:
          command: audit
          spec: specs/date-filter.md
