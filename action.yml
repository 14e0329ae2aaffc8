name: crashbot
description: Triage crash reports. Labels them, asks for what is missing and links earlier reports.
branding:
  icon: alert-octagon
  color: red

inputs:
  token:
    description: A token that may write issues and read contents.
    default: ${{ github.token }}
  dry-run:
    description: With `true`, write nothing and show in the job summary what would be written.
    default: "false"
  symbols:
    description: With `true`, install what it takes to name stripped frames from debug files.
    default: "false"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    # The job's environment is left alone, so each step says where this Python's library is.
    - name: Install crashbot
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SYMBOLS: ${{ inputs.symbols }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        extras=$(if [ "$SYMBOLS" = true ]; then echo "[symbols]"; fi)
        "$PYTHON" -m venv "$RUNNER_TEMP/crashbot-venv"
        "$RUNNER_TEMP/crashbot-venv/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH$extras"
        mkdir -p "$RUNNER_TEMP/crashbot-index"

    # An entry cannot be changed, so each save has a new key and the prefix finds the newest.
    - name: Restore the index
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/crashbot-index
        key: crashbot-index-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: crashbot-index-

    # The event is read from its file, so no issue text passes through the shell.
    - name: Run crashbot
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        GITHUB_TOKEN: ${{ inputs.token }}
        CRASHBOT_DRY_RUN: ${{ inputs.dry-run }}
        CRASHBOT_DATABASE_URL: sqlite:///${{ runner.temp }}/crashbot-index/crashbot.db
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/crashbot-venv/bin/crashbot" action

    # GitHub refuses a save from a run that an issue or a comment started.
    - name: Save the index
      if: ${{ !cancelled() && !github.event.issue }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/crashbot-index
        key: crashbot-index-${{ github.run_id }}-${{ github.run_attempt }}
