/* The built-in matrix product, on one thread. Matmul, attention and convolution all use it. */
#ifndef CN_CPU_GEMM_H
#define CN_CPU_GEMM_H

#include "cpu/isa/bfloat16.h"
#include "cpu/kernels/simd/vec.h"

/* The block of the result that is held in registers. */
#define TILE_ROWS 6
#define TILE_COLUMNS (2 * LANES)
/* AVX-512 and NEON have the registers for two tiles side by side, which share their loads of a. */
enum { HAS_DOUBLE_TILES = VEC_REGISTERS == 32, DOUBLE_VECTORS = 4 };

#define UNROLLED UNROLL_FULLY(6)

/* Hides where a pointer came from. The compiler would otherwise keep every address that derives
 * from it in a variable of its own, and run out of registers. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

/* One of the strides is 1. */
typedef struct matrix {
  const real *data;
  int64_t row_stride, column_stride;
} matrix;

CN_SHARED matrix row_major(const real *data, int64_t stride) {
  return (matrix){data, stride, 1};
}
CN_SHARED matrix transposed(matrix m) {
  return (matrix){m.data, m.column_stride, m.row_stride};
}

CN_SHARED matrix starting_at(matrix m, int64_t row, int64_t column) {
  m.data += row * m.row_stride + column * m.column_stride;
  return m;
}

/* A matrix as it lies: of reals, or in the float32 variants of 16-bit floats. */
typedef struct stored_matrix {
  const void *data;
  int64_t row_stride, column_stride;
  cn_dtype dtype;
} stored_matrix;

CN_SHARED stored_matrix as_stored(matrix m) {
  return (stored_matrix){m.data, m.row_stride, m.column_stride, REAL_DTYPE};
}

CN_SHARED stored_matrix stored_at(stored_matrix m, int64_t row, int64_t column) {
  int64_t size = m.dtype == REAL_DTYPE ? sizeof(real) : sizeof(uint16_t);
  m.data = (const char *)m.data + (row * m.row_stride + column * m.column_stride) * size;
  return m;
}

/* Matrix number `index` of a batch. A dimension of size 1 gets the stride that suits BLAS. */
static inline stored_matrix stored_matrix_of(const cn_view *view, int64_t index) {
  int64_t rows = view->shape[view->rank - 2], columns = view->shape[view->rank - 1];
  int64_t row_stride = view->strides[view->rank - 2], column_stride = view->strides[view->rank - 1];
  const void *data =
      (const char *)view->data + cn_batch_offset(view, index) * (int64_t)cn_dtype_size(view->dtype);
  if (cn_is_row_major(rows, columns, row_stride, column_stride))
    return (stored_matrix){data, rows == 1 ? columns : row_stride, 1, view->dtype};
  return (stored_matrix){data, 1, column_stride, view->dtype};
}

static inline matrix matrix_of(const cn_view *view, int64_t index) {
  stored_matrix m = stored_matrix_of(view, index);
  return (matrix){m.data, m.row_stride, m.column_stride};
}

/* Which b a thread's scratch memory holds, packed. It starts as zeros. */
typedef struct packed_b {
  const void *source;
  int64_t columns, depth;
} packed_b;

/* c [m, n] = a [m, k] * b [k, n], plus the bias if any, plus c if accumulating. k > 0. */
typedef struct gemm_problem {
  int64_t m, n, k;
  matrix a, b;
  real *c;
  int64_t c_stride;
  const real *bias;
  bool accumulate;
  /* The operands are small and in cache, so they are read where they lie whenever possible. */
  bool in_cache;
  /* If given, a b that passes gemm_can_keep_b is packed once for a run of problems. */
  packed_b *kept;
  int64_t bias_stride; /* 0 if all rows share one bias. */
  /* If given, `gemm` and `gemm_packed` round a and b to bfloat16; see rounding_for. */
  const cn_pair_kernel *rounding;
  /* If it has data, `gemm` reads it in place of b. */
  stored_matrix narrow_b;
} gemm_problem;

CN_SHARED stored_matrix stored_b(const gemm_problem *p) {
  return p->narrow_b.data ? p->narrow_b : as_stored(p->b);
}

/* The kernel that a command's products may use, or NULL. */
static inline const cn_pair_kernel *autocast_kernel(const cn_command *command) {
  return CN_REAL_BITS == 32 && command->autocast ? cn_bfloat16_kernel() : NULL;
}

/* The same, if it would be faster for a product of these sizes, despite their padding. They must be
 * the whole product's, so that no split among threads or into a plan's slices changes the answer.
 */
static inline const cn_pair_kernel *rounding_for(const cn_pair_kernel *kernel, int64_t m, int64_t n,
                                                 int64_t k) {
  /* Packing an element takes as long as this many multiplications. A slice has enough rows. */
  enum { PACKING_COST = 8, ENOUGH_ROWS = 128 };
  if (!kernel || m < CN_PAIR_UNIT || cn_min(n, k) <= CN_PAIR_UNIT) return NULL;
  int64_t rows = cn_min(m, ENOUGH_ROWS);
  double padded_rows = (double)cn_round_up(rows, CN_PAIR_UNIT);
  double padded_columns = (double)cn_round_up(n, CN_PAIR_PANEL);
  double cost =
      (double)cn_round_up(k, CN_PAIR_PANEL) * (padded_rows * padded_columns / kernel->speedup +
                                               PACKING_COST * (padded_rows + padded_columns));
  return cost < 0.9 * (double)rows * (double)n * (double)k ? kernel : NULL;
}

/* Half of the L2 cache of a typical processor with these vectors. */
enum { B_BLOCK_REALS = (VEC_BYTES == 64 ? 512 << 10 : 256 << 10) / sizeof(real) };

/* The size of equal blocks, each at most `most`, that cover `total`. */
static inline int64_t even_block(int64_t total, int64_t most, int64_t multiple) {
  return total <= most ? total : cn_round_up(cn_even_share(total, most), multiple);
}

/* A sum is taken in blocks of this many terms, which are then added up. The bias comes last. */
enum { GEMM_DEPTH = 256 };
static inline int64_t gemm_block_depth(int64_t k) {
  return even_block(k, GEMM_DEPTH, LANES);
}

#define gemm VARIANT(gemm)
#define gemm_few_rows VARIANT(gemm_few_rows)
#define few_rows_scratch_reals VARIANT(few_rows_scratch_reals)
#define gemm_pack_b VARIANT(gemm_pack_b)
#define gemm_packed VARIANT(gemm_packed)
#define gemm_in_place VARIANT(gemm_in_place)
#define gemm_scratch_reals VARIANT(gemm_scratch_reals)
#define gemm_can_keep_b VARIANT(gemm_can_keep_b)

/* An element's value does not depend on m or n, so any split among threads gives the same bits. */
void gemm(const gemm_problem *problem, real *scratch);
/* Packs all of b for gemm_packed. */
void gemm_pack_b(const gemm_problem *problem, real *b_panels);
static inline int64_t packed_b_reals(int64_t n, int64_t k, const cn_pair_kernel *rounding) {
  return rounding ? cn_round_up(k, CN_PAIR_PANEL) / 2 * cn_round_up(n, CN_PAIR_PANEL)
                  : k * cn_round_up(n, TILE_COLUMNS);
}
/* For at most A_BLOCK_ROWS rows, and operands as pack.h leaves them. Without `a_panels`, it
 * reads the problem's a where that lies, as it must if it rounds. */
void gemm_packed(const gemm_problem *problem, const real *a_panels, const real *b_panels);
/* For operands that are in cache. b is row-major, and at least a vector wide. */
void gemm_in_place(const gemm_problem *problem);
bool gemm_can_keep_b(int64_t n, int64_t k);
/* Enough for any problem with at most this n and k. */
int64_t gemm_scratch_reals(int64_t n, int64_t k);

/* For a row-major a of few rows and a column-major b, without accumulation. */
void gemm_few_rows(const gemm_problem *problem, real *scratch);
int64_t few_rows_scratch_reals(int64_t m, int64_t k);

#endif
