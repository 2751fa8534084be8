name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    # .ci/run installs Debian's packages, and Ubuntu's browsers are snaps.
    container:
      image: rust:1.95-bookworm
      # The init process reaps the orphans that tests of killed programs wait for.
      options: --init --shm-size=1g
    timeout-minutes: 200
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install the other toolchains
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq --no-install-recommends maven openjdk-17-jdk-headless python3-venv
      - name: Lint and test
        env:
          SLOW: ${{ contains(fromJSON('["schedule", "workflow_dispatch"]'), github.event_name) && '--full' || '' }}
        run: .ci/run ${SLOW:+"$SLOW"}
