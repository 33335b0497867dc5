name: reprobot
description: Finds the release, nightly, commit or dependency at which a reported bug began. One step of three.

inputs:
  step:
    description: "`gate`, `run` or `post`, each in a job of its own."
    required: true
  token:
    description: For `gate` and `post`. It is never given to `run`.
  plan:
    description: For `run` and `post`, the gate's output of that name.
  login:
    description: The name on what is written with `token`.
    default: github-actions[bot]
  runners:
    description: For `run`, how many probes may run at once.
    default: "2"

outputs:
  plan:
    description: The digest of what the gate hands on. Empty where there is nothing to run.
    value: ${{ steps.trusted.outputs.plan }}
  approved:
    description: "`true` where someone with rights chose all the code that will run."
    value: ${{ steps.trusted.outputs.approved }}

runs:
  using: composite
  steps:
    - name: Install reprobot
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/reprobot-uv"
        "$RUNNER_TEMP/reprobot-uv/bin/pip" install --quiet --disable-pip-version-check 'uv>=0.13,<0.14'
        "$RUNNER_TEMP/reprobot-uv/bin/uv" venv --quiet --no-project --python '>=3.11' "$RUNNER_TEMP/reprobot-venv"
        "$RUNNER_TEMP/reprobot-uv/bin/uv" pip install --quiet --python "$RUNNER_TEMP/reprobot-venv" "$GITHUB_ACTION_PATH"

    - name: Fetch the plan
      if: inputs.step != 'gate'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: reprobot-plan
        path: ${{ runner.temp }}/reprobot/plan

    - name: Fetch the results
      if: inputs.step == 'post'
      continue-on-error: true # with none, the comment must still stop saying "Running"
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: reprobot-results
        path: ${{ runner.temp }}/reprobot/results

    - name: Talk to GitHub
      id: trusted
      if: inputs.step != 'run'
      shell: bash
      env:
        STEP: ${{ inputs.step }}
        REPROBOT_GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_LOGIN: ${{ inputs.login }}
        INPUT_PLAN: ${{ inputs.plan }}
      run: '"$RUNNER_TEMP/reprobot-venv/bin/python" -I -m bot.actions "$STEP"'

    - name: Hand on the plan
      if: steps.trusted.outputs.plan != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-plan
        path: ${{ runner.temp }}/reprobot/plan
        overwrite: true
        retention-days: 3

    # Ubuntu 24.04 lets only programs with an AppArmor profile make user namespaces, which bubblewrap needs.
    # A hosted machine is thrown away after the job. A self-hosted one is its owner's to set up.
    - name: Allow the sandbox
      if: inputs.step == 'run' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        if [ "$(sysctl -n kernel.apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Run
      if: inputs.step == 'run'
      shell: bash
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_RUNNERS: ${{ inputs.runners }}
      run: '"$RUNNER_TEMP/reprobot-venv/bin/python" -I -m bot.actions run'

    - name: Keep the pages and bundles
      if: always() && inputs.step == 'run'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-results
        path: ${{ runner.temp }}/reprobot/results
        overwrite: true
