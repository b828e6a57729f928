#include "kernels/math/softmax.cuh"

#include "kernels.cuh"

template <class T>
KERNEL softmax_rows(Rows rows, const T *x, T *y, bool takes_log, bool zero_empty_rows) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    auto score = [&](int64_t i) { return widen(x[share.start + i]); };
    softmax_row(share, score, y + share.start, takes_log, zero_empty_rows);
  }
}

template <class T>
void run_softmax(const Call &call) {
  const auto &attrs = call.command.attrs.softmax;
  Rows rows = plan_rows(attrs.extent.outer, attrs.extent.size);
  call.launch_blocks(softmax_rows<T>, rows.blocks, rows, call.in<T>(0), call.out<T>(0), attrs.log,
                     attrs.zero_empty_rows);
}
INSTANTIATE_FOR_REALS(run_softmax);
template void run_softmax<__half>(const Call &);

template <class T>
void run_softmax_backward(const Call &call) {
  const auto &attrs = call.command.attrs.softmax;
  Rows rows = plan_rows(attrs.extent.outer, attrs.extent.size);
  call.launch_blocks(softmax_backward_rows<T>, rows.blocks, rows, call.in<T>(0), call.in<T>(1),
                     call.out<T>(0), attrs.log, Real<T>(1));
}
INSTANTIATE_FOR_REALS(run_softmax_backward);
template void run_softmax_backward<__half>(const Call &);
