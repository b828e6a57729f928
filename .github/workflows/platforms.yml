# Cross-builds one tarball, and checks each of its addons on the hardware and system that it is for.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  pack:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install Zig
        run: |
          python3 -m pip install --target "$RUNNER_TEMP/zig" ziglang==0.15.2
          echo "ZIG=$RUNNER_TEMP/zig/ziglang/zig" >>"$GITHUB_ENV"
      - run: npm ci --ignore-scripts
      - run: npm run build:targets
        env:
          CFLAGS: -Werror
      - name: Pack, and save a checkpoint for the other platforms to continue from
        run: |
          mkdir "$RUNNER_TEMP/packed"
          npm pack --pack-destination "$RUNNER_TEMP/packed"
          node test/platforms/check/index.js --only checkpoints --checkpoints "$RUNNER_TEMP/packed"
      - uses: actions/upload-artifact@v7
        with:
          name: packed
          path: ${{ runner.temp }}/packed
          if-no-files-found: error

  check:
    name: ${{ matrix.platform }}, ${{ matrix.runtime }}
    needs: pack
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, runtime: node }
          - { platform: linux-x64, runner: ubuntu-24.04, runtime: bun }
          - { platform: linux-x64, runner: ubuntu-24.04, runtime: deno }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, runtime: node }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, runtime: alpine }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, runtime: alpine }
          - { platform: darwin-x64, runner: macos-15-intel, runtime: node }
          - { platform: darwin-arm64, runner: macos-15, runtime: node }
          - { platform: darwin-arm64, runner: macos-15, runtime: bun }
          - { platform: darwin-arm64, runner: macos-15, runtime: deno }
          - { platform: win32-x64, runner: windows-2025, runtime: node }
          - { platform: win32-x64, runner: windows-2025, runtime: bun }
          - { platform: win32-x64, runner: windows-2025, runtime: deno }
    env:
      PLATFORM: ${{ matrix.platform }}
      RUNTIME: ${{ matrix.runtime }}
    steps:
      - uses: actions/checkout@v6
        with:
          path: checkout
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: packed
          path: project/packed
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - if: matrix.runtime == 'bun'
        uses: oven-sh/setup-bun@v2
        with:
          bun-version: 1.5.0
      - if: matrix.runtime == 'deno'
        uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - name: Install the tarball
        working-directory: project
        run: |
          echo '{ "private": true }' >package.json
          npm install --ignore-scripts ./packed/*.tgz
      - name: Check it
        working-directory: project
        run: |
          # Actions do not run inside an Alpine container on arm64, so only these commands do.
          case $RUNTIME in
            alpine) run=(docker run --rm -v "$GITHUB_WORKSPACE:/w" -w /w/project node:24-alpine node) ;;
            deno) run=(deno run -A) ;;
            *) run=("$RUNTIME") ;;
          esac
          "${run[@]}" node_modules/catniff-native/scripts/cli.js doctor
          "${run[@]}" ../checkout/test/platforms/check/index.js --platform "$PLATFORM" --checkpoints packed

  source:
    name: Source build, ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install Zig
        if: runner.os == 'Windows'
        run: |
          python -m pip install --target "$RUNNER_TEMP/zig" ziglang==0.15.2
          echo "ZIG=$RUNNER_TEMP/zig/ziglang/zig.exe" >>"$GITHUB_ENV"
      - run: npm ci
      - run: node test/platforms/check/index.js
