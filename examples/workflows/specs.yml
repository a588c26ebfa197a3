# One job for each spec in specs/. Every run is pushed, green or not. Copy to .github/workflows/.
name: specs
on: workflow_dispatch

permissions:
  contents: write # to push the runs

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      specs: ${{ steps.list.outputs.specs }}
    steps:
      - uses: actions/checkout@v5
      - id: list
        run: echo "specs=$(jq -cn '$ARGS.positional' --args specs/*.md)" >> "$GITHUB_OUTPUT"

  run:
    needs: list
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        spec: ${{ fromJSON(needs.list.outputs.specs) }}
    steps:
      - uses: actions/checkout@v5
      - run: pip install pytest # whatever the checks need
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/git-loop@v0.1.0
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          command: start
          spec: ${{ matrix.spec }}
          agent: claude
