/* What a device implements. A plugin needs only this header and the ones that it includes. */
#ifndef CN_DEVICE_DEVICE_H
#define CN_DEVICE_DEVICE_H

#include "device/command.h"
#include "device/error.h"

/* What the engine lends a kernel for one command. */
typedef struct cn_workspace {
  cn_error *error;
  /* Device memory, 64-byte aligned, that goes back to the pool when `run` returns. On failure it
   * records the error and returns NULL. Call it only from the thread that called `run`. */
  void *(*borrow)(struct cn_workspace *workspace, size_t bytes);
  /* While a test logs commands, room for the names of the paths that the kernel took; else NULL. */
  cn_text *paths;
  /* NULL, or as `borrow`, for the command's second input in a packed `form`. It sets `is_packed` if
   * the memory holds that already, from an earlier command. */
  void *(*keep)(struct cn_workspace *workspace, const void *form, size_t bytes, bool *is_packed);
  /* Frees the memory that the pool holds unused, for a library that has found none. It may wait for
   * the device. Only a plugin's devices are given it. */
  void (*reclaim)(struct cn_workspace *workspace);
} cn_workspace;

/* Functions that take a cn_error report failure there. Work may be asynchronous, but it takes
 * effect in the order it was given; CN_DOWNLOAD and `synchronize` wait for it. */
typedef struct cn_device cn_device;
struct cn_device {
  const char *name;
  bool is_host;              /* Its memory can be dereferenced. */
  bool takes_narrow_weights; /* A float32 CN_MATMUL may leave its b in a narrower float. */
  /* `alloc` and `free` are slow, so the engine asks for large segments and divides them itself. */
  bool wants_segments;
  /* 64-byte aligned; NULL when memory is exhausted. */
  void *(*alloc)(const cn_device *device, size_t bytes);
  void (*free)(const cn_device *device, void *data, size_t bytes);
  void (*synchronize)(const cn_device *device, cn_error *error);
  /* Whether a kernel takes this dtype as it is. Ops widen the others to float32 or float64. */
  bool (*supports)(const cn_device *device, cn_command_kind kind, cn_dtype dtype);
  void (*run)(const cn_device *device, const cn_command *command, cn_workspace *workspace);
  /* Whether a convolution, which has no data yet, is faster on images that lie channels last. NULL
   * means that none is. */
  bool (*prefers_channels_last)(const cn_device *device, const cn_command *command);
};

#endif
