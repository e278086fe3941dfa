# Written by `forgeline ci workflow`. The jobs follow the recipes: a new variant needs no change here.
name: Packages

"on":
  push:
    branches: [main]
    tags: ["v[0-9]*", "[0-9]*"]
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
  # The address of the released channel, if it is a folder or on S3. Its packages are then not built again.
  REUSE_CHANNEL: ${{ vars.REUSE_CHANNEL }}

jobs:
  check:
    runs-on: ubuntu-latest
    outputs:
      ids: ${{ steps.plan.outputs.ids }}
      cache_size: ${{ steps.plan.outputs.cache_size }}
      stage1: ${{ steps.plan.outputs.stage1 }}
      stage2: ${{ steps.plan.outputs.stage2 }}
      stage3: ${{ steps.plan.outputs.stage3 }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - run: forgeline check
      - name: Plan the jobs; for a pull request with nothing to reuse, only those that it touches
        id: plan
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          [[ -z $REUSE_CHANNEL ]] || BASE=
          jobs=$(forgeline ci matrix --stages 3 ${BASE:+--changed-since "$BASE"})
          output() { echo "$1=$(jq -c ".include | map($2)" <<< "$jobs")" >> "$GITHUB_OUTPUT"; }
          output ids '.ids[]'
          # The jobs share a repository's 10 GB of caches.
          echo "cache_size=$(jq '8000 / ([.include | length, 2] | max) | floor' <<< "$jobs")M" >> "$GITHUB_OUTPUT"
          output stage1 'select(.stage == 1)'
          output stage2 'select(.stage == 2)'
          output stage3 'select(.stage == 3)'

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
      - name: Make room on GitHub's own runners, which promise only 14 GB
        if: ${{ matrix.cuda != '' }}
        run: |
          if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
            sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
          fi
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - name: Keep the tools
        if: ${{ github.ref_type != 'tag' }}  # a release uses no cache
        uses: actions/cache@v6
        with:
          path: ~/.cache/forgeline/tools
          key: forgeline-tools-${{ runner.arch }}-${{ hashFiles('.github/workflows/forgeline.yml') }}
      - name: Keep the compiler cache
        if: ${{ github.ref_type != 'tag' }}
        uses: actions/cache@v6
        with:
          path: ~/.cache/forgeline/ccache
          key: forgeline-${{ runner.arch }}-${{ matrix.slug }}--${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: forgeline-${{ runner.arch }}-${{ matrix.slug }}--
      - name: Build, test and audit
        env:
          JOB: ${{ toJSON(matrix) }}
          CCACHE_MAXSIZE: ${{ needs.check.outputs.cache_size }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .ids[]' <<< "$JOB")
          forgeline build "${only[@]}" --output-dir "$RUNNER_TEMP/channel" \
            ${REUSE_CHANNEL:+"--reuse=$REUSE_CHANNEL"}
      - uses: actions/upload-artifact@v7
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
      - name: Make room on GitHub's own runners, which promise only 14 GB
        if: ${{ matrix.cuda != '' }}
        run: |
          if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
            sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
          fi
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - name: Keep the tools
        if: ${{ github.ref_type != 'tag' }}  # a release uses no cache
        uses: actions/cache@v6
        with:
          path: ~/.cache/forgeline/tools
          key: forgeline-tools-${{ runner.arch }}-${{ hashFiles('.github/workflows/forgeline.yml') }}
      - name: Keep the compiler cache
        if: ${{ github.ref_type != 'tag' }}
        uses: actions/cache@v6
        with:
          path: ~/.cache/forgeline/ccache
          key: forgeline-${{ runner.arch }}-${{ matrix.slug }}--${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: forgeline-${{ runner.arch }}-${{ matrix.slug }}--
      - uses: actions/download-artifact@v8
        if: ${{ matrix.artifacts != '' }}
        with:
          pattern: ${{ matrix.artifacts }}
          path: ${{ runner.temp }}/results
      - name: Take in the packages that it needs
        if: ${{ matrix.artifacts != '' }}
        env:
          JOB: ${{ toJSON(matrix) }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .needs[]' <<< "$JOB")
          forgeline ci merge "$RUNNER_TEMP/results" --output-dir "$RUNNER_TEMP/channel" "${only[@]}"
      - name: Build, test and audit
        env:
          JOB: ${{ toJSON(matrix) }}
          CCACHE_MAXSIZE: ${{ needs.check.outputs.cache_size }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .ids[]' <<< "$JOB")
          forgeline build "${only[@]}" --output-dir "$RUNNER_TEMP/channel" \
            ${REUSE_CHANNEL:+"--reuse=$REUSE_CHANNEL"}
      - uses: actions/upload-artifact@v7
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
      - name: Make room on GitHub's own runners, which promise only 14 GB
        if: ${{ matrix.cuda != '' }}
        run: |
          if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
            sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
          fi
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - name: Keep the tools
        if: ${{ github.ref_type != 'tag' }}  # a release uses no cache
        uses: actions/cache@v6
        with:
          path: ~/.cache/forgeline/tools
          key: forgeline-tools-${{ runner.arch }}-${{ hashFiles('.github/workflows/forgeline.yml') }}
      - name: Keep the compiler cache
        if: ${{ github.ref_type != 'tag' }}
        uses: actions/cache@v6
        with:
          path: ~/.cache/forgeline/ccache
          key: forgeline-${{ runner.arch }}-${{ matrix.slug }}--${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: forgeline-${{ runner.arch }}-${{ matrix.slug }}--
      - uses: actions/download-artifact@v8
        if: ${{ matrix.artifacts != '' }}
        with:
          pattern: ${{ matrix.artifacts }}
          path: ${{ runner.temp }}/results
      - name: Take in the packages that it needs
        if: ${{ matrix.artifacts != '' }}
        env:
          JOB: ${{ toJSON(matrix) }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .needs[]' <<< "$JOB")
          forgeline ci merge "$RUNNER_TEMP/results" --output-dir "$RUNNER_TEMP/channel" "${only[@]}"
      - name: Build, test and audit
        env:
          JOB: ${{ toJSON(matrix) }}
          CCACHE_MAXSIZE: ${{ needs.check.outputs.cache_size }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .ids[]' <<< "$JOB")
          forgeline build "${only[@]}" --output-dir "$RUNNER_TEMP/channel" \
            ${REUSE_CHANNEL:+"--reuse=$REUSE_CHANNEL"}
      - uses: actions/upload-artifact@v7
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
      - name: Make room on GitHub's own runners, which promise only 14 GB
        run: |
          if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
            sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
          fi
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - uses: actions/download-artifact@v8
        with:
          pattern: packages-*
          path: ${{ runner.temp }}/results
      - name: Join the jobs' packages into one channel
        env:
          JOB: ${{ needs.check.outputs.ids }}
        run: |
          mapfile -t only < <(jq -r '"--only=" + .[]' <<< "$JOB")
          forgeline ci merge "$RUNNER_TEMP/results" --output-dir "$RUNNER_TEMP/channel" "${only[@]}"
      - uses: actions/upload-artifact@v7
        with:
          name: channel
          path: ${{ runner.temp }}/channel
          compression-level: 0
          overwrite: true

  release:
    needs: [merge]
    # To release version tags, set the repository's variable PUBLISH_TO to a target, and add its secret.
    if: ${{ !cancelled() && needs.merge.result == 'success' && github.ref_type == 'tag' && vars.PUBLISH_TO != '' }}
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
    steps:
      - name: Make room on GitHub's own runners, which promise only 14 GB
        run: |
          if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
            sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
          fi
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install forgeline
        run: python -m pip install "$FORGELINE_REQUIREMENT"
      - uses: actions/download-artifact@v8
        with:
          name: channel
          path: ${{ runner.temp }}/channel
      - name: Check the tag and what each machine gets, and publish
        env:
          PUBLISH_TO: ${{ vars.PUBLISH_TO }}
          CHANNEL_URL: ${{ vars.CHANNEL_URL }}
          S3_ENDPOINT_URL: ${{ vars.S3_ENDPOINT_URL }}
          S3_REGION: ${{ vars.S3_REGION }}
          S3_ACCESS_KEY_ID: ${{ secrets.S3_ACCESS_KEY_ID }}
          S3_SECRET_ACCESS_KEY: ${{ secrets.S3_SECRET_ACCESS_KEY }}
          QUETZ_API_KEY: ${{ secrets.QUETZ_API_KEY }}
          ARTIFACTORY_TOKEN: ${{ secrets.ARTIFACTORY_TOKEN }}
          PREFIX_API_KEY: ${{ secrets.PREFIX_API_KEY }}
          ANACONDA_API_KEY: ${{ secrets.ANACONDA_API_KEY }}
          CLOUDSMITH_API_KEY: ${{ secrets.CLOUDSMITH_API_KEY }}
        run: |
          forgeline publish "$RUNNER_TEMP/channel" --to="$PUBLISH_TO" --tag="$GITHUB_REF_NAME" \
            ${CHANNEL_URL:+"--channel-url=$CHANNEL_URL"} ${REUSE_CHANNEL:+--records}
