#include "cpu/isa/bfloat16.h"

#define NAME "amx"

/* GCC has the first header from version 11, and Clang the second. */
#if defined(__x86_64__) && (__has_include(<amxbf16intrin.h>) || __has_include(<amxintrin.h>))
#include <immintrin.h>

#define TARGET __attribute__((target("amx-tile,amx-bf16")))

#define tile_configure _tile_loadconfig
#define tile_release _tile_release
#define tile_zero _tile_zero
#define tile_load _tile_loadd
#define tile_stream _tile_stream_loadd
#define tile_store _tile_stored
#define tile_dot _tile_dpbf16ps

#include "cpu/isa/amx_kernel.h"

const cn_pair_kernel cn_amx = {NAME, SPEEDUP, multiply, begin, end};
#else
const cn_pair_kernel cn_amx = {NAME};
#endif
