name: robotsdiff

on:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  # What pip installs robotsdiff from: a git URL or a wheel's URL.
  ROBOTSDIFF_REQUIREMENT: <<REQUIREMENT>>

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: <<OUR_PYTHON>>
      - name: Install robotsdiff
        run: |
          python -m venv "$RUNNER_TEMP/robotsdiff"
          "$RUNNER_TEMP/robotsdiff/bin/pip" install --quiet "${ROBOTSDIFF_REQUIREMENT:?set this repository variable}"
<<PROJECT>>
      - name: Compare with the baseline
        run: |
          "$RUNNER_TEMP/robotsdiff/bin/robotsdiff" check -o "$RUNNER_TEMP/reports/check"
      - name: Compare with the latest releases
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
        run: |
          robotsdiff="$RUNNER_TEMP/robotsdiff/bin/robotsdiff"
          status=0
          <<UPCOMING>>
          exit "$status"
      - name: Summarise
        if: ${{ !cancelled() }}
        run: |
          cat "$RUNNER_TEMP"/reports/*/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: robotsdiff
          path: ${{ runner.temp }}/reports
