name: Set up
description: Installs what the scripts in .ci need. They install the rest themselves.
inputs:
  corpus-url:
    description: A .tar.gz of a folder of published models, as docs/testing.md describes. Without it, those are left out.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        check-latest: true
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - if: runner.os == 'Linux'
      uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - if: inputs.corpus-url != ''
      shell: bash
      env:
        CORPUS_URL: ${{ inputs.corpus-url }}
      run: |
        mkdir -p ../shared/corpus
        curl --fail --silent --show-error --location "$CORPUS_URL" | tar -xzf - -C ../shared/corpus --strip-components 1
