name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: rustup component add clippy rustfmt
      - name: Fetch the reference data
        env:
          URL: ${{ secrets.REFERENCE_DATA_URL }}
        run: |
          mkdir ../shared
          curl -fsSL "${URL:?set the secret REFERENCE_DATA_URL: see docs/development.md}" | tar -xz -C ../shared
      - run: git config --global --add safe.directory '*' && bash .ci/run

  portable:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo run --locked -- scan testdata/access.log
