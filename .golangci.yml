version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, intrange, misspell, modernize, nilerr, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
