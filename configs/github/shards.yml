# A GitHub Actions workflow that sweeps sites.csv on four machines, and joins their shares.
on: workflow_dispatch
jobs:
  sweep:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: pipx install .
      - run: wtb-async run --sites sites.csv --shard ${{ matrix.shard }}/4 --out shard
      - uses: actions/upload-artifact@v4
        with: { name: "shard-${{ matrix.shard }}", path: shard }
  merge:
    needs: sweep
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install .
      - uses: actions/download-artifact@v4
      - run: wtb-async merge shard-* --out merged
      - uses: actions/upload-artifact@v4
        if: always() # an unfinished merge exits with 1, and its folder can be resumed
        with: { name: merged, path: merged }
