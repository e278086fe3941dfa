# Written by `forgeline ci workflow`. The jobs follow the recipes: a new variant needs no change here.
name: Packages

"on":
  push:
    branches: [main, master]
    tags: ["*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  FORGELINE_REQUIREMENT: .

jobs:
  check:
    runs-on: ubuntu-latest
    outputs:
      ids: ${{ steps.plan.outputs.ids }}
      stage1: ${{ steps.plan.outputs.stage1 }}
      stage2: ${{ steps.plan.outputs.stage2 }}
      stage3: ${{ steps.plan.outputs.stage3 }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - run: forgeline check
      - name: Plan the jobs; for a pull request, only those that it touches
        id: plan
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          jobs=$(forgeline ci matrix ${BASE:+--changed-since "$BASE"})
          output() { echo "$1=$(jq -c ".include | map($2)" <<< "$jobs")" >> "$GITHUB_OUTPUT"; }
          output ids '.id'
          output stage1 'select(.stage == 1)'
          output stage2 'select(.stage == 2)'
          output stage3 'select(.stage >= 3)'

  build-1:
    name: ${{ matrix.id }}
    needs: [check]
    if: ${{ !cancelled() && !failure() && needs.check.outputs.stage1 != '[]' }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.check.outputs.stage1) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - name: Keep the tools and the compiler cache
        uses: actions/cache@v5
        with:
          path: |
            ~/.cache/forgeline/tools
            ~/.cache/forgeline/ccache
          key: forgeline-${{ runner.arch }}-${{ matrix.slug }}--${{ github.sha }}
          restore-keys: forgeline-${{ runner.arch }}-${{ matrix.slug }}--
      - name: Build, test and audit
        env:
          ID: ${{ matrix.id }}
        run: forgeline build --only="$ID" --output-dir "$RUNNER_TEMP/channel"
      - uses: actions/upload-artifact@v5
        with:
          name: packages-${{ matrix.slug }}
          path: |
            ${{ runner.temp }}/channel/*/*.conda*
            ${{ runner.temp }}/channel/*/*.tar.bz2*
          compression-level: 0
          if-no-files-found: error
          overwrite: true

  build-2:
    name: ${{ matrix.id }}
    needs: [check, build-1]
    if: ${{ !cancelled() && !failure() && needs.check.outputs.stage2 != '[]' }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.check.outputs.stage2) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - name: Keep the tools and the compiler cache
        uses: actions/cache@v5
        with:
          path: |
            ~/.cache/forgeline/tools
            ~/.cache/forgeline/ccache
          key: forgeline-${{ runner.arch }}-${{ matrix.slug }}--${{ github.sha }}
          restore-keys: forgeline-${{ runner.arch }}-${{ matrix.slug }}--
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          path: ${{ runner.temp }}/results
      - name: Take in the packages that it needs
        env:
          PLAN: ${{ toJSON(matrix) }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .needs[]' <<< "$PLAN")
          forgeline ci merge "$RUNNER_TEMP/results" --output-dir "$RUNNER_TEMP/channel" "${only[@]}"
      - name: Build, test and audit
        env:
          ID: ${{ matrix.id }}
        run: forgeline build --only="$ID" --output-dir "$RUNNER_TEMP/channel"
      - uses: actions/upload-artifact@v5
        with:
          name: packages-${{ matrix.slug }}
          path: |
            ${{ runner.temp }}/channel/*/*.conda*
            ${{ runner.temp }}/channel/*/*.tar.bz2*
          compression-level: 0
          if-no-files-found: error
          overwrite: true

  build-3:
    name: ${{ matrix.id }}
    needs: [check, build-1, build-2]
    if: ${{ !cancelled() && !failure() && needs.check.outputs.stage3 != '[]' }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.check.outputs.stage3) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - name: Keep the tools and the compiler cache
        uses: actions/cache@v5
        with:
          path: |
            ~/.cache/forgeline/tools
            ~/.cache/forgeline/ccache
          key: forgeline-${{ runner.arch }}-${{ matrix.slug }}--${{ github.sha }}
          restore-keys: forgeline-${{ runner.arch }}-${{ matrix.slug }}--
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          path: ${{ runner.temp }}/results
      - name: Take in the packages that it needs
        env:
          PLAN: ${{ toJSON(matrix) }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .needs[]' <<< "$PLAN")
          forgeline ci merge "$RUNNER_TEMP/results" --output-dir "$RUNNER_TEMP/channel" "${only[@]}"
      - name: Build, test and audit
        env:
          ID: ${{ matrix.id }}
        run: forgeline build --only="$ID" --output-dir "$RUNNER_TEMP/channel"
      - uses: actions/upload-artifact@v5
        with:
          name: packages-${{ matrix.slug }}
          path: |
            ${{ runner.temp }}/channel/*/*.conda*
            ${{ runner.temp }}/channel/*/*.tar.bz2*
          compression-level: 0
          if-no-files-found: error
          overwrite: true

  merge:
    needs: [check, build-1, build-2, build-3]
    # It also runs after a failed build, to say which variants are missing.
    if: ${{ !cancelled() && needs.check.result == 'success' && needs.check.outputs.ids != '[]' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          path: ${{ runner.temp }}/results
      - name: Join the jobs' packages into one channel
        env:
          PLAN: ${{ needs.check.outputs.ids }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .[]' <<< "$PLAN")
          forgeline ci merge "$RUNNER_TEMP/results" --output-dir "$RUNNER_TEMP/channel" "${only[@]}"
      - uses: actions/upload-artifact@v5
        with:
          name: channel
          path: ${{ runner.temp }}/channel
          compression-level: 0
          overwrite: true
