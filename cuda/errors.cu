/* CUDA's status codes as messages. */
#include "instance.cuh"

static const char *remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return " Free some of the GPU's memory; cuda.emptyCache() returns what is only cached.";
    case cudaErrorNoKernelImageForDevice:
      return " The library was not built for this GPU. Run \"npx catniff-native build-cuda\" with "
             "a CUDA toolkit that knows it.";
    case cudaErrorUnsupportedPtxVersion:
      return " The driver is older than the toolkit that built the library. Update the driver, or "
             "build for this GPU's own architecture.";
    /* These are sticky: every later call in the process returns them too. */
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorECCUncorrectable:
      return " An earlier operation may be the cause. CUDA cannot recover from this; restart the "
             "process.";
    default: return "";
  }
}

bool check(cudaError_t status, const char *action, cn_error *error) {
  if (status == cudaSuccess) return true;
  (void)cudaGetLastError(); /* Clears it, so that a later call is not blamed. */
  cn_error_set(error, status == cudaErrorMemoryAllocation ? CN_ERR_MEMORY : CN_ERR_DEVICE,
               "CUDA failed while %s: %s (error %d).%s", action, cudaGetErrorString(status),
               (int)status, remedy_for(status));
  return false;
}

cn_text number_text(double value) {
  if (isnan(value)) return {"NaN"};
  if (isinf(value)) return value > 0 ? cn_text{"Infinity"} : cn_text{"-Infinity"};
  cn_text number;
  snprintf(number.text, sizeof number.text, "%.16g", value);
  return number;
}
