/* Copies a product's operands into panels, in the order that the tiles read them. A panel has
 * `panel_depth` lines, of which one call fills `depth`. */
#ifndef CN_CPU_PACK_H
#define CN_CPU_PACK_H

#include "cpu/kernels/products/gemm.h"

/* The rows of a column-major a that are packed at a time. */
enum { A_BLOCK_ROWS = 8 * TILE_ROWS };

/* Fewer than four rows cannot keep the FMA units busy, so a short remainder is shared out. */
CN_SHARED int64_t next_rows(int64_t remaining) {
  if (remaining <= TILE_ROWS) return remaining;
  return remaining < TILE_ROWS + 4 ? (remaining + 1) / 2 : TILE_ROWS;
}

#define pack_a VARIANT(pack_a)
#define pack_b VARIANT(pack_b)
#define pack_stored_panels VARIANT(pack_stored_panels)
#define widen_lines VARIANT(widen_lines)

/* A column-major a, into lines of TILE_ROWS. Each panel holds the rows that next_rows gives. */
void pack_a(real *restrict panels, int64_t panel_depth, matrix a, int64_t rows, int64_t depth);
/* Into lines of TILE_COLUMNS. The last panel is padded with zeros. */
void pack_b(real *panels, int64_t panel_depth, matrix b, int64_t depth, int64_t columns);

static inline void pack_panels(real *panels, matrix b, int64_t depth, int64_t columns) {
  pack_b(panels, depth, b, depth, columns);
}
void pack_stored_panels(real *panels, stored_matrix b, int64_t depth, int64_t columns);

/* Copies `lines` runs of `length` elements, which lie `stride` apart, as reals. */
void widen_lines(real *to, int64_t to_stride, const void *from, int64_t stride, cn_dtype dtype,
                 int64_t lines, int64_t length);

#endif
