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
  sweep:
    description: For `gate`, `true` to sweep the open issues. For `run`, the gate's output of that name.
  sweep-limit:
    description: For `gate`, the most issues in a sweep, the newest first.
    default: "200"
  sweep-labels:
    description: For `gate`, labels that an issue must have to be swept, with commas between.

outputs:
  plan:
    description: The digest of what the gate hands on. Empty where there is nothing to run.
    value: ${{ steps.trusted.outputs.plan }}
  approved:
    description: "`true` where someone with rights chose all the code that will run."
    value: ${{ steps.trusted.outputs.approved }}
  sweep:
    description: "`true` for a sweep, which has nothing to post."
    value: ${{ steps.trusted.outputs.sweep }}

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
        INPUT_SWEEP: ${{ inputs.sweep }}
        INPUT_SWEEP_LIMIT: ${{ inputs.sweep-limit }}
        INPUT_SWEEP_LABELS: ${{ inputs.sweep-labels }}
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

    # Nothing that is posted ever rests on a cache.
    - name: Recall the last sweep
      if: inputs.step == 'run' && inputs.sweep == 'true'
      uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: |
          ${{ runner.temp }}/reprobot/sweep/store.sqlite*
          ${{ runner.temp }}/reprobot/sweep/blobs
        key: reprobot-sweep-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: reprobot-sweep-

    - name: Run
      if: inputs.step == 'run'
      shell: bash
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_RUNNERS: ${{ inputs.runners }}
        INPUT_SWEEP: ${{ inputs.sweep }}
      run: '"$RUNNER_TEMP/reprobot-venv/bin/python" -I -m bot.actions run'

    - name: Remember this sweep
      if: always() && inputs.step == 'run' && inputs.sweep == 'true'
      uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: |
          ${{ runner.temp }}/reprobot/sweep/store.sqlite*
          ${{ runner.temp }}/reprobot/sweep/blobs
        key: reprobot-sweep-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Keep the pages and bundles
      if: always() && inputs.step == 'run'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-results
        path: ${{ runner.temp }}/reprobot/results
        overwrite: true
