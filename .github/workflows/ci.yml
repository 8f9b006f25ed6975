name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the minimum Rust version
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      # Outside test suites are not in this repository; docs/contributing.md lists them.
      - name: Fetch the conformance data
        env:
          CONFORMANCE_URL: ${{ vars.CONFORMANCE_URL }}
        run: |
          mkdir "$RUNNER_TEMP/conformance"
          curl --fail --location "$CONFORMANCE_URL" | tar -xz -C "$RUNNER_TEMP/conformance"
      - run: .ci/run
        env:
          CONFORMANCE_DIR: ${{ runner.temp }}/conformance
