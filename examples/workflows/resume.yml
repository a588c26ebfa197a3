# Goes on with a run whose gate was answered elsewhere and pushed. Copy to .github/workflows/.
name: resume
on:
  workflow_dispatch:
    inputs:
      run:
        description: The run's name
        required: true

permissions:
  contents: write # to push the run

jobs:
  resume:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: pip install pytest # whatever the checks need
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/git-loop@v0.1.0
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          command: resume
          run: ${{ inputs.run }}
