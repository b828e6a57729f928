#!/usr/bin/env bash
# Copies the tree into the given empty folder, and builds the addon there with AddressSanitizer and
# UndefinedBehaviorSanitizer, so the ordinary addon stays as it is.
set -euo pipefail
bash "$(dirname "$0")/copy-tree.sh" "$@"
cd "$1"
npm run --silent build -- --silent -- -Dsanitize=address,undefined >/dev/null
