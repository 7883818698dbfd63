# docs/releasing.md describes the archives. .ci/install builds and runs those for linux/amd64.
version: 2
project_name: skerry

before:
  hooks:
    - .ci/extras

builds:
  - &command
    id: skerry
    main: ./cmd/skerry
    binary: skerry
    targets: [linux_amd64, linux_arm64, linux_arm_7, linux_386, linux_riscv64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64, wasip1_wasm]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true] # Go takes the version from the tag.
    ldflags: [-s]
    # gs:// does without the gRPC transport of Google's SDK, and small devices do without the SDKs.
    tags: ['{{ if eq .Arch "amd64" "arm64" }}disable_grpc_modules{{ else }}nocloud{{ end }}']
    mod_timestamp: "{{ .CommitTimestamp }}"

  - <<: *command
    id: pjrt
    targets: [linux_amd64, linux_arm64]
    tags: [pjrt, disable_grpc_modules]

# The names hold no version, so that a link to the latest release stays the same.
archives:
  - &archive
    id: skerry
    ids: [skerry]
    name_template: "skerry_{{ .Os }}_{{ .Arch }}{{ with .Arm }}v{{ . }}{{ end }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - src: extras/THIRD_PARTY_LICENSES.txt
        strip_parent: true
      - src: extras/completions/*
        dst: completions

  - <<: *archive
    id: pjrt
    ids: [pjrt]
    name_template: "skerry-pjrt_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: checksums.txt

release:
  draft: true
  prerelease: auto
