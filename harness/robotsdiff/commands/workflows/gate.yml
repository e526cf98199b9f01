name: robotsdiff

# No schedule here: GitHub turns off a whole file that has one after 60 days without activity.
on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

<<CHECK>>
      <<PUBLISH>>
