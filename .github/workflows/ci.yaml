name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # .ci/run takes its programs from Debian and conda-forge.
    container:
      image: golang:1.26-bookworm
      # The real node needs to mount, and to make cgroups.
      options: --privileged --cgroupns=host
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # Tests clone the checkout, and build the first release.
          fetch-depth: 0
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory '*'
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache
            /go/pkg/mod
          key: ci-${{ hashFiles('**/go.sum') }}
          restore-keys: ci-
      - run: .ci/run
