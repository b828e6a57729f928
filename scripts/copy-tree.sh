#!/usr/bin/env bash
# Copies the working tree, less what git ignores, into the given empty folder, to build another addon in.
set -euo pipefail
copy=$(realpath "${1:?Name an empty folder to build in.}")
cd "$(dirname "$0")/.."

git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$copy"
ln -s "$PWD/node_modules" "$copy/node_modules"
