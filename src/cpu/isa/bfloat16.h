/* The micro-kernels that multiply bfloat16 and sum in float32, and the choice among them. The files
 * in this folder are compiled once; the packing that feeds them is in kernels/products/pairs.h.
 *
 * Both instruction sets take a "pair": two bfloat16 numbers in the place of one float. They
 * multiply a's pair with b's, half by half, and add both products to one sum.
 */
#ifndef CN_CPU_ISA_BFLOAT16_H
#define CN_CPU_ISA_BFLOAT16_H

#include "device/dtype.h"
#include "device/error.h"

/* Rows and depths come in multiples of the unit, and a panel is two units wide. */
enum { CN_PAIR_UNIT = 16, CN_PAIR_PANEL = 2 * CN_PAIR_UNIT };

/* c [rows, panels * CN_PAIR_PANEL] = start + a [rows, depth] * b. All are row-major, and b is a
 * run of panels, each [depth, CN_PAIR_PANEL]. */
typedef struct cn_pair_strip {
  int64_t rows; /* At most CN_PAIR_PANEL. */
  int64_t panels, depth;
  const float *a;
  int64_t a_stride;
  const float *b;
  int64_t b_stride, panel_stride;
  const float *start; /* NULL for zeros. It may be c, and its stride may be 0. */
  int64_t start_stride;
  float *c;
  int64_t c_stride;
} cn_pair_strip;

typedef struct cn_pair_kernel {
  const char *name;
  int speedup; /* Roughly, over float32 on the same core, with operands in L2. */
  /* NULL if the compiler was too old to build it. */
  void (*multiply)(const cn_pair_strip *strip);
  /* Optional. A thread calls them around a run of `multiply`. */
  void (*begin)(void);
  void (*end)(void);
} cn_pair_kernel;

extern const cn_pair_kernel cn_amx, cn_amx_model, cn_avx512_bf16, cn_avx512_bf16_model;

/* Call once, before the rest. `wanted` is a kernel's name, "none", or NULL for the fastest. */
void cn_choose_bfloat16(const char *wanted, bool has_avx512, cn_error *error);
/* NULL if float32 is to be kept. The first call tries the kernel out. */
const cn_pair_kernel *cn_bfloat16_kernel(void);
/* Whether it gets a few small products exactly right. */
bool cn_passes_self_check(const cn_pair_kernel *kernel);

static inline void cn_begin_pairs(const cn_pair_kernel *kernel) {
  if (kernel->begin) kernel->begin();
}

static inline void cn_end_pairs(const cn_pair_kernel *kernel) {
  if (kernel->end) kernel->end();
}

#endif
