/* Chooses a product's arithmetic, and lays its batch out so that one call takes it all. */
#include "kernels/products/gemm.cuh"

#include <array>
#include <initializer_list>

#include "kernels/products/blas_calls.cuh"
#include "kernels/products/repack.cuh"
#include "trial.cuh"

Batch batch_of(const cn_view &view) {
  Batch batch = {view.rank - 2, {}, 1};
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
  Matrices matrices = {data, 0, columns, 1};
  for (int dim = batch.rank - 1; dim >= 0; dim--) {
    matrices.batch_strides[dim] = stride;
    stride *= batch.shape[dim];
  }
  return matrices;
}

Product product_of(const cn_command &matmul) {
  const cn_view &a = matmul.in[0], &out = matmul.out[0];
  return {matrices_of(out),        matrices_of(a),          matrices_of(matmul.in[1]),
          out.shape[out.rank - 2], out.shape[out.rank - 1], a.shape[a.rank - 1],
          matmul.accumulates,      matmul.in[2].data};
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

/* a or b, with what is asked about its batch. */
struct Factor {
  Matrices &matrices;
  int64_t rows, columns;

  bool is_evenly_spaced(const Batch &batch) const {
    for (int dim = 1; dim < batch.rank; dim++) {
      if (matrices.batch_strides[dim - 1] != matrices.batch_strides[dim] * batch.shape[dim])
        return false;
    }
    return matrices.batch_strides[batch.rank - 1] >= 0;
  }
  /* Whether one matrix starts between the lines of another. */
  bool interleaves(const Batch &batch) const {
    BlasLayout layout = layout_of(matrices, rows, columns);
    for (int dim = 0; dim < batch.rank; dim++) {
      int64_t distance = llabs(matrices.batch_strides[dim]);
      if (batch.shape[dim] > 1 && distance > 0 && distance < layout.lines * layout.leading)
        return true;
    }
    return false;
  }
  /* The batch without the dimensions that it is broadcast along. */
  Batch distinct(Batch batch) const {
    for (int dim = 0; dim < batch.rank; dim++) {
      if (matrices.batch_strides[dim] != 0) continue;
      batch.count /= batch.shape[dim];
      batch.shape[dim] = 1;
    }
    return batch;
  }
  /* `copied` is the batch, or its distinct part. */
  void replace_with_copy(const Call &call, const Batch &copied, cn_dtype from, cn_dtype to) {
    call.took("REPACKED");
    matrices = repack(call, copied, matrices, rows, columns, from, to);
    for (int dim = 0; dim < copied.rank; dim++) {
      if (copied.shape[dim] == 1) matrices.batch_strides[dim] = 0;
    }
  }
};

static std::array<Factor, 2> factors_of(Product &p) {
  return {{{p.a, p.m, p.k}, {p.b, p.k, p.n}}};
}

/* cuBLAS cannot see pointers that lie in device memory, so it assumes that they are aligned. */
static bool all_aligned(const Batch &batch, const Product &product, Arithmetic math) {
  for (const Matrices *operand : {&product.a, &product.b, &product.c}) {
    int64_t bytes = (int64_t)cn_dtype_size(operand == &product.c ? math.result : math.factors);
    if (!is_pack_aligned(address_of(*operand, batch, 0, bytes))) return false;
    for (int dim = 0; dim < batch.rank; dim++) {
      if (operand->batch_strides[dim] * bytes % PACK_BYTES != 0) return false;
    }
  }
  return true;
}

static void multiply_batch(const Call &call, Batch batch, Product product, Arithmetic math) {
  merge_batch(batch, product);
  /* On 12.x, cuBLAS is reported to read past the end of such a batch. */
  for (Factor factor : factors_of(product)) {
    if (call.device.capability == 12 && factor.interleaves(batch))
      factor.replace_with_copy(call, factor.distinct(batch), math.factors, math.factors);
  }
  if (call.failed()) return;
  merge_batch(batch, product);
  if (batch.rank > 1 && all_aligned(batch, product, math)) {
    call.took("POINTERS");
    return multiply_by_pointers(call, batch, product, math);
  }
  /* A copy costs less than a call for each run, unless it would repeat a large matrix. */
  for (Factor factor : factors_of(product)) {
    if (batch.count == 1 || factor.is_evenly_spaced(batch)) continue;
    int64_t repeats = batch.count - factor.distinct(batch).count;
    int64_t room = call.device.workspace_bytes / (int64_t)cn_dtype_size(math.factors);
    if (repeats <= room / (factor.rows * factor.columns))
      factor.replace_with_copy(call, batch, math.factors, math.factors);
  }
  merge_batch(batch, product);
  multiply_runs(call, batch, product, math);
}

/* What a trial of the tensor cores expects, and what serves if they fail it. */
template <class T>
KERNEL multiply_elements(const __grid_constant__ Batch batch, const __grid_constant__ Product p) {
  FOR_EACH_ITEM(i, batch.count * p.m * p.n) {
    int64_t column = i % p.n, row = i / p.n % p.m, matrix = i / p.n / p.m;
    const T *a = (T *)address_of(p.a, batch, matrix, sizeof(T)) + row * p.a.row_stride;
    const T *b = (T *)address_of(p.b, batch, matrix, sizeof(T)) + column * p.b.column_stride;
    T *c = (T *)address_of(p.c, batch, matrix, sizeof(T)) + row * p.c.row_stride + column;
    Real<T> sum = p.bias ? widen(static_cast<const T *>(p.bias)[column]) : 0;
    for (int64_t k = 0; k < p.k; k++)
      sum += widen(a[k * p.a.column_stride]) * widen(b[k * p.b.row_stride]);
    *c = narrow<T>(p.accumulate ? widen(*c) + sum : sum);
  }
}

static void multiply_plainly(const Call &call, const Batch &batch, const Product &p) {
  call.took("PLAIN");
  with_float_type(call.command.out[0].dtype, [&](auto element) {
    call.launch(multiply_elements<decltype(element)>, batch.count * p.m * p.n, batch, p);
  });
}

/* Whether `fast`, as a function of a batch and a product, gives what multiply_plainly does. */
template <class Fast>
static bool passes_trial(const Call &call, const char *name, cn_dtype factors, bool has_bias,
                         Fast fast) {
  auto as_runner = [](auto multiply) {
    return [multiply](const Call &test) {
      multiply(test, batch_of(test.command.out[0]), product_of(test.command));
    };
  };
  return is_trusted(call, name, factors, [&](Trial &trial) {
    /* Whole tiles and parts of tiles, with b transposed as a layer's weight is. */
    constexpr int64_t M = 72, N = 40, K = 48;
    cn_dtype dtype = call.command.out[0].dtype;
    trial.input(0, dtype, {1, M, K});
    trial.input(1, dtype, {1, K, N}, {0, 1, K});
    if (has_bias) trial.input(2, dtype, {N});
    trial.output(0, dtype, {1, M, N});
    trial.compare(as_runner(fast), as_runner(multiply_plainly), dtype == CN_FLOAT32 ? 1e-5 : 1e-2);
  });
}

/* Rounds float32 factors to bfloat16, if that is what `math` multiplies. */
static void narrow_factors(const Call &call, const Batch &batch, Product &product,
                           Arithmetic math) {
  if (math.factors == math.result) return;
  for (Factor factor : factors_of(product))
    factor.replace_with_copy(call, factor.distinct(batch), math.result, math.factors);
}

/* Tensor cores take float32 as TF32, which is half as fast as bfloat16, and slower still if lines
 * are not aligned. Copies pay where each element is used often enough. */
static bool is_worth_narrowing(Product p) {
  int64_t uses = p.m * p.n / (p.m + p.n), least_uses = 512;
  for (Factor factor : factors_of(p)) {
    if (layout_of(factor.matrices, factor.rows, factor.columns).leading % 4 != 0) least_uses = 128;
  }
  return uses >= least_uses;
}

/* How to multiply. */
struct Method : Arithmetic {
  const char *path; /* NULL unless it is on tensor cores. */
  const char *name, *name_with_bias;
};

#define NAMES(how) "cuBLAS's product" how, "cuBLASLt's product with a bias" how

static Method plain_method(cn_dtype dtype) {
  return {{dtype, dtype, dtype == CN_FLOAT64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F},
          nullptr,
          NAMES("")};
}

static Method fastest_method(const Call &call, const Product &product) {
  cn_dtype dtype = call.command.out[0].dtype;
  if (cn_is_narrow_float(dtype))
    return {{dtype, dtype, CUBLAS_COMPUTE_32F}, "TENSOR_CORES", NAMES(" on tensor cores")};
  if (dtype != CN_FLOAT32 || call.device.capability < 8) return plain_method(dtype);
  if (call.command.autocast && is_worth_narrowing(product))
    return {{CN_BFLOAT16, dtype, CUBLAS_COMPUTE_32F}, "BFLOAT16", NAMES(" of rounded factors")};
  if (call.command.autocast || call.device.allow_tf32)
    return {{dtype, dtype, CUBLAS_COMPUTE_32F_FAST_TF32}, "TF32", NAMES(" by way of TF32")};
  return plain_method(dtype);
}

static Method trusted_method(const Call &call, const Product &product) {
  Method method = fastest_method(call, product);
  auto multiply = [&](const Call &test, const Batch &batch, Product p) {
    narrow_factors(test, batch, p, method);
    multiply_batch(test, batch, p, method);
  };
  bool is_sound = !method.path || passes_trial(call, method.name, method.factors, false, multiply);
  return is_sound ? method : plain_method(method.result);
}

/* cuBLAS has no way to multiply 16-bit floats but on tensor cores. */
static bool suits_blas(const Method &method) {
  return method.path || !cn_is_narrow_float(method.result);
}

void gemm(const Call &call, Batch batch, Product product) {
  if (call.failed()) return;
  Method method = trusted_method(call, product);
  if (!suits_blas(method)) return multiply_plainly(call, batch, product);
  if (method.path) call.took(method.path);
  narrow_factors(call, batch, product, method);
  multiply_batch(call, batch, product, method);
}

bool gemm_with_bias(const Call &call, Batch batch, Product product) {
  if (call.failed() || batch.count > 1 || call.command.out[0].dtype == CN_FLOAT64) return false;
  Method method = trusted_method(call, product);
  auto attempt = [&](const Call &some, const Batch &one, Product p) {
    narrow_factors(some, one, p, method);
    return !some.failed() && multiply_with_bias(some, one, p, method);
  };
  auto insist = [&](const Call &test, const Batch &one, Product p) {
    if (!attempt(test, one, p))
      check_blas(CUBLAS_STATUS_NOT_SUPPORTED, "choosing a kernel", test.workspace->error);
  };
  if (!suits_blas(method) ||
      !passes_trial(call, method.name_with_bias, method.factors, true, insist) ||
      !attempt(call, batch, product))
    return false;
  if (method.path) call.took(method.path);
  call.took("EPILOGUE");
  return true;
}
