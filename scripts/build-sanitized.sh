#!/usr/bin/env bash
# Copies the tree into the given empty folder, and builds the addon there with AddressSanitizer and
# UndefinedBehaviorSanitizer, so the ordinary addon stays as it is.
set -euo pipefail
copy=$(realpath "${1:?Name an empty folder to build in.}")
cd "$(dirname "$0")/.."

git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$copy"
ln -s "$PWD/node_modules" "$copy/node_modules"
cd "$copy"
npm run --silent build -- --silent -- -Dsanitize=address,undefined >/dev/null
