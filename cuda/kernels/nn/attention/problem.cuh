/* An attention command as its kernels see it. */
#ifndef CN_CUDA_ATTENTION_PROBLEM_CUH
#define CN_CUDA_ATTENTION_PROBLEM_CUH

#include "kernels/products/gemm.cuh"

namespace attention {

/* These follow the backward command's inputs. The forward command writes two of those. */
enum { QUERY_GRAD = CN_ATTENDED_GRAD + 1, KEY_GRAD, VALUE_GRAD, BIAS_GRAD, ROW_TERMS, OPERANDS };

/* Its data is NULL if it is absent. */
struct Operand : Matrices {
  cn_dtype dtype;
  int64_t rows, columns;
};

/* What the backward pass needs to know of a query. */
template <class real>
struct alignas(PACK_BYTES) RowTerms {
  real peak, share; /* Its stats. */
  real expected;    /* The mean of its weights' gradients under those weights. */
};

struct Problem {
  Batch heads;
  Operand of[OPERANDS];
  cn_attending attending;
  int64_t widest; /* Of the query and the value. */
};

/* Calls `act` with a zero of the type that a dtype names, among those that are computed in `real`.
 */
template <class real, class Action>
DEVICE_INLINE void with_type_of(cn_dtype dtype, Action act) {
  if constexpr (std::is_same_v<real, float>) {
    if (dtype == CN_FLOAT16) return act(__half{});
    if (dtype == CN_BFLOAT16) return act(__nv_bfloat16{});
  }
  act(real{});
}

/* Describes the command, with factors that are rows of whole, aligned packs of Elements. Those that
 * do not lie so are copied first, all in one launch. */
template <class Element>
Problem stage(const Call &call);

/* Each runs either command. */
template <class real>
void run_on_cuda_cores(const Call &call);
template <>
void run_on_cuda_cores<float>(const Call &call);
template <>
void run_on_cuda_cores<double>(const Call &call);
template <class Element>
void run_on_tensor_cores(const Call &call);

}  // namespace attention

#endif
