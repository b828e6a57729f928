/* The element-wise table, selection and interpolation. */
#include "kernels.cuh"
#include "kernels/math/table.cuh"

/* NULL where there is none. */
struct PackedKernels {
  PackedKernel float32, float16, bfloat16;
};

/* Packs first, where the operands allow it, and then the general loop on whatever is left. */
template <class Single, class Double>
static void run_loops(const Call &call, PackedKernels packed, Single in_float32,
                      Double in_float64) {
  const auto &attrs = call.command.attrs.map;
  Elementwise job = plan_elementwise(call.command, attrs.p, attrs.q);
  if (attrs.compute == CN_FLOAT64) return run_general<double>(call, job, in_float64);
  cn_dtype dtype = call.command.out[0].dtype;
  PackedKernel kernel = dtype == CN_FLOAT32    ? packed.float32
                        : dtype == CN_FLOAT16  ? packed.float16
                        : dtype == CN_BFLOAT16 ? packed.bfloat16
                                               : nullptr;
  if (kernel && has_dtypes(job, dtype, dtype))
    run_packs(call, job, kernel, PACK_BYTES / (int)cn_dtype_size(dtype));
  run_general<float>(call, job, in_float32);
}

template <class Expression>
static void run_expression(const Call &call) {
  run_loops(call,
            {packed_loop<Expression, float>, packed_loop<Expression, __half>,
             packed_loop<Expression, __nv_bfloat16>},
            Expression(), Expression());
}

void run_map(const Call &call) {
  cn_map_op op = call.command.attrs.map.op;
  cn_map_part part = call.command.attrs.map.part;
  run_loops(call,
            {packed_float32_kernel(op, part), packed_float16_kernel(op, part),
             packed_bfloat16_kernel(op, part)},
            float32::Chosen{op, part}, float64::Chosen{op, part});
}

void run_select(const Call &call) {
  run_expression<Select>(call);
}

void run_lerp(const Call &call) {
  run_expression<Lerp>(call);
}
