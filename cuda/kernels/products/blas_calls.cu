#include "kernels/products/blas_calls.cuh"

#include <initializer_list>
#include <memory>

/* Some cuBLAS releases fail on batches above 65535, the limit of a grid's third dimension. */
constexpr int64_t MAX_BATCH = 1 << 15;

/* What all the calls for one product share. */
struct Arguments {
  BlasLayout a, b, c;
  cudaDataType in, out;
  int64_t in_bytes, out_bytes;
  const void *alpha, *beta; /* Of the compute type. */
};

static Arguments arguments_for(const Product &p, Arithmetic math) {
  static const float floats[] = {0, 1};
  static const double doubles[] = {0, 1};
  auto scalar = [&](bool is_one) -> const void * {
    if (math.result == CN_FLOAT64) return &doubles[is_one];
    return &floats[is_one];
  };
  return {layout_of(p.a, p.m, p.k),
          layout_of(p.b, p.k, p.n),
          layout_of(p.c, p.m, p.n),
          blas_type(math.factors),
          blas_type(math.result),
          (int64_t)cn_dtype_size(math.factors),
          (int64_t)cn_dtype_size(math.result),
          scalar(true),
          scalar(p.accumulate)};
}

template <class Attempt>
static void submit(const Call &call, Attempt attempt) {
  if (call.failed()) return;
  cublasStatus_t status = attempt();
  /* A kernel's first launch loads its code, which takes memory. */
  if (status == CUBLAS_STATUS_ALLOC_FAILED && call.reclaim()) status = attempt();
  check_blas(status, "multiplying matrices", call.workspace->error);
}

void multiply_runs(const Call &call, const Batch &batch, const Product &p, Arithmetic math) {
  Arguments with = arguments_for(p, math);
  int last = batch.rank - 1;
  int64_t a_stride = p.a.batch_strides[last], b_stride = p.b.batch_strides[last],
          c_stride = p.c.batch_strides[last];
  /* cuBLAS does not document negative strides. */
  int64_t longest_run = a_stride < 0 || b_stride < 0 || c_stride < 0 ? 1 : MAX_BATCH;
  for (int64_t first = 0, count; first < batch.count && !call.failed(); first += count) {
    count = cn_min(longest_run, batch.shape[last] - first % batch.shape[last]);
    void *a = address_of(p.a, batch, first, with.in_bytes);
    void *b = address_of(p.b, batch, first, with.in_bytes);
    void *c = address_of(p.c, batch, first, with.out_bytes);
    submit(call, [&] {
      if (count == 1) {
        return blas().cublasGemmEx_64(call.device.blas, with.b.operation, with.a.operation, p.n,
                                      p.m, p.k, with.alpha, b, with.in, with.b.leading, a, with.in,
                                      with.a.leading, with.beta, c, with.out, with.c.leading,
                                      math.compute, CUBLAS_GEMM_DEFAULT);
      }
      return blas().cublasGemmStridedBatchedEx_64(
          call.device.blas, with.b.operation, with.a.operation, p.n, p.m, p.k, with.alpha, b,
          with.in, with.b.leading, b_stride, a, with.in, with.a.leading, a_stride, with.beta, c,
          with.out, with.c.leading, c_stride, count, math.compute, CUBLAS_GEMM_DEFAULT);
    });
  }
}

/* `pointers` is [3, list_length], for a, b and c. */
KERNEL list_matrices(const __grid_constant__ Batch batch, const __grid_constant__ Product product,
                     int64_t in_bytes, int64_t out_bytes, void **pointers, int64_t list_length) {
  FOR_EACH_ITEM(i, batch.count) {
    pointers[i] = address_of(product.a, batch, i, in_bytes);
    pointers[list_length + i] = address_of(product.b, batch, i, in_bytes);
    pointers[2 * list_length + i] = address_of(product.c, batch, i, out_bytes);
  }
}

void multiply_by_pointers(const Call &call, const Batch &batch, const Product &p, Arithmetic math) {
  Arguments with = arguments_for(p, math);
  /* Each list must start at a multiple of 16 bytes too. */
  int64_t list_length = cn_round_up(batch.count, PACK_BYTES / sizeof(void *));
  void **pointers = call.borrow<void *>(3 * list_length);
  call.launch(list_matrices, batch.count, batch, p, with.in_bytes, with.out_bytes, pointers,
              list_length);
  for (int64_t first = 0; first < batch.count && !call.failed(); first += MAX_BATCH) {
    void **a = pointers + first, **b = a + list_length, **c = b + list_length;
    submit(call, [&] {
      return blas().cublasGemmBatchedEx_64(call.device.blas, with.b.operation, with.a.operation,
                                           p.n, p.m, p.k, with.alpha, b, with.in, with.b.leading, a,
                                           with.in, with.a.leading, with.beta, c, with.out,
                                           with.c.leading, cn_min(MAX_BATCH, batch.count - first),
                                           math.compute, CUBLAS_GEMM_DEFAULT);
    });
  }
}

/* cuBLASLt's descriptions are host memory, and it caches its own choices, so none are kept. */
template <class Handle>
using Description = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

static void described(const Call &call, cublasStatus_t status) {
  check_blas(status, "describing a product", call.workspace->error);
}

static Description<cublasLtMatrixLayout_t> describe(const Call &call, const BlasLayout &layout,
                                                    cudaDataType type) {
  cublasLtMatrixLayout_t made = nullptr;
  described(call, blas().cublasLtMatrixLayoutCreate(&made, type, layout.length, layout.lines,
                                                    layout.leading));
  return {made, blas().cublasLtMatrixLayoutDestroy};
}

static Description<cublasLtMatmulDesc_t> describe_operation(const Call &call, const Arguments &with,
                                                            Arithmetic math, const void *bias) {
  cublasLtMatmulDesc_t made = nullptr;
  described(call, blas().cublasLtMatmulDescCreate(&made, math.compute, CUDA_R_32F));
  auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    if (!made) return;
    described(call, blas().cublasLtMatmulDescSetAttribute(made, attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, (int32_t)with.b.operation);
  set(CUBLASLT_MATMUL_DESC_TRANSB, (int32_t)with.a.operation);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, (uint32_t)CUBLASLT_EPILOGUE_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  return {made, blas().cublasLtMatmulDescDestroy};
}

static Description<cublasLtMatmulPreference_t> describe_preference(const Call &call) {
  cublasLtMatmulPreference_t made = nullptr;
  described(call, blas().cublasLtMatmulPreferenceCreate(&made));
  auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    if (!made) return;
    described(call,
              blas().cublasLtMatmulPreferenceSetAttribute(made, attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, (uint64_t)call.device.blas_workspace_bytes);
  /* The other schemes add the parts of a split product in the result's dtype. */
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, (uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  /* Unless told, it counts on 256. */
  for (auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    set(operand, (uint32_t)PACK_BYTES);
  return {made, blas().cublasLtMatmulPreferenceDestroy};
}

bool multiply_with_bias(const Call &call, const Batch &batch, const Product &p, Arithmetic math) {
  Arguments with = arguments_for(p, math);
  const void *a = address_of(p.a, batch, 0, with.in_bytes);
  const void *b = address_of(p.b, batch, 0, with.in_bytes);
  void *c = address_of(p.c, batch, 0, with.out_bytes);
  if (!is_pack_aligned(a) || !is_pack_aligned(b) || !is_pack_aligned(c) || !is_pack_aligned(p.bias))
    return false;

  auto operation = describe_operation(call, with, math, p.bias);
  auto a_layout = describe(call, with.a, with.in), b_layout = describe(call, with.b, with.in);
  auto c_layout = describe(call, with.c, with.out);
  auto preference = describe_preference(call);
  /* A cuBLAS handle serves as one of cuBLASLt's. */
  auto handle = reinterpret_cast<cublasLtHandle_t>(call.device.blas);
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  if (call.failed() ||
      blas().cublasLtMatmulAlgoGetHeuristic(handle, operation.get(), b_layout.get(), a_layout.get(),
                                            c_layout.get(), c_layout.get(), preference.get(), 1,
                                            &best, &found) != CUBLAS_STATUS_SUCCESS ||
      found == 0)
    return false;
  submit(call, [&] {
    return blas().cublasLtMatmul(handle, operation.get(), with.alpha, b, b_layout.get(), a,
                                 a_layout.get(), with.beta, c, c_layout.get(), c, c_layout.get(),
                                 &best.algo, call.device.blas_workspace,
                                 call.device.blas_workspace_bytes, call.device.stream);
  });
  return true;
}
