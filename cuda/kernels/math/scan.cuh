/* Running sums, for other kernels. */
#ifndef CN_CUDA_SCAN_CUH
#define CN_CUDA_SCAN_CUH

#include "instance.cuh"

/* Of a vector of floats or doubles, in borrowed memory. */
template <class real>
const double *running_sums(const Call &call, const real *x, int64_t count);

#endif
