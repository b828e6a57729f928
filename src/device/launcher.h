/* What a plugin does for a compiled function, beyond running its commands one by one. */
#ifndef CN_DEVICE_LAUNCHER_H
#define CN_DEVICE_LAUNCHER_H

#include "device/device.h"

enum {
  CN_LONGEST_CHAIN = 12,
  CN_CHAIN_REGISTERS = 4, /* So many of a chain's latest results are at hand. */
  CN_CHAIN_RANK = 3,
};

/* One command of a chain: a CN_MAP, CN_SELECT or CN_LERP that computes in float32, a CN_COPY, or a
 * Bernoulli CN_RANDOM. All have dense outputs of one length, and tensors of floats no wider than
 * float32. Each command's cn_loop has at most CN_CHAIN_RANK dimensions. An element of an input is
 * written in the chain only for that same position in the output. */
typedef struct cn_chained {
  const cn_command *command;
  /* For each input, how many commands earlier it was made; 0 if it is to be read from memory. */
  int8_t made_before[CN_MAP_INPUTS];
  bool is_stored; /* Otherwise its result is only for the later commands. */
} cn_chained;

typedef enum cn_graph_outcome {
  CN_GRAPH_FAILED, /* None of the work has run or will. */
  CN_GRAPH_BUILT,
  CN_GRAPH_UPDATED
} cn_graph_outcome;

typedef struct cn_launcher {
  /* About how much more `alloc` could give. */
  size_t (*free_bytes)(const cn_device *device);
  /* Runs the commands as one kernel, which rounds each result as its own command would. */
  void (*run_chain)(const cn_device *device, const cn_chained *chain, int length,
                    cn_workspace *workspace);
  /* Captures the work that `send` gives the device, and launches it as one graph. `*graph` starts
   * as NULL, and is kept for the next work of the same form. Within `send`, nothing may allocate,
   * free, transfer or wait. An error there only makes the graph fail, and is cleared. */
  cn_graph_outcome (*run_as_graph)(const cn_device *device, void **graph,
                                   void (*send)(void *context), void *context,
                                   cn_workspace *workspace);
  /* It may still be running. */
  void (*free_graph)(const cn_device *device, void *graph);
} cn_launcher;

#endif
