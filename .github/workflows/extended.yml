name: Extended

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  run:
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/extended, .ci/run race, .ci/run newest]
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # Go installs from a clone of this one.
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          corpus-url: ${{ vars.SKERRY_CORPUS_URL }}
      - run: ${{ matrix.command }}
