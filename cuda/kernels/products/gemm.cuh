/* Batches of matrix products, in terms of strides, on top of column-major cuBLAS. */
#ifndef CN_CUDA_GEMM_CUH
#define CN_CUDA_GEMM_CUH

#include "kernels/numbers.cuh"

/* Its matrices are numbered row-major through `shape`. */
struct Batch {
  int rank;
  int64_t shape[CN_MAX_RANK];
  int64_t count;
};

/* One matrix for each position of a batch. All distances are in elements. */
struct Matrices {
  const void *data;
  int64_t offset, row_stride, column_stride;
  int64_t batch_strides[CN_MAX_RANK];

  __host__ DEVICE_INLINE int64_t offset_of(const Batch &batch, int64_t number) const {
    int64_t total = offset;
    for (int dim = batch.rank - 1; dim >= 0; dim--) {
      total += number % batch.shape[dim] * batch_strides[dim];
      number /= batch.shape[dim];
    }
    return total;
  }

  Matrices transposed() const {
    Matrices flipped = *this;
    flipped.row_stride = column_stride;
    flipped.column_stride = row_stride;
    return flipped;
  }

  Matrices starting_at(int64_t row, int64_t column) const {
    Matrices part = *this;
    part.offset += row * row_stride + column * column_stride;
    return part;
  }
};

/* All but a view's last two dimensions. */
Batch batch_of(const cn_view &view);
Matrices matrices_of(const cn_view &view);
/* Row-major matrices with no gaps. */
Matrices dense_matrices(const void *data, const Batch &batch, int64_t rows, int64_t columns);

/* c [m, n] = a [m, k] * b [k, n]. a and b pass cn_is_blas_matrix, and c is row-major. */
struct Product {
  Matrices c, a, b;
  int64_t m, n, k;
  bool accumulate;
  const void *bias; /* [n], only for gemm_with_bias. */
};

/* Of a CN_MATMUL. */
Product product_of(const cn_command &matmul);

/* The dtype is that of the command's first output, and the command says how it may be rounded. */
void gemm(const Call &call, Batch batch, Product product);
/* Adds the bias as each result is written. False, with c untouched, if no kernel can. */
bool gemm_with_bias(const Call &call, Batch batch, Product product);

#endif
