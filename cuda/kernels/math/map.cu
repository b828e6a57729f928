/* The element-wise table, selection and interpolation. */
#include "kernels.cuh"
#include "kernels/math/table.cuh"

/* Packs first, where the operands allow it, and then the general loop on whatever is left. */
template <class Single, class Double>
static void run_loops(const Call &call, PackedKernel packed_float32, PackedKernel packed_float16,
                      Single in_float32, Double in_float64) {
  const auto &attrs = call.command.attrs.map;
  Elementwise job = plan_elementwise(call.command, attrs.p, attrs.q);
  if (attrs.compute == CN_FLOAT64) return run_general<double>(call, job, in_float64);
  if (packed_float32 && has_dtypes(job, CN_FLOAT32, CN_FLOAT32)) {
    run_packs(call, job, packed_float32, PACK_SIZE<float, float>);
  } else if (packed_float16 && has_dtypes(job, CN_FLOAT16, CN_FLOAT16)) {
    run_packs(call, job, packed_float16, PACK_SIZE<__half, __half>);
  }
  run_general<float>(call, job, in_float32);
}

void run_map(const Call &call) {
  cn_map_op op = call.command.attrs.map.op;
  cn_map_part part = call.command.attrs.map.part;
  run_loops(call, packed_float32_kernel(op, part), packed_float16_kernel(op, part),
            float32::Chosen{op, part}, float64::Chosen{op, part});
}

struct Select {
  template <class real>
  DEVICE_INLINE real operator()(real condition, real if_true, real if_false, real, real,
                                real) const {
    return condition != 0 ? if_true : if_false;
  }
};

void run_select(const Call &call) {
  run_loops(call, packed_loop<Select, float>, packed_loop<Select, __half>, Select(), Select());
}

struct Lerp {
  template <class real>
  DEVICE_INLINE real operator()(real from, real to, real weight, real, real, real) const {
    return from + weight * (to - from);
  }
};

void run_lerp(const Call &call) {
  run_loops(call, packed_loop<Lerp, float>, packed_loop<Lerp, __half>, Lerp(), Lerp());
}
