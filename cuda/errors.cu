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
    case cudaErrorDevicesUnavailable:
      return " Another process may have the GPU to itself; \"nvidia-smi -q -d COMPUTE\" shows its "
             "compute mode. Choose another with CUDA_VISIBLE_DEVICES.";
    case cudaErrorSystemNotReady:
      return " On a machine with NVSwitch, start the nvidia-fabricmanager service, in the same "
             "version as the driver.";
    case cudaErrorSystemDriverMismatch:
      return " libcuda.so.1 and the kernel's driver differ in version. Reboot if the driver was "
             "just updated, and take any other libcuda.so.1 out of LD_LIBRARY_PATH.";
    case cudaErrorCompatNotSupportedOnDevice:
      return " This GPU cannot use the forward-compatibility driver. Take its \"compat\" folder "
             "off "
             "the library path, and update the driver if it is then too old.";
    /* These are sticky: every later call in the process returns them too. */
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorHardwareStackError:
    case cudaErrorAssert:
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
