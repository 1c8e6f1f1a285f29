name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      # The lints are those of this release, which is also the oldest one supported.
      - run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt,rust-src
          rustup default 1.95
      # The tests that compare with real Go use the one on the PATH.
      - uses: actions/setup-go@v5
        with:
          go-version: "1.23"
          cache: false
      - run: GOMAP_GO123="$(command -v go)" .ci/run
