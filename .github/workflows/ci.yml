name: ci

# No schedule here: GitHub turns off a whole file that has one after 60 days without activity.
on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        python: ["3.11", "3.15"]
    env:
      VERSION: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v10.0.1
      - run: uv run --no-project --python "$VERSION" make dev
      - run: make lint test

  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v10.0.1
      - run: uv run --no-project --python 3.11.7 make install
      - name: Compare with the baseline
        run: .venv/bin/robotsdiff check -o "$RUNNER_TEMP/report"
      - name: Summarise
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/report/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: check
          path: ${{ runner.temp }}/report
          overwrite: true
