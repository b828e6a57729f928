/* Every file in this folder is compiled for several pairs of CN_REAL_BITS and CN_ISA. */
#ifndef CN_CPU_VARIANT_H
#define CN_CPU_VARIANT_H

#include "cpu/kernel.h"
#include "cpu/threads.h"

#define CN_PASTE_NAME(name, bits, isa) cn_##name##_f##bits##_##isa
#define CN_EXPAND_NAME(name, bits, isa) CN_PASTE_NAME(name, bits, isa)
/* This variant's name for something that other files use. */
#define VARIANT(name) CN_EXPAND_NAME(name, CN_REAL_BITS, CN_ISA)

#if CN_REAL_BITS == 32
typedef float real;
typedef int32_t real_sized_int;
#define REAL_DTYPE CN_FLOAT32
#define LIBM(name) name##f
#else
typedef double real;
typedef int64_t real_sized_int;
#define REAL_DTYPE CN_FLOAT64
#define LIBM(name) name
#endif

/* INDEPENDENT says that a loop's iterations are, even if its output is one of its inputs.
 * UNROLL_FULLY is for a loop whose count, at most `most`, is a constant once it is inlined. */
#define PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
/* Both are hints, which some loops and some levels of optimization cannot take. */
#pragma clang diagnostic ignored "-Wpass-failed"
#ifdef __aarch64__
#define INDEPENDENT PRAGMA(clang loop vectorize(assume_safety))
#else
/* Four wide vectors at a time would leave most of a short row to the scalar tail. */
#define INDEPENDENT PRAGMA(clang loop vectorize(assume_safety) interleave_count(1) unroll(disable))
#endif
/* Given a count, Clang 14 unrolls before it inlines, and leaves a tile's sums in memory. */
#define UNROLL_FULLY(most) PRAGMA(clang loop unroll(full))
#else
#define INDEPENDENT PRAGMA(GCC ivdep)
#define UNROLL_FULLY(most) PRAGMA(GCC unroll most)
#endif

#define KERNEL_ANY(kernel) VARIANT(kernel)
#define KERNEL_REALS(kernel) VARIANT(kernel)
#define KERNEL_CPU_REALS KERNEL_REALS
/* These gain nothing from SIMD, so they exist once. */
#define KERNEL_BYTES(kernel) cn_cpu_##kernel
#define KERNEL_FLOAT64(kernel) cn_cpu_##kernel
#define COMMAND(KIND, kernel, dtypes, ...) cn_kernel KERNEL_##dtypes(kernel);
#include "device/commands.def"

bool VARIANT(prefers_channels_last)(const cn_command *command);

static inline real *borrow_reals(cn_workspace *workspace, int64_t count) {
  return workspace->borrow(workspace, (size_t)count * sizeof(real));
}

/* For packed weights, which the workspace may have kept. `form` is any address that tells one way
 * of packing them from the others. */
static inline real *borrow_packed(cn_workspace *workspace, const void *form, int64_t count,
                                  bool *is_packed) {
  *is_packed = false;
  if (!workspace->keep) return borrow_reals(workspace, count);
  return workspace->keep(workspace, form, (size_t)count * sizeof(real), is_packed);
}

#endif
