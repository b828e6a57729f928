/* Planning an element-wise loop. */
#include "kernels/math/elementwise.cuh"

/* Below this, a second launch for the last few elements costs more than packs save. */
constexpr int64_t WORTH_TWO_LAUNCHES = 1 << 14;

Elementwise plan_elementwise(const cn_command &command, double p, double q) {
  Elementwise job = {};
  cn_plan_loop(&command, &job.loop);
  for (int i = 0; i < CN_LOOP_OPERANDS; i++) {
    const cn_view &view = i == CN_LOOP_OUT ? command.out[0] : command.in[i];
    if (view.present) job.operands[i] = {view.data, view.constant, view.dtype};
  }
  job.p = p;
  job.q = q;
  job.end = command.out[0].numel;
  return job;
}

bool has_dtypes(const Elementwise &job, cn_dtype in, cn_dtype out) {
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    if (job.operands[i].data && job.operands[i].dtype != in) return false;
  }
  return job.operands[CN_LOOP_OUT].dtype == out;
}

/* Along its rows an operand must be contiguous and aligned, or an input that repeats one value. */
static bool fits_packs(const Elementwise &job, int operand, int pack_size) {
  const int64_t *strides = job.loop.strides[operand];
  const void *data = job.operands[operand].data;
  if (!data || (strides[0] == 0 && operand != CN_LOOP_OUT)) return true;
  for (int dim = 1; dim < job.loop.rank; dim++) {
    if (strides[dim] % pack_size != 0) return false;
  }
  return strides[0] == 1 && is_pack_aligned(data);
}

void run_packs(const Call &call, Elementwise &job, PackedKernel kernel, int pack_size) {
  int64_t left_over = job.loop.shape[0] % pack_size;
  if (left_over != 0 && (job.loop.rank > 1 || job.end < WORTH_TWO_LAUNCHES)) return;
  for (int i = 0; i < CN_LOOP_OPERANDS; i++) {
    if (!fits_packs(job, i, pack_size)) return;
  }
  call.launch(kernel, job.end / pack_size, job);
  job.begin = job.end - left_over;
}
