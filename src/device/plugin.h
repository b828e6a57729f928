/* A shared library that provides devices. It exports one function, CN_PLUGIN_ENTRY. */
#ifndef CN_DEVICE_PLUGIN_H
#define CN_DEVICE_PLUGIN_H

#include "device/device.h"
#include "device/launcher.h"

/* The same in every process that uses one processor, and different for any other. */
typedef struct cn_device_id {
  char bytes[16];
} cn_device_id;

/* Made by one rank, and passed to the others, so that their devices can find each other. */
typedef struct cn_invitation {
  char bytes[128];
} cn_invitation;

/* What devices need before they can run collectives straight from one to another. */
typedef struct cn_links {
  /* False, with no error, if this machine lacks the library for them. */
  bool (*identify)(const cn_device *device, cn_device_id *id);
  void (*invite)(const cn_device *device, cn_invitation *invitation, cn_error *error);
  /* Every rank calls this once, each with a processor of its own. */
  void (*connect)(const cn_device *device, const cn_invitation *invitation, int rank, int size,
                  cn_error *error);
  /* Makes all later work follow the collectives that were sent `in_background`. The host does not
   * wait. */
  void (*join)(const cn_device *device, cn_error *error);
} cn_links;

typedef struct cn_plugin {
  int abi; /* CN_DEVICE_ABI, from the generated abi.h. Always the first field. */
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
  const cn_links *links;
  const cn_launcher *launcher;
} cn_plugin;

#define CN_PLUGIN_ENTRY "catniff_plugin"
typedef const cn_plugin *cn_plugin_entry(void);

#endif
