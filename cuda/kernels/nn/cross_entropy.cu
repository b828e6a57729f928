/* Cross-entropy against class indices, a team to a row. No softmax is stored. */
#include "kernels.cuh"
#include "kernels/math/softmax.cuh"

template <class T>
KERNEL cross_entropy_rows(Rows rows, const T *logits, const int64_t *classes, T *losses, T *stats) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    const T *x = logits + share.start;
    T peak = -INFINITY, total = 0;
    FOR_EACH_IN_SHARE(i, share) peak = Larger()(peak, x[i]);
    peak = share.combine(peak, Larger());
    FOR_EACH_IN_SHARE(i, share) total += exp(x[i] - peak);
    T log_total = log(share.combine(total, Add()));
    if (!share.exists || share.lane != 0) continue;
    stats[2 * share.row] = peak;
    stats[2 * share.row + 1] = log_total;
    losses[share.row] = log_total - (x[classes[share.row]] - peak);
  }
}

template <class T>
void run_cross_entropy(const Call &call) {
  const cn_extent &extent = call.command.attrs.extent;
  Rows rows = plan_rows(extent.outer, extent.size);
  call.launch_blocks(cross_entropy_rows<T>, rows.blocks, rows, call.in<T>(0), call.in<int64_t>(1),
                     call.out<T>(0), call.out<T>(1));
}
INSTANTIATE_FOR_REALS(run_cross_entropy);

template <class T>
KERNEL cross_entropy_backward_rows(Rows rows, const T *logits, const int64_t *classes,
                                   const T *stats, const T *grads, T *x_grads) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    T peak = stats[2 * share.row], log_total = stats[2 * share.row + 1], grad = grads[share.row];
    int64_t chosen = classes[share.row];
    FOR_EACH_IN_SHARE(i, share) {
      T probability = exp((logits[share.start + i] - peak) - log_total);
      x_grads[share.start + i] = grad * (i == chosen ? probability - 1 : probability);
    }
  }
}

template <class T>
void run_cross_entropy_backward(const Call &call) {
  const cn_extent &extent = call.command.attrs.extent;
  Rows rows = plan_rows(extent.outer, extent.size);
  call.launch_blocks(cross_entropy_backward_rows<T>, rows.blocks, rows, call.in<T>(0),
                     call.in<int64_t>(1), call.in<T>(2), call.in<T>(3), call.out<T>(0));
}
INSTANTIATE_FOR_REALS(run_cross_entropy_backward);
