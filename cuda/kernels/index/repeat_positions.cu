/* Each result searches the counts' running sums for the position that it belongs to. */
#include "kernels.cuh"
#include "kernels/math/scan.cuh"

KERNEL find_positions(const double *ends, int64_t size, int64_t *out, int64_t total) {
  FOR_EACH_ITEM(i, total) {
    int64_t low = 0, high = size - 1;
    while (low < high) {
      int64_t middle = (low + high) / 2;
      if (ends[middle] > (double)i) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    out[i] = low;
  }
}

template <class real>
void run_repeat_positions(const Call &call) {
  int64_t size = call.command.in[0].numel, total = call.command.out[0].numel;
  const double *ends = running_sums(call, call.in<real>(0), size);
  call.launch(find_positions, total, ends, size, call.out<int64_t>(0), total);
}
INSTANTIATE_FOR_REALS(run_repeat_positions);
