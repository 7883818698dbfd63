name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  vulnerabilities:
    uses: ./.github/workflows/vulnerabilities.yml

  draft:
    needs: [ci, vulnerabilities]
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The notes list the commits since the last tag.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # Nothing that another run has left goes into a release.
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: v2.11.2 # The one that .ci/install tries.
          args: release --timeout 110m
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      - uses: actions/attest-build-provenance@v4
        with:
          subject-checksums: dist/checksums.txt
