/* One function for each command. A template's file instantiates it for the types that it takes. */
#ifndef CN_CUDA_KERNELS_CUH
#define CN_CUDA_KERNELS_CUH

#include "instance.cuh"

#define DECLARE_ANY(kernel) void run_##kernel(const Call &call);
#define DECLARE_BYTES DECLARE_ANY
#define DECLARE_FLOAT64 DECLARE_ANY
#define DECLARE_REALS(kernel) \
  template <class T>          \
  void run_##kernel(const Call &call);
#define COMMAND(KIND, kernel, dtypes, ...) DECLARE_##dtypes(kernel)
#include "device/commands.def"

#define INSTANTIATE_FOR_REALS(function)        \
  template void function<float>(const Call &); \
  template void function<double>(const Call &)

#endif
