- name: Compare with the latest releases
  if: ${{ !cancelled() }}
  run: |
    robotsdiff="$RUNNER_TEMP/robotsdiff/bin/robotsdiff"
    status=0
    <<COMPARISONS>>
    exit "$status"
