name: git loop
description: Audit a pull request by a spec, or run a coding agent until the tests are really green.
branding:
  icon: repeat
  color: green

inputs:
  command:
    description: "`audit`, `start`, `resume`, or `install` to only put git-loop on PATH."
    default: audit
  spec:
    description: The spec, for `audit` and `start`.
  run:
    description: The run's name. `resume` needs it; `start` defaults to the spec's.
  base:
    description: What `audit` measures from. Defaults to the pull request's base.
  agent:
    description: An agent preset, for `start`. Install it, and give it its key, in an earlier step.
  agent-cmd:
    description: An agent command, in place of `agent`.
  push:
    description: Push the run when it stops, so that it can be answered, resumed or landed elsewhere.
    default: "true"

outputs:
  exit:
    description: How it ended, such as `green`, `gate` or `cap`.
    value: ${{ steps.loop.outputs.exit }}
  run:
    description: The run's name.
    value: ${{ steps.loop.outputs.run }}
  bundle:
    description: Where the remote refused the run, a git bundle that holds it. It is also uploaded as an artifact.
    value: ${{ steps.loop.outputs.bundle }}

runs:
  using: composite
  steps:
    - name: Install git loop
      shell: bash
      run: |
        # In the workspace, the project's own rust-toolchain.toml and .cargo/config.toml would apply.
        cd "$GITHUB_ACTION_PATH"
        cargo install --quiet --locked --path . --root "$RUNNER_TEMP/git-loop"
        echo "$RUNNER_TEMP/git-loop/bin" >> "$GITHUB_PATH"
    - id: loop
      name: git loop
      if: inputs.command != 'install'
      shell: bash
      # Inputs travel in the environment, so that a file's name can never become part of a command.
      env:
        LOOP_COMMAND: ${{ inputs.command }}
        LOOP_SPEC: ${{ inputs.spec }}
        LOOP_RUN: ${{ inputs.run }}
        LOOP_BASE: ${{ inputs.base || github.event.pull_request.base.sha }}
        LOOP_AGENT: ${{ inputs.agent }}
        LOOP_AGENT_CMD: ${{ inputs.agent-cmd }}
        LOOP_PUSH: ${{ inputs.push }}
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
    - name: Keep the run that could not be pushed
      if: always() && steps.loop.outputs.bundle
      uses: actions/upload-artifact@v4
      with:
        name: git-loop-${{ steps.loop.outputs.run }}-${{ github.run_attempt }}
        path: ${{ steps.loop.outputs.bundle }}
