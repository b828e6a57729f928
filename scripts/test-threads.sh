#!/usr/bin/env bash
# Under ThreadSanitizer: the thread pool, with and without the threads that it asks for, and then
# compiled functions that run in the background.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
read -ra cc <<<"${CC:-cc}"
cc+=(-std=c11 -D_GNU_SOURCE -Isrc -O1 -g1 -pthread -fsanitize=thread)

# Older runtimes cannot start under the address randomization of newer kernels.
launcher=(timeout 300)
if setarch -R true 2>/dev/null; then launcher+=(setarch -R); fi

"${cc[@]}" -Dpthread_create=create_if_allowed -c src/platform/posix/threads.c -o "$out/threads.o"
"${cc[@]}" test/survival/thread-pool.c src/cpu/threads.c src/platform/posix/clock.c "$out/threads.o" \
  -o "$out/driver"
TSAN_OPTIONS=halt_on_error=1 "${launcher[@]}" "$out/driver"

# Prints the compiler's arguments for each of the addon's objects. Instruction sets share their
# threading, so the baseline kernels stand for all, in a fraction of the time of a whole build.
list_objects() {
  for file in $(node scripts/build-inputs.js engine); do echo "$file -o $out/objects/${file//\//-}.o"; done
  for file in $(node scripts/build-inputs.js products && node scripts/build-inputs.js kernels); do
    for bits in 32 64; do
      echo "$file -o $out/objects/${file//\//-}$bits.o -DCN_ISA=baseline -DCN_REAL_BITS=$bits"
    done
  done
}

mkdir -p "$out/objects" "$out/build/Release"
node scripts/build-abi.js "$out/abi.h"
node_headers=$(node -p 'path.resolve(fs.realpathSync(process.execPath), "../../include/node")')
list_objects | xargs -L 1 -P "$(nproc)" \
  "${cc[@]}" -c -fPIC -fvisibility=hidden -DNAPI_VERSION=8 -I"$out" -I"$node_headers"
aliases=()
for name in cn_kernels_f32_avx{2,512} cn_kernels_f64_avx2 cn_{matmul,product_sum}_f64_avx512; do
  aliases+=("-Wl,--defsym=$name=${name%_*}_baseline")
done
"${cc[@]}" -shared -Wl,-z,nodelete "${aliases[@]}" "$out"/objects/*.o -ldl -lm \
  -o "$out/build/Release/catniff.node"
cp -r lib package.json test/survival/async-races.js "$out"

# Node itself is not instrumented, so the runtime has to be loaded before it. With V8 on one thread,
# nothing that the addon touches is handed over by atomics that the runtime cannot see.
status=0
TSAN_OPTIONS=exitcode=0 "${launcher[@]}" env LD_PRELOAD="$("${cc[@]}" -print-file-name=libtsan.so)" \
  node --expose-gc --single-threaded "$out/async-races.js" >"$out/log" 2>&1 || status=$?

# Node still seems to race with itself. A report counts if any of its stacks has the addon on top,
# not counting the runtime's own frames. A suppression would match every stack that Node is under.
has_addon_report() {
  awk '/ #0 / { on_top = 1 }
       on_top && !/libtsan/ { found += /catniff\.node/; on_top = 0 }
       END { exit !found }' "$out/log"
}
if ((status != 0)) || has_addon_report || ! grep -x "asynchronous calls: ok" "$out/log"; then
  cat "$out/log" >&2
  exit 1
fi
