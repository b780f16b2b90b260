name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      # PyTorch's CPU build, a tenth of the size of its CUDA build
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: .ci/run

  ptx-diff:
    # Labels are read when the job runs, so run it again after changing them.
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: python -m pip install -e ".[cuda]"
      - name: Show where the PTX differs from the base's
        id: diff
        run: |
          status=0
          tilebench ptx-diff HEAD^1 --output ptx-diff || status=$?
          echo "status=$status" >> "$GITHUB_OUTPUT"
          test "$status" -le 1
      - uses: actions/upload-artifact@v4
        if: steps.diff.outputs.status == '1'
        with:
          name: ptx-diff
          path: ptx-diff
      - name: A pull request labelled `refactor` changes no PTX
        if: steps.diff.outputs.status == '1'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          labels=$(gh pr view "$NUMBER" --json labels --jq '.labels[].name')
          if grep -qx refactor <<< "$labels"; then exit 1; fi

  cpu-backends:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
          cache: pip
      - run: python -m pip install tox
      - run: python -m tox -e conformance -- --backend interpreter --backend simulator
