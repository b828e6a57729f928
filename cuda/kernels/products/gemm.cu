#include "kernels/products/gemm.cuh"

#include <initializer_list>

#include "blas.cuh"

/* Some cuBLAS releases fail on batches above 65535, the limit of a grid's third dimension. */
constexpr int64_t MAX_BATCH = 1 << 15;

Batch batch_of(const cn_view &view) {
  Batch batch = {view.rank - 2, {}, 0, 1};
  for (int dim = 0; dim < batch.rank; dim++) {
    batch.shape[dim] = view.shape[dim];
    batch.count *= view.shape[dim];
  }
  return batch;
}

Matrices matrices_of(const cn_view &view) {
  Matrices matrices = {view.data, 0, view.strides[view.rank - 2], view.strides[view.rank - 1]};
  for (int dim = 0; dim < view.rank - 2; dim++) matrices.batch_strides[dim] = view.strides[dim];
  return matrices;
}

Matrices dense_matrices(const void *data, const Batch &batch, int64_t rows, int64_t columns) {
  int64_t stride = rows * columns;
  Matrices matrices = {data, -batch.first * stride, columns, 1};
  for (int dim = batch.rank - 1; dim >= 0; dim--) {
    matrices.batch_strides[dim] = stride;
    stride *= batch.shape[dim];
  }
  return matrices;
}

/* Leaves as few batch dimensions as the strides allow, but at least one. */
static void merge_batch(Batch &batch, Product &product) {
  Matrices *const operands[] = {&product.a, &product.b, &product.c};
  int rank = 0;
  for (int dim = 0; dim < batch.rank; dim++) {
    int64_t size = batch.shape[dim];
    if (size == 1) continue;
    bool continues = rank > 0;
    for (Matrices *operand : operands) {
      continues =
          continues && operand->batch_strides[rank - 1] == operand->batch_strides[dim] * size;
    }
    if (!continues) batch.shape[rank++] = 1;
    batch.shape[rank - 1] *= size;
    for (Matrices *operand : operands)
      operand->batch_strides[rank - 1] = operand->batch_strides[dim];
  }
  if (rank == 0) batch.shape[rank++] = 1;
  batch.rank = rank;
}

/* cuBLAS reads a row-major matrix as its transpose, so it is asked for c' = b' * a'. */
struct Layout {
  cublasOperation_t operation;
  int64_t leading;
};

/* The stride of a dimension of size 1 can be anything, but cuBLAS checks it all the same. */
static Layout layout_of(const Matrices &matrices, int64_t rows, int64_t columns) {
  if (cn_is_row_major(rows, columns, matrices.row_stride, matrices.column_stride))
    return {CUBLAS_OP_N, rows == 1 ? columns : matrices.row_stride};
  return {CUBLAS_OP_T, columns == 1 ? rows : matrices.column_stride};
}

/* What all the cuBLAS calls for one product share. */
struct Arguments {
  Layout a, b, c;
  int64_t element_bytes;
  cudaDataType type;
  cublasComputeType_t compute;
  const void *alpha, *beta; /* Of the compute type. */
};

static Arguments arguments_for(const Call &call, const Product &product) {
  static const float floats[] = {0, 1};
  static const double doubles[] = {0, 1};
  cn_dtype dtype = call.command.out[0].dtype;
  Arguments arguments = {layout_of(product.a, product.m, product.k),
                         layout_of(product.b, product.k, product.n),
                         layout_of(product.c, product.m, product.n),
                         (int64_t)cn_dtype_size(dtype),
                         dtype == CN_FLOAT16    ? CUDA_R_16F
                         : dtype == CN_BFLOAT16 ? CUDA_R_16BF
                                                : CUDA_R_32F,
                         CUBLAS_COMPUTE_32F,
                         &floats[1],
                         &floats[product.accumulate]};
  if (dtype == CN_FLOAT32 && call.device.allow_tf32)
    arguments.compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  if (dtype == CN_FLOAT64) {
    arguments.type = CUDA_R_64F;
    arguments.compute = CUBLAS_COMPUTE_64F;
    arguments.alpha = &doubles[1];
    arguments.beta = &doubles[product.accumulate];
  }
  return arguments;
}

CN_SHARED void *address_of(const Matrices &matrices, const Batch &batch, int64_t number,
                           int64_t element_bytes) {
  return (char *)matrices.data + matrices.offset_of(batch, number) * element_bytes;
}

/* One call for each run of matrices that are evenly spaced. */
static void multiply_runs(const Call &call, const Batch &batch, const Product &p,
                          const Arguments &with) {
  int last = batch.rank - 1;
  int64_t a_stride = p.a.batch_strides[last], b_stride = p.b.batch_strides[last],
          c_stride = p.c.batch_strides[last];
  /* cuBLAS does not document negative strides. */
  int64_t longest_run = a_stride < 0 || b_stride < 0 || c_stride < 0 ? 1 : MAX_BATCH;
  int64_t end = batch.first + batch.count;
  for (int64_t first = batch.first, count; first < end && !call.failed(); first += count) {
    count = cn_min(cn_min(end - first, longest_run), batch.shape[last] - first % batch.shape[last]);
    void *a = address_of(p.a, batch, first, with.element_bytes);
    void *b = address_of(p.b, batch, first, with.element_bytes);
    void *c = address_of(p.c, batch, first, with.element_bytes);
    cublasStatus_t status;
    if (count == 1) {
      status =
          blas().gemm(call.device.blas, with.b.operation, with.a.operation, p.n, p.m, p.k,
                      with.alpha, b, with.type, with.b.leading, a, with.type, with.a.leading,
                      with.beta, c, with.type, with.c.leading, with.compute, CUBLAS_GEMM_DEFAULT);
    } else {
      status = blas().gemm_strided(
          call.device.blas, with.b.operation, with.a.operation, p.n, p.m, p.k, with.alpha, b,
          with.type, with.b.leading, b_stride, a, with.type, with.a.leading, a_stride, with.beta, c,
          with.type, with.c.leading, c_stride, count, with.compute, CUBLAS_GEMM_DEFAULT);
    }
    check_blas(status, "multiplying matrices", call.workspace->error);
  }
}

/* `pointers` is [3, batch.count], for a, b and c. */
KERNEL list_matrices(const __grid_constant__ Batch batch, const __grid_constant__ Product product,
                     int64_t element_bytes, void **pointers) {
  FOR_EACH_ITEM(i, batch.count) {
    pointers[i] = address_of(product.a, batch, batch.first + i, element_bytes);
    pointers[batch.count + i] = address_of(product.b, batch, batch.first + i, element_bytes);
    pointers[2 * batch.count + i] = address_of(product.c, batch, batch.first + i, element_bytes);
  }
}

static void multiply_by_pointers(const Call &call, const Batch &batch, const Product &p,
                                 const Arguments &with) {
  void **pointers = call.borrow<void *>(3 * batch.count);
  call.launch(list_matrices, batch.count, batch, p, with.element_bytes, pointers);
  for (int64_t first = 0; first < batch.count && !call.failed(); first += MAX_BATCH) {
    void **a = pointers + first, **b = a + batch.count, **c = b + batch.count;
    cublasStatus_t status = blas().gemm_by_pointers(
        call.device.blas, with.b.operation, with.a.operation, p.n, p.m, p.k, with.alpha, b,
        with.type, with.b.leading, a, with.type, with.a.leading, with.beta, c, with.type,
        with.c.leading, cn_min(MAX_BATCH, batch.count - first), with.compute, CUBLAS_GEMM_DEFAULT);
    check_blas(status, "multiplying matrices", call.workspace->error);
  }
}

/* cuBLAS cannot see pointers that lie in device memory, so it assumes that they are aligned. */
static bool all_aligned(const Batch &batch, const Product &product, int64_t element_bytes) {
  for (const Matrices *operand : {&product.a, &product.b, &product.c}) {
    if (!is_pack_aligned(address_of(*operand, batch, batch.first, element_bytes))) return false;
    for (int dim = 0; dim < batch.rank; dim++) {
      if (operand->batch_strides[dim] * element_bytes % PACK_BYTES != 0) return false;
    }
  }
  return true;
}

void gemm(const Call &call, Batch batch, Product product) {
  if (call.failed()) return;
  merge_batch(batch, product);
  Arguments arguments = arguments_for(call, product);
  if (batch.rank > 1 && all_aligned(batch, product, arguments.element_bytes)) {
    multiply_by_pointers(call, batch, product, arguments);
  } else {
    multiply_runs(call, batch, product, arguments);
  }
}
