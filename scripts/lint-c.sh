#!/usr/bin/env bash
# clang-format and clang-tidy over all C and CUDA code. With --fix, only reformats.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

if [[ "${1:-}" == --fix ]]; then
  files '*.c' '*.h' '*.cu' '*.cuh' '*.cc' | xargs clang-format -i
  exit
fi
files '*.c' '*.h' '*.cu' '*.cuh' '*.cc' | xargs clang-format --dry-run --Werror

node_headers=$(node -p 'path.resolve(fs.realpathSync(process.execPath), "../../include/node")')
# The analyzer spends its whole budget of paths on any nest of loops. The default is three times this.
path_budget=(-Xclang -analyzer-config -Xclang max-nodes=75000)
generated=$(mktemp -d)
trap 'rm -rf "$generated"' EXIT
node scripts/build-abi.js "$generated/abi.h"
tidy() {
  xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- -std=c11 -D_GNU_SOURCE -Isrc -I"$generated" \
    -isystem "$node_headers" -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
    -fno-caret-diagnostics "${path_budget[@]}" "$@"
}
files '*.c' | grep -Ev '^src/(cpu/kernels|mpi|platform/windows)/' | tidy
mingw_headers=/usr/x86_64-w64-mingw32/include
if [[ -d $mingw_headers ]]; then
  files 'src/platform/windows/*.c' src/binding/imports.c |
    tidy --target=x86_64-w64-mingw32 -isystem "$mingw_headers"
else
  echo "MinGW's headers were not found, so clang-tidy skips src/platform/windows/." >&2
fi
if command -v mpicc >/dev/null; then
  mapfile -t mpi_headers < <(mpicc -show | tr ' ' '\n' | sed -n 's/^-I/-isystem/p')
  files 'src/mpi/*.c' | tidy "${mpi_headers[@]}"
else
  echo "mpicc was not found, so clang-tidy skips src/mpi/." >&2
fi
files 'src/cpu/kernels/*.c' | tidy -DCN_REAL_BITS=64 -DCN_ISA=baseline
if [[ $(uname -m) == x86_64 ]]; then
  files 'src/cpu/kernels/*.c' | tidy -DCN_REAL_BITS=32 -DCN_ISA=avx2 -mavx2 -mfma -mf16c
  # Only the code that is written for this width is new to the linter.
  files 'src/cpu/kernels/*.c' | xargs grep -lE 'VEC_BYTES|DOUBLE_TILES|pooling\.h|halves\.h|uniform\.h' |
    tidy -DCN_REAL_BITS=32 -DCN_ISA=avx512 -mfma -mf16c -mavx512f -mavx512vl -mavx512dq -mavx512bw
fi
