/* A shared library that provides devices. It exports one function, CN_PLUGIN_ENTRY. */
#ifndef CN_CORE_PLUGIN_H
#define CN_CORE_PLUGIN_H

#include "core/device.h"

typedef struct cn_plugin {
  int abi; /* CN_DEVICE_ABI. Always the first field. */
  /* A test build that runs its kernels on the CPU. It must never be reported as hardware. */
  bool emulated;
  /* 0, with an error that says what is missing and what to do, if no device can be used. */
  int (*device_count)(cn_error *error);
  /* Each call gives a new instance, with its own queue of work, for one thread to use. Its name
   * is "cuda" for index 0 and "cuda:N" otherwise. NULL after an error. */
  const cn_device *(*open)(int index, cn_error *error);
  /* All its memory has been freed by then. */
  void (*close)(const cn_device *device);
  /* Whether float32 matrix products may round their inputs to TF32. Off at first. */
  void (*allow_tf32)(const cn_device *device, bool allowed);
  /* The processor's own name, such as "NVIDIA H100". */
  const char *(*model)(const cn_device *device);
} cn_plugin;

#define CN_PLUGIN_ENTRY "catniff_plugin"
typedef const cn_plugin *cn_plugin_entry(void);

#endif
