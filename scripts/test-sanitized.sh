#!/usr/bin/env bash
# The Jest suite under AddressSanitizer and UndefinedBehaviorSanitizer, less the files that take long
# and reach no C code of their own. SANITIZED_TREE may name a folder that build-sanitized.sh has
# already filled. Arguments go to Jest.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z "${SANITIZED_TREE:-}" ]]; then
  SANITIZED_TREE=$(mktemp -d)
  trap 'rm -rf "$SANITIZED_TREE"' EXIT
  bash scripts/build-sanitized.sh "$SANITIZED_TREE"
fi
cd "$SANITIZED_TREE"

# Node itself is not instrumented, so the runtime has to be loaded before it. Node also leaves
# memory to the exit, which is why leaks are checked through memoryStats() instead.
export CATNIFF_SANITIZED=1
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
  node node_modules/jest/bin/jest.js "$@" --testPathIgnorePatterns test/examples/ \
  'test/(bench|bench-ops|docs|doctor|generate|types|models/hub)\.test'
