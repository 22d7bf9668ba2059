name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        target:
          - lint
          - demo
          - test
          - test-avx2
          - test-bounds
          - test-install
          - test-oldest
          - test-newer
          - test-web
          - test-cpp
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # test-install clones this checkout.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.target == 'test-newer' && '3.13' || '3.11' }}
      - if: matrix.target == 'test-cpp'
        uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
        env:
          CHROMIUM: google-chrome
