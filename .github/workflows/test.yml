name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # In Debian, since Ubuntu has no package of Firefox ESR or Chromium. The sandbox needs the container's privileges.
  linux:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --privileged --init --shm-size 1g
    timeout-minutes: 90
    steps:
      - name: Install what a checkout and scripts/setup need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends build-essential ca-certificates git procps python3
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Let the sandbox make user namespaces
        run: sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The rest of the suite needs bubblewrap, so these run what `make test-windows` runs under Wine.
  desktop:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install what the macOS sandbox needs
        if: runner.os == 'macOS'
        run: brew install ripgrep
      - name: Install Holdgate
        run: |
          python -m pip install --constraint constraints.txt uv
          python -m uv venv
          python -m uv pip install --python .venv --constraint constraints.txt --group test ".[notify,postgres,slack,traces]"
          echo "$GITHUB_WORKSPACE/.venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}" >> "$GITHUB_PATH"
      - run: python -X utf8 -m pytest -m "not real" tests/portable tests/unit
      - name: Run the macOS sandbox's self-test
        if: runner.os == 'macOS' && !cancelled()
        run: holdgate doctor
