- name: Summarise
  if: ${{ !cancelled() }}
  run: |
    cat "$RUNNER_TEMP"/reports/*/summary.md >> "$GITHUB_STEP_SUMMARY"
- uses: actions/upload-artifact@v7
  if: ${{ !cancelled() }}
  with:
    name: robotsdiff
    path: ${{ runner.temp }}/reports
    overwrite: true
