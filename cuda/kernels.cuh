/* One function for each command. A template's file instantiates it for the types that it takes. */
#ifndef CN_CUDA_KERNELS_CUH
#define CN_CUDA_KERNELS_CUH

#include "kernels/numbers.cuh"

#define DECLARE_ANY(kernel) void run_##kernel(const Call &call);
#define DECLARE_BYTES DECLARE_ANY
#define DECLARE_FLOAT64 DECLARE_ANY
#define DECLARE_CPU_REALS(kernel)
#define DECLARE_REALS(kernel) \
  template <class T>          \
  void run_##kernel(const Call &call);
#define COMMAND(KIND, kernel, dtypes, ...) DECLARE_##dtypes(kernel)
#include "device/commands.def"

#define INSTANTIATE_FOR_REALS(function)        \
  template void function<float>(const Call &); \
  template void function<double>(const Call &)

/* For a kernel that `narrow_runner` lists, in dispatch.cu. */
#define INSTANTIATE_FOR_FLOATS(function)        \
  INSTANTIATE_FOR_REALS(function);              \
  template void function<__half>(const Call &); \
  template void function<__nv_bfloat16>(const Call &)

#endif
