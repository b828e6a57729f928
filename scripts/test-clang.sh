#!/usr/bin/env bash
# The numeric tests on the two addons that Clang compiles: a source build with the system's Clang, and
# this platform's prebuilt one. Both run in a copy of the tree, so the ordinary addon stays as it is.
set -euo pipefail
cd "$(dirname "$0")/.."

prebuilt=$(node -p 'require("./lib/engine/addon").prebuiltAddon()')
if [[ ! -e $prebuilt ]]; then
  echo "$prebuilt is missing. Run \"npm run build:targets\" first." >&2
  exit 1
fi
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
bash scripts/copy-tree.sh "$copy"
cd "$copy"

# The prebuilt addon shows what Clang's optimizer does, so this build spares it the time.
CC=clang CFLAGS="-Werror -O1" npm run --silent build -- --silent >/dev/null
TEST_CONFIGURATIONS=default npx jest test/{conformance,numerics}/ test/ops/{kernels,products}.test.js

cp --remove-destination "$prebuilt" build/Release/catniff.node
TEST_CONFIGURATIONS=all npx jest test/{compile,conformance,nn,numerics,ops,optim}/
