name: Vulnerabilities

on:
  schedule:
    - cron: "43 4 * * *"
  pull_request:
    paths: [go.mod, go.sum]
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: .ci/run vulnerabilities
