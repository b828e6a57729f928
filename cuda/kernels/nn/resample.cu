/* Interpolation along one axis. Its adjoint gathers too, so it needs no atomics. */
#include "kernels.cuh"

template <class real>
KERNEL resample(const real *x, real *y, cn_resampling how) {
  FOR_EACH_ITEM(i, how.outer * how.count * how.inner) {
    int64_t row = i / how.inner;
    cn_sources from = cn_sources_of(&how, row % how.count);
    const real *line = x + row / how.count * how.size * how.inner + i % how.inner;
    real low = line[from.low * how.inner], weight = (real)from.weight;
    y[i] = how.kind == CN_NEAREST ? low : (1 - weight) * low + weight * line[from.high * how.inner];
  }
}

template <class real>
void run_resample(const Call &call) {
  call.launch(resample<real>, call.command.out[0].numel, call.in<real>(0), call.out<real>(0),
              call.command.attrs.resampling);
}
INSTANTIATE_FOR_REALS(run_resample);

/* The first result that reads this element or a later one; `count` if there is none. */
static __device__ int64_t first_reader(const cn_resampling &how, int64_t element) {
  int64_t low = 0, high = how.count;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (cn_sources_of(&how, middle).high >= element) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

template <class real>
KERNEL resample_backward(const real *y, real *x, cn_resampling how) {
  FOR_EACH_ITEM(i, how.outer * how.size * how.inner) {
    int64_t row = i / how.inner, element = row % how.size;
    const real *line = y + row / how.size * how.count * how.inner + i % how.inner;
    real sum = 0;
    for (int64_t at = first_reader(how, element); at < how.count; at++) {
      cn_sources from = cn_sources_of(&how, at);
      if (from.low > element) break;
      sum +=
          (from.low == element ? 1 - (real)from.weight : (real)from.weight) * line[at * how.inner];
    }
    x[i] = sum;
  }
}

template <class real>
void run_resample_backward(const Call &call) {
  call.launch(resample_backward<real>, call.command.out[0].numel, call.in<real>(0),
              call.out<real>(0), call.command.attrs.resampling);
}
INSTANTIATE_FOR_REALS(run_resample_backward);
